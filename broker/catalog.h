#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "broker/group_service.h"
#include "storage/store.h"

namespace antipode::broker {

inline constexpr std::int32_t node_id = 1;
// The node keeps its own state in topics that start so. Clients can neither see nor create them.
inline constexpr std::string_view private_prefix = "__antipode_";

// A topic's own value, or else the node's default, or else Kafka's.
[[nodiscard]] std::string_view setting_in_force(const storage::Settings& own, const storage::Settings& defaults,
                                                std::string_view key);

// The store's topics as clients see them. Errors carry Kafka's codes. Do not keep a Topic across a wait.
class Catalog final : public PartitionDirectory {
 public:
  Catalog(storage::Store& store, storage::Settings defaults) : store_(store), defaults_(std::move(defaults)) {}

  [[nodiscard]] storage::Store& store() const { return store_; }
  // From local.topic_config.
  [[nodiscard]] const storage::Settings& defaults() const { return defaults_; }

  // By `id`, unless that is nil.
  [[nodiscard]] Result<const storage::Topic*> topic(std::string_view name, Uuid id = {}) const;
  // Fails too if the log is damaged.
  [[nodiscard]] static Result<std::shared_ptr<storage::Log>> log(const Result<const storage::Topic*>& topic,
                                                                 std::int32_t partition);
  [[nodiscard]] bool exists(const TopicPartition& partition) const override;

  [[nodiscard]] std::string_view setting(const storage::Settings& own, std::string_view key) const {
    return setting_in_force(own, defaults_, key);
  }
  [[nodiscard]] std::int64_t number(const storage::Settings& own, std::string_view key) const;

 private:
  storage::Store& store_;
  storage::Settings defaults_;
};

// A client may say which leader epoch it believes current. There is only ever one.
Result<> check_leader_epoch(std::int32_t believed);

}  // namespace antipode::broker
