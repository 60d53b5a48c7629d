#include "net/stream.h"

#include <fmt/format.h>
#include <sys/sendfile.h>

#include <array>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <deque>
#include <span>
#include <variant>
#include <vector>

namespace antipode::net {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Generic = asio::generic::stream_protocol;
using Socket = asio::basic_stream_socket<Generic, asio::io_context::executor_type>;
using Tcp = asio::ip::tcp;

// A socket's state. Pending operations share it, so it can outlive the Channel that owns it.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(Socket socket, std::size_t max_frame_size, Channel::Listener& listener)
      : socket_(std::move(socket)), max_frame_size_(max_frame_size), listener_(&listener) {}

  [[nodiscard]] std::uint64_t bytes_received() const { return bytes_received_; }
  [[nodiscard]] std::size_t bytes_unsent() const { return bytes_unsent_; }
  [[nodiscard]] const std::string& peer_host() const { return peer_host_; }

  void resolve(const Address& address) {
    auto resolver = std::make_shared<Tcp::resolver>(socket_.get_executor());
    const std::string port = std::to_string(address.port);
    resolver->async_resolve(address.host, port, Tcp::resolver::numeric_service,
                            [self = shared_from_this(), resolver](error_code error, const auto& found) {
                              self->candidates_.assign(found.begin(), found.end());
                              self->connect_next(error);
                            });
  }

  void adopt(int descriptor) {
    accepted_ = true;
    Tcp::endpoint peer;
    auto size = static_cast<socklen_t>(peer.capacity());
    const bool over_ip = ::getpeername(descriptor, peer.data(), &size) == 0 && peer.data()->sa_family != AF_UNIX;
    // If this fails, so does the first read, which reports it.
    error_code error;
    if (socket_.assign(Generic(peer.data()->sa_family, 0), descriptor, error)) ::close(descriptor);
    if (over_ip) {
      peer_host_ = peer.address().to_string();
      error = socket_.set_option(Tcp::no_delay(true), error);
    }
    start();
  }

  // A frame starts with its length, so the queue never starts with a file here.
  void send(std::span<const Slice> frame, std::span<const FileRange> files) {
    for (const Slice& piece : frame) {
      if (!piece.empty()) {
        bytes_unsent_ += piece.size();
        unsent_.emplace_back(piece);
      } else if (!files.empty()) {
        bytes_unsent_ += files.front().size;
        unsent_.emplace_back(files.front());
        files = files.subspan(1);
      }
    }
    if (connected_ && !writing_) accepted_ ? write_soon() : write();
  }

  void set_reading(bool on) {
    reading_ = on;
    if (on && std::exchange(read_put_off_, false)) read_frames();
  }

  void close() {
    if (std::exchange(write_put_off_, false)) write();
    listener_ = nullptr;
    error_code ignored;
    ignored = socket_.close(ignored);
  }

 private:
  static constexpr std::size_t prefix_size = 4;
  static constexpr std::size_t least_staging = std::size_t{8} << 10U;
  static constexpr std::size_t most_staging = std::size_t{128} << 10U;

  void start() {
    connected_ = true;
    write();
    read_frames();
  }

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

  // Answers that become ready together, as after an fsync, then share a system call and a packet.
  void write_soon() {
    writing_ = write_put_off_ = true;
    asio::post(socket_.get_executor(), [self = shared_from_this()] {
      if (std::exchange(self->write_put_off_, false)) self->write();
    });
  }

  void write() {
    writing_ = !unsent_.empty();
    if (!writing_) return;
    std::size_t count = 0;
    for (; count < std::min(unsent_.size(), gathered_.size()); ++count) {
      const Slice* piece = std::get_if<Slice>(&unsent_[count]);
      if (piece == nullptr) break;
      gathered_.at(count) = asio::buffer(piece->view());
    }
    socket_.async_send(std::span(gathered_).first(count), count < unsent_.size() ? MSG_MORE : 0,
                       [self = shared_from_this()](error_code error, std::size_t written) {
                         if (self->failed(error)) return;
                         self->drop_sent(written);
                         self->write_on();
                       });
  }

  void drop_sent(std::size_t written) {
    bytes_unsent_ -= written;
    while (written > 0) {
      auto& piece = std::get<Slice>(unsent_.front());
      const std::size_t taken = std::min(written, piece.size());
      written -= taken;
      piece = piece.share(piece.view().substr(taken));
      if (piece.empty()) unsent_.pop_front();
    }
  }

  void write_on() {
    while (!unsent_.empty() && std::holds_alternative<FileRange>(unsent_.front())) {
      if (!send_file(std::get<FileRange>(unsent_.front()))) return;
      unsent_.pop_front();
    }
    write();
    if (!writing_) listener_->on_drained();
  }

  // False if it has to wait for room, or has failed.
  bool send_file(FileRange& file) {
    while (file.size > 0) {
      off_t position = file.position;
      const ssize_t sent = ::sendfile(socket_.native_handle(), file.descriptor, &position, file.size);
      if (sent > 0) {
        file.position += sent;
        file.size -= sent;
        bytes_unsent_ -= sent;
      } else if (sent < 0 && (errno == EAGAIN || errno == EINTR)) {
        socket_.async_wait(Socket::wait_write, [self = shared_from_this()](error_code error) {
          if (!self->failed(error)) self->write_on();
        });
        return false;
      } else {
        failed({sent < 0 ? errno : ENODATA, boost::system::system_category()});
        return false;
      }
    }
    return true;
  }

  // Small frames arrive whole in one read; the rest of a large one is read straight into its own buffer.
  void read_frames() {
    read_put_off_ = !reading_;
    if (read_put_off_) return;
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
      if (frame_size_ > max_frame_size_) {
        report({.what = fmt::format("a {} claims {} bytes, over the limit of {}", accepted_ ? "request" : "reply",
                                    frame_size_, max_frame_size_),
                .fix = accepted_ ? "send smaller requests, in Kafka's protocol and without TLS"
                                 : "check that this is a plaintext Kafka listener"});
        return;
      }
      rest.remove_prefix(prefix_size);
      // Left untouched, so a false size costs no memory.
      frame_ = std::make_shared_for_overwrite<char[]>(frame_size_);  // NOLINT(modernize-avoid-c-arrays)
      filled_ = rest.copy(frame_.get(), frame_size_);
      rest.remove_prefix(filled_);
      if (filled_ < frame_size_) {
        // Only a connection that fills it gets more, so that one read takes several such frames.
        if (staged_ == staging_.size() && std::max(frame_size_, staged_) < most_staging) staging_.resize(2 * staged_);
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
  std::size_t max_frame_size_;
  Channel::Listener* listener_;  // Null once closed.
  std::deque<Tcp::endpoint> candidates_;
  std::string peer_host_;
  bool accepted_ = false;
  bool reading_ = true;
  bool read_put_off_ = false;
  bool connected_ = false;
  bool writing_ = false;
  bool write_put_off_ = false;
  std::deque<std::variant<Slice, FileRange>> unsent_;
  std::size_t bytes_unsent_ = 0;
  std::array<asio::const_buffer, 64> gathered_;
  std::vector<char> staging_ = std::vector<char>(least_staging);
  std::size_t staged_ = 0;
  std::shared_ptr<char[]> frame_;  // NOLINT(modernize-avoid-c-arrays)
  std::size_t frame_size_ = 0;
  std::size_t filled_ = 0;
  std::uint64_t bytes_received_ = 0;
};

class StreamChannel final : public Channel {
 public:
  StreamChannel(Socket socket, std::size_t max_frame_size, Listener& listener)
      : stream_(std::make_shared<Stream>(std::move(socket), max_frame_size, listener)) {}
  StreamChannel(const StreamChannel&) = delete;
  StreamChannel& operator=(const StreamChannel&) = delete;
  ~StreamChannel() override { stream_->close(); }

  Stream& stream() { return *stream_; }
  void send(protocol::Frame frame) override { stream_->send(frame, {}); }
  void send_with_files(const protocol::Frame& frame, const std::vector<FileRange>& files) override {
    stream_->send(frame, files);
  }
  [[nodiscard]] bool sends_files() const override { return true; }
  void set_reading(bool on) override { stream_->set_reading(on); }
  [[nodiscard]] std::string peer_host() const override { return stream_->peer_host(); }
  [[nodiscard]] std::size_t bytes_unsent() const override { return stream_->bytes_unsent(); }
  [[nodiscard]] std::uint64_t bytes_received() const override { return stream_->bytes_received(); }

 private:
  std::shared_ptr<Stream> stream_;
};

}  // namespace

std::unique_ptr<Channel> connect_stream(asio::io_context& io, const Address& address, Channel::Listener& listener) {
  auto channel = std::make_unique<StreamChannel>(Socket(io), max_frame_bytes, listener);
  channel->stream().resolve(address);
  return channel;
}

std::unique_ptr<Channel> adopt_stream(asio::io_context& io, int socket, std::size_t max_frame_size,
                                      Channel::Listener& listener) {
  auto channel = std::make_unique<StreamChannel>(Socket(io), max_frame_size, listener);
  channel->stream().adopt(socket);
  return channel;
}

}  // namespace antipode::net
