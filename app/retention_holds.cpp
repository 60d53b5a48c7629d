#include "app/retention_holds.h"

#include <algorithm>
#include <ranges>

namespace antipode::app {
namespace {

bool reads(const mirror::Supervisor& flow, const storage::Topic& topic) {
  const auto shift = flow.shift();
  return flow.config().source.local && flow.config().choose_topic(topic.name).chosen() &&
         !(shift && shift->worker->leaves_out(topic.id));
}

void hold_for(const mirror::Supervisor& flow, PartitionId id, storage::Log& log) {
  const std::string& name = flow.config().name;
  const auto shift = flow.shift();
  // A way back may never be taken, so until it runs it only keeps what it held.
  if (flow.config().backward && !shift) return;
  const offsets::Progress* progress = shift ? shift->flow.state().progress_of(id) : nullptr;
  const auto held = log.holds().find(name);
  const std::int64_t before = held == log.holds().end() ? -1 : held->second;
  const std::int64_t now = progress != nullptr ? progress->checkpoint.source.offset.value : std::max(before, 0L);
  if (now != before) log.hold(name, now);
}

}  // namespace

void hold_unsent(const storage::Store& store, const std::list<mirror::Supervisor>& flows) {
  for (const auto& [name, topic] : store.topics()) {
    std::map<std::string, const mirror::Supervisor*> readers;
    for (const mirror::Supervisor& flow : flows) {
      if (reads(flow, topic)) readers[flow.config().name] = &flow;
    }
    for (PartitionId id{topic.id}; id.partition < std::ssize(topic.partitions); ++id.partition) {
      storage::Log& log = *topic.partitions[id.partition];
      for (const std::string& holder : std::ranges::to<std::vector>(std::views::keys(log.holds()))) {
        if (!readers.contains(holder)) log.hold(holder, std::nullopt);
      }
      for (const auto& [holder, flow] : readers) hold_for(*flow, id, log);
    }
  }
}

}  // namespace antipode::app
