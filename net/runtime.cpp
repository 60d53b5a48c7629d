#include "net/runtime.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>
#include <ctime>
#include <deque>
#include <random>
#include <span>
#include <vector>

namespace antipode::net {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Socket = asio::basic_stream_socket<asio::generic::stream_protocol, asio::io_context::executor_type>;
using Local = asio::local::stream_protocol;
using Tcp = asio::ip::tcp;

// A socket's state. Pending operations share it, so it can outlive the Channel that owns it.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(Socket socket, Channel::Listener& listener) : socket_(std::move(socket)), listener_(&listener) {}

  [[nodiscard]] std::uint64_t bytes_received() const { return bytes_received_; }

  void resolve(const Address& address) {
    auto resolver = std::make_shared<Tcp::resolver>(socket_.get_executor());
    const std::string port = std::to_string(address.port);
    resolver->async_resolve(address.host, port, Tcp::resolver::numeric_service,
                            [self = shared_from_this(), resolver](error_code error, const auto& found) {
                              self->candidates_.assign(found.begin(), found.end());
                              self->connect_next(error);
                            });
  }

  void start() {
    connected_ = true;
    write();
    read_frames();
  }

  void send(protocol::Frame frame) {
    for (Slice& piece : frame) unsent_.push_back(std::move(piece));
    if (connected_ && !writing_) write();
  }

  void close() {
    listener_ = nullptr;
    error_code ignored;
    ignored = socket_.close(ignored);
  }

 private:
  static constexpr std::size_t prefix_size = 4;

  void connect_next(error_code last_error) {
    if (listener_ == nullptr) return;
    if (candidates_.empty()) {
      report({.what = last_error.message(), .fix = "check the address, and that the broker is running"});
      return;
    }
    const Tcp::endpoint endpoint = candidates_.front();
    candidates_.pop_front();
    last_error = socket_.close(last_error);
    socket_.async_connect(endpoint, [self = shared_from_this()](error_code error) {
      if (!error) error = self->socket_.set_option(Tcp::no_delay(true), error);
      if (error) {
        self->connect_next(error);
      } else {
        self->start();
      }
    });
  }

  void write() {
    writing_ = !unsent_.empty();
    if (!writing_) return;
    const std::size_t count = std::min(unsent_.size(), gathered_.size());
    for (std::size_t i = 0; i < count; ++i) gathered_.at(i) = asio::buffer(unsent_[i].view());
    socket_.async_write_some(std::span(gathered_).first(count),
                             [self = shared_from_this()](error_code error, std::size_t written) {
                               if (self->failed(error)) return;
                               self->drop_sent(written);
                               self->write();
                             });
  }

  void drop_sent(std::size_t written) {
    while (!unsent_.empty() && written >= unsent_.front().size()) {
      written -= unsent_.front().size();
      unsent_.pop_front();
    }
    if (written > 0) unsent_.front() = unsent_.front().share(unsent_.front().view().substr(written));
  }

  // Small frames arrive whole in one read; the rest of a large one is read straight into its own buffer.
  void read_frames() {
    socket_.async_read_some(asio::buffer(staging_) + staged_,
                            [self = shared_from_this()](error_code error, std::size_t count) {
                              if (self->failed(error)) return;
                              self->bytes_received_ += count;
                              self->staged_ += count;
                              self->take_staged();
                            });
  }

  void take_staged() {
    std::string_view rest(staging_.data(), staged_);
    while (rest.size() >= prefix_size) {
      frame_size_ = load_big_endian<std::uint32_t>(&rest.front());
      if (frame_size_ > max_frame_bytes) {
        report({.what = fmt::format("a reply claims {} bytes, over the limit of {}", frame_size_, max_frame_bytes),
                .fix = "check that this is a plaintext Kafka listener"});
        return;
      }
      rest.remove_prefix(prefix_size);
      // Left untouched, so a false size costs no memory.
      frame_ = std::make_shared_for_overwrite<char[]>(frame_size_);  // NOLINT(modernize-avoid-c-arrays)
      filled_ = rest.copy(frame_.get(), frame_size_);
      rest.remove_prefix(filled_);
      if (filled_ < frame_size_) {
        staged_ = 0;
        read_rest_of_frame();
        return;
      }
      if (!deliver()) return;
    }
    staged_ = rest.size();
    std::memmove(staging_.data(), rest.data(), rest.size());
    read_frames();
  }

  void read_rest_of_frame() {
    socket_.async_read_some(asio::buffer(frame_.get(), frame_size_) + filled_,
                            [self = shared_from_this()](error_code error, std::size_t count) {
                              if (self->failed(error)) return;
                              self->bytes_received_ += count;
                              self->filled_ += count;
                              if (self->filled_ < self->frame_size_) {
                                self->read_rest_of_frame();
                              } else if (self->deliver()) {
                                self->read_frames();
                              }
                            });
  }

  // False if the listener closed the channel.
  bool deliver() {
    const std::string_view bytes(frame_.get(), frame_size_);
    listener_->on_frame(Slice(std::move(frame_), bytes));
    return listener_ != nullptr;
  }

  bool failed(error_code error) {
    if (error) report({.what = error == asio::error::eof ? "the other end closed the connection" : error.message()});
    return listener_ == nullptr;
  }

  void report(Error error) {
    Channel::Listener* listener = listener_;
    close();
    if (listener != nullptr) listener->on_close(std::move(error));
  }

  Socket socket_;
  Channel::Listener* listener_;  // Null once closed.
  std::deque<Tcp::endpoint> candidates_;
  bool connected_ = false;
  bool writing_ = false;
  std::deque<Slice> unsent_;
  std::array<asio::const_buffer, 64> gathered_;
  std::array<char, 8192> staging_{};
  std::size_t staged_ = 0;
  std::shared_ptr<char[]> frame_;  // NOLINT(modernize-avoid-c-arrays)
  std::size_t frame_size_ = 0;
  std::size_t filled_ = 0;
  std::uint64_t bytes_received_ = 0;
};

class StreamChannel final : public Channel {
 public:
  StreamChannel(Socket socket, Listener& listener) : stream_(std::make_shared<Stream>(std::move(socket), listener)) {}
  StreamChannel(const StreamChannel&) = delete;
  StreamChannel& operator=(const StreamChannel&) = delete;
  ~StreamChannel() override { stream_->close(); }

  static std::unique_ptr<Channel> over_connected(Socket socket, Listener& listener) {
    auto channel = std::make_unique<StreamChannel>(std::move(socket), listener);
    channel->stream().start();
    return channel;
  }

  Stream& stream() { return *stream_; }
  void send(protocol::Frame frame) override { stream_->send(std::move(frame)); }
  [[nodiscard]] std::uint64_t bytes_received() const override { return stream_->bytes_received(); }

 private:
  std::shared_ptr<Stream> stream_;
};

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

class LocalServer : public std::enable_shared_from_this<LocalServer> {
 public:
  LocalServer(asio::io_context& io, std::function<void(const Runtime::Accept&)> on_connection)
      : acceptor_(io), on_connection_(std::move(on_connection)) {}

  error_code listen(const Local::endpoint& endpoint) {
    error_code error;
    ::unlink(endpoint.path().c_str());
    if (acceptor_.open(endpoint.protocol(), error) || acceptor_.bind(endpoint, error)) return error;
    // Nobody can connect before `listen`, so there is no moment with wider rights.
    if (::chmod(endpoint.path().c_str(), S_IRUSR | S_IWUSR) != 0) return {errno, boost::system::system_category()};
    if (!acceptor_.listen(asio::socket_base::max_listen_connections, error)) accept();
    return error;
  }

 private:
  void accept() {
    acceptor_.async_accept([weak = weak_from_this()](error_code error, auto socket) {
      const auto self = weak.lock();
      if (!self) return;
      if (!error) {
        self->on_connection_([&](Channel::Listener& listener) {
          return StreamChannel::over_connected(Socket(std::move(socket)), listener);
        });
      }
      self->accept();
    });
  }

  asio::basic_socket_acceptor<Local, asio::io_context::executor_type> acceptor_;
  std::function<void(const Runtime::Accept&)> on_connection_;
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
  Task<> offload_parallel(std::function<void()> work) override {
    if (!parallel_pool_) parallel_pool_.emplace(parallel_threads);
    return run_on(*parallel_pool_, std::move(work));
  }

  std::unique_ptr<Channel> connect(const Address& address, Channel::Listener& listener) override {
    auto channel = std::make_unique<StreamChannel>(Socket(io_), listener);
    channel->stream().resolve(address);
    return channel;
  }

  Result<std::shared_ptr<void>> listen_local(const std::filesystem::path& socket,
                                             std::function<void(const Accept&)> on_connection) override {
    const auto server = std::make_shared<LocalServer>(io_, std::move(on_connection));
    return with_local_endpoint(socket, [&](const Local::endpoint& endpoint) { return server->listen(endpoint); })
        .transform([&] { return std::shared_ptr<void>(server); });
  }

  Result<std::unique_ptr<Channel>> connect_local(const std::filesystem::path& socket,
                                                 Channel::Listener& listener) override {
    Socket made(io_);
    error_code error;
    return with_local_endpoint(socket, [&](const Local::endpoint& endpoint) { return made.connect(endpoint, error); })
        .transform([&] { return StreamChannel::over_connected(std::move(made), listener); });
  }

  void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) override {
    for (const int signal : signals) signals_.add(signal);
    on_signal_ = std::move(handler);
    await_signal();
  }

 private:
  static constexpr std::size_t parallel_threads = 8;  // They mostly wait for the disk.

  Task<> run_on(asio::thread_pool& pool, std::function<void()> work) {
    const auto done = std::make_shared<Signal>(*this);
    asio::post(pool, [this, work = std::move(work), done]() mutable {
      work();
      asio::post(io_, [done = std::move(done)] { done->notify(); });
    });
    co_await done->wait();
  }

  void poll(Time deadline) override {
    if (const Time present = now(); deadline > present) io_.run_one_for(std::min<Duration>(deadline - present, 1h));
    io_.poll();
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
