#include "app/demo_region.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>

namespace antipode::app {
namespace {

constexpr Duration start_limit = 30s;
constexpr const char* config_name = "antipode.toml";
constexpr const char* log_name = "daemon.log";
constexpr const char* output_name = "command.log";
constexpr Duration look_period = 20ms;

std::unexpected<Error> cannot(std::string_view action, std::string fix = {}) {
  const std::string cause = std::generic_category().message(errno);
  return fail(fmt::format("cannot {}: {}", action, cause), std::move(fix));
}

// Runs between fork and exec, where a program with threads must not allocate.
[[noreturn]] void become_child(char* const* arguments, const char* folder, const char* output, pid_t parent) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::setpgid(0, 0);  // Ctrl-C is for the parent alone.
  if (::getppid() == parent && ::chdir(folder) == 0) {
    const int log = ::open(output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    ::dup2(log, STDOUT_FILENO);
    ::dup2(log, STDERR_FILENO);
    ::execv(*arguments, arguments);
  }
  ::_exit(1);
}

// Its status, if it has ended.
std::optional<int> reap(pid_t& pid) {
  int status = 0;
  if (::waitpid(pid, &status, WNOHANG) != pid) return std::nullopt;
  pid = -1;
  return status;
}

void end(pid_t& pid) {
  if (pid <= 0) return;
  ::kill(pid, SIGKILL);
  ::waitpid(std::exchange(pid, -1), nullptr, 0);
}

std::string contents(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

}  // namespace

DemoRegion::DemoRegion(cluster::Environment environment, std::string name)
    : environment_(environment), name_(std::move(name)) {}

DemoRegion::~DemoRegion() {
  end(command_);
  end(daemon_);
  if (reservation_ >= 0) ::close(reservation_);
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

// A socket that is bound but does not listen lets the daemon have the port, and keeps it while the daemon is down.
Result<> DemoRegion::reserve_port() {
  reservation_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in bound{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&bound);
  socklen_t size = sizeof bound;
  const int on = 1;
  if (reservation_ < 0 || ::setsockopt(reservation_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(reservation_, generic, size) != 0 || ::getsockname(reservation_, generic, &size) != 0) {
    return cannot("get a port on 127.0.0.1", "check that the loopback interface is up");
  }
  address_.port = ntohs(bound.sin_port);
  return {};
}

Result<> DemoRegion::prepare(const std::string& tables) {
  constexpr const char* fix = "set TMPDIR to a folder that this user can write";
  std::error_code error;
  std::string folder = std::filesystem::temp_directory_path(error) / fmt::format("antipode-demo-{}-XXXXXX", name_);
  if (error) return fail("there is no temporary folder: " + error.message(), fix);
  if (::mkdtemp(folder.data()) == nullptr) return cannot("create a temporary folder", fix);
  folder_ = folder;
  if (auto reserved = reserve_port(); !reserved) return reserved;
  std::ofstream file(folder_ / config_name);
  file << fmt::format("[local]\nname = {:?}\nlisten = \"{}\"\n{}", name_, address_, tables);
  if (!file.flush()) return cannot("write in " + folder, fix);
  cluster_ = std::make_unique<cluster::Cluster>(environment_,
                                                config::Cluster{.name = name_, .bootstrap = std::vector{address_}});
  return {};
}

Result<> DemoRegion::spawn(pid_t& pid, std::vector<std::string> arguments, const char* output) const {
  std::error_code error;
  arguments.insert(arguments.begin(), std::filesystem::read_symlink("/proc/self/exe", error));
  if (error) return fail("cannot find this program: " + error.message(), "mount /proc");
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });
  const pid_t parent = ::getpid();
  pid = ::fork();
  if (pid == 0) become_child(pointers.data(), folder_.c_str(), output, parent);
  if (pid < 0) return cannot("start a process");
  return {};
}

Task<Result<>> DemoRegion::start() {
  if (auto spawned = spawn(daemon_, {"run"}, log_name); !spawned) co_return spawned;
  Loop& loop = environment_.loop;
  for (const Time deadline = loop.now() + start_limit;;) {
    co_await loop.sleep(look_period);
    if (reap(daemon_)) co_return fail(fmt::format("{} ended as it started", name_));
    const Result<> reached = co_await cluster_->refresh();
    if (reached || loop.now() >= deadline) co_return reached;
  }
}

void DemoRegion::kill() { end(daemon_); }

void DemoRegion::freeze(bool frozen) const {
  if (daemon_ > 0) ::kill(daemon_, frozen ? SIGSTOP : SIGCONT);
}

Task<Result<std::string>> DemoRegion::run(std::vector<std::string> arguments) {
  std::error_code ignored;
  std::filesystem::remove(folder_ / output_name, ignored);
  if (auto spawned = spawn(command_, arguments, output_name); !spawned) co_return fail(spawned.error());
  std::optional<int> status;
  while (!(status = reap(command_))) co_await environment_.loop.sleep(look_period);
  std::string output = contents(folder_ / output_name);
  if (*status != 0) co_return fail(fmt::format("`antipode {}` failed:\n{}", arguments.front(), output));
  co_return output;
}

std::string DemoRegion::log() const { return folder_.empty() ? "" : contents(folder_ / log_name); }

}  // namespace antipode::app
