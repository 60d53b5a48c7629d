#include "net/stream.h"

#include <fmt/format.h>
#include <sys/sendfile.h>

#include <array>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "net/refusal.h"
#include "net/tls.h"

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
  Stream(Socket socket, std::unique_ptr<TlsSession> tls, std::size_t max_frame_size, Channel::Listener& listener)
      : socket_(std::move(socket)), tls_(std::move(tls)), max_frame_size_(max_frame_size), listener_(&listener) {}

  [[nodiscard]] std::uint64_t bytes_received() const { return bytes_received_; }
  [[nodiscard]] std::size_t bytes_unsent() const { return bytes_unsent_ + (tls_ ? tls_->bytes_unsent() : 0); }
  [[nodiscard]] const TlsSession* tls() const { return tls_.get(); }
  void limit_frames(std::size_t max_size) { max_frame_size_ = max_size; }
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
    handshake_timer_.reset();
    error_code ignored;
    ignored = socket_.close(ignored);
  }

 private:
  static constexpr std::size_t prefix_size = 4;
  static constexpr std::size_t least_staging = std::size_t{8} << 10U;
  static constexpr std::size_t most_staging = std::size_t{128} << 10U;
  // Below a client's patience with a silent broker, so that the cause is named.
  static constexpr std::chrono::seconds handshake_time{9};

  void start() {
    connected_ = true;
    if (tls_) limit_handshake();
    write();
    read_frames();
  }

  void limit_handshake() {
    handshake_timer_.emplace(socket_.get_executor(), handshake_time)
        .async_wait([self = shared_from_this()](error_code error) {
          if (error || self->tls_->established()) return;
          self->report(self->tls_->cut_short(fmt::format("no answer in {} s", handshake_time.count())));
        });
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

  void write() { tls_ ? write_encrypted() : write_plain(); }

  void write_encrypted() {
    while (!unsent_.empty() && tls_->can_encrypt()) encrypt_record();
    const std::string_view ciphertext = tls_->outgoing();
    writing_ = !ciphertext.empty();
    if (!writing_) return;
    socket_.async_send(asio::buffer(ciphertext), [self = shared_from_this()](error_code error, std::size_t written) {
      // A broker may have said why it hung up, and reading finds that out.
      if (error && !self->accepted_) return;
      if (self->failed(error)) return;
      self->tls_->sent(written);
      self->write_on();
    });
  }

  // Small pieces share a record.
  void encrypt_record() {
    std::string_view record = std::get<Slice>(unsent_.front()).view().substr(0, TlsSession::record_size);
    std::array<char, TlsSession::record_size> joined;  // NOLINT(*-member-init): only what is filled is read.
    if (record.size() < joined.size() && unsent_.size() > 1) {
      std::size_t size = 0;
      for (auto piece = unsent_.begin(); piece != unsent_.end() && size < joined.size(); ++piece) {
        size += std::get<Slice>(*piece).view().copy(&joined.at(size), joined.size() - size);
      }
      record = {joined.data(), size};
    }
    tls_->encrypt(record);
    drop_sent(record.size());
  }

  void write_plain() {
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
    if (!writing_ && unsent_.empty()) listener_->on_drained();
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

  using OnBytes = void (Stream::*)(std::size_t count);

  // Calls `then` once some bytes have come, and never before it returns.
  void receive(std::span<char> into, OnBytes then) {
    auto hand_over = [self = shared_from_this(), then](error_code error, std::size_t count) {
      if (self->failed(error)) return;
      self->bytes_received_ += count;
      std::invoke(then, *self, count);
    };
    if (!tls_) {
      socket_.async_read_some(asio::buffer(into.data(), into.size()), std::move(hand_over));
      return;
    }
    const Result<std::size_t> count = tls_->decrypt(into);
    if (!writing_) write();
    if (!count) {
      asio::post(socket_.get_executor(), [self = shared_from_this(), error = count.error()] { self->report(error); });
    } else if (*count > 0) {
      asio::post(socket_.get_executor(), std::bind_front(std::move(hand_over), error_code{}, *count));
    } else {
      receive_ciphertext(into, then);
    }
  }

  void receive_ciphertext(std::span<char> into, OnBytes then) {
    const std::span<char> room = tls_->room();
    socket_.async_read_some(asio::buffer(room.data(), room.size()),
                            [self = shared_from_this(), into, then](error_code error, std::size_t count) {
                              if (self->failed(error)) return;
                              self->tls_->received(count);
                              self->receive(into, then);
                            });
  }

  // Small frames arrive whole in one read; the rest of a large one is read straight into its own buffer.
  void read_frames() {
    read_put_off_ = !reading_;
    if (read_put_off_) return;
    receive(std::span(staging_).subspan(staged_), &Stream::on_staged);
  }

  void on_staged(std::size_t count) {
    staged_ += count;
    take_staged();
  }

  void take_staged() {
    std::string_view rest(staging_.data(), staged_);
    while (rest.size() >= prefix_size) {
      frame_size_ = load_big_endian<std::uint32_t>(&rest.front());
      if (frame_size_ > max_frame_size_) {
        report(oversized());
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

  [[nodiscard]] Error oversized() const {
    if (!tls_ && looks_like_tls(frame_size_)) {
      return accepted_ ? Error{.what = "the client speaks TLS", .fix = "turn it off there, or set 'tls' under [local]"}
                       : Error{.what = "the port speaks TLS",
                               .fix = "set 'tls', or give the address of a plaintext listener"};
    }
    return {.what = fmt::format("a {} claims {} bytes, over the limit of {}", accepted_ ? "request" : "reply",
                                frame_size_, max_frame_size_),
            .fix = accepted_ ? "send smaller requests, in Kafka's protocol" : "check that this is a Kafka listener"};
  }

  void read_rest_of_frame() { receive(std::span(frame_.get(), frame_size_).subspan(filled_), &Stream::on_filled); }

  void on_filled(std::size_t count) {
    filled_ += count;
    if (filled_ < frame_size_) {
      read_rest_of_frame();
    } else if (deliver()) {
      read_frames();
    }
  }

  // False if the listener closed the channel.
  bool deliver() {
    const std::string_view bytes(frame_.get(), frame_size_);
    listener_->on_frame(Slice(std::move(frame_), bytes));
    return listener_ != nullptr;
  }

  bool failed(error_code error) {
    if (error) {
      const std::string how = error == asio::error::eof ? std::string(closed_by_peer) : error.message();
      report(tls_ && !tls_->established() ? tls_->cut_short(how) : Error{.what = how});
    }
    return listener_ == nullptr;
  }

  void report(Error error) {
    Channel::Listener* listener = listener_;
    close();
    if (listener != nullptr) listener->on_close(std::move(error));
  }

  Socket socket_;
  std::unique_ptr<TlsSession> tls_;  // Null for plaintext.
  std::optional<asio::steady_timer> handshake_timer_;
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
  StreamChannel(Socket socket, const TlsContext* tls, const std::string& host, std::size_t max_frame_size,
                Listener& listener)
      : stream_(std::make_shared<Stream>(std::move(socket),
                                         tls != nullptr ? std::make_unique<TlsSession>(*tls, host) : nullptr,
                                         max_frame_size, listener)) {}
  StreamChannel(const StreamChannel&) = delete;
  StreamChannel& operator=(const StreamChannel&) = delete;
  ~StreamChannel() override { stream_->close(); }

  Stream& stream() { return *stream_; }
  void send(protocol::Frame frame) override { stream_->send(frame, {}); }
  void send_with_files(const protocol::Frame& frame, const std::vector<FileRange>& files) override {
    stream_->send(frame, files);
  }
  [[nodiscard]] bool sends_files() const override { return !encrypted(); }
  [[nodiscard]] bool encrypted() const override { return stream_->tls() != nullptr; }
  [[nodiscard]] std::optional<std::string> peer_certificate_name() const override {
    return encrypted() ? stream_->tls()->peer_name() : std::nullopt;
  }
  void limit_frames(std::size_t max_size) override { stream_->limit_frames(max_size); }
  void set_reading(bool on) override { stream_->set_reading(on); }
  [[nodiscard]] std::string peer_host() const override { return stream_->peer_host(); }
  [[nodiscard]] std::size_t bytes_unsent() const override { return stream_->bytes_unsent(); }
  [[nodiscard]] std::uint64_t bytes_received() const override { return stream_->bytes_received(); }

 private:
  std::shared_ptr<Stream> stream_;
};

}  // namespace

std::unique_ptr<Channel> connect_stream(asio::io_context& io, const Address& address, const TlsContext* tls,
                                        Channel::Listener& listener) {
  auto channel = std::make_unique<StreamChannel>(Socket(io), tls, address.host, max_frame_bytes, listener);
  channel->stream().resolve(address);
  return channel;
}

std::unique_ptr<Channel> adopt_stream(asio::io_context& io, int socket, const TlsContext* tls,
                                      std::size_t max_frame_size, Channel::Listener& listener) {
  auto channel = std::make_unique<StreamChannel>(Socket(io), tls, "", max_frame_size, listener);
  channel->stream().adopt(socket);
  return channel;
}

}  // namespace antipode::net
