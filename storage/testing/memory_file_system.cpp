#include "storage/testing/memory_file_system.h"

#include <algorithm>

#include "storage/errors.h"

namespace antipode::storage {
namespace {

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace

class MemoryFileSystem::OpenFile final : public File {
 public:
  OpenFile(MemoryFileSystem& disk, std::string path)
      : disk_(disk), path_(std::move(path)), node_(disk.names_.at(path_)) {}

  std::int64_t size() override { return std::ssize(node_->content); }
  std::size_t read(std::int64_t position, std::span<char> into) override {
    const std::size_t count = position < size() ? node_->content.copy(into.data(), into.size(), position) : 0;
    disk_.bytes_read += static_cast<std::int64_t>(count);
    return count;
  }
  void write(std::int64_t position, std::span<const std::string_view> pieces) override {
    disk_.step(path_);
    std::string bytes;
    for (const std::string_view piece : pieces) bytes += piece;
    const std::int64_t room = std::max<std::int64_t>(0, size() + disk_.free_bytes({}) - position);
    if (room > 0 && !bytes.empty()) change({position, bytes.substr(0, room)});
    if (std::ssize(bytes) > room) throw_disk_error(path_, "cannot write: No space left on device");
  }
  void truncate(std::int64_t size) override {
    disk_.step(path_);
    change({.position = size});
  }
  void sync() override {
    ++disk_.syncs;
    const Result<> stepped = attempt([&] { disk_.step(path_); });
    for (const Change& change : node_->unsynced) {
      if (stepped) change.apply(node_->synced);
    }
    if (!disk_.stopped()) node_->unsynced.clear();
    if (!stepped) throw DiskFailure{stepped.error()};
  }
  int descriptor_if_cached(std::int64_t /*position*/, std::size_t /*size*/) override { return -1; }

  void change(Change made) {
    made.apply(node_->content);
    node_->unsynced.push_back(std::move(made));
  }

 private:
  MemoryFileSystem& disk_;
  std::string path_;
  std::shared_ptr<Node> node_;
};

void MemoryFileSystem::Change::apply(std::string& content) const {
  content.resize(bytes.empty() ? position : std::max(content.size(), position + bytes.size()));
  content.replace(position, bytes.size(), bytes);
}

void MemoryFileSystem::apply(const Names& change, Names& names) {
  for (const auto& [path, node] : change) {
    names.erase(path);
    if (node) names.emplace(path, node);
  }
}

std::string MemoryFileSystem::surviving(const Node& node, Loss loss, std::mt19937_64& random) {
  std::string content = node.synced;
  for (Change change : node.unsynced) {
    const Loss fate = loss == Loss::garble ? static_cast<Loss>(random() % 3) : loss;
    if (fate == Loss::garble && !change.bytes.empty()) {
      if (random() % 2 == 0) change.bytes.resize(1 + (random() % change.bytes.size()));
      const std::size_t from = random() % 4 == 0 ? 0 : random() % change.bytes.size();
      const std::size_t to = std::min<std::size_t>(change.bytes.size(), from + 1 + (random() % 16));
      for (std::size_t at = from; at < to; ++at) {
        // Writing a byte's durable value again cannot harm it.
        const std::size_t place = change.position + at;
        if (place >= node.synced.size() || node.synced[place] != change.bytes[at]) {
          change.bytes[at] = static_cast<char>(random());
        }
      }
    }
    if (fate != Loss::drop) change.apply(content);
  }
  return content;
}

std::shared_ptr<MemoryFileSystem> MemoryFileSystem::after_power_loss(Loss loss, std::uint64_t seed) const {
  std::mt19937_64 random(seed);
  Names names = synced_names_;
  for (const Names& change : unsynced_names_) {
    if (loss == Loss::keep || (loss == Loss::garble && random() % 2 == 0)) apply(change, names);
  }
  auto after = std::make_shared<MemoryFileSystem>();
  for (const auto& [path, node] : names) {
    if (!parent_of(path).empty() && !after->names_.contains(parent_of(path))) continue;
    const std::string content = surviving(*node, loss, random);
    after->names_[path] =
        std::make_shared<Node>(Node{.content = content, .synced = content, .is_folder = node->is_folder});
  }
  after->synced_names_ = after->names_;
  return after;
}

std::vector<std::string> MemoryFileSystem::files_ending(std::string_view suffix) const {
  std::vector<std::string> paths;
  for (const auto& [path, node] : names_) {
    if (!node->is_folder && path.ends_with(suffix)) paths.push_back(path);
  }
  return paths;
}

void MemoryFileSystem::flip_byte(const std::string& path, std::int64_t position) {
  Node& node = *names_.at(path);
  node.content.at(position) = static_cast<char>(~node.content.at(position));
  node.synced = node.content;
}

void MemoryFileSystem::step(const std::string& path) {
  const std::int64_t step = steps_++;
  if (stopped() || (step >= failing_.first && step < failing_.second)) throw_disk_error(path, "Input/output error");
}

void MemoryFileSystem::change_names(const Names& change) {
  const std::string& path = change.begin()->first;
  step(path);
  if (!parent_of(path).empty() && !names_.contains(parent_of(path))) throw_disk_error(path, "no such folder");
  apply(change, names_);
  unsynced_names_.push_back(change);
}

std::shared_ptr<File> MemoryFileSystem::open(const std::string& path) {
  return names_.contains(path) ? std::make_shared<OpenFile>(*this, path) : nullptr;
}

std::shared_ptr<File> MemoryFileSystem::create(const std::string& path) {
  if (names_.contains(path)) {
    open(path)->truncate(0);
  } else {
    change_names({{path, std::make_shared<Node>()}});
  }
  return open(path);
}

void MemoryFileSystem::rename(const std::string& from, const std::string& to) {
  change_names({{from, nullptr}, {to, names_.at(from)}});
}

void MemoryFileSystem::remove(const std::string& path) {
  if (!list(path).empty()) throw_disk_error(path, "the folder is not empty");
  if (names_.contains(path)) change_names({{path, nullptr}});
}

bool MemoryFileSystem::make_folder(const std::string& path) {
  if (names_.contains(path)) return false;
  change_names({{path, std::make_shared<Node>(Node{.is_folder = true})}});
  return true;
}

FileSystem::Listing MemoryFileSystem::list(const std::string& folder) {
  Listing listing;
  const std::string prefix = folder + '/';
  for (auto at = names_.lower_bound(prefix); at != names_.end() && at->first.starts_with(prefix); ++at) {
    if (parent_of(at->first) == folder) listing[at->first.substr(prefix.size())] = std::ssize(at->second->content);
  }
  return listing;
}

void MemoryFileSystem::sync_folder(const std::string& folder) {
  ++syncs;
  step(folder);
  const auto inside = [&](const Names& change) {
    return parent_of(change.begin()->first) == (folder == "/" ? "" : folder);
  };
  for (const Names& change : unsynced_names_) {
    if (inside(change)) apply(change, synced_names_);
  }
  std::erase_if(unsynced_names_, inside);
}

std::int64_t MemoryFileSystem::free_bytes(const std::string& /*folder*/) {
  std::int64_t free = capacity;
  for (const auto& [path, node] : names_) free -= std::ssize(node->content);
  return std::max<std::int64_t>(free, 0);
}

}  // namespace antipode::storage
