// Kafka's own tools and Java clients.
#include <fmt/format.h>

#include <algorithm>

#include "integration-tests/clients/served.h"
#include "integration-tests/harness/kafka_cluster.h"

namespace antipode::harness {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Not;

Arguments java(const Arguments& class_and_arguments) {
  return java_command(default_kafka_version, frugal_jvm_flags(), class_and_arguments);
}

struct JavaTools : Served {
  [[nodiscard]] Arguments command(const std::string& name, const Arguments& arguments) const {
    Arguments whole{name.starts_with("kafka.") ? name : "org.apache.kafka.tools." + name, "--bootstrap-server",
                    bootstrap};
    whole.append_range(arguments);
    return java(whole);
  }
  std::string tool(const std::string& name, const Arguments& arguments) const {
    return output_of(command(name, arguments));
  }
};

TEST_F(JavaTools, TopicsCreatesGrowsDescribesAndDeletes) {
  tool("TopicCommand", {"--create", "--topic", topic, "--config", "retention.ms=5000000"});
  tool("TopicCommand", {"--alter", "--topic", topic, "--partitions", "3"});
  EXPECT_THAT(tool("TopicCommand", {"--describe"}),
              AllOf(HasSubstr("PartitionCount: 3"), HasSubstr("retention.ms=5000000")));
  const Finished replicated =
      run_to_end(command("TopicCommand", {"--create", "--topic", "safe", "--replication-factor", "3"}));
  EXPECT_THAT(replicated.err, HasSubstr("InvalidReplicationFactorException"));
  tool("TopicCommand", {"--delete", "--topic", topic});
  EXPECT_TRUE(admin.topics().empty());
}

TEST_F(JavaTools, ConfigsChangesATopicForGood) {
  const std::string configs = "kafka.admin.ConfigCommand";
  admin.create_topic(topic, {.config = {{"segment.ms", "900000"}}});
  tool(configs, {"--topic", topic, "--alter", "--add-config", "retention.ms=7000000", "--delete-config", "segment.ms"});
  node.crash();
  EXPECT_THAT(tool(configs, {"--topic", topic, "--describe"}),
              AllOf(HasSubstr("retention.ms=7000000"), Not(HasSubstr("segment.ms"))));
}

TEST_F(JavaTools, ConsumerGroupsDescribesResetsAndDeletes) {
  const std::string groups = "consumer.group.ConsumerGroupCommand";
  create_with(distinct_records(10));
  {
    GroupMember member(bootstrap, group, topic);
    member.consume(4);
    member.commit();
    EXPECT_THAT(tool(groups, {"--describe", "--group", group}),
                ContainsRegex("billing +orders +0 +4 +10 +6 +" + member.member_id() + " +/127.0.0.1"));
    EXPECT_THAT(tool(groups, {"--list", "--state", "stable"}), ContainsRegex("billing +Stable"));
  }
  tool(groups, {"--reset-offsets", "--group", group, "--topic", topic, "--shift-by", "3", "--execute"});
  EXPECT_EQ(position(), 7);
  tool(groups, {"--delete-offsets", "--group", group, "--topic", topic});
  EXPECT_EQ(position(), -1);
  EXPECT_THAT(tool(groups, {"--delete", "--group", group}), HasSubstr("successful"));
  EXPECT_TRUE(admin.groups().empty());
}

TEST_F(JavaTools, TheConsoleConsumerPrintsWhatTheConsoleProducerRead) {
  admin.create_topic(topic);
  Arguments piped{"sh", "-c", R"(printf 'one\ntwo\nthree\n' | "$@")", "sh"};
  piped.append_range(command("ConsoleProducer", {"--topic", topic, "--compression-codec", "snappy"}));
  output_of(piped);
  EXPECT_THAT(tool("consumer.ConsoleConsumer", {"--topic", topic, "--from-beginning", "--max-messages", "3"}),
              testing::EndsWith("one\ntwo\nthree\n"));
}

TEST_F(JavaTools, TheVerifiableConsumerReadsAndCommitsAllThatTheVerifiableProducerSent) {
  admin.create_topic(topic);
  EXPECT_THAT(tool("VerifiableProducer", {"--topic", topic, "--max-messages", "2000", "--acks", "-1"}),
              HasSubstr(R"("sent":2000,"acked":2000)"));
  const std::string events =
      tool("VerifiableConsumer", {"--topic", topic, "--group-id", group, "--max-messages", "2000"});
  EXPECT_THAT(events, AllOf(HasSubstr(R"("minOffset":0,)"), HasSubstr(R"("maxOffset":1999)"),
                            Not(HasSubstr(R"("success":false)"))));
  EXPECT_EQ(position(), 2000);
}

TEST_F(JavaTools, TheTransactionalCopierCopiesEachRecordOnceThroughAbortsAndKills) {
  const Records records = distinct_records(3000);
  create_with(records);
  admin.create_topic("copy");
  const Arguments copier =
      java({"org.apache.kafka.tools.TransactionalMessageCopier", "--broker-list", bootstrap, "--input-topic", topic,
            "--input-partition", "0", "--output-topic", "copy", "--consumer-group", group, "--transactional-id",
            "copier", "--transaction-size", "20", "--enable-random-aborts", "--use-group-metadata"});
  const ScratchDir scratch("copier");
  Process killed(copier, scratch.path() / "out", scratch.path() / "out");
  wait_until("the copier is under way", [&] { return admin.end_offset("copy") > 100; });
  killed.kill();
  node.crash();
  output_of(copier);
  EXPECT_EQ(position(), 3000);
  EXPECT_EQ(committed_values("copy"), values_of(records));
}

using JavaPrograms = Served;

// Runs a source file with Kafka Streams on the class path.
Arguments streams_program(const std::string& file, const std::string& bootstrap) {
  const Path tool = locate("ANTIPODE_KAFKA_JARS_TOOL", "tools/kafka-jars");
  const Path jars = sorted_lines(output_of({tool, default_kafka_version, "streams"}, 20min)).at(0);
  Arguments command{jars / "java", "-cp", jars / "*"};
  command.append_range(frugal_jvm_flags());
  command.append_range(Arguments{client_file(file), bootstrap});
  return command;
}

TEST_F(JavaPrograms, StreamsCountsEachRecordExactlyOnceThoughBothItAndTheNodeAreKilled) {
  admin.create_topic("words", {.partitions = 2});
  admin.create_topic("counts");
  const ScratchDir scratch("streams");
  const Path log = scratch.path() / "log";
  Arguments job = streams_program("java/CountWords.java", bootstrap);
  job.push_back(scratch.path());

  Values expected;
  const auto write_words = [&](int first, int last) {
    Records words;
    for (int count = first; count <= last; ++count) {
      for (const char* word : {"north", "south", "east"}) {
        words.push_back({.partition = count % 2, .value = word});
        expected.push_back(fmt::format("{}={}", word, count));
      }
    }
    std::ranges::sort(expected);
    Producer(bootstrap).write("words", words);
  };
  const auto await_counts = [&] {
    const auto all_counted = [&] { return committed_values("counts").size() >= expected.size(); };
    EXPECT_NO_THROW(wait_until("all is counted", all_counted, 2 * patience)) << last_lines(read_file(log), 60);
    EXPECT_EQ(committed_values("counts"), expected);
  };
  Process first(job, log, log);
  write_words(1, 100);
  await_counts();
  write_words(101, 200);
  node.crash();
  await_counts();
  write_words(201, 300);
  first.kill();
  const Process second(job, log, log);
  write_words(301, 400);
  await_counts();
}

TEST_F(JavaPrograms, AScriptGetsTheSameAnswersAsFromApacheKafka) {
  KafkaCluster kafka;
  const std::string ours = output_of(java({client_file("java/Script.java"), bootstrap}), 4 * patience);
  kafka.wait_until_ready();
  const std::string theirs = output_of(java({client_file("java/Script.java"), kafka.bootstrap()}), 4 * patience);
  EXPECT_THAT(theirs, testing::EndsWith("done\n"));
  EXPECT_EQ(ours, theirs);
}

}  // namespace
}  // namespace antipode::harness
