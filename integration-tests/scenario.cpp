#include "integration-tests/scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace antipode::harness {
namespace {

std::string next_flow_name() {
  static int count = 0;
  return fmt::format("case{}", ++count);
}

std::string or_else(const std::string& name, const std::string& fallback) { return name.empty() ? fallback : name; }

// About `limit` of the values, evenly spread.
std::vector<std::int64_t> thinned(const std::vector<std::int64_t>& values, std::size_t limit) {
  std::vector<std::int64_t> kept;
  for (std::size_t at = 0; at < values.size(); at += (values.size() + limit - 1) / limit) kept.push_back(values[at]);
  return kept;
}

// Each translation costs a process, so look where maps go wrong: at the edges of gaps.
std::set<std::int64_t> positions_to_try(const Records& records, int partition, std::int64_t end) {
  std::vector<std::int64_t> present;
  std::vector<std::int64_t> after_gap;
  std::vector<std::int64_t> in_gap;
  for (const Record& record : records) {
    if (record.partition != partition) continue;
    if (!present.empty() && record.offset > present.back() + 1) {
      in_gap.push_back(present.back() + 1);
      after_gap.push_back(record.offset);
    }
    present.push_back(record.offset);
  }
  std::set<std::int64_t> positions{end};
  for (const auto* kind : {&present, &in_gap, &after_gap}) positions.insert_range(thinned(*kind, 3));
  if (!present.empty()) positions.insert(present.back());
  return positions;
}

}  // namespace

std::string source_version() { return environment_or("ANTIPODE_SOURCE_KAFKA", default_kafka_version); }
std::string target_version() { return environment_or("ANTIPODE_TARGET_KAFKA", default_kafka_version); }

Transport default_transport() {
  const std::string name = environment_or("ANTIPODE_TRANSPORT", "direct");
  if (name != "direct" && name != "librdkafka") throw Failure("ANTIPODE_TRANSPORT is neither direct nor librdkafka");
  return name == "direct" ? Transport::direct : Transport::librdkafka;
}

std::string transport_keys(Transport transport) {
  return transport == Transport::librdkafka ? "transport = \"librdkafka\"\npool_size = 2\n" : "";
}

ClusterHandle new_cluster(ClusterOptions options) { return std::make_shared<KafkaCluster>(std::move(options)); }

ClusterHandle shared_source() {
  static const ClusterHandle cluster = new_cluster(
      {.version = source_version(), .properties = {{"log.retention.ms", std::to_string(source_retention_ms)}}});
  return cluster;
}

ClusterHandle shared_target() {
  static const ClusterHandle cluster = new_cluster({.version = target_version()});
  return cluster;
}

TopicSpec eagerly_compacted(Properties more) {
  more.insert({{"cleanup.policy", "compact"}, {"segment.ms", "100"}, {"min.cleanable.dirty.ratio", "0.001"}});
  return {.config = std::move(more)};
}

Missing offsets(std::int64_t from, std::int64_t to, int partition) {
  return [=](const Record& record) {
    return record.partition == partition && record.offset >= from && record.offset < to;
  };
}

Json entry(const Json& list, const char* key, const std::string& value) {
  for (const Json& element : list) {
    if (element.at(key) == value) return element;
  }
  throw Failure(fmt::format("no {} {} in {}", key, value, list.dump()));
}

Scenario::Scenario(ClusterHandle source_cluster, ClusterHandle target_cluster, Transport chosen)
    : transport(chosen), east(std::move(source_cluster)), west(std::move(target_cluster)), flow(next_flow_name()) {
  east->wait_until_ready();
  west->wait_until_ready();
  configure("");
}

TransportScenario::TransportScenario()
    : Scenario(shared_source(), GetParam() == Transport::local ? shared_source() : shared_target(), GetParam()) {}

void Scenario::TearDown() {
  if (HasFailure()) fmt::print("{}{}", antipode.report(), elsewhere.report());
  // Only a shared cluster has a next test.
  if (east.use_count() > 1) east->revive();
  if (west.use_count() > 1) west->revive();
}

std::string Scenario::named(std::string_view suffix) const { return fmt::format("{}.{}", flow, suffix); }
std::string Scenario::own_names() const { return flow + "\\..*"; }

void Scenario::install(const std::string& source_address, const std::vector<FlowConfig>& flows) const {
  std::string text = config_text({{"east", source_address}}, {}) + east_keys + '\n';
  text += transport == Transport::local ? fmt::format("[local]\nlisten = {:?}\n", target.bootstrap())
                                        : config_text({{"west", west->bootstrap()}}, {}) + west_keys + '\n';
  text += config_text({}, flows);
  antipode.configure(text);
  elsewhere.configure(text);
}

void Scenario::configure(const std::string& extra, std::vector<std::string> topics) const {
  if (topics.empty()) topics = {own_names()};
  configure_flows({{.name = flow,
                    .target = transport == Transport::local ? "local" : "west",
                    .topics = std::move(topics),
                    .extra = extra}});
}

void Scenario::configure_flows(const std::vector<FlowConfig>& flows) const { install(east->bootstrap(), flows); }

void Scenario::configure_source_address(const std::string& bootstrap, const std::string& extra) const {
  install(bootstrap, {{.name = flow, .topics = {own_names()}, .extra = extra}});
}

void Scenario::write(const Records& records, const std::string& name, Properties settings) const {
  // An idempotent producer takes half a second to start. One request at a time keeps the order just as well.
  settings.insert({{"enable.idempotence", "false"}, {"max.in.flight", "1"}});
  Producer(east->bootstrap(), std::move(settings)).write(or_else(name, topic), records);
}

void Scenario::create_with(const Records& records, const TopicSpec& spec, const std::string& name) const {
  source.create_topic(or_else(name, topic), spec);
  write(records, name);
}

Producer Scenario::transactional_producer(std::string_view id) const {
  return Producer(east->bootstrap(), {{"transactional.id", named(id)}});
}

void Scenario::transact(Producer& producer, const Records& records, Ending ending) const {
  producer.begin();
  producer.write(topic, records);
  if (ending == Ending::commit) {
    producer.commit();
  } else {
    producer.abort();
  }
  wait_for_markers();
}

void Scenario::wait_for_markers() const {
  wait_until("every transaction has its markers", [&] { return !source.has_open_transaction(topic); });
}

void Scenario::write_and_compact(const Properties& settings) const {
  const auto doomed = [](const Record& record) { return record.value == "overwritten"; };
  Producer producer(east->bootstrap(), settings);
  for (const int every : {3, 1, 2, 7}) {
    Records batch = distinct_records(40, {.value_bytes = 50});
    for (std::size_t at = 0; at < batch.size(); at += every) batch[at] = {.key = "busy", .value = "overwritten"};
    producer.write(topic, batch);
  }
  producer.write(topic, {{.key = "busy", .value = "final"}});
  compact_away(doomed);
}

void Scenario::compact_away(const Missing& doomed) const {
  Producer producer(east->bootstrap());
  wait_until("the cleaner has run", [&] {
    producer.write(topic, distinct_records(1));
    return std::ranges::none_of(read_topic(east->bootstrap(), topic), doomed);
  });
}

void Scenario::catch_up() const {
  antipode.must({"run", "--until-caught-up"});
  if (transport != Transport::local) return;
  antipode.start();
  wait_until("the local logs are served", [&] { return local_port.accepts_connections(); });
}

History Scenario::read_mirror(const Admin& cluster, const std::string& name) const {
  History history = read_history(cluster.bootstrap(), name);
  if (mirror_may_abort) history.uncommitted = history.committed;
  return history;
}

History Scenario::target_history(const std::string& name) const { return read_mirror(target, or_else(name, topic)); }

std::vector<Fault> Scenario::faults(const Mirror& mirror) const {
  const std::string name = or_else(mirror.topic, topic);
  // The copy is read first, so that it cannot be ahead of the original.
  const History copy = read_mirror(mirror.backwards ? source : target, or_else(mirror.as, name));
  const History original = read_history((mirror.backwards ? target : source).bootstrap(), name);
  if (original.committed.empty()) throw Failure(name + " has no records to compare");
  return compare(original, copy, mirror.missing);
}

void Scenario::expect_mirrored(const Mirror& mirror) const {
  if (const std::vector<Fault> found = faults(mirror); !found.empty()) {
    throw Failure(fmt::format("the mirror of {} differs:\n{}", or_else(mirror.topic, topic), describe(found)));
  }
}

void Scenario::await_mirrored(const Mirror& mirror) const {
  std::vector<Fault> found;
  const auto is_lost = [](const Fault& fault) { return fault.kind == Fault::Kind::lost; };
  const auto arrived_or_spoilt = [&] {
    found = faults(mirror);
    if (!found.empty() && std::ranges::all_of(found, is_lost)) throw Failure(describe(found));
    return true;
  };
  wait_until(or_else(mirror.topic, topic) + " is mirrored", arrived_or_spoilt, 2 * patience);
  if (!found.empty()) throw Failure(describe(found));
}

std::size_t Scenario::records_on_target(const std::string& name) const {
  return read_topic(target.bootstrap(), or_else(name, topic),
                    mirror_may_abort ? Isolation::read_committed : Isolation::read_uncommitted)
      .size();
}

Pairing Scenario::pairing() const { return {read_history(east->bootstrap(), topic), target_history()}; }

Arguments Scenario::translate_offset(std::int64_t offset, int partition) const {
  return {"translate",           flow, "--topic", topic, "--partition", std::to_string(partition), "--offset",
          std::to_string(offset)};
}

void Scenario::expect_exact_translations(const Antipode& asked) const {
  const History original = read_history(east->bootstrap(), topic);
  const History copy = target_history();
  const Pairing pairs(original, copy);
  const auto exact = [&](const Arguments& command, std::int64_t end) {
    Json answer;
    // A running daemon may be yet to journal the last records.
    wait_until(testing::PrintToString(command) + " is exact",
               [&] { return (answer = asked.json(command)).at("exact") == true; });
    const std::int64_t offset = answer.at("offset");
    EXPECT_TRUE(offset >= 0 && offset <= end) << answer << " is outside a log that ends at " << end;
    return offset;
  };
  const auto partitions = std::ssize(source.partitions(topic));
  for (int partition = 0; partition < partitions; ++partition) {
    const std::int64_t source_end = source.end_offset(topic, partition);
    const std::int64_t target_end = target.end_offset(topic, partition);
    for (const std::int64_t from : positions_to_try(original.committed, partition, source_end)) {
      const std::int64_t to = exact(translate_offset(from, partition), target_end);
      EXPECT_TRUE(pairs.same_place(partition, from, to)) << fmt::format("source [{}]@{} gave {}", partition, from, to);
    }
    for (const std::int64_t from : positions_to_try(copy.committed, partition, target_end)) {
      Arguments command = translate_offset(from, partition);
      command.emplace_back("--reverse");
      const std::int64_t to = exact(command, source_end);
      EXPECT_TRUE(pairs.same_place(partition, to, from)) << fmt::format("target [{}]@{} gave {}", partition, from, to);
    }
  }
}

Json Scenario::status() const {
  return entry(antipode.json({"status", flow, "--partitions", "--groups"}).at("flows"), "name", flow);
}

Json Scenario::partition_status(int partition, const std::string& name) const {
  const Json all = status().at("partitions");
  for (const Json& each : all) {
    if (each.at("topic") == or_else(name, topic) && each.at("partition") == partition) return each;
  }
  throw Failure(fmt::format("no {}[{}] in {}", or_else(name, topic), partition, all.dump()));
}

Json Scenario::group_status(const std::string& name) const {
  return entry(status().at("groups"), "name", or_else(name, group));
}

void Scenario::await_healthy() const {
  wait_until("the flow is healthy", [&] { return antipode.run({"status", flow}).status == 0; });
}

std::string Scenario::await_parked(const std::string& cause, int partition, const std::string& name) const {
  Json problem;
  wait_until("the partition is parked", [&] {
    const Json found = partition_status(partition, name);
    problem = found.at("problem");
    return found.at("state") == "parked";
  });
  EXPECT_EQ(problem.at("cause"), cause) << problem;
  EXPECT_NE(problem.at("fix").get<std::string>(), "") << problem;
  EXPECT_EQ(antipode.run({"status", flow}).status, 1);
  return problem.at("message");
}

void Scenario::await_group_state(const std::string& state) const {
  wait_until("the group is " + state, [&] { return group_status().at("state") == state; }, 2 * patience);
}

void Scenario::accept_problem() const {
  antipode.must({"resume", flow, "--topic", topic, "--partition", "0", "--accept"});
}

std::int64_t Scenario::target_position(const std::string& name, int partition) const {
  return target.committed(or_else(name, group), topic, partition).value_or(Commit{.offset = -1}).offset;
}

void Scenario::await_position(std::int64_t source_offset, int partition, const std::string& name) const {
  await_mirrored();
  const Pairing pairs = pairing();
  retry([&] {
    const std::int64_t position = target_position(name, partition);
    if (position < 0 || position > target.end_offset(topic, partition) ||
        !pairs.same_place(partition, source_offset, position)) {
      throw Failure(fmt::format("{} is at target [{}]@{}, which is not source offset {}", or_else(name, group),
                                partition, position, source_offset));
    }
  });
}

void Scenario::let_groups_sync() const {
  // The pass that carries the first move may have begun earlier; the one that carries the second cannot have.
  const std::string sentinel = named("sentinel");
  for (const std::int64_t offset : {1, 0}) {
    const std::int64_t before = target_position(sentinel);
    source.commit(sentinel, topic, 0, {.offset = offset});
    wait_until("another group has followed", [&] { return target_position(sentinel) != before; });
  }
}

}  // namespace antipode::harness
