#include <nlohmann/json.hpp>

#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

class Scale : public Scenario {};

TEST_F(Scale, ThousandsOfPartitionsSurviveACrashInBoundedMemory) {
  constexpr int partitions = 2000;
  source.create_topic(topic, {.partitions = partitions}, 4 * patience);
  write(distinct_records(10 * partitions, {.partitions = partitions}));
  source.commit(group, topic, 0, {.offset = 5});
  catch_up();
  antipode.start();
  write(distinct_records(20 * partitions, {.partitions = partitions}));
  antipode.daemon().kill();
  std::filesystem::remove_all(antipode.data_dir());
  antipode.start();
  wait_until("there is no lag", [&] { return status().at("lag_records") == 0; }, 4 * patience);

  expect_mirrored();
  await_position(5);
  EXPECT_LT(antipode.daemon().peak_resident_bytes(), 100'000'000);
}

}  // namespace
}  // namespace antipode::harness
