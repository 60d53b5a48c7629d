// kafka-python, franz-go and sarama. Each program takes a bootstrap address and does the same:
// it creates "orders" with three partitions, writes "plain-0" to "plain-29", aborts a transaction, commits one with
// "kept-0" to "kept-29", reads the committed records in the group "billing", prints them, and commits its position.
#include <fmt/format.h>

#include <algorithm>

#include "integration-tests/clients/served.h"

namespace antipode::harness {
namespace {

struct RoundTrip : Served {
  void expect_round_trip(Arguments program) const {
    Values expected;
    for (int index = 0; index < 30; ++index) {
      expected.append_range(Values{fmt::format("plain-{}", index), fmt::format("kept-{}", index)});
    }
    std::ranges::sort(expected);
    program.push_back(bootstrap);
    // The first run installs the client.
    EXPECT_EQ(sorted_lines(output_of(program, 10min)), expected);
    EXPECT_EQ(committed_values(topic), expected);
    EXPECT_EQ(read_topic(bootstrap, topic).size(), 90);

    const Records next = distinct_records(3, {.partitions = 3});
    Producer(bootstrap).write(topic, next);
    EXPECT_EQ(values_of(GroupMember(bootstrap, group, topic).consume(3)), values_of(next));
  }
};

using KafkaPython = RoundTrip;

TEST_F(KafkaPython, WritesTransactsAndReadsInAGroup) {
  expect_round_trip(with_environment("python", {"python", client_file("python/round_trip.py")}));
}

using GoClients = RoundTrip;

TEST_F(GoClients, FranzGoWritesTransactsAndReadsInAGroup) { expect_round_trip(go_program("franz")); }

TEST_F(GoClients, SaramaWritesTransactsAndReadsInAGroup) { expect_round_trip(go_program("sarama")); }

}  // namespace
}  // namespace antipode::harness
