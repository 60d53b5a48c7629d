#pragma once

#include <ostream>

#include "integration-tests/failover/moves.h"

namespace antipode::harness {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

// In the last two, the daemon that runs the flow also hosts the local logs.
enum class Layout : std::uint8_t { kafka_to_kafka, kafka_to_local, local_to_kafka };
void PrintTo(Layout layout, std::ostream* out);

// A flow from east to west that is about to change sides, with names that no other test uses.
class Regions : public testing::Test {
 protected:
  explicit Regions(Layout layout = Layout::kafka_to_kafka);
  void TearDown() override;

  [[nodiscard]] std::string named(std::string_view suffix) const { return flow + "." + std::string(suffix); }

  // Fills the topic with `done` and `pending`, puts the group between them, and starts the daemon.
  void seed(const Properties& topic_config = {});
  // The same, and waits until a failover would lose and repeat nothing.
  void mirror(const Properties& topic_config = {});
  // Waits until a failover would resume the group where it is now.
  void await_fallback_to_west(const TopicAt& source, const std::string& reader) const;

  // Starts the daemon afresh, with `flow_keys` as they are now.
  void start_daemon();
  void stop_daemon();
  // Returns once a daemon has copied all that it is willing to.
  void let_the_daemon_copy();

  // East is lost to west, and to whoever types there. The test can still write to it, as stray clients would.
  void sever();
  // East is back, and the daemon runs with its first file.
  void rejoin();
  void rejoin_with_no_daemon();
  // Where commands are typed: in the west while east is lost, and otherwise beside the daemon.
  [[nodiscard]] const Antipode& console() const { return severed_ ? in_the_west() : host; }
  [[nodiscard]] const Antipode& in_the_west() const { return west.node() ? host : survivor; }

  // Command lines, with --yes.
  [[nodiscard]] Arguments failover(const std::string& to, const Arguments& flags = {}) const;
  [[nodiscard]] Arguments promote(const std::string& to, const Arguments& flags = {}) const;
  [[nodiscard]] Arguments reverse(const std::string& to, const Arguments& flags = {}) const;
  Json must(const Arguments& command) const { return succeed(console(), command); }
  Json must_fail(const Arguments& command) const { return fall_short(console(), command); }

  [[nodiscard]] Json status() const;
  // As in "east>west mirroring".
  [[nodiscard]] std::string standing(const std::string& name) const;
  void await_healthy() const;
  void await_past_cut() const;
  // The test's topics on both sides, with their records and settings, the group's positions, and the topic's standing.
  [[nodiscard]] std::string all_that_shows() const;

  const Site east;
  const Site west;
  const std::string flow = new_flow_name();
  const std::string topic = named("orders");
  const std::string group = named("billing");
  const TopicAt on_east = east.topic(topic);
  const TopicAt on_west = west.topic(topic);
  const TopicAt stranded = west.topic(topic + ".stranded");
  std::string flow_keys;  // Further lines of TOML.
  Records done;
  Records pending;

  const Port nobody;
  Antipode standalone;
  Antipode& host;     // Of the daemon.
  Antipode survivor;  // Another machine, which cannot reach east.

 private:
  [[nodiscard]] std::string file(const std::string& east_address, const std::string& west_address) const;
  void write_files() const;

  LocalNode* const node_ = east.node() ? east.node() : west.node();
  bool started_ = node_ != nullptr;
  bool severed_ = false;
};

class EveryLayout : public Regions, public testing::WithParamInterface<Layout> {
 protected:
  EveryLayout() : Regions(GetParam()) {}
};

// The layout leads each test's name, so that a filter can choose by it.
#define ON_EVERY_LAYOUT(suite)                                                            \
  INSTANTIATE_TEST_SUITE_P(KafkaToKafka, suite, testing::Values(Layout::kafka_to_kafka)); \
  INSTANTIATE_TEST_SUITE_P(KafkaToLocal, suite, testing::Values(Layout::kafka_to_local)); \
  INSTANTIATE_TEST_SUITE_P(LocalToKafka, suite, testing::Values(Layout::local_to_kafka))

}  // namespace antipode::harness
