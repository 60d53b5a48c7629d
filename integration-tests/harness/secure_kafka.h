#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "integration-tests/harness/certificates.h"
#include "integration-tests/harness/kafka_cluster.h"

namespace antipode::harness {

// One real broker that serves every mechanism, with Kafka's StandardAuthorizer on: no ACL means no access.
// The cluster's own plaintext listener, which the rest of the harness uses, has every right. So has User:admin, who is
// also User:CN=admin by certificate; User:alice and User:bob start with none.
class SecureKafka {
 public:
  enum class Listener : std::uint8_t {
    sasl_tls,        // PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, GSSAPI and OAUTHBEARER.
    sasl_plaintext,  // The same, but for SCRAM-SHA-256.
    brief_sessions,  // Like sasl_tls, but a session lasts `brief_session`.
    client_certificates,
    expired_certificate,
    wrong_name,  // Its certificate is for another host.
  };
  static constexpr Duration brief_session = 5s;

  // Does not wait for the broker. `options` may add properties and choose JVM flags.
  explicit SecureKafka(ClusterOptions options = {});
  // Waits for the broker, and gives the three users their passwords.
  void wait_until_ready();

  [[nodiscard]] const std::shared_ptr<KafkaCluster>& cluster() const { return cluster_; }
  [[nodiscard]] std::string address(Listener listener) const;
  // It signed the broker's certificates, and the broker trusts the clients that it signs.
  [[nodiscard]] const Authority& authority() const { return authority_; }

  // What each of the three users has at first, for PLAIN and SCRAM.
  [[nodiscard]] static std::string password_of(const std::string& user) { return "password-of-" + user; }
  // For both kinds of SCRAM, and any user. Returns once the broker takes it.
  void set_scram_password(const std::string& user, const std::string& password) const;
  // The keys of a [clusters.NAME] table that logs in as `user` with TLS and SCRAM.
  [[nodiscard]] std::string cluster_keys(const std::string& user) const;

 private:
  [[nodiscard]] Properties listener_properties() const;

  Authority authority_;
  std::array<Port, 6> ports_;
  std::shared_ptr<KafkaCluster> cluster_;
  bool has_users_ = false;
};

}  // namespace antipode::harness
