#include "mirror/testing/simulation.h"

#include <gtest/gtest.h>

#include <ranges>

#include "base/log.h"
#include "mirror/control.h"

namespace antipode::mirror::model {

Simulation::Simulation(std::uint64_t seed)
    : loop(seed),
      config_{.name = "dr",
              .source = {.name = "east", .bootstrap = std::vector{source.address()}},
              .target = {.name = "west", .bootstrap = std::vector{target.address()}},
              .topics = {.include = {config::NameRule::parse(topic).value()}}} {
  log::set_level(log::Level::off);
  source.create(topic, partitions);
}

void Simulation::start(std::size_t host) {
  daemons_.at(host).emplace(cluster::Environment{loop, network(host)}, config_, "");
}

std::string Simulation::journal_topic() const { return "antipode.east." + config_.name + ".journal"; }

std::vector<Record> Simulation::append(std::int32_t partition, protocol::BatchHeader header, std::int64_t count,
                                       Duration age) {
  Log& log = source_log(partition);
  std::vector<Record> records;
  for (std::int64_t offset = log.end(); offset < log.end() + count; ++offset) {
    records.push_back({offset, loop.wall_ms() - to_ms(age), std::to_string(offset), std::to_string(loop.random())});
  }
  log.append(header, records);
  source.wake();
  return records;
}

void Simulation::write(std::int32_t partition, std::int64_t count, Duration age) {
  for (const Record& record : append(partition, {}, count, age)) committed_.at(partition)[record.offset] = record;
}

void Simulation::write_in_transaction(std::int32_t partition, std::int64_t producer_id, std::int64_t count,
                                      Duration age) {
  undecided_.at(partition)[producer_id].append_range(
      append(partition, {.transactional = true, .producer = {producer_id, 0}}, count, age));
}

void Simulation::end_transaction(std::int32_t partition, std::int64_t producer_id, bool commit) {
  const auto open = undecided_.at(partition).extract(producer_id);
  if (!open) return;
  source_log(partition).mark({producer_id, 0}, commit, loop.wall_ms());
  source.wake();
  if (!commit) return;
  for (const Record& record : open.mapped()) committed_.at(partition)[record.offset] = record;
}

offsets::FlowState Simulation::read_journal() {
  Flow flow({loop, sound_network_}, config_, "");
  const auto attached = loop.run(flow.attach(Flow::Access::read));
  EXPECT_TRUE(attached) << attached.error().what;
  return flow.state();
}

void Simulation::resume(offsets::Remedy remedy) {
  Flow flow({loop, sound_network_}, config_, "");
  ASSERT_TRUE(loop.run(flow.attach(Flow::Access::command)));
  const auto ordered = loop.run(mirror::resume(flow, {}, remedy));
  ASSERT_TRUE(ordered) << ordered.error().what;
}

bool Simulation::catch_up() {
  for (const Time deadline = loop.now() + 90s; loop.now() < deadline;) {
    loop.run_for(1s);
    const offsets::FlowState state = read_journal();
    for (const auto& [at, problem] : state.problems) ADD_FAILURE() << "parked: " << problem.message;
    if (!state.problems.empty()) return false;
    const auto caught_up = [&](std::int32_t partition) {
      const offsets::Progress* progress = state.progress_of(id(partition));
      return progress != nullptr && progress->checkpoint.source.offset.value == source_log(partition).end() &&
             progress->checkpoint.target_end.value == target_log(partition).end();
    };
    if (std::ranges::all_of(std::views::iota(0, partitions), caught_up)) return true;
  }
  return false;
}

std::vector<std::int64_t> Simulation::copied(std::int32_t partition) {
  std::vector<std::int64_t> source_offsets;
  for (const Batch& batch : target_log(partition).batches()) {
    if (batch.header.control) continue;
    for (const Record& record : batch.records) source_offsets.push_back(std::stoll(record.key));
  }
  return source_offsets;
}

void Simulation::expect_exact_mirror() {
  const offsets::FlowState state = read_journal();
  for (std::int32_t partition = 0; partition < partitions; ++partition) {
    SCOPED_TRACE("partition " + std::to_string(partition));
    expect_exact_translation(state, partition, expect_records_once(partition));
    const auto incidents = state.incidents.under(id(partition));
    EXPECT_EQ(!incidents.empty(), std::ranges::any_of(target_log(partition).batches(), &Batch::past_fence))
        << "an incident is due exactly if a stalled request landed after the broker forgot the fence";
    for (const auto& [key, incident] : incidents) EXPECT_EQ(incident.cause, "repeated");
  }
}

std::map<std::int64_t, std::int64_t> Simulation::expect_records_once(std::int32_t partition) {
  const auto& committed = committed_.at(partition);
  std::map<std::int64_t, std::int64_t> landed;
  std::map<std::string, std::int64_t> first_faults;
  for (const Batch& batch : target_log(partition).batches()) {
    if (batch.header.control || batch.past_fence) continue;
    for (Record record : batch.records) {
      const std::int64_t target_offset = std::exchange(record.offset, std::stoll(record.key));
      if (landed.lower_bound(record.offset) != landed.end()) first_faults.emplace("repeated or late", record.offset);
      if (!committed.contains(record.offset) || committed.at(record.offset) != record) {
        first_faults.emplace("aborted or altered", record.offset);
      }
      landed.emplace(record.offset, target_offset);
    }
  }
  // What the source's cleaner has removed may or may not have been copied before.
  for (const Batch& batch : source_log(partition).batches()) {
    for (const Record& record : batch.records) {
      if (committed.contains(record.offset) && !landed.contains(record.offset)) {
        first_faults.emplace("lost", record.offset);
      }
    }
  }
  for (const auto& [fault, offset] : first_faults) ADD_FAILURE() << fault << ": source offset " << offset;
  return landed;
}

void Simulation::expect_exact_translation(const offsets::FlowState& state, std::int32_t partition,
                                          const std::map<std::int64_t, std::int64_t>& landed) {
  for (std::int64_t offset = 0; offset <= source_log(partition).end(); ++offset) {
    const auto next = landed.lower_bound(offset);
    const auto translation = state.translate(id(partition), SourceOffset{offset});
    ASSERT_TRUE(translation && translation->exact) << "source offset " << offset;
    ASSERT_EQ(translation->offset.value, next == landed.end() ? target_log(partition).end() : next->second)
        << "source offset " << offset;
  }
  for (const auto& [source_offset, target_offset] : landed) {
    ASSERT_EQ(state.progress_of(id(partition))->translate(TargetOffset{target_offset}).offset.value, source_offset);
  }
}

}  // namespace antipode::mirror::model
