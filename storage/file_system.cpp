#include "storage/file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <system_error>
#include <vector>

#include "storage/errors.h"

namespace antipode::storage {
namespace {

template <class T>
T checked(T result, const char* verb, const std::string& path) {
  if (result < 0) throw_disk_error(path, fmt::format("cannot {}: {}", verb, std::system_category().message(errno)));
  return result;
}

class RealFile final : public File {
 public:
  RealFile(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  RealFile(const RealFile&) = delete;
  RealFile& operator=(const RealFile&) = delete;
  ~RealFile() override { ::close(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  std::int64_t size() override { return checked(::lseek(descriptor_, 0, SEEK_END), "measure", path_); }

  std::size_t read(std::int64_t position, std::span<char> into) override {
    std::size_t filled = 0;
    while (filled < into.size()) {
      const auto count = ::pread(descriptor_, &into[filled], into.size() - filled, position + filled);
      if (checked(count, "read", path_) == 0) break;
      filled += count;
    }
    return filled;
  }

  void write(std::int64_t position, std::span<const std::string_view> pieces) override {
    std::vector<iovec> vectors;
    vectors.reserve(pieces.size());
    for (const std::string_view piece : pieces) vectors.push_back({const_cast<char*>(piece.data()), piece.size()});
    for (std::span rest(vectors); !rest.empty();) {
      const int count = static_cast<int>(std::min<std::size_t>(rest.size(), IOV_MAX));
      std::size_t written = checked(::pwritev(descriptor_, rest.data(), count, position), "write", path_);
      position += static_cast<std::int64_t>(written);
      for (; !rest.empty() && written >= rest.front().iov_len; rest = rest.subspan(1)) written -= rest.front().iov_len;
      if (written > 0) rest.front() = {static_cast<char*>(rest[0].iov_base) + written, rest[0].iov_len - written};
    }
  }

  void truncate(std::int64_t size) override { checked(::ftruncate(descriptor_, size), "truncate", path_); }
  void sync() override { checked(::fdatasync(descriptor_), "sync", path_); }

  int descriptor_if_cached(std::int64_t position, std::size_t size) override {
    const std::int64_t page = ::sysconf(_SC_PAGESIZE);
    const std::size_t length = size + (position % page);
    void* mapped = ::mmap(nullptr, length, PROT_READ, MAP_SHARED, descriptor_, position - (position % page));
    if (mapped == MAP_FAILED) return -1;
    std::vector<unsigned char> pages((length + page - 1) / page);
    const bool cached = ::mincore(mapped, length, pages.data()) == 0 &&
                        std::ranges::all_of(pages, [](unsigned char flags) { return (flags & 1U) != 0; });
    ::munmap(mapped, length);
    return cached ? descriptor_ : -1;
  }

 private:
  int descriptor_;
  std::string path_;
};

std::shared_ptr<RealFile> open_file(const std::string& path, int flags) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0 && errno == ENOENT && flags == O_RDWR) return nullptr;
  return std::make_shared<RealFile>(checked(descriptor, "open", path), path);
}

class RealFileSystem final : public FileSystem {
 public:
  std::shared_ptr<File> open(const std::string& path) override { return open_file(path, O_RDWR); }
  std::shared_ptr<File> open_direct(const std::string& path) override {
    const std::shared_ptr<RealFile> file = open_file(path, O_RDWR);
    if (file) ::fcntl(file->descriptor(), F_SETFL, O_DIRECT);  // A refusal only costs time.
    return file;
  }
  std::shared_ptr<File> create(const std::string& path) override { return open_file(path, O_RDWR | O_CREAT | O_TRUNC); }

  void rename(const std::string& from, const std::string& to) override {
    checked(std::rename(from.c_str(), to.c_str()), "rename", from);
  }
  void remove(const std::string& path) override {
    if (std::remove(path.c_str()) != 0 && errno != ENOENT) checked(-1, "remove", path);
  }
  bool make_folder(const std::string& path) override {
    const int result = ::mkdir(path.c_str(), S_IRWXU);
    if (result != 0 && errno != EEXIST) checked(result, "create the folder", path);
    return result == 0;
  }

  Listing list(const std::string& folder) override {
    const std::unique_ptr<DIR, decltype([](DIR* open) { ::closedir(open); })> entries(::opendir(folder.c_str()));
    Listing listing;
    while (const dirent* entry = entries ? (errno = 0, ::readdir(entries.get())) : nullptr) {
      if (entry->d_name[0] == '.') continue;
      struct stat status{};
      checked(::fstatat(::dirfd(entries.get()), entry->d_name, &status, 0), "list", folder);
      listing.emplace(entry->d_name, status.st_size);
    }
    if (errno != 0 && errno != ENOENT) checked(-1, "list", folder);
    return listing;
  }

  void sync_folder(const std::string& folder) override {
    checked(::fsync(open_file(folder, O_RDONLY | O_DIRECTORY)->descriptor()), "sync", folder);
  }

  std::int64_t free_bytes(const std::string& folder) override {
    struct statvfs status{};
    checked(::statvfs(folder.c_str(), &status), "measure free space", folder);
    return static_cast<std::int64_t>(status.f_bavail * status.f_frsize);
  }

  std::shared_ptr<void> lock(const std::string& folder) override {
    auto held = open_file(folder, O_RDONLY | O_DIRECTORY);
    const int result = ::flock(held->descriptor(), LOCK_EX | LOCK_NB);
    if (result != 0 && errno == EWOULDBLOCK) return nullptr;
    checked(result, "lock", folder);
    return held;
  }
};

}  // namespace

std::shared_ptr<FileSystem> real_file_system() { return std::make_shared<RealFileSystem>(); }

}  // namespace antipode::storage
