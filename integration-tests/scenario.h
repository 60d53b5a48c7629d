#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "integration-tests/harness/antipode.h"
#include "integration-tests/harness/consumer.h"
#include "integration-tests/harness/history.h"
#include "integration-tests/harness/kafka_cluster.h"
#include "integration-tests/harness/producer.h"
#include "integration-tests/samples.h"

namespace antipode::harness {

using Json = nlohmann::json;
using testing::HasSubstr;

// ANTIPODE_SOURCE_KAFKA and ANTIPODE_TARGET_KAFKA choose other versions than the default.
[[nodiscard]] std::string source_version();
[[nodiscard]] std::string target_version();

// How a scenario's flow moves records. With `local`, its target is the daemon's own logs.
enum class Transport : std::uint8_t { direct, librdkafka, local };
// ANTIPODE_TRANSPORT=librdkafka chooses that one for the suites that name none.
[[nodiscard]] Transport default_transport();
// The keys of a [clusters.NAME] table that choose it.
[[nodiscard]] std::string transport_keys(Transport transport);

using ClusterHandle = std::shared_ptr<KafkaCluster>;
[[nodiscard]] ClusterHandle new_cluster(ClusterOptions options);
// Single brokers, started on first use and shared by the tests of this process.
[[nodiscard]] ClusterHandle shared_source();
[[nodiscard]] ClusterHandle shared_target();

// The shared source's default, which is not Kafka's.
inline constexpr std::int64_t source_retention_ms = 10 * day_ms;

// A topic that the cleaner works on as soon as it can.
[[nodiscard]] TopicSpec eagerly_compacted(Properties more = {});

// Source records at offsets from `from` up to, but without, `to`.
[[nodiscard]] Missing offsets(std::int64_t from, std::int64_t to, int partition = 0);

// The element of a JSON list whose `key` is `value`. Throws if there is none.
[[nodiscard]] Json entry(const Json& list, const char* key, const std::string& value);

struct Mirror {
  std::string topic;
  std::string as;  // Its name on the target, if that differs.
  Missing missing;
  bool backwards = false;  // From west to east.
};

// The base of every end-to-end test: a source called east, a target called west, a flow between them, and names that
// no other test uses. An empty topic or group name in a call stands for `topic` or `group`.
class Scenario : public testing::Test {
 protected:
  explicit Scenario(ClusterHandle source_cluster = shared_source(), ClusterHandle target_cluster = shared_target(),
                    Transport chosen = default_transport());
  // Explains a failure, and leaves the clusters running for the next test.
  void TearDown() override;

  [[nodiscard]] std::string named(std::string_view suffix) const;
  // A pattern for all that `named` gives.
  [[nodiscard]] std::string own_names() const;

  // The flow starts out with `own_names()` as its topics, and no other keys.
  void configure(const std::string& extra, std::vector<std::string> topics = {}) const;
  void configure_flows(const std::vector<FlowConfig>& flows) const;
  // The same flow, with another address for its source.
  void configure_source_address(const std::string& bootstrap, const std::string& extra = "") const;

  // These write on the source.
  void write(const Records& records, const std::string& name = "", Properties settings = {}) const;
  void create_with(const Records& records, const TopicSpec& spec = {}, const std::string& name = "") const;
  [[nodiscard]] Producer transactional_producer(std::string_view id = "writer") const;
  enum class Ending : std::uint8_t { commit, abort };
  void transact(Producer& producer, const Records& records, Ending ending) const;
  void wait_for_markers() const;
  // Makes holes inside batches and between them, in an eagerly compacted topic. No key is left twice.
  void write_and_compact(const Properties& settings = {}) const;
  // Appends records that close segments, until the cleaner has removed all that `doomed` chooses.
  void compact_away(const Missing& doomed) const;

  // Runs `antipode run --until-caught-up`, which must succeed. Local logs are then served by a daemon.
  void catch_up() const;

  // Waits for records that are yet to arrive; any other fault fails at once.
  void await_mirrored(const Mirror& mirror = {}) const;
  void expect_mirrored(const Mirror& mirror = {}) const;
  // What readers of the mirror see, at the isolation levels that its guarantee covers.
  [[nodiscard]] History target_history(const std::string& name = "") const;
  [[nodiscard]] std::size_t records_on_target(const std::string& name = "") const;
  [[nodiscard]] Pairing pairing() const;
  // Translates positions around gaps, at the ends and in between, both ways, and judges them by the records.
  void expect_exact_translations(const Antipode& asked) const;
  void expect_exact_translations() const { expect_exact_translations(antipode); }
  [[nodiscard]] Arguments translate_offset(std::int64_t offset, int partition = 0) const;

  // The flow's entry in `status --partitions --groups --json`, and parts of it.
  [[nodiscard]] Json status() const;
  [[nodiscard]] Json partition_status(int partition = 0, const std::string& name = "") const;
  [[nodiscard]] Json group_status(const std::string& name = "") const;
  void await_healthy() const;
  // Gives the problem's message.
  std::string await_parked(const std::string& cause, int partition = 0, const std::string& name = "") const;
  void await_group_state(const std::string& state) const;
  // Runs `antipode resume` for partition 0 of the topic.
  void accept_problem() const;

  // Waits until the group on the target would read on from where `source_offset` is.
  void await_position(std::int64_t source_offset, int partition = 0, const std::string& name = "") const;
  // The group's offset on the target, or -1.
  [[nodiscard]] std::int64_t target_position(const std::string& name = "", int partition = 0) const;
  // Returns after the daemon has made a whole pass over the groups. Needs two mirrored records in partition 0.
  void let_groups_sync() const;

  const Transport transport;
  const Port local_port;
  const Admin local_logs{local_port.address()};
  const ClusterHandle east;
  const ClusterHandle west;
  const Admin& source = east->admin();
  const Admin& target = transport == Transport::local ? local_logs : west->admin();
  const std::string flow;
  const std::string topic = named("orders");
  const std::string group = named("billing");
  // Further lines for the two [clusters.NAME] tables, from the next `configure` on.
  std::string east_keys = transport_keys(transport);
  std::string west_keys = transport_keys(transport);
  // Set it where a librdkafka target may abort transactions, whose records only `read_committed` readers are spared.
  bool mirror_may_abort = default_transport() == Transport::librdkafka;
  mutable Antipode antipode;
  Antipode elsewhere;  // The same file with another data_dir, as on another machine.

 private:
  void install(const std::string& source_address, const std::vector<FlowConfig>& flows) const;
  [[nodiscard]] History read_mirror(const Admin& cluster, const std::string& name) const;
  [[nodiscard]] std::vector<Fault> faults(const Mirror& mirror) const;
};

// For the suites that run on several transports.
class TransportScenario : public Scenario, public testing::WithParamInterface<Transport> {
 protected:
  TransportScenario();
};

}  // namespace antipode::harness
