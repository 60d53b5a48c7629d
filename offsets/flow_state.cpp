#include "offsets/flow_state.h"

#include <algorithm>
#include <iterator>

namespace antipode::offsets {
namespace {

constexpr std::ptrdiff_t incidents_kept = 16;

// Calls `use` with the decoded key and value, if the entry is a well-formed one of this table.
template <class Table>
bool read(std::string_view key_bytes, std::optional<std::string_view> value_bytes, auto use) {
  auto key = decode<typename Table::key_type>(Table::kind, key_bytes);
  if (!key) return false;
  auto value = value_bytes ? decode<typename Table::mapped_type>(format_version, *value_bytes) : std::nullopt;
  return value.has_value() == value_bytes.has_value() && use(*key, std::move(value));
}

template <class Table>
bool apply_to(Table& table, std::string_view key_bytes, std::optional<std::string_view> value_bytes) {
  return read<Table>(key_bytes, value_bytes, [&](const auto& key, auto value) {
    if (value) {
      table.insert_or_assign(key, std::move(*value));
    } else {
      table.erase(key);
    }
    return true;
  });
}

// A reader at `next` has yet to read the crossed records from there on, wherever they lie on the other side.
template <class From, class To>
Translation<To> before_crossings(const std::vector<Run>* crossed, From next, Translation<To> translation,
                                 From Run::* from, To Run::* to) {
  for (const Run& run : crossed != nullptr ? std::span(*crossed) : std::span<const Run>()) {
    const std::int64_t read = std::max<std::int64_t>(0, next - run.*from);
    if (read < run.count && run.*to + read < translation.offset) translation = {run.*to + read, false};
    if (read > 0 && run.*to + (std::min(read, run.count) - 1) >= translation.offset) translation.exact = false;
  }
  return translation;
}

}  // namespace

bool FlowState::apply(std::string_view key, std::optional<std::string_view> value) {
  const auto apply_checkpoint = [&](const auto& at, std::optional<Checkpoint> checkpoint) {
    if (checkpoint) return progress[at.first].restore(at.second, std::move(*checkpoint));
    progress[at.first].superseded.erase(at.second);
    return true;
  };
  const auto apply_chunk = [&](const auto& at, std::optional<std::string> packed) {
    return progress[at.first].map.restore({at.second, std::move(packed)});
  };
  const auto apply_to_any = [&](auto&... tables) { return (apply_to(tables, key, value) || ...); };

  if (apply_to_any(pauses, remedies, standings)) {
    ++commands_seen;
    return true;
  }
  return read<Checkpoints>(key, value, apply_checkpoint) || read<Chunks>(key, value, apply_chunk) ||
         apply_to_any(flow, topics, starts, ends, problems, incidents, workers, pools, groups, claims) ||
         apply_to_any(cuts, crossings, unshared, bystanders, own_settings, fallbacks, homes, copied_acls, held_acls);
}

const Progress* FlowState::progress_of(PartitionId id) const {
  const auto found = progress.find(id);
  return found != progress.end() && found->second.started() ? &found->second : nullptr;
}

const Topics::value_type* FlowState::topic_named(std::string_view name) const {
  const auto found = std::ranges::find_if(topics, [&](const auto& topic) { return topic.second.name == name; });
  return found == topics.end() ? nullptr : &*found;
}

const Workers::value_type* FlowState::leader() const {
  const auto found = std::ranges::max_element(
      workers, {}, [](const auto& worker) { return std::pair(worker.second.generation, worker.first); });
  return found == workers.end() ? nullptr : &*found;
}

bool FlowState::paused(const TopicPartition& partition) const {
  if (pauses.empty()) return false;
  for (const TopicPartition& scope : {partition, {partition.topic, -1}, {"", -1}}) {
    if (const bool* decided = pauses.get(scope)) return *decided;
  }
  return false;
}

Standing FlowState::standing(Uuid topic) const {
  const Standing* found = standings.contains(topic) ? standings.get(topic) : standings.get({});
  return found != nullptr ? *found : Standing{};
}

bool FlowState::all_ended() const {
  return !running({}) && std::ranges::none_of(std::views::values(standings), &Standing::running);
}

std::optional<Translation<TargetOffset>> FlowState::translate(PartitionId id, SourceOffset next) const {
  const Progress* mirrored = progress_of(id);
  if (mirrored == nullptr) return std::nullopt;
  auto translation = mirrored->translate(next);
  for (const auto& [key, incident] : incidents.under(id)) {
    if (incident.from <= next && next < incident.to) translation.exact = false;
  }
  if (const Cut* cut = cuts.get(id)) {
    const TargetOffset first_new = std::max(cut->first_new, mirrored->log_start);
    // Mirrored records that lie behind new ones are read again.
    if (!mirrored->map.first_from(next) || translation.offset > first_new) {
      translation = {first_new,
                     translation.exact && first_new == cut->first_new && !mirrored->map.first_from(cut->first_new)};
    }
  }
  return before_crossings(crossings.get(id), next, translation, &Run::source, &Run::target);
}

std::optional<Translation<SourceOffset>> FlowState::translate(PartitionId id, TargetOffset next) const {
  const Progress* mirrored = progress_of(id);
  if (mirrored == nullptr) return std::nullopt;
  auto translation = mirrored->translate(next);
  if (const Cut* cut = cuts.get(id)) translation.exact = next >= mirrored->log_start && next <= cut->first_new;
  return before_crossings(crossings.get(id), next, translation, &Run::target, &Run::source);
}

void FlowState::clear(PartitionId id, Entries& out) const {
  if (starts.contains(id)) out.push_back(Starts::remove(id));
  if (ends.contains(id)) out.push_back(Ends::remove(id));
  if (problems.contains(id)) out.push_back(Problems::remove(id));
  for (const auto& [key, remedy] : remedies.under(id)) out.push_back(Remedies::remove(key));
  if (cuts.contains(id)) out.push_back(Cuts::remove(id));
}

void FlowState::forget(Uuid topic, Entries& out) {
  for (PartitionId id{topic}; id.partition < topics.at(topic).partitions; ++id.partition) {
    if (progress_of(id) != nullptr) progress.at(id).discard(id, out);
    clear(id, out);
    if (crossings.contains(id)) out.push_back(Crossings::remove(id));
    if (unshared.contains(id)) out.push_back(Unshared::remove(id));
    for (const auto& [key, incident] : incidents.under(id)) out.push_back(Incidents::remove(key));
  }
  out.push_back(Topics::remove(topic));
  if (own_settings.contains(topic)) out.push_back(OwnSettings::remove(topic));
  if (standings.contains(topic)) out.push_back(Standings::remove(topic));
}

void FlowState::record(PartitionId id, std::int64_t now_ms, const Incident& incident, Entries& out) const {
  const auto earlier = incidents.under(id);
  if (std::ranges::distance(earlier) >= incidents_kept) {
    // The next one takes over the oldest one's range, so that translations there stay inexact.
    const auto& [oldest_key, oldest] = earlier.front();
    auto [heir_key, heir] = *std::next(earlier.begin());
    if (oldest.from < oldest.to) {
      const bool has_range = heir.from < heir.to;
      heir.from = has_range ? std::min(heir.from, oldest.from) : oldest.from;
      heir.to = has_range ? std::max(heir.to, oldest.to) : oldest.to;
      out.push_back(Incidents::put(heir_key, heir));
    }
    out.push_back(Incidents::remove(oldest_key));
  }
  // Never under the time of an earlier one, even if the clock steps back.
  out.push_back(
      Incidents::put({id, earlier.empty() ? now_ms : std::max(now_ms, earlier.back().first.second + 1)}, incident));
}

}  // namespace antipode::offsets
