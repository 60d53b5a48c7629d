// Flows between two clusters on which no ACL means no access: the rights that they need, and the ACLs that they copy.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "integration-tests/harness/acls.h"
#include "integration-tests/harness/secure_kafka.h"
#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::IsEmpty;
using testing::Not;
using Words = std::set<std::string>;

SecureKafka& secure(int side) {
  static std::array<SecureKafka, 2> clusters;
  return clusters.at(side);
}

class Secured : public Scenario {
 protected:
  Secured() : Scenario(secure(0).cluster(), secure(1).cluster()) {
    a.wait_until_ready();
    b.wait_until_ready();
  }

  // A user that no other test has.
  [[nodiscard]] std::string new_user(std::string_view role) const {
    std::string user = named(role);
    for (const SecureKafka* kafka : {&a, &b}) kafka->set_scram_password(user, SecureKafka::password_of(user));
    return user;
  }

  void configure_as(const std::string& user, const std::string& extra, const std::string& cluster_extra = "") const {
    antipode.configure(
        fmt::format("[clusters.east]\n{}[clusters.west]\n{}[flows.{}]\nsource = 'east'\ntarget = 'west'\n{}\n",
                    a.cluster_keys(user) + cluster_extra, b.cluster_keys(user) + cluster_extra, flow, extra));
  }

  [[nodiscard]] static Producer producer_on(const SecureKafka& kafka, const std::string& user, Properties more = {}) {
    more.merge(scram_login(kafka.authority().cert(), user, SecureKafka::password_of(user)));
    return Producer(kafka.address(SecureKafka::Listener::sasl_tls), std::move(more));
  }

  [[nodiscard]] Json check() const { return antipode.json({"check"}).at("flows").at(0); }

  SecureKafka& a = secure(0);
  SecureKafka& b = secure(1);
  const Acls on_source{east->bootstrap()};
  const Acls on_target{west->bootstrap()};
  const std::string own_topics = fmt::format("topics = ['{}']\n", own_names());
};

struct AclCopy : Secured {
  AclCopy() { configure_as("admin", own_topics + "acls = true\nrename = '{source}.{topic}'"); }

  void await_acls(const std::string& user, const Words& wanted) const {
    EXPECT_NO_THROW(wait_until("the ACLs follow", [&] { return on_target.list(user) == wanted; }));
    ASSERT_EQ(on_target.list(user), wanted);
  }

  const std::string mirror = "east." + topic;
};

TEST_F(AclCopy, AclsFollowRenamedAndRemovalsSpareThoseOfOthers) {
  const std::string reader = named("reader");
  const auto may = [&](const std::string& what) { return fmt::format("ALLOW {} {}", reader, what); };
  const std::string denial = fmt::format("DENY {} DESCRIBE_CONFIGS TOPIC ", reader);
  create_with(distinct_records(3));
  on_source.add({may("READ TOPIC " + topic), may("DESCRIBE TOPIC " + topic), may("READ GROUP " + group + ".."),
                 denial + "*", may("READ TOPIC unmirrored")});
  on_target.add({may("DESCRIBE TOPIC " + mirror)});

  catch_up();
  EXPECT_EQ(on_target.list(reader), (Words{may("READ TOPIC " + mirror), may("DESCRIBE TOPIC " + mirror),
                                           may("READ GROUP " + group + ".."), denial + mirror}));

  // The journal alone says which are ours.
  std::filesystem::remove_all(antipode.data_dir());
  antipode.start();
  for (const std::string& acl : on_source.list(reader)) on_source.remove(acl);
  await_acls(reader, {may("DESCRIBE TOPIC " + mirror)});
}

TEST_F(AclCopy, APrefixOpensOnlyTheMirrorsThatTheFlowOwns) {
  const std::string reader = named("reader");
  const auto reads = [&](const std::string& name) { return fmt::format("ALLOW {} READ TOPIC {}", reader, name); };
  // One is the target's own, and one has the name of a mirror but holds a stranger's records.
  for (const std::string& name : {"east." + named("private"), "east." + named("taken")}) {
    target.create_topic(name);
    Producer(west->bootstrap(), {{"enable.idempotence", "false"}}).write(name, distinct_records(1));
  }
  create_with(distinct_records(1));
  create_with(distinct_records(1), {}, named("taken"));
  on_source.add({reads(flow + "...")});
  antipode.start();
  await_parked("foreign_data", 0, named("taken"));
  await_acls(reader, {reads(mirror)});

  create_with(distinct_records(1), {}, named("later"));
  await_acls(reader, {reads(mirror), reads("east." + named("later"))});

  target.delete_topic(mirror);
  target.create_topic(mirror);
  await_acls(reader, {reads("east." + named("later"))});
}

TEST_F(AclCopy, AProducerThatHadAllCanWriteToTheMirrorOnlyOnceItIsPromoted) {
  const std::string writer = new_user("writer");
  create_with(distinct_records(3));
  on_source.add({fmt::format("ALLOW {} ALL TOPIC {}", writer, topic),
                 fmt::format("ALLOW {} WRITE TRANSACTIONAL_ID {}..", writer, named("tx"))});
  antipode.start();
  wait_until("it may read", [&] { return !on_target.list(writer).empty(); });
  EXPECT_THAT([&] { producer_on(b, writer, {{"enable.idempotence", "false"}}).write(mirror, distinct_records(1)); },
              testing::ThrowsMessage<Failure>(HasSubstr("Topic authorization failed")));
  EXPECT_EQ(check().at("rights").at("others_can_write"), false);

  antipode.must({"promote", flow, "--to", "west", "--idle", "1s", "--yes"});

  Producer moved = producer_on(b, writer, {{"transactional.id", named("tx-1")}});
  moved.begin();
  moved.write(mirror, distinct_records(1));
  moved.commit();
  EXPECT_EQ(records_on_target(mirror), 4);

  // Clearing up the old side, and a daemon that starts afresh, take nothing away.
  const Words granted = on_target.list(writer);
  for (const std::string& acl : on_source.list(writer)) on_source.remove(acl);
  antipode.daemon().stop();
  catch_up();
  EXPECT_EQ(on_target.list(writer), granted);
}

TEST_F(AclCopy, PromotingWithoutADaemonGoesByTheSourcesAclsOfNow) {
  const auto writes = [&](const char* role, const std::string& name) {
    return fmt::format("ALLOW {} WRITE TOPIC {}", named(role), name);
  };
  create_with(distinct_records(1));
  on_source.add({writes("former", topic)});
  catch_up();
  on_source.remove(writes("former", topic));
  on_source.add({writes("present", topic)});

  antipode.must({"promote", flow, "--to", "west", "--idle", "1s", "--yes"});

  EXPECT_THAT(on_target.list(named("former")), IsEmpty());
  EXPECT_EQ(on_target.list(named("present")), Words{writes("present", mirror)});
}

TEST_F(AclCopy, AfterReverseNewAclsFollowBackAndTheOldSidesOwnAreNeverTouched) {
  const std::string reader = named("reader");
  const std::string original = fmt::format("ALLOW {} READ TOPIC {}...", reader, flow);
  const std::string copy = fmt::format("ALLOW {} READ TOPIC {}", reader, mirror);
  const auto newcomer = [&](const std::string& name) {
    return fmt::format("ALLOW {} READ TOPIC {}", named("newcomer"), name);
  };
  create_with(distinct_records(1));
  on_source.add({original});
  antipode.start();
  await_acls(reader, {copy});
  antipode.must({"promote", flow, "--to", "west", "--idle", "1s", "--yes"});
  antipode.must({"reverse", flow, "--to", "east", "--yes"});

  on_target.add({newcomer(mirror)});
  wait_until("it follows back", [&] { return on_source.list().contains(newcomer(topic)); });
  EXPECT_EQ(on_source.list(reader), Words{original});

  on_target.remove(copy);
  on_target.remove(newcomer(mirror));
  wait_until("its removal follows", [&] { return !on_source.list().contains(newcomer(topic)); });
  EXPECT_EQ(on_source.list(reader), Words{original});
  EXPECT_THAT(on_target.list(reader), IsEmpty());
}

TEST_F(AclCopy, AclsFollowIntoLocalLogsThatMakeClientsLogIn) {
  const Port port;
  antipode.configure(
      fmt::format("[local]\nlisten = {:?}\nusers = {{ alice = 'secret' }}\n[clusters.east]\n{}"
                  "[flows.{}]\nsource = 'east'\ntarget = 'local'\nacls = true\n{}",
                  port.address(), a.cluster_keys("admin"), flow, own_topics));
  create_with(distinct_records(3));
  on_source.add({"ALLOW alice ALL TOPIC " + topic, "ALLOW alice READ GROUP " + group});
  catch_up();
  antipode.start();
  Properties alice = scram_login("", "alice", "secret");
  alice["security.protocol"] = "sasl_plaintext";
  EXPECT_EQ(GroupMember(port.address(), group, topic, alice).consume(3).size(), 3);

  alice["enable.idempotence"] = "false";
  const auto write_there = [&] { Producer(port.address(), alice).write(topic, distinct_records(1)); };
  EXPECT_THAT(write_there, testing::ThrowsMessage<Failure>(HasSubstr("Topic authorization failed")));
  antipode.must({"promote", flow, "--to", "local", "--idle", "1s", "--yes"});
  EXPECT_NO_THROW(write_there());
}

struct LeastRights : Secured {
  // Runs the lines in a shell, where kafka-acls.sh is Kafka's tool and admin.properties is a super user's.
  static void apply(const SecureKafka& kafka, const Json& lines) {
    const ScratchDir folder("acls");
    write_properties(folder.path() / "admin.properties",
                     {{"security.protocol", "SASL_SSL"},
                      {"ssl.truststore.type", "PEM"},
                      {"ssl.truststore.location", kafka.authority().cert()},
                      {"sasl.mechanism", "PLAIN"},
                      {"sasl.jaas.config",
                       fmt::format("org.apache.kafka.common.security.plain.PlainLoginModule required username=admin "
                                   "password={:?};",
                                   SecureKafka::password_of("admin"))}});
    const Arguments tool =
        java_command(default_kafka_version, frugal_jvm_flags(), {"org.apache.kafka.tools.AclCommand"});
    write_file(folder.path() / "kafka-acls.sh", fmt::format("#!/bin/sh\nexec '{}' \"$@\"\n", fmt::join(tool, "' '")));
    std::filesystem::permissions(folder.path() / "kafka-acls.sh", std::filesystem::perms::owner_all);
    for (const std::string line : lines) {
      output_of({"sh", "-c", R"(cd "$0" && PATH="$0:$PATH" && )" + line, folder.path()}, 4 * patience);
    }
  }

  [[nodiscard]] std::string problems() const { return check().at("problems").dump(); }

  const std::string user = new_user("mirror");
};

TEST_F(LeastRights, ThePrintedAclsAreEnoughToMirrorAndFailOverAndEachIsTested) {
  const std::string writer = new_user("writer");
  configure_as(user, fmt::format("topics = ['{}']\ngroups = ['{}']\nacls = true", topic, group));
  create_with(distinct_records(5));
  source.commit(group, topic, 0, {.offset = 2});
  on_source.add({fmt::format("ALLOW {} WRITE TOPIC {}", writer, topic)});
  const Json before = check();
  EXPECT_THAT(before.at("problems").dump(), AllOf(HasSubstr("on 'east'"), HasSubstr("on 'west'")));

  apply(a, before.at("rights").at("source_acls"));
  apply(b, before.at("rights").at("target_acls"));

  EXPECT_EQ(problems(), "[]");
  EXPECT_THAT(check().at("warnings"), IsEmpty());
  EXPECT_THAT(on_source.list(user), testing::Each(testing::ContainsRegex(" (READ TOPIC|DESCRIBE[A-Z_]* [A-Z]+) ")));
  EXPECT_THAT(target.topics(), Not(Contains(testing::Key(HasSubstr(flow)))));
  EXPECT_THAT(target.groups(), Not(Contains(group)));
  for (const Acls* side : {&on_source, &on_target}) {
    for (const std::string& acl : side->list(user)) {
      side->remove(acl);
      const Json report = check();
      EXPECT_THAT(report.at("problems").dump() + report.at("warnings").dump(), HasSubstr("the flow lacks")) << acl;
      side->add({acl});
    }
  }

  antipode.start();
  await_mirrored();
  await_position(2);
  source.set_topic_config(topic, {{"retention.ms", "99000000"}});
  source.grow_topic(topic, 2);
  wait_until("settings and partitions follow", [&] {
    return target.partitions(topic).size() == 2 && target.topic_config(topic).at("retention.ms") == "99000000";
  });
  await_healthy();
  EXPECT_EQ(problems(), "[]");

  const Finished drilled = antipode.run({"drill", flow});
  EXPECT_THAT(drilled.out, AllOf(HasSubstr("the way back"), HasSubstr("lacks Write"), Not(HasSubstr("the way there"))));

  antipode.daemon().kill();
  east->broker().freeze();
  antipode.must({"failover", flow, "--to", "west", "--yes"});
  producer_on(b, writer).write(topic, distinct_records(1));
  EXPECT_EQ(records_on_target(), 6);
}

TEST_F(LeastRights, TheSameRightsDoForTheLibrdkafkaTransport) {
  configure_as(user, own_topics + "groups = []\nid = '" + flow + "'", "transport = 'librdkafka'\npool_size = 2\n");
  const auto grant = [&](const Acls& side, const std::string& names, const Words& operations) {
    for (const std::string& operation : operations)
      side.add({fmt::format("ALLOW {} {} {}...", user, operation, names)});
  };
  grant(on_source, "TOPIC " + flow, {"READ", "DESCRIBE_CONFIGS"});
  grant(on_target, "TOPIC " + flow, {"CREATE", "READ", "WRITE", "ALTER", "ALTER_CONFIGS"});
  grant(on_target, "TOPIC antipode." + flow, {"CREATE", "READ", "WRITE", "DESCRIBE_CONFIGS"});
  grant(on_target, "TRANSACTIONAL_ID antipode." + flow, {"WRITE"});
  create_with(distinct_records(6, {.partitions = 2}), {.partitions = 2});

  EXPECT_EQ(problems(), "[]");
  catch_up();
  expect_mirrored();
}

TEST_F(LeastRights, CheckNamesWhoElseCanWriteAndWhatAPatternCannotSee) {
  const std::string other = named("other");
  create_with(distinct_records(1));
  on_target.add({fmt::format("ALLOW {} ALL TOPIC {}...", other, flow),
                 fmt::format("ALLOW {}2 WRITE TOPIC {}", other, topic), fmt::format("DENY {}2 WRITE TOPIC *", other)});
  configure_as("admin", own_topics);
  EXPECT_EQ(check().at("rights").at("other_writers"), Json::array({"User:" + other}));
  EXPECT_THAT(antipode.run({"check"}).out, HasSubstr("Can others write to the mirrors: yes"));

  configure_as(user, own_topics);
  const Json blind = check();
  EXPECT_THAT(blind.at("problems").dump(),
              AllOf(HasSubstr("lacks Describe on topic"), HasSubstr("lacks Describe on group")));
  EXPECT_EQ(blind.at("rights").at("others_can_write"), nullptr);
}

}  // namespace
}  // namespace antipode::harness
