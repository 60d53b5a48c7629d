import contextlib
import tempfile
import unittest
from pathlib import Path

from tools.checks import include_rule


def passes(name, header):
    """Checks a scratch tree in which the file `name` includes `header`."""
    with tempfile.TemporaryDirectory() as tree, contextlib.chdir(tree):
        for file, text in {"net/channel.h": "", name: f"#pragma once\n#include {header}\n"}.items():
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text)
        return include_rule.check([Path(name)])


class IncludeRule(unittest.TestCase):
    def test_a_folder_includes_itself_base_and_those_listed(self):
        for header in ['"mirror/flow.h"', '"base/ids.h"', '"cluster/sink.h"', "<vector>", "<net/if.h>"]:
            self.assertTrue(passes("mirror/a.cpp", header), header)

    def test_another_folder_is_refused_however_it_is_spelt(self):
        for header in ['"net/channel.h"', "<net/channel.h>", '"../net/channel.h"', '"base/../net/channel.h"']:
            self.assertFalse(passes("mirror/a.cpp", header), header)
        self.assertFalse(passes("mirror/a_test.cpp", '"net/channel.h"'))

    def test_asio_stays_in_the_sources_of_net(self):
        self.assertTrue(passes("net/a.cpp", "<boost/asio/ip/tcp.hpp>"))
        self.assertFalse(passes("net/a.h", "<boost/asio/ip/tcp.hpp>"))
        self.assertFalse(passes("app/a.cpp", "<boost/asio.hpp>"))

    def test_only_tests_include_test_support(self):
        self.assertTrue(passes("cluster/a_test.cpp", '"net/testing/fake.h"'))
        self.assertTrue(passes("cluster/testing/a.h", '"net/testing/fake.h"'))
        self.assertFalse(passes("cluster/a.cpp", '"net/testing/fake.h"'))

    def test_integration_tests_include_anything_but_the_codec(self):
        self.assertTrue(passes("integration-tests/a.cpp", '"mirror/flow.h"'))
        self.assertTrue(passes("benchmarks/a.cpp", '"protocol/batch.h"'))
        self.assertFalse(passes("integration-tests/a.cpp", '"protocol/batch.h"'))

    def test_a_new_folder_needs_a_rule(self):
        self.assertFalse(passes("extras/a.cpp", "<vector>"))

    def test_a_violation_names_its_line(self):
        found = include_rule.violations(Path("base/a.h"), '\n#include "app/b.h"\n')
        self.assertEqual(list(found), ["base/a.h:2: error: app/b.h: base/ may not include app/"])
