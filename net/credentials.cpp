#include "net/credentials.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "net/scram.h"

namespace antipode::net {

Credentials::Credentials(Loop& loop, std::shared_ptr<const config::Tls> tls, std::shared_ptr<const config::Sasl> sasl)
    : loop_(loop),
      tls_settings_(std::move(tls)),
      tls_(tls_settings_ ? std::make_shared<TlsContext>(*tls_settings_, TlsContext::Role::client) : nullptr),
      sasl_(std::move(sasl)),
      tokens_([this](WallTime now) { return fetch_token(sasl_->oauth, now); }),
      tickets_(sasl_ ? sasl_->kerberos : config::Kerberos{}),
      offloaded_(loop) {}

std::shared_ptr<Credentials> Credentials::shared(Loop& loop, const std::shared_ptr<const config::Tls>& tls,
                                                 const std::shared_ptr<const config::Sasl>& sasl) {
  thread_local std::vector<std::shared_ptr<Credentials>> known;
  std::erase_if(known,
                [](const auto& each) { return each->tls_settings_.use_count() <= 1 && each->sasl_.use_count() <= 1; });
  const auto found = std::ranges::find_if(known, [&](const auto& each) {
    return &each->loop_ == &loop && each->tls_settings_ == tls && each->sasl_ == sasl;
  });
  return found != known.end() ? *found : known.emplace_back(std::make_shared<Credentials>(loop, tls, sasl));
}

Result<Credentials::Password> Credentials::password() const {
  auto user = sasl_->username.reveal();
  auto password = sasl_->password.reveal();
  if (!user || !password) return fail(user ? password.error() : user.error());
  if (user->empty() || password->empty()) {
    return fail(user->empty() ? "sasl.username is empty" : "sasl.password is empty", "check what it refers to");
  }
  return Password{.user = std::move(*user), .password = std::move(*password)};
}

Result<Token> Credentials::token() {
  const std::scoped_lock lock(token_file_mutex_);
  const std::string stamp = file_stamp(sasl_->oauth.token_file);
  const bool replaced = std::exchange(token_file_stamp_, stamp) != stamp;
  if (refused_.exchange(false) || replaced) tokens_.distrust();
  return tokens_.get();
}

Result<> Credentials::use_tickets_on_this_thread() {
  if (refused_.exchange(false)) tickets_.distrust();
  return tickets_.use_on_this_thread();
}

Result<std::unique_ptr<SaslClient>> Credentials::begin_login(const std::string& host) {
  using enum config::Mechanism;
  const config::Mechanism mechanism = sasl_->mechanism;
  if (mechanism == gssapi) {
    return use_tickets_on_this_thread().and_then(
        [&] { return gssapi_client(tickets_, sasl_->kerberos.service, host); });
  }
  if (mechanism == oauthbearer) {
    return token()
        .and_then([](const Token& got) { return got.value.reveal(); })
        .transform([&](const std::string& value) { return bearer_client(value, sasl_->oauth.extensions); });
  }
  return password().transform([&](const Password& got) {
    if (mechanism == plain) return plain_client(got.user, got.password);
    return scram_client(mechanism == scram_sha_256 ? Hash::sha256 : Hash::sha512, got.user, got.password,
                        scram_nonce());
  });
}

Task<> Credentials::offload(std::function<void()> work) {
  while (offloading_) co_await offloaded_.wait();
  offloading_ = true;
  // The turn ends with the work, which is destroyed on the loop's thread, even if its caller has been cancelled.
  std::shared_ptr<void> turn(nullptr, [self = shared_from_this()](void* /*nothing*/) {
    self->offloading_ = false;
    self->offloaded_.notify();
  });
  std::function<void()> in_turn = [turn = std::move(turn), owned = std::exchange(work, nullptr)] { owned(); };
  co_await loop_.offload_parallel(std::move(in_turn));
}

}  // namespace antipode::net
