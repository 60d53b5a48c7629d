#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "storage/file_system.h"

namespace antipode::storage {

// A disk in memory that knows what has been synced. Single-threaded.
class MemoryFileSystem final : public FileSystem {
 public:
  enum class Loss : std::uint8_t { drop, keep, garble };

  // What a machine finds after losing power now. `garble` drops, keeps or garbles each unsynced write and change of a
  // name on its own.
  [[nodiscard]] std::shared_ptr<MemoryFileSystem> after_power_loss(Loss loss, std::uint64_t seed) const;

  // Writes, syncs and changes of names are steps, counted from 0. Those in this range fail; a failed sync loses the
  // unsynced writes for good, although reads still see them, as on Linux.
  void fail_steps(std::int64_t from, std::int64_t to) { failing_ = {from, to}; }
  // From this step on, nothing has any effect.
  void stop_at(std::int64_t step) { stop_at_ = step; }
  [[nodiscard]] bool stopped() const { return steps_ > stop_at_; }
  [[nodiscard]] std::int64_t steps() const { return steps_; }

  // The paths of files whose names end so.
  [[nodiscard]] std::vector<std::string> files_ending(std::string_view suffix) const;
  void flip_byte(const std::string& path, std::int64_t position);

  std::int64_t capacity = std::int64_t{1} << 40U;
  std::int64_t syncs = 0;
  std::int64_t bytes_read = 0;

  std::shared_ptr<File> open(const std::string& path) override;
  std::shared_ptr<File> create(const std::string& path) override;
  void rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& path) override;
  bool make_folder(const std::string& path) override;
  Listing list(const std::string& folder) override;
  void sync_folder(const std::string& folder) override;
  std::int64_t free_bytes(const std::string& folder) override;
  std::shared_ptr<void> lock(const std::string& folder) override { return std::make_shared<std::string>(folder); }

 private:
  class OpenFile;
  struct Change {
    std::int64_t position = 0;
    std::string bytes;  // None means truncation.

    void apply(std::string& content) const;
  };
  struct Node {
    std::string content;
    std::string synced;
    std::vector<Change> unsynced;
    bool is_folder = false;
  };
  using Names = std::map<std::string, std::shared_ptr<Node>>;  // In a change, null removes the name.

  static void apply(const Names& change, Names& names);
  static std::string surviving(const Node& node, Loss loss, std::mt19937_64& random);
  void step(const std::string& path);
  void change_names(const Names& change);

  Names names_;
  Names synced_names_;
  std::vector<Names> unsynced_names_;
  std::int64_t steps_ = 0;
  std::int64_t stop_at_ = std::int64_t{1} << 62U;
  std::pair<std::int64_t, std::int64_t> failing_;
};

}  // namespace antipode::storage
