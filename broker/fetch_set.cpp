#include "broker/fetch_set.h"

#include <limits>

#include "broker/refusal.h"

namespace antipode::broker {

Result<> FetchSet::update(const protocol::FetchRequest& request) {
  if (session_id_ != 0) {
    // A session that has outgrown the store holds partitions that do not exist, and must start again.
    if (request.session_epoch != next_epoch_ || std::ssize(entries_) > storage::max_partitions) {
      return refuse(ErrorCode::invalid_fetch_session_epoch);
    }
    next_epoch_ = next_epoch_ == std::numeric_limits<std::int32_t>::max() ? 1 : next_epoch_ + 1;
  }
  for (const auto& [name, id, partitions] : request.topics) {
    // No legal name is this long, and each entry has a copy.
    const std::string topic = name.substr(0, 250);
    for (const auto& asked : partitions) {
      auto entry = entries_.end();
      auto& slot = session_id_ == 0 ? entry : index_.try_emplace({topic, id, asked.partition}, entry).first->second;
      if (slot == entries_.end()) slot = entries_.emplace(entries_.end(), topic, id);
      slot->asked = asked;
    }
  }
  for (const auto& [name, id, partitions] : request.forgotten_topics_data) {
    for (const std::int32_t partition : partitions) {
      if (const auto found = index_.extract({name, id, partition})) entries_.erase(found.mapped());
    }
  }
  return {};
}

Result<> FetchSet::attach(Entry& entry, const Catalog& catalog) {
  if (entry.log && !entry.log->unavailable()) return {};
  entry.watch.reset();
  auto log = Catalog::log(catalog.topic(entry.topic, entry.topic_id), entry.asked.partition);
  if (!log) return fail(std::move(log.error()));
  entry.log = std::move(*log);
  return {};
}

Wait FetchSet::wait_until(Time deadline) {
  for (Entry& entry : entries_) {
    if (entry.log && !entry.watch) entry.watch.emplace(entry.log, changed_);
  }
  return changed_.wait_until(deadline);
}

}  // namespace antipode::broker
