#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>

#include "base/result.h"
#include "config/security.h"
#include "net/sasl_client.h"

namespace antipode::net {

// One principal's tickets. Those from a keytab stay in memory, so each cluster can have its own principal and nothing
// is shared with other programs. Thread-safe.
class Tickets {
 public:
  explicit Tickets(config::Kerberos kerberos);
  Tickets(const Tickets&) = delete;
  Tickets& operator=(const Tickets&) = delete;
  ~Tickets();

  // Makes them what GSSAPI uses on this thread, whoever calls it. Renews them once half of their life has passed, or
  // the keytab has changed. Blocks.
  Result<> use_on_this_thread();
  // A broker has refused them.
  void distrust();

 private:
  using Clock = std::chrono::system_clock;
  Result<> log_in_with_keytab();
  Result<> find_users_cache();

  config::Kerberos kerberos_;
  std::mutex mutex_;
  std::string cache_;  // As Kerberos names it.
  std::string keytab_stamp_;
  Result<> last_attempt_;
  Clock::time_point attempted_at_;
  Clock::time_point renew_at_;
  Clock::time_point expires_;
};

// `tickets` must outlive it.
Result<std::unique_ptr<SaslClient>> gssapi_client(Tickets& tickets, const std::string& service,
                                                  const std::string& host);

}  // namespace antipode::net
