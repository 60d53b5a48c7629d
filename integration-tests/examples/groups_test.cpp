// The examples whose positions cross in a consumer group. Each job does a first part on the source. A second is
// mirrored but not read when the source dies, and a third is written to the target after the failover.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "integration-tests/examples/example.h"

namespace antipode::harness {
namespace {

class KafkaPythonExample : public Example {
 protected:
  KafkaPythonExample() : Example("user_activity") {}

  static Arguments python(const char* program, const Arguments& arguments) {
    const Path folder = project_file("examples/kafka-python");
    return Arguments{project_file("tools/with-env"), folder / "environment.yml", "python", folder / program} +
           arguments;
  }
  static void produce(const Admin& cluster, int first, int count) {
    Engine(python("produce.py", {cluster.bootstrap(), std::to_string(first), std::to_string(count)})).finish();
  }
  // The numbers of the events that the consumer prints.
  [[nodiscard]] std::vector<int> consume(const Admin& cluster) const {
    Engine consumer(python("consume.py", {cluster.bootstrap()}));
    await_commit(consumer, cluster, "activity-report");
    std::vector<int> numbers;
    for (const std::string& line : consumer.terminate()) numbers.push_back(std::stoi(line));
    std::ranges::sort(numbers);
    return numbers;
  }
  static std::vector<int> from(int first, int end) {
    return std::ranges::to<std::vector>(std::views::iota(first, end));
  }
};

TEST_F(KafkaPythonExample, ReadsEachEventOnceAcrossAFailover) {
  produce(source, 0, 300);
  EXPECT_EQ(consume(source), from(0, 300));
  produce(source, 300, 200);
  lose_the_source("activity-report");
  produce(target, 500, 100);
  EXPECT_EQ(consume(target), from(300, 600));
}

class FlinkExample : public Example {
 protected:
  FlinkExample() : Example("sales") {}

  [[nodiscard]] Lines run(const Admin& cluster, const Arguments& arguments) const {
    Engine job(project.command(Arguments{"ShopTotals"} + arguments));
    await_commit(job, cluster, "shop-totals");
    return job.press_enter();
  }
  // What the job prints after each sale.
  static Lines running_totals(const Lines& sales) {
    std::map<std::string, std::pair<int, int>> totals;
    Lines printed;
    for (const std::string& sale : sales) {
      const std::string shop = sale.substr(0, sale.find(','));
      auto& [count, sum] = totals[shop];
      sum += std::stoi(sale.substr(shop.size() + 1));
      printed.push_back(fmt::format("({},{},{})", shop, ++count, sum));
    }
    return printed;
  }

  const JavaProject project{project_file("examples/flink")};
  const ScratchDir savepoints{"savepoints"};
};

TEST_F(FlinkExample, KeepsItsStateAndCountsEachSaleOnceAcrossAFailover) {
  Lines sales = write_sales(source, 1, 300);
  const Lines before = run(source, {"east", source.bootstrap(), savepoints.path()});
  EXPECT_EQ(sorted(before), sorted(running_totals(sales)));
  const Path savepoint = *std::filesystem::directory_iterator(savepoints.path());
  sales = sales + write_sales(source, 301, 200);
  lose_the_source("shop-totals", {"--positions", "latest"});
  sales = sales + write_sales(target, 501, 100);
  const Lines after = run(target, {"west", target.bootstrap(), savepoints.path(), savepoint});
  EXPECT_EQ(sorted(before + after), sorted(running_totals(sales)));
}

class StormExample : public Example {
 protected:
  StormExample() : Example("sales") {}

  [[nodiscard]] Lines run(const Admin& cluster) const {
    Engine topology(project.command({"SalesLog", cluster.bootstrap()}));
    await_commit(topology, cluster, "sales-log");
    return sorted(topology.press_enter());
  }

  const JavaProject project{project_file("examples/storm")};
};

TEST_F(StormExample, ProcessesEachSaleOnceAcrossAFailover) {
  const Lines first = write_sales(source, 1, 300);
  EXPECT_EQ(run(source), sorted(first));
  const std::string metadata = source.committed("sales-log", input).value().metadata;
  const Lines unread = write_sales(source, 301, 200);
  lose_the_source("sales-log");
  EXPECT_THAT(metadata, HasSubstr("topologyId"));
  EXPECT_EQ(target.committed("sales-log", input).value().metadata, metadata);
  const Lines last = write_sales(target, 501, 100);
  EXPECT_EQ(run(target), sorted(unread + last));
}

}  // namespace
}  // namespace antipode::harness
