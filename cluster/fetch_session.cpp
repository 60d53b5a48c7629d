#include "cluster/fetch_session.h"

#include <algorithm>
#include <limits>

namespace antipode::cluster {

void FetchSession::want(const Place& place, std::int32_t leader_epoch, offsets::SourcePosition position) {
  auto found = entries_.values().find(place.id);
  if (found == entries_.values().end()) {
    renamed_ = renamed_ || entries_.clashes(place);
    entries_.add(place, {.place = place});
    found = entries_.values().find(place.id);
  }
  Entry& entry = found->second;
  if (!std::exchange(entry.wanted, true)) ++wanted_;
  entry.leader_epoch = leader_epoch;
  entry.position = position;
  changed_.insert(place.id);
}

void FetchSession::drop(PartitionId id) {
  const auto found = entries_.values().find(id);
  if (found == entries_.values().end() || !std::exchange(found->second.wanted, false)) return;
  --wanted_;
  changed_.insert(id);
}

void FetchSession::build(protocol::FetchRequest& request, std::int32_t partition_max_bytes) {
  if (std::exchange(renamed_, false)) id_ = 0;
  std::vector<Entry*> listed;
  if (id_ == 0) {
    listed = restart();
  } else {
    for (const PartitionId id : changed_) {
      Entry& entry = entries_.values().at(id);
      if (entry.wanted) {
        listed.push_back(&entry);
        continue;
      }
      if (entry.sent) topic_entry(request.forgotten_topics_data, entry.place).partitions.push_back(id.partition);
      entries_.values().erase(id);
    }
  }
  changed_.clear();
  request.session_id = id_;
  request.session_epoch = epoch_;
  for (Entry* entry : listed) {
    entry->sent = entry->position.offset;
    topic_entry(request.topics, entry->place)
        .partitions.push_back({.partition = entry->place.id.partition,
                               .current_leader_epoch = entry->leader_epoch,
                               .fetch_offset = entry->position.offset.value,
                               .last_fetched_epoch = entry->position.epoch,
                               .partition_max_bytes = partition_max_bytes});
  }
}

std::vector<FetchSession::Entry*> FetchSession::restart() {
  epoch_ = 0;
  std::erase_if(entries_.values(), [](const auto& entry) { return !entry.second.wanted; });
  std::vector<Entry*> all;
  for (auto& [id, entry] : entries_.values()) all.push_back(&entry);
  // A broker fills a response in the order asked, and takes turns by itself only within a session.
  if (!all.empty()) std::ranges::rotate(all, all.begin() + static_cast<std::ptrdiff_t>(restarts_++ % all.size()));
  return all;
}

std::optional<FetchSession::Asked> FetchSession::asked(std::string_view topic, Uuid topic_id, std::int32_t partition) {
  const Entry* entry = entries_.find(topic, topic_id, partition);
  if (entry == nullptr || !entry->sent) return std::nullopt;
  return Asked{entry->place.id, *entry->sent};
}

void FetchSession::on_response(std::int32_t session_id) {
  id_ = session_id;
  epoch_ = epoch_ == std::numeric_limits<std::int32_t>::max() ? 1 : epoch_ + 1;
}

}  // namespace antipode::cluster
