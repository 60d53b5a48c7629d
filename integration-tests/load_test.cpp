#include <nlohmann/json.hpp>
#include <thread>

#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

class Load : public Scenario {
 protected:
  static constexpr int backlog_records = 30'000;

  // 300 MB, which is three times the daemon's allowance.
  void write_backlog(int partitions) const {
    Producer producer(east->bootstrap());
    for (int written = 0; written < backlog_records; written += 1000) {
      producer.write(topic, distinct_records(1000, {.partitions = partitions, .value_bytes = 10'000}));
    }
  }

  void await_no_lag() const {
    wait_until("there is no lag", [&] { return status().at("lag_records") == 0; }, 4 * patience);
  }

  [[nodiscard]] std::uintmax_t bytes_on_target(int partition) const {
    return std::filesystem::file_size(west->partition_folder(topic, partition) / "00000000000000000000.log");
  }

  // Looks far more often than `wait_until`, to catch the copy under way.
  void freeze_daemon_when_target_grows(int partition, std::uintmax_t by) {
    const std::uintmax_t wanted = bytes_on_target(partition) + by;
    const auto deadline = std::chrono::steady_clock::now() + patience;
    antipode.daemon().thaw();
    while (bytes_on_target(partition) < wanted) {
      if (std::chrono::steady_clock::now() > deadline) throw Failure("nothing arrives on the target");
      std::this_thread::sleep_for(1ms);
    }
    antipode.daemon().freeze();
  }
};

TEST_F(Load, MemoryStaysBoundedWhileTheTargetIsFrozen) {
  create_with(distinct_records(20, {.partitions = 20}), {.partitions = 20});
  antipode.start();
  await_mirrored();
  west->broker().freeze();
  write_backlog(20);
  std::this_thread::sleep_for(3s);  // Time to fetch it all, were there no bound.
  west->revive();
  await_no_lag();
  await_mirrored();
  EXPECT_LT(antipode.daemon().peak_resident_bytes(), 100'000'000);
}

TEST_F(Load, AQuietPartitionDoesNotWaitForAHotOne) {
  create_with(distinct_records(2, {.partitions = 2}), {.partitions = 2});
  catch_up();
  write_backlog(1);
  antipode.start();
  freeze_daemon_when_target_grows(0, 1'000'000);
  write({{.partition = 1, .value = std::string(5000, 'q')}});
  freeze_daemon_when_target_grows(1, 5000);
  EXPECT_LT(target.end_offset(topic, 0), backlog_records) << "the hot partition was finished first";
  antipode.daemon().thaw();
  await_no_lag();
  await_mirrored();
}

}  // namespace
}  // namespace antipode::harness
