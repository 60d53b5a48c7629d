#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "base/result.h"

namespace antipode::cluster {

// A partition, by both of the names that Kafka's requests use.
struct Place {
  std::string topic;
  PartitionId id;

  auto operator<=>(const Place&) const = default;
};
inline std::string format_as(const Place& place) { return format_as(TopicPartition{place.topic, place.id.partition}); }

struct PartitionInfo {
  std::int32_t leader = -1;
  std::int32_t leader_epoch = -1;
  std::int32_t replicas = 0;
  std::int32_t in_sync = 0;
};

struct TopicInfo {
  Uuid id;
  std::vector<PartitionInfo> partitions;
};

struct Leader {
  Address address;
  PartitionInfo partition;
};

struct Metadata {
  std::string cluster_id;
  std::int32_t controller = -1;
  std::map<std::int32_t, Address> brokers;
  std::map<std::string, TopicInfo, std::less<>> topics;

  [[nodiscard]] const TopicInfo* topic(std::string_view name) const;
  // Fails if the partition has no leader, or the topic of that name has another id.
  [[nodiscard]] Result<Leader> leader(const Place& place) const;
};

// Finds what a response is about. Newer versions of Fetch and Produce name topics by id, and older ones by name.
template <class T>
class ByPlace {
 public:
  void add(const Place& place, T value) {
    ids_.insert_or_assign(place.topic, place.id.topic);
    values_.insert_or_assign(place.id, std::move(value));
  }
  [[nodiscard]] T* find(std::string_view topic, Uuid topic_id, std::int32_t partition) {
    if (const auto named = topic_id.nil() ? ids_.find(topic) : ids_.end(); named != ids_.end())
      topic_id = named->second;
    const auto found = values_.find({topic_id, partition});
    return found == values_.end() ? nullptr : &found->second;
  }
  // Whether `add` has seen this name with another id.
  [[nodiscard]] bool clashes(const Place& place) const {
    const auto named = ids_.find(place.topic);
    return named != ids_.end() && named->second != place.id.topic;
  }
  // The partitions of a topic are adjacent.
  [[nodiscard]] std::map<PartitionId, T>& values() { return values_; }

 private:
  std::map<std::string, Uuid, std::less<>> ids_;
  std::map<PartitionId, T> values_;
};

// A request's entry for the place's topic, added unless it is the last one already.
template <class Topic>
Topic& topic_entry(std::vector<Topic>& topics, const Place& place) {
  const auto name_of = [](Topic& topic) -> std::string& {
    if constexpr (requires { topic.name; }) {
      return topic.name;
    } else {
      return topic.topic;
    }
  };
  if (topics.empty() || name_of(topics.back()) != place.topic) {
    name_of(topics.emplace_back()) = place.topic;
    if constexpr (requires { topics.back().topic_id; }) topics.back().topic_id = place.id.topic;
  }
  return topics.back();
}

}  // namespace antipode::cluster
