#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace antipode::harness {

using Path = std::filesystem::path;

// A new, empty folder under the system's temporary one. Removed with its object unless ANTIPODE_KEEP_SCRATCH is set.
class ScratchDir {
 public:
  explicit ScratchDir(std::string_view label);
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;
  ~ScratchDir();

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
};

[[nodiscard]] std::string read_file(const Path& file);
void write_file(const Path& file, std::string_view content);
[[nodiscard]] std::string_view last_lines(std::string_view text, int count);

[[nodiscard]] std::string environment_or(const char* variable, std::string_view fallback);

// The file named by `variable`, or else `relative` under the nearest folder above this program that has it.
// A path compiled in would keep clones from sharing a compiler cache.
[[nodiscard]] Path locate(const char* variable, const Path& relative);

}  // namespace antipode::harness
