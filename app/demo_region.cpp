#include "app/demo_region.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

namespace antipode::app {
namespace {

constexpr Duration start_limit = 30s;
constexpr const char* config_name = "antipode.toml";
constexpr const char* log_name = "daemon.log";

std::unexpected<Error> cannot(std::string_view action, std::string fix = {}) {
  const std::string cause = std::generic_category().message(errno);
  return fail(fmt::format("cannot {}: {}", action, cause), std::move(fix));
}

// Runs between fork and exec, where a program with threads must not allocate.
[[noreturn]] void become_daemon(const char* program, const char* folder, pid_t parent) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::setpgid(0, 0);  // Ctrl-C is for the parent alone.
  if (::getppid() == parent && ::chdir(folder) == 0) {
    const int log = ::open(log_name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    ::dup2(log, STDOUT_FILENO);
    ::dup2(log, STDERR_FILENO);
    ::execl(program, program, "run", "-c", config_name, nullptr);
  }
  ::_exit(1);
}

}  // namespace

DemoRegion::DemoRegion(cluster::Environment environment, std::string name)
    : environment_(environment), name_(std::move(name)) {}

DemoRegion::~DemoRegion() {
  kill();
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

Result<> DemoRegion::spawn() {
  std::error_code error;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return fail("cannot find this program: " + error.message(), "mount /proc");
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ == 0) become_daemon(program.c_str(), folder_.c_str(), parent);
  if (pid_ < 0) return cannot("start a process");
  return {};
}

Task<Result<>> DemoRegion::start() {
  if (auto spawned = spawn(); !spawned) co_return spawned;
  Loop& loop = environment_.loop;
  for (const Time deadline = loop.now() + start_limit;;) {
    co_await loop.sleep(20ms);
    if (::waitpid(pid_, nullptr, WNOHANG) == pid_) {
      pid_ = -1;
      co_return fail(fmt::format("{} ended as it started", name_));
    }
    const Result<> reached = co_await cluster_->refresh();
    if (reached || loop.now() >= deadline) co_return reached;
  }
}

void DemoRegion::kill() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(std::exchange(pid_, -1), nullptr, 0);
}

std::string DemoRegion::log() const {
  if (folder_.empty()) return "";
  std::ostringstream text;
  text << std::ifstream(folder_ / log_name).rdbuf();
  return text.str();
}

}  // namespace antipode::app
