#include "failover/new_direction.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "failover/phases.h"
#include "mirror/source_groups.h"
#include "mirror/topic_settings.h"
#include "mirror/topic_setup.h"

namespace antipode::failover {
namespace {

using mirror::Flow;
using offsets::Standings;

class Starter {
 public:
  Starter(Flow& from, Flow& into, const Reversal& reversal)
      : into_(into), old_(from.state()), new_(into.state()), reversal_(reversal) {
    for (const OldLog& log : reversal.logs) on_old_source_[old_.topics.at(log.id.topic).name] = log.id.topic;
    for (const Uuid id : reversal.topics) topics_.insert(old_.topics.at(id).target_id);
  }

  Task<Result<>> run() {
    keep_closed();
    add_topics();
    for (const OldLog& log : reversal_.logs) {
      const cluster::TopicInfo* mirror = into_.source().metadata().topic(old_.topics.at(log.id.topic).target_name);
      if (mirror != nullptr && log.id.partition < std::ssize(mirror->partitions))
        turn_around(old_, log, new_, into_.loop().wall_ms(), entries_);
    }
    if (auto noted = co_await note_own_settings(); !noted) co_return noted;
    auto baselines = co_await mirror::baseline_claims(into_, on_old_source_);
    if (!baselines) co_return fail(baselines.error());
    entries_.append_range(*baselines);
    if (auto written = co_await record(into_, std::exchange(entries_, {})); !written) co_return written;

    if (auto copied = co_await copy_positions(); !copied) co_return copied;
    for (const Uuid id : reversal_.topics) set_running(old_.topics.at(id).target_id, old_.standing(id).generation);
    if (reversal_.whole) set_running({}, old_.standing({}).generation);
    co_return co_await record(into_, std::move(entries_));
  }

 private:
  void keep_closed() {
    if (new_.flow.empty()) {
      entries_.push_back(Standings::put({}, {.phase = Phase::reversed}));
      entries_.push_back(offsets::FlowRecords::put(true, {.source_cluster_id = into_.source().metadata().cluster_id}));
    }
    for (const Uuid id : topics_)
      entries_.push_back(Standings::put(id, {.phase = Phase::reversed, .generation = new_.standing(id).generation}));
  }

  void set_running(Uuid id, std::int64_t old_generation) {
    const std::int64_t generation = std::max(old_generation, new_.standing(id).generation) + 1;
    entries_.push_back(Standings::put(id, {.generation = generation, .since_ms = into_.loop().wall_ms()}));
  }

  void add_topics() {
    for (const auto& [id, noted] : old_.bystanders) {
      if (!new_.bystanders.contains(id) && !topics_.contains(id))
        entries_.push_back(offsets::Bystanders::put(id, true));
    }
    std::map<std::string_view, Uuid> earlier;
    for (const auto& [id, record] : new_.topics) earlier[record.name] = id;
    for (const Uuid old_id : reversal_.topics) {
      const offsets::TopicRecord& old = old_.topics.at(old_id);
      if (const auto namesake = earlier.find(old.target_name);
          namesake != earlier.end() && namesake->second != old.target_id)
        new_.forget(namesake->second, entries_);
      const offsets::TopicRecord* before = new_.topics.get(old.target_id);
      // What this direction carries was written on its source, wherever the records before the cut came from.
      offsets::TopicRecord record =
          before != nullptr ? *before : offsets::TopicRecord{.origins = {into_.source().metadata().cluster_id}};
      record.name = old.target_name;
      record.target_name = old.name;
      // Where the old source has lost the topic, a worker creates it again and copies all of it.
      record.target_id = on_old_source_.contains(old.name) ? old_id : Uuid{};
      record.partitions = static_cast<std::int32_t>(mirror::places_of(into_.source(), record.name).size());
      record.continues = false;
      for (PartitionId id{old.target_id}; record.target_id.nil() && id.partition < record.partitions; ++id.partition)
        new_.clear(id, entries_);
      entries_.push_back(offsets::Topics::put(old.target_id, record));
    }
  }

  // A mirror needs some settings, such as CreateTime, that the file's source may not want for its own writers. And what
  // `topic_config` once set on the mirror must not follow, even if the file has dropped it since.
  Task<Result<>> note_own_settings() {
    if (!into_.config().backward) co_return {};
    const auto names = std::ranges::to<std::vector>(std::views::keys(on_old_source_));
    for (const auto& [name, present] :
         co_await describe_topics(into_.target(), names, mirror::setting_keys(into_.config()))) {
      if (!present) co_return fail(present.error());
      const offsets::TopicRecord& old = old_.topics.at(on_old_source_.at(name));
      cluster::Settings own;
      for (const auto& [key, wanted] : mirror::wanted_settings(into_.config(), {}, *present)) {
        if (present->contains(key) && present->at(key) != wanted) own[key] = present->at(key);
      }
      for (const std::string& key : old.overrides) {
        if (present->contains(key)) own[key] = present->at(key);
      }
      if (!own.empty()) entries_.push_back(offsets::OwnSettings::put(old.target_id, own));
    }
    co_return {};
  }

  // So that a failover straight after this finds the groups, and none of their positions from an earlier time round.
  Task<Result<>> copy_positions() {
    mirror::SourceGroups source(into_);
    auto reading = co_await source.read_patiently(topics_);
    if (!reading.outcome) co_return reading.outcome;
    for (const auto& [group, record] : new_.groups) reading.groups.try_emplace(group);
    for (const auto& [group, fresh] : reading.groups) {
      const offsets::GroupRecord* stored = new_.groups.get(group);
      offsets::GroupRecord record = stored != nullptr ? *stored : offsets::GroupRecord{};
      if (record.gone_since_ms != 0) record.positions.clear();
      const auto stale =
          std::erase_if(record.positions, [&](const auto& at) { return topics_.contains(at.first.topic); });
      // A worker may be writing this record, and will do the same.
      if (!record.positions.empty() || (stale == 0 && fresh->empty())) continue;
      record = {.positions = *fresh, .ours = record.ours, .gone_since_ms = fresh->empty() ? into_.loop().wall_ms() : 0};
      entries_.push_back(offsets::Fallbacks::put(group, {.positions = *fresh, .proved = false}));
      entries_.push_back(offsets::Groups::put(group, record));
    }
    co_return {};
  }

  Flow& into_;
  const offsets::FlowState& old_;
  offsets::FlowState& new_;
  const Reversal& reversal_;
  mirror::TopicIds on_old_source_;
  std::set<Uuid> topics_;  // By their ids in the new direction.
  offsets::Entries entries_;
};

}  // namespace

Task<Result<>> start_direction(Flow& from, Flow& into, const Reversal& reversal) {
  co_return co_await Starter(from, into, reversal).run();
}

}  // namespace antipode::failover
