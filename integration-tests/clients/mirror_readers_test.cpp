// Clients on a mirror whose log ends with an empty batch. Each program takes a bootstrap address, reads "orders" from
// its start, prints each record's offset, and ends after four.
#include "integration-tests/clients/served.h"
#include "integration-tests/harness/kafka_cluster.h"

namespace antipode::harness {
namespace {

struct MirrorReaders : Served {
  MirrorReaders() {
    admin.create_topic(topic);
    write_with_gap();
  }

  // Two records, then four offsets without any: a marker, two aborted records and another marker.
  void write_with_gap() {
    for (const bool commit : {true, false}) {
      producer.begin();
      producer.write(topic, distinct_records(2));
      commit ? producer.commit() : producer.abort();
    }
    wait_until("the mirror ends alike", [&] { return mirror.admin().end_offset(topic) == admin.end_offset(topic); });
  }

  void expect_to_read_past_the_gap(Arguments program) {
    const ScratchDir scratch("reader");
    const Path out = scratch.path() / "out";
    program.push_back(mirror.bootstrap());
    Process reader(program, out, scratch.path() / "err");
    const auto printed = [&] { return std::filesystem::exists(out) ? read_file(out) : ""; };
    // The first run installs the client.
    wait_until("it reads the first records", [&] { return !reader.running() || printed() == "0\n1\n"; }, 10min);
    write_with_gap();
    EXPECT_EQ(reader.wait(), 0) << read_file(scratch.path() / "err");
    EXPECT_EQ(printed(), "0\n1\n6\n7\n");
  }

  [[nodiscard]] Finished java_tool(const std::string& name, const Arguments& arguments) const {
    Arguments whole{name, "--bootstrap-server", mirror.bootstrap(), "--topic", topic};
    whole.append_range(arguments);
    return run_to_end(java_command(default_kafka_version, frugal_jvm_flags(), whole));
  }

  LocalNode mirror{{.extra = config_text({{"far", bootstrap}}, {{"in", "far", "local", {topic}}})}};
  Producer producer{bootstrap, {{"transactional.id", "writer"}}};
};

TEST_F(MirrorReaders, LibrdkafkaReachesTheEndAndReadsOn) {
  EXPECT_EQ(read_topic(mirror.bootstrap(), topic).size(), 2);
  GroupMember member(mirror.bootstrap(), group, topic);
  EXPECT_EQ(member.consume(2).back().offset, 1);
  write_with_gap();
  EXPECT_EQ(member.consume(2).back().offset, 7);
}

TEST_F(MirrorReaders, TheJavaConsoleConsumerReachesTheEnd) {
  const Finished read = java_tool("org.apache.kafka.tools.consumer.ConsoleConsumer",
                                  {"--group", group, "--from-beginning", "--timeout-ms", "5000"});
  EXPECT_EQ(sorted_lines(read.out), committed_values(topic));
  EXPECT_EQ(mirror.admin().committed(group, topic).value_or(Commit{}).offset, 6);
}

TEST_F(MirrorReaders, AJavaProducerIsToldWhyItIsRefusedUntilTheTopicIsOpened) {
  const Arguments one_record{"--max-messages", "1"};
  const auto produce = [&] {
    const Finished sent = java_tool("org.apache.kafka.tools.VerifiableProducer", one_record);
    return sent.out + sent.err;
  };
  EXPECT_THAT(produce(), HasSubstr("'orders' is a mirror"));
  EXPECT_EQ(java_tool("kafka.admin.ConfigCommand", {"--alter", "--add-config", "antipode.writer=anyone"}).status, 0);
  EXPECT_THAT(produce(), HasSubstr("producer_send_success"));
}

TEST_F(MirrorReaders, KafkaPythonReachesTheEndAndReadsOn) {
  expect_to_read_past_the_gap(with_environment("python", {"python", client_file("python/follow.py")}));
}

using GoMirrorReaders = MirrorReaders;

TEST_F(GoMirrorReaders, FranzGoReadsPastTheGap) { expect_to_read_past_the_gap(go_program("franz_follow")); }

TEST_F(GoMirrorReaders, SaramaReadsPastTheGap) { expect_to_read_past_the_gap(go_program("sarama_follow")); }

}  // namespace
}  // namespace antipode::harness
