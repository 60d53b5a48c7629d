#include <fmt/format.h>

#include <cstdlib>

#include "config/testing/config_file.h"

namespace antipode::config {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using File = ConfigFile;
using Substitution = ConfigFile;

std::string another_flow(std::string_view name, std::string_view more = "") {
  return fmt::format("[flows.{}]\nsource = 'east'\ntarget = 'west'\ntopics = 'x'\n{}\n", name, more);
}

TEST_F(File, GivesFlowsInOrderOfName) {
  const Config config = load(write(with_flow(another_flow("z") + another_flow("a")))).value();
  EXPECT_THAT(config.flows, ElementsAre(Field(&Flow::name, "a"), Field(&Flow::name, "dr"), Field(&Flow::name, "z")));
}

TEST_F(File, AnchorsTheDataFolderAtItsOwn) {
  const auto data_dir = [&](const std::string& line) {
    return load(std::filesystem::relative(write(line + with_flow("")))).value().data_dir;
  };
  const auto folder = std::filesystem::canonical(folder_);
  EXPECT_EQ(data_dir(""), folder / "antipode-data");
  EXPECT_EQ(data_dir("data_dir = './a/b'\n"), folder / "a/b");
  EXPECT_EQ(data_dir("data_dir = '/var/lib/antipode'\n"), "/var/lib/antipode");
  EXPECT_THAT(error_of("data_dir = ''"), error_at("1:12", "empty"));
  EXPECT_THAT(error_of("data_dir = '~/a'"), error_at("1:12", "${env:HOME}"));
}

TEST_F(File, LocatesAnUnknownKeyAndNamesTheNearest) {
  EXPECT_EQ(error_of(with_flow("  topcis = []")),
            "antipode.toml:9:3: error: unknown key 'topcis' in [flows.dr]\n  fix: did you mean 'topics'?");
  EXPECT_THAT(error_of(with_east("bootstrap_servers = 1")), error_at("2:1", "'bootstrap'?"));
  EXPECT_THAT(error_of("[flow.dr]"), error_at("1:2", "'flows'?"));
  EXPECT_THAT(error_of(with_flow("data_dir = 'x'")), error_at("9:1", "above the first"));
}

TEST_F(File, RefusesKeysOfFeaturesThatAreNotBuilt) {
  EXPECT_THAT(error_of(with_east("rack = 'a'\nbootstrap = 'a:1'")), error_at("2:1", "does not support"));
  for (const char* key : {"compression = 'zstd'", "max_rate = '5MB/s'", "mm2_topics = true", "start = { mm2 = 'A' }"}) {
    EXPECT_THAT(error_of(with_flow(key)), error_at("9:1", "does not support")) << key;
  }
  EXPECT_THAT(error_of(with_flow("[http]")), error_at("9:2", "does not support 'http'"));
}

TEST_F(File, AcceptsThoseKeysAtTheirDefaults) {
  EXPECT_EQ(error_of(with_east("bootstrap = 'a:1'\ntls = false\nsasl = false\ntransport = 'direct'")), "no error");
  EXPECT_EQ(error_of(with_flow("acls = false\ncompression = 'keep'\nallow_duplicates = false\nmm2_topics = false")),
            "no error");
}

TEST_F(File, NeedsAFlow) {
  EXPECT_THAT(error_of(""), error_at("1:1", "no flows"));
  EXPECT_THAT(error_of("\n[flows]"), error_at("2:2", "no flows"));
  EXPECT_THAT(error_of("[flows]\nsource = 'a'"), error_at("2:1", "[flows.NAME]"));
  EXPECT_THAT(error_of("[[flows]]\nsource = 'a'"), error_at("1:1", "single brackets"));
}

TEST_F(File, RefusesTwoFlowsThatWouldShareAJournal) {
  EXPECT_THAT(error_of(with_flow("id = 'x'\n" + another_flow("z", "id = 'x'"))), error_at("14:6", "'dr' and 'z'"));
  EXPECT_EQ(error_of(with_flow("id = 'x'\n" + another_flow("z", "id = 'y'"))), "no error");
  EXPECT_EQ(error_of(with_flow("id = 'x'\n[flows.z]\nsource = 'west'\ntarget = 'east'\ntopics = 'b'\nid = 'x'")),
            "no error");
}

TEST_F(File, ReadsTheSameWithAByteOrderMarkAndWindowsLineEnds) {
  const auto from_windows = [](std::string_view text) {
    std::string saved = "\xEF\xBB\xBF";
    for (const char each : text) saved += each == '\n' ? std::string{"\r\n"} : std::string{each};
    return saved;
  };
  const Flow flow = flow_of(from_windows(with_east("bootstrap = '''\na:1,\nb:2\n'''")));
  EXPECT_THAT(flow.source.bootstrap.value(), ElementsAre(Address{"a", 1}, Address{"b", 2}));
  for (const std::string& text : {with_flow("topcis = []"), std::string{"flow = 1"}}) {
    EXPECT_EQ(error_of(from_windows(text)), error_of(text));
  }
}

TEST_F(File, LocatesSyntaxErrors) {
  EXPECT_THAT(error_of(R"(topics = ["a\..*"])"), error_at("1:14", "single quotes"));
  EXPECT_THAT(error_of("a = 1\nb = east"), error_at("2:5", "not valid TOML"));
  for (const char* text : {"[", "[=", "[[.", "a = {b", "a = [}", "a = [1,}", "a = 2026-01-01T", "\xFF", "[zürich]"}) {
    EXPECT_THAT(error_of(text), HasSubstr("not valid TOML")) << text;
  }
}

TEST_F(File, SaysWhyItCannotBeRead) {
  using namespace std::string_view_literals;
  EXPECT_THAT(shown(load(folder_ / "absent.toml")), HasSubstr("cannot read absent.toml: No such file"));
  EXPECT_THAT(shown(load(folder_)), HasSubstr("Is a directory"));
  EXPECT_THAT(shown(load(write("clusters = A, B", "mm2.properties"))), HasSubstr(".properties files yet"));
  EXPECT_THAT(error_of("\xFF\xFE[\0x\0]\0"sv), HasSubstr("antipode.toml is UTF-16"));
}

TEST_F(File, IsRefusedPastItsLimits) {
  std::string text = with_flow("#");
  text.resize(1024UZ * 1024, ' ');
  EXPECT_EQ(error_of(text), "no error");
  EXPECT_THAT(error_of(text + ' '), HasSubstr("limit of 1024 KiB"));
  EXPECT_THAT(error_of("\n" + repeated("a.'b' . ", 100'000) + "c = 1"), error_at("2", "limit of 128 parts"));
  EXPECT_THAT(error_of("a = " + repeated("[", 100'000)), HasSubstr("nested"));

  std::string flows;
  for (int i = 0; i < 1000; ++i) flows += another_flow(std::to_string(i));
  EXPECT_THAT(error_of(with_flow(flows)), HasSubstr("limit of 1000 flows"));
}

TEST_F(Substitution, FillsInVariablesAndFilesBesideTheConfiguration) {
  setenv("ANTIPODE_TEST_SITE", "eu", 1);
  write("\xEF\xBB\xBFone\r\n", "suffix");
  EXPECT_EQ(flow_of(with_flow("id = '${env:ANTIPODE_TEST_SITE}-${file:suffix}.x'")).id, "eu-one.x");
  EXPECT_TRUE(flow_of(with_flow("", "['${env:ANTIPODE_TEST_SITE}.*$']")).topics.choose("eu1").chosen());
}

TEST_F(Substitution, DoesNotExpandWhatItBringsIn) {
  write("${file:loop}\n", "loop");
  EXPECT_EQ(flow_of(with_flow("topic_config.a = '${file:loop}'")).topic_config.at("a"), "${file:loop}");
}

TEST_F(Substitution, DefersWhatAClusterCannotResolve) {
  for (const char* keys : {"bootstrap = '${env:ANTIPODE_TEST_UNSET}'", "bootstrap = ['a:1', '${file:absent}']",
                           "transport = '${file:absent}'\nbootstrap = 'a:1'"}) {
    const Flow flow = flow_of(with_east(keys));
    ASSERT_FALSE(flow.source.bootstrap) << keys;
    EXPECT_THAT(flow.source.bootstrap.error().where, HasSubstr("antipode.toml:2:"));
    EXPECT_EQ(flow.source.bootstrap.error().outcome, Outcome::refused);
    EXPECT_TRUE(flow.target.bootstrap);
  }
}

TEST_F(Substitution, ReportsAllElseAtOnce) {
  EXPECT_THAT(error_of(with_flow("id = '${env:ANTIPODE_TEST_UNSET}'")),
              error_at("9:6", "ANTIPODE_TEST_UNSET is not set"));
  EXPECT_THAT(error_of(with_flow("id = '${file:absent}'")), error_at("9:6", "cannot read absent"));
  EXPECT_THAT(error_of(with_east("bootstrap = ['${file:absent}', 'a']")), error_at("2:32", "no port"));
  for (const char* reference : {"${HOST}", "${env:HOST", "${env:}", "${vault:x}"}) {
    EXPECT_THAT(error_of(with_east(fmt::format("bootstrap = '{}'", reference))), error_at("2:13", "${env:NAME}"));
  }
}

TEST_F(Substitution, IsBounded) {
  write(std::string(40'000, 'a'), "large");
  EXPECT_THAT(error_of(with_flow("id = '${file:large}${file:large}'")), error_at("9:6", "limit of 64 KiB"));
}

}  // namespace
}  // namespace antipode::config
