#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/loop.h"
#include "config/security.h"
#include "net/kerberos.h"
#include "net/sasl_client.h"
#include "net/tls.h"
#include "net/tokens.h"

namespace antipode::net {

// How we prove who we are to one cluster, and check who it is, as things stand now. It serves our connections and
// librdkafka's, so any thread may call all but `offload`.
class Credentials : public std::enable_shared_from_this<Credentials> {
 public:
  struct Password {
    std::string user;
    std::string password;
  };

  // Either may be null. Reads nothing yet.
  Credentials(Loop& loop, std::shared_ptr<const config::Tls> tls, std::shared_ptr<const config::Sasl> sasl);

  // The same object for as long as these settings exist, so that flows share a token, and one that starts again finds
  // the token that it gave up waiting for. Call it on the loop's thread.
  static std::shared_ptr<Credentials> shared(Loop& loop, const std::shared_ptr<const config::Tls>& tls,
                                             const std::shared_ptr<const config::Sasl>& sasl);

  [[nodiscard]] const std::shared_ptr<TlsContext>& tls() const { return tls_; }
  [[nodiscard]] const config::Sasl* sasl() const { return sasl_.get(); }
  // Whether a connection must stay on loopback, because it would carry a secret in clear.
  [[nodiscard]] bool exposed() const { return sasl_ && !tls_ && sends_its_secret(sasl_->mechanism); }

  // These block, and each requires its mechanism.
  [[nodiscard]] Result<Password> password() const;
  Result<Token> token();
  Result<> use_tickets_on_this_thread();
  // The client must not outlive this.
  Result<std::unique_ptr<SaslClient>> begin_login(const std::string& host);

  // A broker has refused a login, so the next one does not rely on a kept token or ticket. Does not block.
  void refused() { refused_ = true; }

  // Runs blocking work, which must own its data, off the loop's thread. One piece at a time, so that a silent token
  // server or KDC cannot take up the threads that files need.
  Task<> offload(std::function<void()> work);

 private:
  Loop& loop_;
  std::shared_ptr<const config::Tls> tls_settings_;
  std::shared_ptr<TlsContext> tls_;
  std::shared_ptr<const config::Sasl> sasl_;
  std::atomic<bool> refused_ = false;
  std::mutex token_file_mutex_;
  std::string token_file_stamp_;
  TokenCache tokens_;
  Tickets tickets_;
  bool offloading_ = false;
  Signal offloaded_;
};

}  // namespace antipode::net
