#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

// The one seam to the disk, which tests replace to cut the power. Calls block, come from any thread, and throw
// DiskFailure. Data is durable after File::sync, and a change of names after FileSystem::sync_folder.
namespace antipode::storage {

// What a file that bypasses the page cache needs its writes' addresses, positions and sizes to be multiples of.
inline constexpr std::size_t disk_block = 4096;

class File {
 public:
  virtual ~File() = default;

  virtual std::int64_t size() = 0;
  // Gives fewer bytes only at the file's end.
  virtual std::size_t read(std::int64_t position, std::span<char> into) = 0;
  virtual void write(std::int64_t position, std::span<const std::string_view> pieces) = 0;
  virtual void truncate(std::int64_t size) = 0;
  virtual void sync() = 0;
  // A descriptor if these bytes can be read without waiting for the disk, or -1.
  virtual int descriptor_if_cached(std::int64_t position, std::size_t size) = 0;
};

class FileSystem {
 public:
  using Listing = std::map<std::string, std::int64_t>;  // Names and sizes.

  virtual ~FileSystem() = default;

  // Null if there is no such file.
  virtual std::shared_ptr<File> open(const std::string& path) = 0;
  // The same, for writing whole blocks past the page cache where the file system can.
  virtual std::shared_ptr<File> open_direct(const std::string& path) { return open(path); }
  // Empties the file if it exists.
  virtual std::shared_ptr<File> create(const std::string& path) = 0;
  virtual void rename(const std::string& from, const std::string& to) = 0;
  // Removes a file or an empty folder, if it exists.
  virtual void remove(const std::string& path) = 0;
  // False if it exists.
  virtual bool make_folder(const std::string& path) = 0;
  // Empty if there is no such folder.
  virtual Listing list(const std::string& folder) = 0;
  virtual void sync_folder(const std::string& folder) = 0;
  virtual std::int64_t free_bytes(const std::string& folder) = 0;
  // Keeps other stores out while the result is held. Null if one is in.
  virtual std::shared_ptr<void> lock(const std::string& folder) = 0;
};

std::shared_ptr<FileSystem> real_file_system();

}  // namespace antipode::storage
