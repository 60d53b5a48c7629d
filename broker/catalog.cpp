#include "broker/catalog.h"

#include <charconv>

#include "broker/refusal.h"
#include "config/topic_keys.h"

namespace antipode::broker {

Result<const storage::Topic*> Catalog::topic(std::string_view name, Uuid id) const {
  const storage::Topic* found = id.nil() ? store_.find(name) : store_.find(id);
  if (found != nullptr && !found->name.starts_with(private_prefix)) return found;
  return refuse(id.nil() ? ErrorCode::unknown_topic_or_partition : ErrorCode::unknown_topic_id, "no such topic");
}

Result<std::shared_ptr<storage::Log>> Catalog::log(const Result<const storage::Topic*>& topic, std::int32_t partition) {
  if (!topic) return fail(topic.error());
  const auto& logs = (*topic)->partitions;
  if (partition < 0 || partition >= std::ssize(logs)) {
    return refuse(ErrorCode::unknown_topic_or_partition, "no such partition");
  }
  if (const auto& trouble = logs[partition]->unavailable()) return fail(*trouble);
  return logs[partition];
}

bool Catalog::exists(const TopicPartition& partition) const {
  const auto found = topic(partition.topic);
  return found && partition.partition >= 0 && partition.partition < std::ssize((*found)->partitions);
}

std::string_view setting_in_force(const storage::Settings& own, const storage::Settings& defaults,
                                  std::string_view key) {
  for (const storage::Settings* layer : {&own, &defaults}) {
    if (const auto found = layer->find(key); found != layer->end()) return found->second;
  }
  const config::TopicKey* known = config::find_topic_key(key);
  return known == nullptr ? "" : known->fallback;
}

std::int64_t Catalog::number(const storage::Settings& own, std::string_view key) const {
  const std::string_view text = setting(own, key);
  std::int64_t value = 0;
  std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), value);
  return value;
}

Result<> check_leader_epoch(std::int32_t believed) {
  if (believed == -1 || believed == storage::leader_epoch) return {};
  return refuse(believed > storage::leader_epoch ? ErrorCode::unknown_leader_epoch : ErrorCode::fenced_leader_epoch);
}

}  // namespace antipode::broker
