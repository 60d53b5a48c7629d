#include "integration-tests/harness/files.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "integration-tests/harness/wait.h"

namespace antipode::harness {

ScratchDir::ScratchDir(std::string_view label) {
  std::string name = std::filesystem::temp_directory_path() / fmt::format("antipode-{}-XXXXXX", label);
  if (mkdtemp(name.data()) == nullptr) throw Failure("cannot create " + name);
  path_ = name;
}

ScratchDir::~ScratchDir() {
  if (std::getenv("ANTIPODE_KEEP_SCRATCH") != nullptr) return;
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const Path& file) {
  const std::ifstream in(file, std::ios::binary);
  if (!in) throw Failure("cannot read " + file.string());
  std::ostringstream content;
  content << in.rdbuf();
  return std::move(content).str();
}

void write_file(const Path& file, std::string_view content) {
  std::ofstream out(file, std::ios::binary);
  if (!(out << content << std::flush)) throw Failure("cannot write " + file.string());
}

std::string_view last_lines(std::string_view text, int count) {
  for (std::size_t start = text.size(); start > 0; --start) {
    if (text[start - 1] == '\n' && start < text.size() && --count == 0) return text.substr(start);
  }
  return text;
}

std::string environment_or(const char* variable, std::string_view fallback) {
  const char* value = std::getenv(variable);
  return std::string(value != nullptr && *value != '\0' ? value : fallback);
}

Path locate(const char* variable, const Path& relative) {
  if (std::string given = environment_or(variable, ""); !given.empty()) return given;
  for (Path folder = std::filesystem::read_symlink("/proc/self/exe"); folder.has_relative_path();) {
    folder = folder.parent_path();
    if (std::filesystem::is_regular_file(folder / relative)) return folder / relative;
  }
  throw Failure(
      fmt::format("no {} in any folder above this program; build it, or set {}", relative.string(), variable));
}

}  // namespace antipode::harness
