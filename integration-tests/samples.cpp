#include "integration-tests/samples.h"

#include <fmt/format.h>

#include <atomic>
#include <numeric>

namespace antipode::harness {

Records distinct_records(int count, const Shape& shape) {
  static std::atomic<std::int64_t> next = 0;
  Records records;
  for (int index = 0; index < count; ++index) {
    const std::int64_t number = next++;
    records.push_back({.partition = index % shape.partitions,
                       .key = fmt::format("key-{}", number),
                       .value = fmt::format("{:.<{}}", number, shape.value_bytes),
                       .timestamp_ms = shape.timestamp_ms});
  }
  return records;
}

Records awkward_records(int partitions) {
  std::string every_byte(256, '\0');
  std::ranges::iota(every_byte, '\0');
  const std::vector<NullableBytes> contents{std::nullopt, "", every_byte};
  const std::vector<std::vector<Header>> header_sets{{},
                                                     {{"twice", "1"}, {"other", every_byte}, {"twice", "2"}},
                                                     {{"null", std::nullopt}, {"empty", ""}, {"", "größe"}}};
  const std::int64_t now = now_ms();
  Records records;
  for (int partition = 0; partition < partitions; ++partition) {
    for (const NullableBytes& key : contents) {
      for (const NullableBytes& value : contents) {
        for (const std::vector<Header>& headers : header_sets) {
          const std::int64_t age = std::ssize(records) * 7919 % 100'003;
          records.push_back(
              {.partition = partition, .key = key, .value = value, .headers = headers, .timestamp_ms = now - age});
        }
      }
    }
  }
  return records;
}

Records operator+(Records first, const Records& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace antipode::harness
