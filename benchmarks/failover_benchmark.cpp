#include "benchmarks/failover_benchmark.h"

#include <fmt/format.h>

#include <deque>
#include <nlohmann/json.hpp>
#include <thread>

#include "benchmarks/console.h"
#include "benchmarks/machine.h"
#include "benchmarks/table.h"
#include "benchmarks/testbed.h"
#include "integration-tests/harness/antipode.h"
#include "integration-tests/harness/bulk.h"
#include "integration-tests/harness/history.h"
#include "integration-tests/harness/producer.h"

namespace antipode::benchmarks {
namespace {

using namespace harness;
using Clock = std::chrono::steady_clock;

constexpr int group_count = 100;
constexpr Duration commit_interval = 5s;  // As Kafka's consumers have it.
constexpr const char* topic = "orders";

// A flow can fail over only once, so each way for the source to die has a flow and a mirror of that name.
constexpr const char* dropped = "dropped";
constexpr const char* refused = "refused";

std::string group_name(int group) { return fmt::format("group-{}", group); }
std::string mirror_name(const std::string& flow) { return fmt::format("{}.{}", flow, topic); }

// Two new brokers, and groups that each read `width` partitions.
class Outage {
 public:
  explicit Outage(int width) : width_(width) {
    source_.wait_until_ready();
    target_.wait_until_ready();
    source_.admin().create_topic(topic, {.partitions = failover_partitions});
    std::vector<FlowConfig> flows;
    for (const char* name : {dropped, refused}) {
      flows.push_back({.name = name, .topics = {topic}, .extra = fmt::format("rename = \"{}.{{topic}}\"", name)});
    }
    file_ = config_text({{"east", source_.bootstrap()}, {"west", target_.bootstrap()}}, flows);
    mirror_.configure(file_);
  }

  // Each round writes a record to every partition, and moves every group on by one.
  void work_for(Duration spell) {
    Producer producer(source_.bootstrap());
    std::deque<GroupClient> groups;
    for (int group = 0; group < group_count; ++group) groups.emplace_back(source_.bootstrap(), group_name(group));
    mirror_.start();
    for (const auto start = Clock::now(); Clock::now() < start + spell; ++rounds_) {
      for (int partition = 0; partition < failover_partitions; ++partition) {
        producer.send(topic, {.partition = partition, .value = std::to_string(rounds_)});
      }
      producer.flush();
      for (int group = 0; group < group_count; ++group) {
        throw_if_interrupted();
        std::this_thread::sleep_until(start + commit_interval * (rounds_ * group_count + group) / group_count);
        groups[group].commit(positions(group, rounds_));
      }
    }
  }

  // Gives the seconds that each failover took.
  Row fail_over() {
    const History original = read_history(source_.bootstrap(), topic);
    wait_until("the mirrors have caught up", [&] { return is_caught_up(); }, 4 * patience);
    std::this_thread::sleep_for(3s);
    mirror_.daemon().kill();
    source_.broker().freeze();
    const double with_dropped = time_failover(dropped);
    source_.broker().kill();
    const double with_refused = time_failover(refused);
    for (const char* flow : {dropped, refused}) check_groups(original, mirror_name(flow));
    return {fmt::format("{:.2f}", with_refused), fmt::format("{:.2f}", with_dropped)};
  }

 private:
  [[nodiscard]] Positions positions(int group, int offset) const {
    Positions all;
    for (int at = 0; at < width_; ++at) all[{topic, (group * width_ + at) % failover_partitions}] = offset;
    return all;
  }

  [[nodiscard]] bool is_caught_up() const {
    const nlohmann::json flows = mirror_.json({"status"}).at("flows");
    return std::ranges::all_of(flows, [](const auto& flow) { return flow.at("lag_records") == 0; });
  }

  [[nodiscard]] double time_failover(const std::string& flow) const {
    const Antipode survivor;
    survivor.configure(file_);
    const auto start = Clock::now();
    survivor.must({"failover", flow, "--to", "west", "--yes"});
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  void check_groups(const History& original, const std::string& mirror) const {
    const Pairing pairs(original, read_history(target_.bootstrap(), mirror));
    for (int group = 0; group < group_count; ++group) {
      const Positions moved =
          GroupClient(target_.bootstrap(), group_name(group)).committed(mirror, failover_partitions);
      for (const auto& [place, offset] : positions(group, rounds_ - 1)) {
        const auto found = moved.find({mirror, place.second});
        if (found != moved.end() && pairs.same_place(place.second, offset, found->second)) continue;
        throw Failure(fmt::format("{} is misplaced in {}[{}]", group_name(group), mirror, place.second));
      }
    }
  }

  int width_;
  int rounds_ = 0;
  KafkaCluster source_{broker_options()};
  KafkaCluster target_{broker_options()};
  std::string file_;
  Antipode mirror_;
};

}  // namespace

void run_failover_benchmark(const FailoverOptions& options) {
  std::string lines;
  for (const int width : options.group_widths) {
    progress(fmt::format("failover of groups that read {} partitions", width));
    Outage outage(width);
    progress("  committing");
    outage.work_for(std::chrono::seconds(options.commit_seconds));
    progress("  failing over");
    Row row{std::to_string(width), std::to_string(width * group_count)};
    row.append_range(outage.fail_over());
    lines += line(row);
  }
  fmt::print(
      "{}`failover` of {} partitions and {} groups from an empty data_dir, after {} s of commits.\n\n"
      "- Machine: {}\n- Kafka {}\n",
      table({"partitions a group reads", "positions", "source refuses connections, s", "source does not answer, s"},
            lines),
      failover_partitions, group_count, options.commit_seconds, describe_machine(), default_kafka_version);
}

}  // namespace antipode::benchmarks
