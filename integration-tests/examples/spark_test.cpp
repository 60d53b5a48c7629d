// The Spark example, whose positions are in its checkpoint. It runs with failOnDataLoss on, which is the default.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "integration-tests/examples/cassandra.h"
#include "integration-tests/examples/example.h"
#include "integration-tests/harness/local_node.h"

namespace antipode::harness {
namespace {

constexpr const char* readings_topic = "weather_readings";
constexpr const char* totals_topic = "weather_totals";

// Runs the example's programs, and works out what their results must be.
class WeatherJob {
 public:
  void send_file(const Admin& cluster, const Path& csv) {
    run({"SendReadings", cluster.bootstrap(), csv});
    const Lines rows = lines_of(read_file(csv));
    rows_.insert(rows_.end(), rows.begin() + 1, rows.end());
  }
  void send(const Admin& cluster, int count) {
    const Path csv = scratch_.path() / "more.csv";
    write_file(csv, fmt::format("station,time,celsius\n{}\n", fmt::join(new_rows(count), "\n")));
    send_file(cluster, csv);
  }
  void send_to_partition(const Admin& cluster, int partition, int count) {
    Records records;
    for (const std::string& row : new_rows(count)) {
      records.push_back({.partition = partition, .value = row});
      rows_.push_back(row);
    }
    Producer(cluster.bootstrap()).write(readings_topic, records);
  }

  [[nodiscard]] Path checkpoint(const std::string& name) const { return scratch_.path() / name; }

  // Afterwards Kafka and Cassandra must both hold the totals of all that was sent.
  void run_and_expect_totals(const Admin& cluster, const Path& checkpoint) const {
    run({"WeatherTotals", cluster.bootstrap(), checkpoint, cassandra_.address()});
    std::map<std::string, std::string> latest;
    for (const Record& record : read_topic(cluster.bootstrap(), totals_topic)) latest[*record.key] = *record.value;
    Lines in_kafka;
    for (const auto& [station, totals] : latest) in_kafka.push_back(fmt::format("{},{}", station, totals));
    EXPECT_EQ(in_kafka, true_totals());
    EXPECT_EQ(sorted(run({"PrintTotals", cassandra_.address()})), true_totals());
  }

 private:
  Lines run(const Arguments& arguments) const {
    return Engine(project_.command(Arguments{"@" + project_file("examples/spark/jvm.options").string()} + arguments))
        .finish();
  }

  // No two neighbours are alike, so that a skipped and a repeated reading cannot cancel out.
  [[nodiscard]] Lines new_rows(int count) const {
    const Lines stations{"airfield", "harbour", "summit", "valley", "lighthouse"};
    Lines rows;
    for (std::size_t number = rows_.size(); std::ssize(rows) < count; ++number) {
      rows.push_back(fmt::format("{},2026-03-02T{:02}:{:02}:00Z,{:.1f}", stations[number % stations.size()],
                                 number / 60 % 24, number % 60, (static_cast<double>(number * 37 % 601) - 200) / 10));
    }
    return rows;
  }

  [[nodiscard]] Lines true_totals() const {
    std::map<std::string, std::vector<double>> tenths;
    for (const std::string& row : rows_)
      tenths[row.substr(0, row.find(','))].push_back(std::round(std::stod(row.substr(row.rfind(',') + 1)) * 10));
    Lines totals;
    for (const auto& [station, all] : tenths) {
      totals.push_back(fmt::format("{},{},{:.1f},{:.1f},{:.1f}", station, all.size(),
                                   std::ranges::fold_left(all, 0.0, std::plus()) / 10, std::ranges::min(all) / 10,
                                   std::ranges::max(all) / 10));
    }
    return totals;
  }

  ScratchDir scratch_{"spark"};
  JavaProject project_{project_file("examples/spark"), {project_file("integration-tests/examples/PrintTotals.java")}};
  Cassandra cassandra_;
  Lines rows_;
};

class SparkExample : public Example {
 protected:
  SparkExample() : Example(readings_topic, totals_topic) {}
  WeatherJob job;
};

TEST_F(SparkExample, ResumesFromATranslatedCheckpointWithExactTotals) {
  const Path original = job.checkpoint("east");
  const Path translated = job.checkpoint("west");
  job.send_file(source, project_file("examples/spark/readings.csv"));
  job.run_and_expect_totals(source, original);
  job.send(source, 270);
  job.run_and_expect_totals(source, original);
  // As if the job had died with the source, just before it could record that its last batch was done.
  ASSERT_FALSE(std::filesystem::exists(original / "offsets/2"));
  ASSERT_TRUE(std::filesystem::remove(original / "commits/1"));
  job.send(source, 100);
  lose_the_source();

  elsewhere.must({"translate", flow, "--spark-checkpoint", original, "--out", translated, "--to", "west"});
  EXPECT_NE(read_file(translated / "offsets/1"), read_file(original / "offsets/1"));
  job.send(target, 50);
  job.run_and_expect_totals(target, translated);
}

class SparkOnLocalLogs : public Scenario {
 protected:
  SparkOnLocalLogs() : SparkOnLocalLogs(new_cluster({})) {}
  explicit SparkOnLocalLogs(const ClusterHandle& only) : Scenario(only, only) {}
  void TearDown() override {
    if (HasFailure()) fmt::print("{}", node.antipode().report());
  }

  LocalNode node{
      {.extra = config_text({{"east", east->bootstrap()}}, {{flow, "east", "local", {readings_topic, totals_topic}}})}};
  const Admin& local = node.admin();
  WeatherJob job;
};

// In partition 0 the job is ahead of the mirror when the source dies, and in partition 1 it is behind.
TEST_F(SparkOnLocalLogs, ResumesFromItsUntouchedCheckpointWithExactTotals) {
  const auto await_copied = [&](int partition) {
    wait_until("the readings are mirrored", [&] {
      return local.end_offset(readings_topic, partition) == source.end_offset(readings_topic, partition);
    });
  };
  create_aged_topic(source, readings_topic, 2);
  source.create_topic(totals_topic);
  job.send_file(source, project_file("examples/spark/readings.csv"));
  await_copied(0);
  node.antipode().must({"pause", flow, "--topic", readings_topic, "--partition", "0"});
  job.send_to_partition(source, 0, 30);
  job.run_and_expect_totals(source, job.checkpoint("job"));
  job.send_to_partition(source, 1, 40);
  await_copied(1);
  const std::int64_t job_position = source.end_offset(readings_topic, 0);
  ASSERT_LT(local.end_offset(readings_topic, 0), job_position);

  east->broker().kill();
  node.antipode().must({"failover", flow, "--to", "local", "--yes"});
  EXPECT_GE(local.end_offset(readings_topic, 0), job_position);
  job.send(local, 50);
  job.run_and_expect_totals(local, job.checkpoint("job"));
}

}  // namespace
}  // namespace antipode::harness
