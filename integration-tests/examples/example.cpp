#include "integration-tests/examples/example.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace antipode::harness {

Example::Example(std::string input_topic, const std::string& output)
    : Scenario(new_cluster({}), new_cluster({})), input(std::move(input_topic)) {
  create_aged_topic(source, input, partitions);
  if (!output.empty()) source.create_topic(output);
  configure("", output.empty() ? Lines{input} : Lines{input, output});
  antipode.start();
}

void Example::await_commit(Engine& engine, const Admin& cluster, const std::string& name) const {
  engine.await(name + " has committed", [&] {
    return std::ranges::all_of(std::views::iota(0, partitions), [&](int partition) {
      const auto position = cluster.committed(name, input, partition);
      return position && position->offset == cluster.end_offset(input, partition);
    });
  });
}

void Example::lose_the_source(const std::string& name, const Arguments& options) const {
  await_mirrored({.topic = input});
  const History original = read_history(east->bootstrap(), input);
  const History copy = read_history(west->bootstrap(), input);
  for (const auto& [here, there] : std::views::zip(original.committed, copy.committed)) {
    if (here.offset == there.offset) throw Failure("a record has the same offset on both clusters");
  }
  const Pairing pairs(original, copy);
  for (int partition = 0; partition < partitions && !name.empty(); ++partition) {
    const std::int64_t position = source.committed(name, input, partition).value().offset;
    wait_until(name + " has followed", [&] {
      const auto followed = target.committed(name, input, partition);
      return followed && pairs.same_place(partition, position, followed->offset);
    });
  }
  east->broker().kill();
  elsewhere.must(Arguments{"failover", flow, "--to", "west", "--yes"} + options);
}

void create_aged_topic(const Admin& cluster, const std::string& topic, int partitions) {
  constexpr int expired = 40;
  cluster.create_topic(topic, {.partitions = partitions});
  Producer(cluster.bootstrap()).write(topic, distinct_records(expired * partitions, {.partitions = partitions}));
  for (int partition = 0; partition < partitions; ++partition) cluster.delete_records_before(topic, partition, expired);
}

Lines write_sales(const Admin& cluster, int first, int count) {
  Lines values;
  Records records;
  for (int cents = first; cents < first + count; ++cents) {
    const int shop = cents % 5;
    values.push_back(fmt::format("shop-{},{}", shop, cents));
    records.push_back({.partition = shop % 2, .value = values.back()});
  }
  Producer(cluster.bootstrap()).write("sales", records);
  return values;
}

Lines operator+(Lines first, const Lines& second) {
  first.append_range(second);
  return first;
}

}  // namespace antipode::harness
