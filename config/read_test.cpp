#include <fmt/format.h>

#include "config/testing/config_file.h"

namespace antipode::config {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Pair;
using Clusters = ConfigFile;
using Flows = ConfigFile;
using TopicConfig = ConfigFile;

TEST_F(Clusters, TakeBootstrapAsPeoplePasteIt) {
  for (const char* value : {"'a:1,b-2.c:65535'", "' a:1 , b-2.c:65535, '", "['a:1', 'b-2.c:65535']",
                            "['a:1,b-2.c:65535']", "'PLAINTEXT://a:1,plaintext://b-2.c:65535'"}) {
    EXPECT_THAT(flow_of(with_east(fmt::format("bootstrap = {}", value))).source.bootstrap.value(),
                ElementsAre(Address{"a", 1}, Address{"b-2.c", 65535}))
        << value;
  }
  EXPECT_THAT(flow_of(with_east("bootstrap = '[::1]:09092,[fe80::1%eth0]:1'")).source.bootstrap.value(),
              ElementsAre(Address{"::1", 9092}, Address{"fe80::1%eth0", 1}));
}

TEST_F(Clusters, RefuseABadAddress) {
  const std::map<std::string, std::string> cases{{"a", "\"a:9092\""},
                                                 {"a:", "no port"},
                                                 {"[::1]", "\"[::1]:9092\""},
                                                 {"a:0", "bad port"},
                                                 {"a:65536", "bad port"},
                                                 {"a:9o92", "bad port"},
                                                 {":1", "not an address"},
                                                 {"::1:9092", "[IPV6]:PORT"},
                                                 {"a:1;b:2", "commas"},
                                                 {"a:1 b:2", "commas"},
                                                 {"SASL_SSL://a:1", "turn 'tls' on and 'sasl' on"},
                                                 {" , ", "empty"}};
  for (const auto& [value, words] : cases) {
    EXPECT_THAT(error_of(with_east(fmt::format("bootstrap = '{}'", value))), error_at("2:13", words));
  }
  EXPECT_THAT(error_of(with_east("bootstrap = 'me:secret@a:1'")),
              testing::AllOf(error_at("2:13", "credentials"), Not(HasSubstr("secret"))));
  EXPECT_THAT(error_of(with_east("bootstrap = '" + repeated("a:1,", 1001) + "'")), error_at("2:13", "limit of 1000"));
}

TEST_F(Clusters, NeedTheirShape) {
  EXPECT_THAT(error_of(with_east("")), error_at("1:11", "[clusters.east] has no 'bootstrap'"));
  EXPECT_THAT(error_of(with_east("bootstrap = 9092")), error_at("2:13", "a quoted string"));
  EXPECT_THAT(error_of(with_east("transport = 'dirct'\nbootstrap = 'a:1'")), error_at("2:13", "\"direct\""));
  EXPECT_THAT(error_of("[clusters]\nbootstrap = 'a:1'"), error_at("2:1", "[clusters.NAME]"));
  EXPECT_THAT(error_of("[clusters.local]"), error_at("1:11", "rename"));
}

TEST_F(Flows, HaveDefaultsForAllButThreeKeys) {
  const Flow flow = flow_of(with_flow("", "['.*']"));
  EXPECT_EQ(flow.source.name, "east");
  EXPECT_THAT(flow.target.bootstrap.value(), ElementsAre(Address{"west", 9092}));
  EXPECT_EQ(flow.topics.choose("app-repartition").kind, Choice::Kind::excluded);
  EXPECT_TRUE(flow.groups.choose("any group").chosen());
  EXPECT_EQ(flow.target_topic("orders"), "orders");
  EXPECT_TRUE(flow.commit_groups);
  EXPECT_FALSE(flow.forward_mirrors || flow.replication_factor || flow.id);
  EXPECT_EQ(flow.start.kind, Start::Kind::earliest);
  EXPECT_EQ(flow.on_expired, OnExpired::park);
}

TEST_F(Flows, TakeEveryKeyAndALoneStringForAList) {
  const Flow flow = flow_of(with_flow(R"(
    exclude_topics = []
    groups = "team .*"
    exclude_groups = ["team a, b"]
    forward_mirrors = true
    commit_groups = false
    start = "latest"
    on_expired = "skip"
    replication_factor = 3
    exclude_topic_config = "segment.ms"
    id = "a.B_1-")",
                                      "'.*'"));
  EXPECT_TRUE(flow.topics.choose("app-repartition").chosen());
  EXPECT_TRUE(flow.groups.choose("team a").chosen());
  EXPECT_FALSE(flow.groups.choose("team a, b").chosen() || flow.groups.choose("other").chosen());
  EXPECT_TRUE(flow.forward_mirrors);
  EXPECT_FALSE(flow.commit_groups);
  EXPECT_EQ(flow.start.kind, Start::Kind::latest);
  EXPECT_EQ(flow.on_expired, OnExpired::skip);
  EXPECT_EQ(flow.replication_factor, 3);
  EXPECT_EQ(flow.exclude_topic_config.at(0).text(), "segment.ms");
  EXPECT_EQ(flow.id, "a.B_1-");
}

TEST_F(Flows, RefuseAValueOfTheWrongTypeOrRange) {
  EXPECT_THAT(error_of(with_flow("commit_groups = 'no'")), error_at("9:17", "true or false"));
  EXPECT_THAT(error_of(with_flow("on_expired = 'drop'")), error_at("9:14", R"("park" or "skip")"));
  EXPECT_THAT(error_of(with_flow("groups = ['a', 1]")), error_at("9:16", "a quoted string"));
  for (const std::string value : {"0", "-1", "32768", "2.0", "'3'"}) {
    EXPECT_THAT(error_of(with_flow("replication_factor = " + value)), error_at("9:22", "number"));
  }
}

TEST_F(Flows, NeedTwoDefinedClusters) {
  const auto between = [&](std::string_view source, std::string_view target) {
    return error_of(with_flow(fmt::format("[flows.x]\nsource = '{}'\ntarget = '{}'", source, target)));
  };
  EXPECT_THAT(between("east", "wset"), error_at("11:10", "no cluster 'wset'", "did you mean 'west'?"));
  EXPECT_THAT(between("east", "east"), error_at("11:10", "both the source and the target"));
  EXPECT_THAT(between("east", "west"), error_at("9:8", "[flows.x] has no 'topics'"));
  EXPECT_THAT(error_of("[flows.x]\nsource = 'a'"), error_at("2:10", "add [clusters.a]"));
}

TEST_F(Flows, RefuseTopicsThatCouldMatchNothing) {
  EXPECT_THAT(error_of(with_flow("", "[]")), error_at("8:10", "empty"));
  EXPECT_THAT(error_of(with_flow("", "['a', '*']")), error_at("8:16", R"(write ".*")"));
  for (const char* topics : {"'a,b'", "'a.*, b'", "'a '"}) {
    EXPECT_THAT(error_of(with_flow("", topics)), error_at("8:10", "its own quotes"));
  }
  EXPECT_TRUE(flow_of(with_flow("", "'a{1,2}'")).topics.choose("aa").chosen());
}

TEST_F(Flows, LimitPatternsButNotNames) {
  EXPECT_THAT(error_of(with_flow("", "[" + repeated("'a+',", 1001) + "]")), HasSubstr("limit of 1000 patterns"));
  EXPECT_EQ(flow_of(with_flow("", "[" + repeated("'a',", 5000) + "]")).topics.include.size(), 5000);
}

TEST_F(Flows, HaveANameAndIdThatFitTheJournalsTopic) {
  const auto named = [&](const std::string& name) {
    return error_of(with_flow("[flows.'" + name + "']\nsource = 'east'\ntarget = 'west'\ntopics = 'a'"));
  };
  const auto with_id = [&](const std::string& id) { return error_of(with_flow("id = '" + id + "'")); };
  EXPECT_EQ(named(repeated("n", 209)), "no error");
  EXPECT_EQ(with_id(repeated("i", 232)), "no error");
  for (const auto& name : std::vector<std::string>{"", "a.b", "a->b", repeated("n", 210)}) {
    EXPECT_THAT(named(name), error_at("9:8", "209"));
  }
  for (const auto& id : std::vector<std::string>{"", "a b", repeated("i", 233)}) {
    EXPECT_THAT(with_id(id), error_at("9:6", "232"));
  }
}

TEST_F(Flows, RenameTopicsAndKnowTheMirrorsOfTheOppositeDirection) {
  const Flow prefixed = flow_of(with_flow("rename = '{source}.{topic}'"));
  EXPECT_EQ(prefixed.target_topic("orders"), "east.orders");
  EXPECT_TRUE(prefixed.named_like_a_mirror_of_target("west.orders"));
  for (const char* name : {"east.orders", "west.", "westorders"})
    EXPECT_FALSE(prefixed.named_like_a_mirror_of_target(name));

  const Flow wrapped = flow_of(with_flow("rename = '{source}{topic}-{source}'"));
  EXPECT_EQ(wrapped.target_topic("a"), "easta-east");
  EXPECT_TRUE(wrapped.named_like_a_mirror_of_target("westa-west"));
  EXPECT_FALSE(wrapped.named_like_a_mirror_of_target("westa-east"));
  EXPECT_FALSE(flow_of(with_flow("")).named_like_a_mirror_of_target("west.orders"));
}

TEST_F(Flows, RefuseARenameThatCannotGiveLegalDistinctNames) {
  for (const std::string rename : {"copy", "{topic}{topic}", "{target}.{topic}", "{topic", ""}) {
    EXPECT_THAT(error_of(with_flow("rename = '" + rename + "'")), error_at("9:10", "exactly once"));
  }
  EXPECT_THAT(error_of(with_flow("rename = 'a/{topic}'", "'.*'")), error_at("9:10", "not a legal topic name"));
  EXPECT_THAT(error_of(with_flow("rename = 'a.{topic}'", "'" + repeated("t", 248) + "'")), error_at("9:10", "249"));
}

TEST_F(Flows, StartAtAMomentInAnyZone) {
  for (const std::string moment :
       {"2026-03-01T09:00:00.25Z", "2026-03-01 14:30:00.2509+05:30", "2026-02-28T23:00:00.250-10:00"}) {
    EXPECT_THAT(flow_of(with_flow("start = " + moment)).start, FieldsAre(Start::Kind::time, 1'772'355'600'250));
  }
}

TEST_F(Flows, RefuseAnAmbiguousStartAndShowTheFix) {
  EXPECT_THAT(error_of(with_flow("start = 2026-03-02T09:10:11")), error_at("9:9", "2026-03-02T09:10:11Z"));
  EXPECT_THAT(error_of(with_flow("start = 2026-03-02")), error_at("9:9", "2026-03-02T00:00:00Z"));
  EXPECT_THAT(error_of(with_flow("start = 1969-12-31T23:59:59Z")), error_at("9:9", "before 1970"));
  for (const std::string value : {"'2026-03-02T09:10:11Z'", "'oldest'", "1772355600", "09:00:00"}) {
    EXPECT_THAT(error_of(with_flow("start = " + value)), error_at("9:9", "without quotes"));
  }
}

TEST_F(TopicConfig, SpellsValuesAsKafkaDoesWhateverTheKeysQuoting) {
  const Flow flow = flow_of(with_flow(R"([flows.dr.topic_config]
    "retention.ms" = 86_400_000
    retention.bytes = -1
    min.cleanable."dirty.ratio" = 0.1
    cleanup.policy = ["compact", "delete"]
    message.timestamp.type = "CreateTime"
    unclean.leader.election.enable = false)"));
  EXPECT_THAT(flow.topic_config,
              ElementsAre(Pair("cleanup.policy", "compact,delete"), Pair("message.timestamp.type", "CreateTime"),
                          Pair("min.cleanable.dirty.ratio", "0.1"), Pair("retention.bytes", "-1"),
                          Pair("retention.ms", "86400000"), Pair("unclean.leader.election.enable", "false")));
}

TEST_F(TopicConfig, RefusesWhatWouldBreakAPromiseOrMakesNoSense) {
  const std::map<std::string, std::string> cases{{"message.timestamp.type = 'LogAppendTime'", "must be CreateTime"},
                                                 {"unclean.leader.election.enable = true", "must be false"},
                                                 {"'unclean.leader.election.enable' = ' TRUE'", "must be false"},
                                                 {"retention.ms = 1, 'retention.ms' = 2", "retention.ms twice"},
                                                 {"'retention ms' = 1", "not the name of a topic setting"},
                                                 {"a = nan", "finite"},
                                                 {"a = [[1]]", "cannot be a list"},
                                                 {"a = 2026-01-01", "cannot be a date"}};
  for (const auto& [entry, words] : cases) {
    EXPECT_THAT(error_of(with_flow("topic_config = { " + entry + " }")),
                testing::AllOf(HasSubstr("toml:9:"), HasSubstr(words)));
  }
  EXPECT_THAT(error_of(with_flow("topic_config = 'a=1'")), error_at("9:16", "write a table"));
}

TEST_F(TopicConfig, IsRefusedPastItsLimit) {
  std::string table = "[flows.dr.topic_config]\n";
  for (int i = 0; i < 1000; ++i) table += fmt::format("key{} = 1\n", i);
  EXPECT_EQ(flow_of(with_flow(table)).topic_config.size(), 1000);
  EXPECT_THAT(error_of(with_flow(table + "more = 1")), HasSubstr("limit of 1000 keys"));
}

TEST_F(TopicConfig, CannotSetAKeyThatIsExcluded) {
  for (const std::string rule : {"'retention.ms'", "'retention.*'"}) {
    EXPECT_THAT(error_of(with_flow("topic_config.'retention.ms' = 1\nexclude_topic_config = " + rule)),
                error_at("9:14", "exclude_topic_config"));
  }
}

}  // namespace
}  // namespace antipode::config
