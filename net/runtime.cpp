#include "net/runtime.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <csignal>
#include <ctime>
#include <random>

#include "base/log.h"
#include "net/stream.h"
#include "net/tls.h"

namespace antipode::net {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Generic = asio::generic::stream_protocol;
using Local = asio::local::stream_protocol;
using Tcp = asio::ip::tcp;

// A socket's address holds about 100 bytes, so it names the folder by a descriptor instead of by its path.
template <class Use>
Result<> with_local_endpoint(const std::filesystem::path& socket, Use use) {
  const int folder = ::open(socket.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  error_code error(errno, boost::system::system_category());
  if (folder >= 0) {
    error = use(Local::endpoint(fmt::format("/proc/self/fd/{}/{}", folder, socket.filename().string())));
    ::close(folder);
  }
  if (error) return fail(fmt::format("{}: {}", socket.string(), error.message()));
  return {};
}

class Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(asio::io_context& io, std::shared_ptr<TlsContext> tls, std::size_t max_frame_size,
           std::function<void(const Accept&)> on_connection)
      : io_(io),
        acceptor_(io),
        pause_(io),
        tls_(std::move(tls)),
        max_frame_size_(max_frame_size),
        on_connection_(std::move(on_connection)) {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);  // sendfile has no flag to suppress it.
  }

  error_code listen(const Local::endpoint& endpoint) {
    ::unlink(endpoint.path().c_str());
    if (const error_code error = bind(endpoint)) return error;
    // Nobody can connect before `start`, so there is no moment with wider rights.
    if (::chmod(endpoint.path().c_str(), S_IRUSR | S_IWUSR) != 0) return {errno, boost::system::system_category()};
    return start();
  }

  error_code listen(const Address& address) {
    error_code error;
    const auto found =
        Tcp::resolver(io_).resolve(address.host, std::to_string(address.port), Tcp::resolver::numeric_service, error);
    if (error) return error;
    // Clients try IPv4 first, so a name with both kinds of address gets that one.
    const auto v4 = std::ranges::find_if(found, [](const auto& entry) { return entry.endpoint().address().is_v4(); });
    error = bind((v4 == found.end() ? found.begin() : v4)->endpoint());
    return error ? error : start();
  }

 private:
  error_code bind(const Generic::endpoint& endpoint) {
    error_code error;
    if (acceptor_.open(endpoint.protocol(), error)) return error;
    if (acceptor_.set_option(asio::socket_base::reuse_address(true), error)) return error;
    return acceptor_.bind(endpoint, error);
  }

  error_code start() {
    error_code error;
    if (!acceptor_.listen(asio::socket_base::max_listen_connections, error)) accept();
    return error;
  }

  void accept() {
    acceptor_.async_accept([weak = weak_from_this()](error_code error, auto socket) {
      const auto self = weak.lock();
      if (!self) return;
      if (error) {
        self->accept_later(error);
        return;
      }
      if (self->tls_) std::ignore = self->tls_->refresh();  // It has succeeded once, so it cannot fail.
      self->on_connection_([&](Channel::Listener& listener) {
        return adopt_stream(self->io_, socket.release(), self->tls_.get(), self->max_frame_size_, listener);
      });
      self->accept();
    });
  }

  // Without a free descriptor, trying again at once would spin.
  void accept_later(error_code error) {
    log::warning("cannot accept a connection: {}", error.message());
    pause_.expires_after(1s);
    pause_.async_wait([weak = weak_from_this()](error_code /*error*/) {
      if (const auto self = weak.lock()) self->accept();
    });
  }

  asio::io_context& io_;
  asio::basic_socket_acceptor<Generic, asio::io_context::executor_type> acceptor_;
  asio::steady_timer pause_;
  std::shared_ptr<TlsContext> tls_;
  std::size_t max_frame_size_;
  std::function<void(const Accept&)> on_connection_;
};

class AsioRuntime final : public Runtime {
 public:
  [[nodiscard]] Time now() const override {
    timespec time{};
    ::clock_gettime(CLOCK_BOOTTIME, &time);
    return Time(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec));
  }
  [[nodiscard]] std::int64_t wall_ms() const override {
    return to_ms(std::chrono::system_clock::now().time_since_epoch());
  }
  std::uint64_t random() override { return std::uniform_int_distribution<std::uint64_t>()(random_); }

  Task<> offload(std::function<void()> work) override { return run_on(pool_, std::move(work)); }
  Task<> offload_parallel(std::function<void()> work) override { return run_on(parallel_pool(), std::move(work)); }

  Offload new_thread() override {
    const auto join_later = [this](asio::thread_pool* thread) {
      asio::post(parallel_pool(), [owned = std::unique_ptr<asio::thread_pool>(thread)] { owned->join(); });
    };
    const std::shared_ptr<asio::thread_pool> thread(new asio::thread_pool(1), join_later);
    return [this, thread](std::function<void()> work) { return run_on(*thread, std::move(work)); };
  }

  std::unique_ptr<Channel> connect(const Address& address, Channel::Listener& listener) override {
    return connect_stream(io_, address, nullptr, listener);
  }
  std::unique_ptr<Channel> connect_tls(const Address& address, const std::shared_ptr<TlsContext>& tls,
                                       Channel::Listener& listener) override {
    return connect_stream(io_, address, tls.get(), listener);
  }

  Result<std::shared_ptr<void>> listen(const Address& address, const std::shared_ptr<const config::Tls>& tls,
                                       std::size_t max_frame_size,
                                       std::function<void(const Accept&)> on_connection) override {
    const auto context = tls ? std::make_shared<TlsContext>(*tls, TlsContext::Role::server) : nullptr;
    if (context) {
      if (const auto loaded = context->refresh(); !loaded) return fail(loaded.error());
    }
    auto acceptor = std::make_shared<Acceptor>(io_, context, max_frame_size, std::move(on_connection));
    if (const error_code error = acceptor->listen(address)) {
      return fail(fmt::format("cannot listen on {}: {}", address, error.message()));
    }
    return acceptor;
  }

  Result<std::shared_ptr<void>> listen_local(const std::filesystem::path& socket,
                                             std::function<void(const Accept&)> on_connection) override {
    const auto server = std::make_shared<Acceptor>(io_, nullptr, max_frame_bytes, std::move(on_connection));
    return with_local_endpoint(socket, [&](const Local::endpoint& endpoint) { return server->listen(endpoint); })
        .transform([&] { return std::shared_ptr<void>(server); });
  }

  Result<std::unique_ptr<Channel>> connect_local(const std::filesystem::path& socket,
                                                 Channel::Listener& listener) override {
    Local::socket made(io_);
    error_code error;
    return with_local_endpoint(socket, [&](const Local::endpoint& endpoint) { return made.connect(endpoint, error); })
        .transform([&] { return adopt_stream(io_, made.release(), nullptr, max_frame_bytes, listener); });
  }

  void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) override {
    for (const int signal : signals) signals_.add(signal);
    on_signal_ = std::move(handler);
    await_signal();
  }

 private:
  static constexpr std::size_t parallel_threads = 8;  // They mostly wait for the disk.

  asio::thread_pool& parallel_pool() {
    return parallel_pool_ ? *parallel_pool_ : parallel_pool_.emplace(parallel_threads);
  }

  Task<> run_on(asio::thread_pool& pool, std::function<void()> work) {
    auto done = std::make_shared<Signal>(*this);
    asio::post(pool, [this, work = std::move(work), done]() mutable {
      work();
      // What the work holds may be the last share of something that belongs to the loop's thread.
      asio::post(io_, [work = std::move(work), done = std::move(done)] { done->notify(); });
    });
    co_await done->wait();
  }

  void poll(Time deadline) override {
    if (const Time present = now(); deadline > present) io_.run_one_for(std::min<Duration>(deadline - present, 1h));
    // Bounded, so that a connection which always has more to read cannot starve coroutines and timers.
    for (int handled = 0; handled < 64 && io_.poll_one() > 0;) ++handled;
  }

  void await_signal() {
    signals_.async_wait([this](error_code error, int signal) {
      if (error) return;
      on_signal_(signal);
      await_signal();
    });
  }

  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{io_.get_executor()};
  asio::signal_set signals_{io_};
  std::function<void(int)> on_signal_;
  asio::thread_pool pool_{1};
  std::optional<asio::thread_pool> parallel_pool_;
  std::random_device random_;
};

}  // namespace

std::unique_ptr<Runtime> Runtime::make() { return std::make_unique<AsioRuntime>(); }

}  // namespace antipode::net
