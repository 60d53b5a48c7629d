#include "integration-tests/harness/token_server.h"

#include <fmt/format.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <memory>

namespace antipode::harness {
namespace {

std::string base64(const std::string& bytes) {
  std::string text((bytes.size() * 2) + 4, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size())));
  return text;
}

std::string base64_for_urls(const std::string& bytes) {
  std::string text = base64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

// The text between `start` and the next of `ends`.
std::string field_of(const std::string& request, std::string_view start, const char* ends) {
  const std::size_t at = request.find(start);
  if (at == std::string::npos) return "";
  const std::string rest = request.substr(at + start.size());
  return rest.substr(0, rest.find_first_of(ends));
}

bool is_whole(const std::string& request) {
  const std::size_t head = request.find("\r\n\r\n");
  return head != std::string::npos &&
         request.size() >= head + 4 + std::stoul("0" + field_of(request, "Content-Length: ", "\r"));
}

std::string http_answer(std::string_view status, const std::string& body) {
  return fmt::format("HTTP/1.1 {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}", status, body.size(), body);
}

}  // namespace

std::string unsigned_token(const std::string& subject, Duration life, const std::string& scope) {
  const auto expiry = std::chrono::system_clock::now().time_since_epoch() + life;
  return fmt::format(
      "{}.{}.", base64_for_urls(R"({"alg":"none"})"),
      base64_for_urls(fmt::format(R"({{"sub":{:?},"scope":{:?},"exp":{}}})", subject, scope, expiry / 1s)));
}

TokenServer::TokenServer(Options options) : options_(std::move(options)) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);  // A client may hang up before the answer.
  if (::listen(port_.descriptor(), SOMAXCONN) != 0) throw Failure("cannot listen on " + port_.address());
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      pollfd waiting{.fd = port_.descriptor(), .events = POLLIN};
      if (::poll(&waiting, 1, 20) == 1) serve(::accept4(port_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
    }
  });
}

std::string TokenServer::url() const {
  return fmt::format("http{}://{}/token", options_.tls ? "s" : "", port_.address());
}

std::vector<std::string> TokenServer::granted() const {
  const std::scoped_lock lock(mutex_);
  return granted_;
}

void TokenServer::serve(int connection) {
  const timeval limit{.tv_sec = 5};
  ::setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  std::unique_ptr<BIO, decltype(&BIO_free_all)> stream{BIO_new_socket(connection, BIO_CLOSE), &BIO_free_all};
  if (options_.tls) {
    const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context{SSL_CTX_new(TLS_server_method()), &SSL_CTX_free};
    SSL_CTX_use_certificate_chain_file(context.get(), options_.tls->cert.c_str());
    SSL_CTX_use_PrivateKey_file(context.get(), options_.tls->key.c_str(), SSL_FILETYPE_PEM);
    stream.reset(BIO_push(BIO_new_ssl(context.get(), /*client=*/0), stream.release()));
  }
  std::string request;
  std::array<char, 4096> piece{};
  while (!is_whole(request)) {
    const int count = BIO_read(stream.get(), piece.data(), piece.size());
    if (count <= 0) return;
    request.append(piece.data(), count);
  }
  BIO_puts(stream.get(), answer(request).c_str());
}

std::string TokenServer::answer(const std::string& request) {
  const std::string given = field_of(request, "Authorization: Basic ", "\r");
  if (given != base64(options_.client_id + ":" + options_.client_secret)) {
    // Some servers repeat what they were sent.
    return http_answer("401 Unauthorized",
                       fmt::format(R"({{"error":"invalid_client","error_description":{:?}}})", given));
  }
  if (!request.starts_with("POST /token ") || field_of(request, "grant_type=", "&") != "client_credentials") {
    return http_answer("400 Bad Request", R"({"error":"unsupported_grant_type"})");
  }
  const std::scoped_lock lock(mutex_);
  granted_.push_back(unsigned_token(options_.client_id, options_.token_life, field_of(request, "scope=", "&")));
  return http_answer("200 OK", fmt::format(R"({{"access_token":{:?},"token_type":"Bearer","expires_in":{}}})",
                                           granted_.back(), options_.token_life / 1s));
}

}  // namespace antipode::harness
