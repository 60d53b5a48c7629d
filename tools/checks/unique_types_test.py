import tempfile
import unittest
from pathlib import Path

from tools.checks import unique_types


def passes(*texts):
    with tempfile.TemporaryDirectory() as tree:
        files = [Path(tree, f"{number}.h") for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        return unique_types.check(files)


def within(namespace, code):
    return f"namespace {namespace}{{\n{code}\n}}  // namespace\n"


class UniqueTypes(unittest.TestCase):
    def test_one_name_in_one_namespace_is_refused(self):
        self.assertFalse(passes(within("a::b ", "struct Scope {"), within("a::b ", "class Scope final : public X {")))

    def test_other_namespaces_unnamed_ones_and_declarations_pass(self):
        scope = within("a ", "struct Scope {")
        for other in [within("b ", "struct Scope {"), within("a ", within("", "struct Scope {"))]:
            self.assertTrue(passes(scope, other), other)
        self.assertTrue(passes(scope, within("a ", "struct Scope;")))
