#pragma once

#include <optional>
#include <string>

#include "integration-tests/harness/port.h"
#include "integration-tests/harness/process.h"

namespace antipode::harness {

// A real Kerberos KDC on loopback. Brokers that use it must be addressed as `localhost`.
class Kdc {
 public:
  static constexpr const char* realm = "ANTIPODE.TEST";

  // The one of this process, started on first use. KRB5_CONFIG then leads this process and its children to it.
  [[nodiscard]] static const Kdc& shared();

  // For Java's -Djava.security.krb5.conf.
  [[nodiscard]] Path client_config() const { return scratch_.path() / "krb5.conf"; }
  // Gives a principal, such as "alice" or "kafka/localhost", a new key, and returns a new keytab that holds it.
  [[nodiscard]] Path new_keytab(const std::string& principal) const;
  // The keytab of kafka/localhost, for any number of brokers.
  [[nodiscard]] const Path& broker_keytab() const { return broker_keytab_; }

 private:
  Kdc();

  ScratchDir scratch_{"kdc"};
  Port port_;
  Path broker_keytab_;
  std::optional<Process> process_;
};

}  // namespace antipode::harness
