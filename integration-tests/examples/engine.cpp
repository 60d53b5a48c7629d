#include "integration-tests/examples/engine.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>
#include <thread>

#include "integration-tests/harness/kafka_cluster.h"

namespace antipode::harness {
namespace {

// Long enough to install an engine.
constexpr Duration install_limit = 20min;
constexpr Duration engine_limit = 5min;

std::set<std::string> open_files(pid_t pid) {
  std::set<std::string> names;
  std::error_code ended;
  std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", pid), ended);
  for (; entry != std::filesystem::directory_iterator(); entry.increment(ended))
    names.insert(std::filesystem::read_symlink(*entry, ended));
  return names;
}

// As the kernel's tables write them, in hexadecimal.
Lines listeners_beyond_loopback(pid_t pid) {
  constexpr std::string_view listening = "0A";
  const Lines loopback{"0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000"};
  const std::set<std::string> own = open_files(pid);
  Lines found;
  for (const char* name : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream table(name);
    for (std::string row; std::getline(table, row);) {
      std::istringstream words(row);
      const Lines fields(std::istream_iterator<std::string>(words), {});
      const std::string& address = fields.at(1);
      if (fields.at(3) == listening && own.contains(fmt::format("socket:[{}]", fields.at(9))) &&
          !std::ranges::contains(loopback, address.substr(0, address.find(':'))))
        found.push_back(address);
    }
  }
  return found;
}

}  // namespace

Lines lines_of(const std::string& text) {
  Lines lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

Lines sorted(Lines lines) {
  std::ranges::sort(lines);
  return lines;
}

Path project_file(const Path& relative) {
  return locate("ANTIPODE_WITH_ENV", "tools/with-env").parent_path().parent_path() / relative;
}

JavaProject::JavaProject(const Path& folder, const std::vector<Path>& more)
    : jars_(lines_of(output_of({project_file("tools/maven-jars"), folder / "pom.xml"}, install_limit)).at(0)) {
  Arguments sources(more.begin(), more.end());
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".java") sources.push_back(entry.path());
  }
  if (sources.empty()) return;
  // A Java without the javac program still has the compiler, which takes the class path that it is run with.
  Arguments compile = command({"com.sun.tools.javac.Main", "-proc:none", "-d", scratch_.path()});
  compile.append_range(sources);
  output_of(compile, engine_limit);
}

Arguments JavaProject::command(const Arguments& flags_class_and_arguments) const {
  Arguments whole{jars_ / "java", "-cp", fmt::format("{}:{}/*", scratch_.path().string(), jars_.string()),
                  "-Djava.io.tmpdir=" + scratch_.path().string()};
  whole.append_range(frugal_jvm_flags());
  whole.append_range(flags_class_and_arguments);
  return whole;
}

Engine::Engine(const Arguments& command) : process_(with_keyboard(command), file("out"), file("log")) {}

// It runs in the scratch folder, since engines leave files where they are started.
Arguments Engine::with_keyboard(const Arguments& command) const {
  if (::mkfifo(file("keyboard").c_str(), S_IRUSR | S_IWUSR) != 0) throw Failure("cannot make a pipe");
  write_file(file("out"), "");
  write_file(file("log"), "");
  Arguments whole{"sh", "-c", R"(cd "$0" && exec "$@" <>keyboard)", scratch_.path()};
  whole.append_range(command);
  return whole;
}

void Engine::give_up(const std::string& why) const {
  throw Failure(
      fmt::format("{}\n{}{}", why, last_lines(read_file(file("out")), 20), last_lines(read_file(file("log")), 120)));
}

void Engine::watch_until(std::string_view what, const std::function<bool()>& holds) {
  Lines exposed;
  try {
    wait_until(
        what,
        [&] {
          std::this_thread::sleep_for(200ms);
          exposed = listeners_beyond_loopback(process_.pid());
          return !exposed.empty() || !process_.running() || holds();
        },
        engine_limit);
  } catch (const Failure& failure) {
    give_up(failure.what());
  }
  if (!exposed.empty()) give_up("the engine listens beyond loopback, on " + exposed.front());
}

void Engine::await(std::string_view what, const std::function<bool()>& holds) {
  watch_until(what, holds);
  if (!process_.running()) give_up(fmt::format("the engine ended with {} before {}", process_.wait(), what));
}

Lines Engine::finish() {
  watch_until("the engine ends", [] { return false; });
  if (const int status = process_.wait(); status != 0) give_up(fmt::format("the engine ended with {}", status));
  return lines_of(read_file(file("out")));
}

Lines Engine::press_enter() {
  // Opened for reading too, a pipe does not wait for the other end.
  std::fstream(file("keyboard")) << '\n';
  return finish();
}

Lines Engine::terminate() {
  process_.stop();
  return finish();
}

}  // namespace antipode::harness
