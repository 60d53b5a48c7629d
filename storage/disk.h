#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/ids.h"
#include "storage/file_system.h"

namespace antipode::storage {

[[nodiscard]] std::string to_hex(const Uuid& id);
[[nodiscard]] std::string read_all(File& file);

// A store's folder: its lock, a bounded cache of open files, and small files that are replaced whole. Calls block, come
// from any thread, and throw DiskFailure.
class Disk {
 public:
  // Creates the folder if need be, and locks it.
  Disk(std::shared_ptr<FileSystem> files, std::string root, std::size_t max_open_files);

  [[nodiscard]] FileSystem& files() const { return *files_; }
  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] std::string path(std::string_view name) const;
  [[nodiscard]] std::string folder_of(const PartitionId& partition) const;

  // Null if there is no such file.
  std::shared_ptr<File> open_if_present(const std::string& path);
  std::shared_ptr<File> open(const std::string& path);
  std::shared_ptr<File> create(const std::string& path);
  void remove(const std::string& path);
  void remove_folder(const std::string& folder);
  // Keeps `file` open for a reader. Null if too many are pinned.
  std::shared_ptr<const void> pin(const std::shared_ptr<File>& file);

  // Replaces a file atomically and durably, adding the format's version and a CRC.
  void save(const std::string& path, std::string_view content);
  // What `save` was given, or nothing if there is no such file.
  std::optional<std::string> load(const std::string& path, const std::string& fix_for_damage);

  // Tells long work to give up.
  std::atomic<bool> closing = false;

 private:
  using Recent = std::list<std::pair<std::string, std::shared_ptr<File>>>;

  std::shared_ptr<File> remember(const std::string& path, std::shared_ptr<File> file);
  Recent forget(const std::string& path);

  std::shared_ptr<FileSystem> files_;
  std::string root_;
  std::size_t max_open_files_;
  std::shared_ptr<void> lock_;

  std::mutex mutex_;
  Recent recent_;  // The most recently used comes first.
  std::unordered_map<std::string_view, Recent::iterator> by_path_;
  std::unordered_map<const File*, std::weak_ptr<const void>> pins_;
  std::uint64_t removals_ = 0;
};

}  // namespace antipode::storage
