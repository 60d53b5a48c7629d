#pragma once

#include <functional>
#include <string>
#include <vector>

#include "integration-tests/harness/process.h"

namespace antipode::harness {

using Lines = std::vector<std::string>;

[[nodiscard]] Lines lines_of(const std::string& text);
[[nodiscard]] Lines sorted(Lines lines);

// A file of the repository, by its path from the top.
[[nodiscard]] Path project_file(const Path& relative);

// The jars of a folder's pom.xml, which are fetched on first use, and the classes of some Java files.
class JavaProject {
 public:
  // Compiles the folder's Java files, and `more`.
  explicit JavaProject(const Path& folder, const std::vector<Path>& more = {});

  [[nodiscard]] const Path& jars() const { return jars_; }
  [[nodiscard]] Arguments command(const Arguments& flags_class_and_arguments) const;

 private:
  ScratchDir scratch_{"java"};
  Path jars_;
};

// A running program, with a terminal's Enter key. Its waits throw, with the end of its log, if it fails or listens
// beyond loopback.
class Engine {
 public:
  explicit Engine(const Arguments& command);

  // Throws at once if the program ends first.
  void await(std::string_view what, const std::function<bool()>& holds);
  // These three give what it printed. It must exit with 0.
  Lines finish();
  Lines press_enter();
  Lines terminate();

 private:
  [[nodiscard]] Path file(const char* name) const { return scratch_.path() / name; }
  [[nodiscard]] Arguments with_keyboard(const Arguments& command) const;
  void watch_until(std::string_view what, const std::function<bool()>& holds);
  [[noreturn]] void give_up(const std::string& why) const;

  ScratchDir scratch_{"engine"};
  Process process_;
};

}  // namespace antipode::harness
