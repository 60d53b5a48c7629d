#include "storage/disk.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <filesystem>

#include "base/bytes.h"
#include "protocol/batch.h"
#include "storage/errors.h"

namespace antipode::storage {
namespace {

constexpr std::string_view magic = "ANTP";
constexpr std::uint32_t format_version = 1;

std::string parent_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

void make_folders(FileSystem& files, const std::string& folder) {
  const std::string parent = parent_of(folder);
  if (parent == folder) return;
  if (!attempt([&] { files.make_folder(folder); })) {
    make_folders(files, parent);
    files.make_folder(folder);
  }
  files.sync_folder(parent);
}

}  // namespace

std::string to_hex(const Uuid& id) { return fmt::format("{:02x}", fmt::join(id.bytes, "")); }

std::string read_all(File& file) {
  std::string bytes(file.size(), '\0');
  bytes.resize(file.read(0, bytes));
  return bytes;
}

Disk::Disk(std::shared_ptr<FileSystem> files, std::string root, std::size_t max_open_files)
    : files_(std::move(files)), root_(std::move(root)), max_open_files_(max_open_files) {
  make_folders(*files_, root_);
  lock_ = files_->lock(root_);
  if (!lock_) throw_damage(root_, "the local logs are in use", "stop the other daemon, or choose another data_dir");
}

std::string Disk::path(std::string_view name) const { return fmt::format("{}/{}", root_, name); }

std::string Disk::folder_of(const PartitionId& partition) const {
  return fmt::format("{}/logs/{}-{}", root_, to_hex(partition.topic), partition.partition);
}

std::shared_ptr<File> Disk::open_if_present(const std::string& path) {
  std::unique_lock lock(mutex_);
  if (const auto found = by_path_.find(path); found != by_path_.end()) {
    recent_.splice(recent_.begin(), recent_, found->second);
    return recent_.front().second;
  }
  const std::uint64_t removals = removals_;
  lock.unlock();
  std::shared_ptr<File> file = files_->open(path);
  lock.lock();
  // A file that was removed meanwhile must not stay open: it would keep its space.
  if (!file || removals != removals_) return file;
  lock.unlock();
  return remember(path, std::move(file));
}

std::shared_ptr<File> Disk::open(const std::string& path) {
  std::shared_ptr<File> file = open_if_present(path);
  if (!file) throw_damage(path, "the file is missing");
  return file;
}

std::shared_ptr<File> Disk::create(const std::string& path) {
  forget(path);
  return remember(path, files_->create(path));
}

std::shared_ptr<File> Disk::remember(const std::string& path, std::shared_ptr<File> file) {
  Recent evicted;  // Closed after the lock is released.
  const std::scoped_lock lock(mutex_);
  if (by_path_.contains(path)) return file;
  recent_.emplace_front(path, file);
  by_path_.emplace(recent_.front().first, recent_.begin());
  if (recent_.size() > max_open_files_) {
    by_path_.erase(recent_.back().first);
    evicted.splice(evicted.end(), recent_, std::prev(recent_.end()));
  }
  return file;
}

Disk::Recent Disk::forget(const std::string& path) {
  Recent forgotten;
  const std::scoped_lock lock(mutex_);
  ++removals_;
  if (const auto entry = by_path_.extract(path)) forgotten.splice(forgotten.end(), recent_, entry.mapped());
  return forgotten;
}

void Disk::remove(const std::string& path) {
  files_->remove(path);
  forget(path);
}

void Disk::remove_folder(const std::string& folder) {
  for (const auto& [name, size] : files_->list(folder)) remove(fmt::format("{}/{}", folder, name));
  files_->remove(folder);
}

std::shared_ptr<const void> Disk::pin(const std::shared_ptr<File>& file) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = pins_.find(file.get()); found != pins_.end()) {
    if (auto pin = found->second.lock()) return pin;
  }
  const auto full = [&] { return pins_.size() >= max_open_files_ / 2; };
  if (full()) std::erase_if(pins_, [](const auto& entry) { return entry.second.expired(); });
  if (full()) return nullptr;
  auto pin = std::make_shared<const std::shared_ptr<File>>(file);
  pins_[file.get()] = pin;
  return pin;
}

void Disk::save(const std::string& path, std::string_view content) {
  std::string head(magic);
  append_big_endian(head, format_version);
  append_big_endian(head, protocol::crc32c(content));
  const std::string draft = path + ".new";
  const std::shared_ptr<File> file = files_->create(draft);
  file->write(0, std::array<std::string_view, 2>{head, content});
  file->sync();
  files_->rename(draft, path);
  files_->sync_folder(parent_of(path));
}

std::optional<std::string> Disk::load(const std::string& path, const std::string& fix_for_damage) {
  const std::shared_ptr<File> file = files_->open(path);
  if (!file) return std::nullopt;
  const std::string bytes = read_all(*file);
  ByteReader in(bytes);
  const bool ours = in.bytes(magic.size()) == magic;
  if (const auto version = in.big_endian<std::uint32_t>(); ours && in.ok() && version != format_version) {
    throw_damage(path, fmt::format("the file has format {}, and this release reads format {}", version, format_version),
                 "run the release that wrote it");
  }
  const auto crc = in.big_endian<std::uint32_t>();
  if (!ours || !in.ok() || crc != protocol::crc32c(in.rest())) {
    throw_damage(path, "the file fails its CRC check", fix_for_damage);
  }
  return std::string(in.rest());
}

}  // namespace antipode::storage
