#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/loop.h"
#include "base/result.h"
#include "storage/log.h"
#include "storage/settings.h"

namespace antipode::storage {

class FileSystem;
class Store;

inline constexpr std::int32_t max_partitions = 100'000;  // In the whole store.

struct Topic {
  std::string name;
  Uuid id;
  Settings settings;  // Without the store's defaults.
  std::vector<std::shared_ptr<Log>> partitions;
};

struct StoreOptions {
  std::filesystem::path folder;
  Settings defaults;                        // For keys that a topic does not set.
  std::shared_ptr<FileSystem> file_system;  // The real one if null.
  std::size_t max_open_files = 256;         // File ranges that are held can pin half as many again.
  Duration cleaning_interval = 30s;         // Between passes of retention and compaction.
  std::size_t compaction_memory = std::size_t{32} << 20U;
  std::int64_t hold_min_free_bytes = std::int64_t{512} << 20U;  // With less free space, holds give way.
  std::int64_t journal_bytes = std::int64_t{32} << 20U;
  std::int64_t checkpoint_bytes = std::int64_t{128} << 20U;  // About the most that a start after a crash rescans.
  std::function<void(const Store&)> before_cleaning;         // Called as each pass begins, to set the logs' holds.
};

// Topics and their logs, in one folder that no other store has open. Call it on the loop's thread only. Every Error
// carries Kafka's code. A change is durable before it shows, and goes on if its caller is cancelled.
// Destroying a store without `close` is as safe as a crash.
class Store {
 public:
  // Creates the store or recovers it. A damaged partition does not fail this: see Log::unavailable.
  static Task<Result<std::unique_ptr<Store>>> open(Loop& loop, StoreOptions options);
  virtual ~Store() = default;

  // 22 characters, as Kafka's are.
  [[nodiscard]] virtual const std::string& cluster_id() const = 0;
  // A Topic stays at its address until it is deleted, so do not keep one across a wait.
  [[nodiscard]] virtual const std::map<std::string, Topic, std::less<>>& topics() const = 0;
  // These give null if there is none.
  [[nodiscard]] virtual const Topic* find(std::string_view name) const = 0;
  [[nodiscard]] virtual const Topic* find(Uuid id) const = 0;
  [[nodiscard]] virtual std::shared_ptr<Log> log(std::string_view topic, std::int32_t partition) const = 0;

  // The refusal that create_topic would give now, if any.
  [[nodiscard]] virtual Result<> check_new_topic(std::string_view name, std::int32_t partitions,
                                                 const Settings& settings) const = 0;
  virtual Task<Result<Uuid>> create_topic(std::string name, std::int32_t partitions, Settings settings) = 0;
  // `partitions` is the new total.
  virtual Task<Result<>> grow_topic(std::string name, std::int32_t partitions) = 0;
  // Replaces all of the topic's settings.
  virtual Task<Result<>> configure_topic(std::string name, Settings settings) = 0;
  virtual Task<Result<>> delete_topic(std::string name) = 0;

  // Waits while over 32 MiB are appended but not durable. A writer that does not wait for durability calls this before
  // it takes more input: beyond 256 MiB appends are refused.
  virtual Task<> wait_for_room() = 0;
  // Runs a pass of retention and compaction now.
  virtual Task<> clean() = 0;
  // Makes all that is appended durable, and the next start quick. Append nothing afterwards.
  virtual Task<Result<>> close() = 0;
};

}  // namespace antipode::storage
