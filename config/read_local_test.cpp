#include "config/testing/config_file.h"

namespace antipode::config {
namespace {

class LocalTable : public ConfigFile {};

TEST_F(LocalTable, NeedsNoFlowsAndListensOnLoopback) {
  const Config config = load(write("[local]")).value();
  EXPECT_TRUE(config.flows.empty());
  EXPECT_EQ(config.local.value_or(Local{}).advertise, (Address{"127.0.0.1", 9092}));
}

TEST_F(LocalTable, ServesStrangersOnlyWhenToldTo) {
  EXPECT_THAT(error_of("[local]\nlisten = 'edge-1:9092'"), error_at("2:10", "allow_anonymous"));
  EXPECT_THAT(error_of("[local]\nlisten = '127.0.0.1.edge:9092'"), error_at("2:10", "allow_anonymous"));
  EXPECT_TRUE(load(write("[local]\nlisten = '[::1]:9092'")));
  EXPECT_TRUE(load(write("[local]\nlisten = 'edge-1:9092'\nallow_anonymous = true")));
}

TEST_F(LocalTable, DoesNotAdvertiseAWildcard) {
  const std::string open = "[local]\nlisten = '0.0.0.0:9092'\nallow_anonymous = true\n";
  EXPECT_THAT(error_of(open), error_at("2:10", "advertise"));
  EXPECT_THAT(error_of(open + "advertise = '[::]:9092'"), error_at("4:13", "advertise"));
  EXPECT_TRUE(load(write(open + "advertise = 'edge-1:9092'")));
}

TEST_F(LocalTable, ChecksTopicDefaults) {
  EXPECT_THAT(error_of("[local.topic_config]\n'retension.ms' = 5"), error_at("2:1", "did you mean 'retention.ms'"));
  EXPECT_THAT(error_of("[local.topic_config]\n'retention.ms' = -2"), error_at("2:1", "from -1"));
  EXPECT_THAT(error_of("[local.topic_config]\n'cleanup.policy' = 'x'"), error_at("2:1", "compact or delete"));
  EXPECT_TRUE(load(write("[local.topic_config]\nmessage.timestamp.type = 'LogAppendTime'")));
}

TEST_F(LocalTable, GivesAFlowItsNameAsTheSource) {
  const std::string flow = "[flows.up]\nsource = 'local'\ntarget = 'hub'\ntopics = 'a'\nrename = '{source}.{topic}'\n";
  const std::string hub = "[clusters.hub]\nbootstrap = 'hub:9092'\n";
  const Flow up = flow_of(flow + hub + "[local]\nname = 'shop-7'");
  EXPECT_TRUE(up.source.local);
  EXPECT_FALSE(up.target.local);
  EXPECT_EQ(up.target_topic("a"), "shop-7.a");
  EXPECT_THAT(error_of(flow + hub), error_at("2:10", "add a [local] table"));
  EXPECT_THAT(error_of(flow + hub + "[local]\nname = 'hub'"), error_at("6:11", "also the name"));
}

}  // namespace
}  // namespace antipode::config
