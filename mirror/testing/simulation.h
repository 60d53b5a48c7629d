#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/testing/virtual_loop.h"
#include "mirror/supervisor.h"
#include "mirror/testing/model_network.h"

namespace antipode::mirror::model {

// Two model clusters, two hosts that can run the flow between them, and one topic.
class Simulation {
 public:
  static constexpr auto topic = "orders";
  static constexpr std::int32_t partitions = 2;

  explicit Simulation(std::uint64_t seed = 1);

  // Kills the host's daemon first, if it has one.
  void start(std::size_t host);
  void kill(std::size_t host) { daemons_.at(host).reset(); }
  [[nodiscard]] bool running(std::size_t host) const { return daemons_.at(host).has_value(); }
  [[nodiscard]] Network& network(std::size_t host) { return networks_.at(host); }

  [[nodiscard]] Log& source_log(std::int32_t partition = 0) { return source.topics().at(topic).logs.at(partition); }
  [[nodiscard]] Log& target_log(std::int32_t partition = 0) { return target.topics().at(topic).logs.at(partition); }
  [[nodiscard]] std::string journal_topic() const;
  [[nodiscard]] PartitionId id(std::int32_t partition = 0) { return {source.topics().at(topic).id, partition}; }

  // Appends one batch to the source. Each record's key is its offset there.
  void write(std::int32_t partition, std::int64_t count, Duration age = {});
  // The same, as part of one of a few transactions, which begins if it is not open.
  void write_in_transaction(std::int32_t partition, std::int64_t producer_id, std::int64_t count, Duration age);
  void end_transaction(std::int32_t partition, std::int64_t producer_id, bool commit);

  // The flow's state, read from the start of the journal by a host with a sound link.
  offsets::FlowState read_journal();
  void resume(offsets::Remedy remedy);
  // Runs until the journal says that all is copied and accounted for, and tells whether that came about.
  [[nodiscard]] bool catch_up();
  // The source offsets of the records in a mirror.
  std::vector<std::int64_t> copied(std::int32_t partition = 0);
  // Checks the promises about records and translation.
  void expect_exact_mirror();

  testing::VirtualLoop loop;
  Dice dice{loop};
  Kafka source{loop, "east"};
  Kafka target{loop, "west"};
  Network::Faults network_faults;

 private:
  std::vector<Record> append(std::int32_t partition, protocol::BatchHeader header, std::int64_t count, Duration age);
  // Gives the target offset of each copied record, by its source offset.
  std::map<std::int64_t, std::int64_t> expect_records_once(std::int32_t partition);
  void expect_exact_translation(const offsets::FlowState& state, std::int32_t partition,
                                const std::map<std::int64_t, std::int64_t>& landed);

  config::Flow config_;
  std::array<std::map<std::int64_t, Record>, partitions> committed_;
  std::array<std::map<std::int64_t, std::vector<Record>>, partitions> undecided_;  // By producer id.
  Network::Faults no_faults_;
  Network sound_network_{loop, {&source, &target}, no_faults_};
  std::array<Network, 2> networks_{Network(loop, {&source, &target}, network_faults),
                                   Network(loop, {&source, &target}, network_faults)};
  std::array<std::optional<Supervisor>, 2> daemons_;
};

}  // namespace antipode::mirror::model
