#include "integration-tests/harness/secure_kafka.h"

#include <fmt/format.h>

#include <utility>

#include "integration-tests/harness/client.h"
#include "integration-tests/harness/kdc.h"

namespace antipode::harness {
namespace {

using enum SecureKafka::Listener;

constexpr std::array users{"admin", "alice", "bob"};

struct ListenerSpec {
  SecureKafka::Listener listener;
  std::string name;
  std::string protocol;
  CertificateSpec certificate;
  Properties more;
};

// Under each mechanism's prefix.
Properties login_modules() {
  std::string passwords;
  for (const std::string user : users) passwords += fmt::format(" user_{}={:?}", user, SecureKafka::password_of(user));
  const std::string scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;";
  return {{"plain", "org.apache.kafka.common.security.plain.PlainLoginModule required" + passwords + ";"},
          {"scram-sha-256", scram},
          {"scram-sha-512", scram},
          {"oauthbearer",
           "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
           R"(unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";)"},
          {"gssapi", fmt::format("com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true "
                                 R"(isInitiator=false keyTab={:?} principal="kafka/localhost@{}";)",
                                 Kdc::shared().broker_keytab().string(), Kdc::realm)}};
}

void store_scram_password(const std::string& bootstrap, const std::string& user, const std::string& password,
                          rd_kafka_ScramMechanism_t mechanism) {
  const Client client = make_client(RD_KAFKA_PRODUCER, bootstrap);
  const Queue queue(rd_kafka_queue_new(client.get()));
  const Owned<rd_kafka_UserScramCredentialAlteration_t, rd_kafka_UserScramCredentialAlteration_destroy> change(
      rd_kafka_UserScramCredentialUpsertion_new(user.c_str(), mechanism, 4096,
                                                reinterpret_cast<const unsigned char*>(password.data()),
                                                password.size(), nullptr, 0));
  auto* changes = change.get();
  rd_kafka_AlterUserScramCredentials(client.get(), &changes, 1, nullptr, queue.get());
  const Event event(rd_kafka_queue_poll(queue.get(), patience_ms));
  check(event ? rd_kafka_event_error(event.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT, "storing a password");
}

}  // namespace

SecureKafka::SecureKafka(ClusterOptions options) {
  options.properties.merge(listener_properties());
  options.properties.insert({{"authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"},
                             {"super.users", "User:ANONYMOUS;User:admin;User:CN=admin"},
                             {"sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,GSSAPI,OAUTHBEARER"},
                             {"sasl.kerberos.service.name", "kafka"},
                             {"ssl.keystore.type", "PEM"},
                             {"ssl.truststore.type", "PEM"},
                             {"ssl.truststore.location", authority_.cert()}});
  options.jvm_flags.push_back("-Djava.security.krb5.conf=" + Kdc::shared().client_config().string());
  cluster_ = std::make_shared<KafkaCluster>(std::move(options));
}

Properties SecureKafka::listener_properties() const {
  const std::vector<ListenerSpec> specs{
      {sasl_tls, "secure", "SASL_SSL"},
      {sasl_plaintext,
       "clear",
       "SASL_PLAINTEXT",
       {},
       {{"sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-512,GSSAPI,OAUTHBEARER"}}},
      {brief_sessions, "brief", "SASL_SSL", {}, {{"connections.max.reauth.ms", std::to_string(brief_session.count())}}},
      {client_certificates, "mutual", "SSL", {}, {{"ssl.client.auth", "required"}}},
      {expired_certificate, "expired", "SSL", {.expired = true}},
      {wrong_name, "misnamed", "SSL", {.names = "DNS:elsewhere.invalid"}}};
  Properties properties{{"listener.security.protocol.map", "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"}};
  for (const ListenerSpec& spec : specs) {
    // A value that starts with a comma is added to the cluster's own.
    properties["listeners"] +=
        fmt::format(",{}://{}", spec.name, ports_.at(std::to_underlying(spec.listener)).address());
    properties["advertised.listeners"] += fmt::format(",{}://{}", spec.name, address(spec.listener));
    properties["listener.security.protocol.map"] += fmt::format(",{}:{}", spec.name, spec.protocol);
    const std::string prefix = fmt::format("listener.name.{}.", spec.name);
    properties[prefix + "ssl.keystore.location"] = authority_.issue(spec.certificate).both;
    for (const auto& [key, value] : spec.more) properties[prefix + key] = value;
    for (const auto& [mechanism, module] : login_modules())
      properties[prefix + mechanism + ".sasl.jaas.config"] = module;
  }
  return properties;
}

void SecureKafka::wait_until_ready() {
  cluster_->wait_until_ready();
  if (std::exchange(has_users_, true)) return;
  for (const char* user : users) set_scram_password(user, password_of(user));
}

std::string SecureKafka::address(Listener listener) const {
  return fmt::format("localhost:{}", ports_.at(std::to_underlying(listener)).number());
}

void SecureKafka::set_scram_password(const std::string& user, const std::string& password) const {
  for (const auto mechanism : {RD_KAFKA_SCRAM_MECHANISM_SHA_256, RD_KAFKA_SCRAM_MECHANISM_SHA_512}) {
    store_scram_password(cluster_->bootstrap(), user, password, mechanism);
  }
  const Client client = make_client(RD_KAFKA_PRODUCER, address(sasl_plaintext),
                                    {{"security.protocol", "sasl_plaintext"},
                                     {"sasl.mechanism", "SCRAM-SHA-512"},
                                     {"sasl.username", user},
                                     {"sasl.password", password}});
  char* cluster_id = rd_kafka_clusterid(client.get(), patience_ms);
  if (cluster_id == nullptr) throw Failure("the broker does not take the password of " + user);
  rd_kafka_mem_free(client.get(), cluster_id);
}

std::string SecureKafka::cluster_keys(const std::string& user) const {
  return fmt::format(
      "bootstrap = {:?}\ntls = {{ ca = {:?} }}\nsasl = {{ mechanism = 'SCRAM-SHA-512', username = {:?}, password = "
      "{:?} }}\n",
      address(sasl_tls), authority_.cert().string(), user, password_of(user));
}

}  // namespace antipode::harness
