// Flows to and from a real secured broker.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "integration-tests/harness/kdc.h"
#include "integration-tests/harness/secure_kafka.h"
#include "integration-tests/harness/token_server.h"
#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

using enum SecureKafka::Listener;
using testing::AllOf;

SecureKafka& secure_kafka() {
  static SecureKafka kafka;
  return kafka;
}

std::string quoted(const Path& file) { return fmt::format("{:?}", file.string()); }

// As tools that rotate secrets do it.
void replace_file(const Path& file, std::string_view content) {
  write_file(file.string() + ".new", content);
  std::filesystem::rename(file.string() + ".new", file);
}

// East is the secured cluster. `flow` leaves it, and a second flow enters it.
class Secured : public Scenario {
 protected:
  Secured() : Scenario(secure_kafka().cluster()) { kafka.wait_until_ready(); }

  void TearDown() override {
    // Whatever else a test looks at, no secret is printed or stored.
    std::string seen = antipode.log() + printed;
    std::error_code absent;
    for (const auto& file : std::filesystem::directory_iterator(antipode.data_dir(), absent)) {
      if (file.is_regular_file()) seen += read_file(file);
    }
    for (const std::string& secret : secrets) EXPECT_FALSE(seen.contains(secret)) << secret;
    Scenario::TearDown();
  }

  [[nodiscard]] std::string trusting(const std::string& more = "") const {
    return fmt::format("tls = {{ ca = {}{} }}\n", quoted(kafka.authority().cert()), more);
  }
  [[nodiscard]] std::string showing(const Identity& identity) const {
    return trusting(fmt::format(", cert = {}, key = {}", quoted(identity.cert), quoted(identity.key)));
  }
  [[nodiscard]] static std::string password(std::string_view mechanism, std::string_view value = "password-of-admin") {
    return fmt::format("sasl = {{ mechanism = {:?}, username = 'admin', password = {:?} }}\n", mechanism, value);
  }
  [[nodiscard]] static std::string oauth(std::string_view keys) {
    return fmt::format("sasl = {{ mechanism = 'OAUTHBEARER', {} }}\n", keys);
  }
  [[nodiscard]] static std::string granted_by(const TokenServer& server, std::string_view more = "") {
    return oauth(fmt::format("token_url = {:?}, client_id = 'admin', client_secret = 'hunter2', scope = 'kafka'{}",
                             server.url(), more));
  }
  [[nodiscard]] static std::string kerberos(const Path& keytab, std::string_view more = "") {
    return fmt::format("sasl = {{ mechanism = 'GSSAPI', keytab = {}{} }}\n", quoted(keytab), more);
  }
  [[nodiscard]] Path file_with(const std::string& name, std::string_view content) const {
    replace_file(files.path() / name, content);
    return files.path() / name;
  }

  void reach_east(const std::string& address, const std::string& keys) const {
    antipode.configure(config_text({{"west", west->bootstrap()}},
                                   {{.name = flow, .topics = {topic}},
                                    {.name = flow + "-in", .source = "west", .target = "east", .topics = {inbound}}}) +
                       fmt::format("[clusters.east]\nbootstrap = {:?}\n{}", address, keys));
  }
  void create_topics() const {
    source.create_topic(topic, {.partitions = 2});
    target.create_topic(inbound, {.partitions = 2});
  }
  void expect_records_to_cross(int count = 40) const {
    const Shape shape{.partitions = 2, .value_bytes = 20'000};
    write(distinct_records(count, shape));
    Producer(west->bootstrap(), {{"enable.idempotence", "false"}}).write(inbound, distinct_records(count, shape));
    await_mirrored();
    await_mirrored({.topic = inbound, .backwards = true});
  }
  Finished run(const Arguments& arguments) {
    Finished finished = antipode.run(arguments);
    printed += finished.out + finished.err;
    return finished;
  }

  SecureKafka& kafka = secure_kafka();
  const std::string inbound = named("inbound");
  ScratchDir files{"secrets"};
  std::vector<std::string> secrets{"password-of-", "hunter2", "PRIVATE KEY",
                                   "eyJhbGciOiJub25lIn0" /* A token's start. */};
  std::string printed;
};

class EitherTransport : public Secured, public testing::WithParamInterface<const char*> {
 protected:
  void start(SecureKafka::Listener listener, const std::string& keys, Arguments launcher = {}) {
    create_topics();
    reach_east(kafka.address(listener), fmt::format("{}transport = {:?}\n", keys, GetParam()));
    antipode.start({}, std::move(launcher));
  }
  void expect_to_work(SecureKafka::Listener listener, const std::string& keys, Arguments launcher = {}) {
    start(listener, keys, std::move(launcher));
    expect_records_to_cross();
    EXPECT_EQ(Json::parse(run({"status", "--json"}).out).at("flows").size(), 2);
  }
  void await_cause(const std::string& cause) {
    wait_until("status says " + cause,
               [&] { return run({"status", flow, "--json", "--partitions"}).out.contains(cause); });
  }
};

using Mechanisms = EitherTransport;

TEST_P(Mechanisms, PlainWorksWithTheSystemsTrustStore) {
  expect_to_work(sasl_tls, "tls = true\n" + password("PLAIN"),
                 {"env", "SSL_CERT_FILE=" + kafka.authority().cert().string()});
}

TEST_P(Mechanisms, ScramSha256Works) { expect_to_work(sasl_tls, trusting() + password("SCRAM-SHA-256")); }

TEST_P(Mechanisms, ScramSha512WorksWithoutTls) { expect_to_work(sasl_plaintext, password("SCRAM-SHA-512")); }

TEST_P(Mechanisms, KerberosWorksFromAKeytab) {
  expect_to_work(sasl_tls, trusting() + kerberos(Kdc::shared().new_keytab("admin")));
}

TEST_P(Mechanisms, OAuthWorksWithATokenServer) {
  const TokenServer server({.client_id = "admin", .client_secret = "hunter2", .tls = kafka.authority().issue()});
  expect_to_work(sasl_tls, trusting() + granted_by(server, ", token_ca = " + quoted(kafka.authority().cert())));
  EXPECT_EQ(server.granted().size(), 1);  // All flows and connections share it.
}

TEST_P(Mechanisms, OAuthWorksWithACommandAndExtensions) {
  const Path token = file_with("a token; $x", unsigned_token("admin") + "\n");
  expect_to_work(sasl_plaintext,
                 oauth(fmt::format("token_command = ['cat', {}], extensions = {{ pool = 'p-1' }}", quoted(token))));
}

TEST_P(Mechanisms, AClientCertificateWorksFromPkcs12) {
  const Path store = kafka.authority().issue({.subject = "/CN=admin"}).pkcs12("hunter2");
  expect_to_work(client_certificates, trusting(fmt::format(", cert = {}, key_password = 'hunter2'", quoted(store))));
}

using Replacing = EitherTransport;

TEST_P(Replacing, APasswordIsPickedUpAfterItsPredecessorWasRefused) {
  const Path file = file_with("password", SecureKafka::password_of("admin"));
  start(brief_sessions, trusting() + password("SCRAM-SHA-512", "${file:" + file.string() + "}"));
  expect_records_to_cross();
  kafka.set_scram_password("admin", "hunter2");
  await_cause("not_authorized");
  replace_file(file, "hunter2\n");
  wait_until("the flows are healthy", [&] { return run({"status"}).status == 0; });
  expect_records_to_cross();
  kafka.set_scram_password("admin", SecureKafka::password_of("admin"));
}

TEST_P(Replacing, ATokenFileIsPickedUp) {
  const auto expiry = std::chrono::steady_clock::now() + 12s;
  const Path file = file_with("token", unsigned_token("admin", 12s));
  start(brief_sessions, trusting() + oauth("token_file = " + quoted(file)));
  expect_records_to_cross();
  replace_file(file, unsigned_token("admin"));
  std::this_thread::sleep_until(expiry);
  expect_records_to_cross();
}

TEST_P(Replacing, ACertificateIsPickedUp) {
  const auto bundle = [&](const Authority& signer) { return read_file(signer.issue({.subject = "/CN=admin"}).both); };
  const Path file = file_with("client.pem", bundle(Authority()));
  start(client_certificates, trusting(", cert = " + quoted(file)));
  await_cause("not_authorized");
  replace_file(file, bundle(kafka.authority()));
  expect_records_to_cross();
}

TEST_P(Replacing, AKeytabIsPickedUp) {
  const Path file = file_with("keytab", read_file(Kdc::shared().new_keytab("admin")));
  const Path renewed = Kdc::shared().new_keytab("admin");
  start(sasl_plaintext, kerberos(file));
  await_cause("not_authorized");
  replace_file(file, read_file(renewed));
  expect_records_to_cross();
}

TEST_P(Replacing, ATokenFromASlowCommandIsNotLostWhenAFlowStartsAgain) {
  const Path token = file_with("token", unsigned_token("admin"));
  expect_to_work(sasl_plaintext,
                 oauth(fmt::format("token_command = ['sh', '-c', 'sleep 5; cat $0', {}]", quoted(token))));
}

std::set<Path> sockets_of(const Process& process) {
  std::set<Path> sockets;
  for (const auto& entry : std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", process.pid()))) {
    std::error_code closed;
    if (Path opened = read_symlink(entry, closed); opened.string().starts_with("socket:"))
      sockets.insert(std::move(opened));
  }
  return sockets;
}

TEST_P(Replacing, SessionsAndTokensAreRenewedUnderTrafficOnTheSameConnections) {
  const TokenServer server({.client_id = "admin", .client_secret = "hunter2", .token_life = 12s});
  start(brief_sessions, trusting() + granted_by(server));
  expect_records_to_cross();
  const std::set<Path> before = sockets_of(antipode.daemon());
  {
    Producer leaving(east->bootstrap());
    Producer entering(west->bootstrap());
    for (const auto end = std::chrono::steady_clock::now() + 3 * SecureKafka::brief_session;
         std::chrono::steady_clock::now() < end;) {
      leaving.write(topic, distinct_records(10, {.partitions = 2}));
      entering.write(inbound, distinct_records(10, {.partitions = 2}));
      std::this_thread::sleep_for(10ms);
    }
  }
  expect_records_to_cross();
  EXPECT_THAT(sockets_of(antipode.daemon()), testing::IsSupersetOf(before));
  EXPECT_GE(server.granted().size(), 2);  // The first has expired by now.
}

std::string transport_name(const testing::TestParamInfo<const char*>& info) { return info.param; }
INSTANTIATE_TEST_SUITE_P(, Mechanisms, testing::Values("direct", "librdkafka"), transport_name);
INSTANTIATE_TEST_SUITE_P(, Replacing, testing::Values("direct", "librdkafka"), transport_name);

class Logins : public Secured {
 protected:
  Logins() { create_topics(); }

  std::string complaint(const std::string& address, const std::string& keys) {
    reach_east(address, keys);
    const Finished finished = run({"check"});
    std::string said = finished.out + finished.err;
    if (finished.status != 0) {
      EXPECT_EQ(finished.status, 1) << said;
      EXPECT_THAT(said, HasSubstr("fix: "));
    }
    return finished.status == 0 ? "none" : said;
  }
  std::string complaint(SecureKafka::Listener listener, const std::string& keys) {
    return complaint(kafka.address(listener), keys);
  }
};

TEST_F(Logins, NameAWrongPasswordOrMechanism) {
  for (const char* mechanism : {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}) {
    EXPECT_THAT(complaint(sasl_tls, trusting() + password(mechanism, "hunter2")),
                HasSubstr("refused the password of user \"admin\""));
  }
  const Finished status = run({"status", "--json"});
  EXPECT_EQ(status.status, 1);
  for (const Json flows = Json::parse(status.out).at("flows"); const Json& each : flows) {
    EXPECT_EQ(each.at("problems").at(0).at("cause"), "not_authorized") << each;
  }
  EXPECT_THAT(complaint(sasl_plaintext, password("SCRAM-SHA-256")),
              AllOf(HasSubstr("does not offer SCRAM-SHA-256"), HasSubstr("SCRAM-SHA-512")));
}

using RefusedLogins = Logins;

TEST_F(RefusedLogins, FailARunThatShouldEnd) {
  reach_east(kafka.address(sasl_tls), trusting() + password("PLAIN", "hunter2"));
  const Finished finished = run({"run", "--until-caught-up"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(std::string(last_lines(finished.err, 3)), HasSubstr("refused the password"));
}

TEST_F(Logins, NameAListenerOfAnotherKind) {
  EXPECT_THAT(complaint(east->bootstrap(), trusting()), HasSubstr("does not seem to speak TLS"));
  EXPECT_THAT(complaint(sasl_tls, ""), HasSubstr("the port speaks TLS"));
  EXPECT_THAT(complaint(sasl_tls, trusting()), HasSubstr("requires SASL"));
  EXPECT_THAT(complaint(east->bootstrap(), password("PLAIN")), HasSubstr("does not use SASL"));
}

TEST_F(Logins, NameWhatIsWrongWithTheBrokersCertificate) {
  EXPECT_THAT(complaint(expired_certificate, trusting()), HasSubstr("has expired"));
  EXPECT_THAT(complaint(wrong_name, trusting()), HasSubstr("is not for the host name localhost"));
  const std::string port = kafka.address(wrong_name).substr(std::string_view("localhost").size());
  EXPECT_THAT(complaint("127.0.0.1" + port, trusting()), HasSubstr("is not for the host name 127.0.0.1"));
  EXPECT_THAT(complaint(sasl_tls, "tls = true\n" + password("PLAIN")),
              AllOf(HasSubstr("is not trusted"), HasSubstr("tls.ca")));
}

TEST_F(Logins, NameWhatIsWrongWithOurCertificate) {
  EXPECT_THAT(complaint(client_certificates, trusting()), HasSubstr("requires a client certificate"));
  EXPECT_THAT(complaint(client_certificates, showing(kafka.authority().issue({.expired = true}))),
              HasSubstr("expired at 2020-01-02"));
  const Authority stranger;
  EXPECT_THAT(complaint(client_certificates, showing(stranger.issue())),
              HasSubstr("refused our certificate for CN=localhost"));
}

TEST_F(Logins, TakeCertificatesAsPeopleSaveThem) {
  const Identity admin = kafka.authority().issue({.subject = "/CN=admin"});
  const auto with = [&](const Path& cert, const Path& key, std::string_view word = "hunter2") {
    return complaint(client_certificates, trusting(fmt::format(", cert = {}{}, key_password = {:?}", quoted(cert),
                                                               key.empty() ? "" : ", key = " + quoted(key), word)));
  };
  std::string from_windows = "\xEF\xBB\xBF";
  for (const char letter : read_file(kafka.authority().cert()) + read_file(admin.both)) {
    from_windows += letter == '\n' ? "\r\n" : std::string{letter};
  }
  const Path locked = admin.encrypted_key("hunter2");
  EXPECT_EQ(with(admin.cert, locked), "none");
  EXPECT_EQ(with(file_with("windows.pem", from_windows), ""), "none");
  EXPECT_EQ(with(admin.pkcs12("hunter2", {"-legacy"}), ""), "none");
  const Path trust_store = admin.pkcs12("hunter2", {"-certfile", kafka.authority().cert()});
  EXPECT_EQ(complaint(client_certificates,
                      fmt::format("tls = {{ ca = {0}, cert = {0}, key_password = 'hunter2' }}", quoted(trust_store))),
            "none");

  EXPECT_THAT(with(admin.cert, locked, "wrong"), HasSubstr("'key_password' does not open it"));
  EXPECT_THAT(with(admin.pkcs12("hunter2"), "", "wrong"), HasSubstr("'key_password' does not open it"));
  EXPECT_THAT(with(admin.cert, kafka.authority().issue().key), HasSubstr("is not that of the certificate"));
  EXPECT_THAT(with(admin.cert, ""), HasSubstr("holds no private key"));
  EXPECT_THAT(with(file_with("cut.pem", read_file(admin.cert).substr(0, 200)), admin.key), HasSubstr("cut short"));
  EXPECT_THAT(with(file_with("store.jks", "\xFE\xED\xFE\xED"), ""), HasSubstr("keytool"));
  EXPECT_THAT(with(files.path() / "absent", ""), HasSubstr("cannot read"));
}

TEST_F(Logins, NameWhatIsWrongWithAToken) {
  const TokenServer strict({.client_id = "admin", .client_secret = "another"});
  secrets.emplace_back("YWRtaW46aHVudGVyMg");  // What it repeats.
  EXPECT_THAT(complaint(sasl_plaintext, granted_by(strict)),
              HasSubstr("refused the client (HTTP 401, invalid_client)"));
  const TokenServer unknown({.client_id = "admin", .client_secret = "hunter2", .tls = kafka.authority().issue()});
  EXPECT_THAT(complaint(sasl_plaintext, granted_by(unknown)), HasSubstr("token_ca"));
  const auto with = [&](const std::string& token) {
    return complaint(sasl_plaintext, oauth("token_file = " + quoted(file_with("token", token))));
  };
  EXPECT_THAT(with(unsigned_token("admin", 1h, "mail")), HasSubstr("refused the OAuth token"));
  EXPECT_THAT(with(unsigned_token("admin", -1h)), HasSubstr("has expired"));
  EXPECT_THAT(complaint(sasl_plaintext, oauth("token_command = ['false', 'hunter2']")),
              HasSubstr("token_command: false failed"));
}

TEST_F(Logins, NameWhatIsWrongWithKerberos) {
  const Path old = Kdc::shared().new_keytab("admin");
  const Path keytab = Kdc::shared().new_keytab("admin");
  EXPECT_THAT(complaint(sasl_plaintext, kerberos(old)), HasSubstr("cannot get a Kerberos ticket"));
  EXPECT_THAT(complaint(sasl_plaintext, kerberos(keytab, ", service = 'mail'")), HasSubstr("mail/localhost"));

  const std::string from_cache = "sasl = { mechanism = 'GSSAPI', principal = 'admin' }";
  EXPECT_THAT(complaint(sasl_plaintext, from_cache), HasSubstr("kinit"));
  output_of({"kinit", "-k", "-t", keytab, "admin"});
  EXPECT_EQ(complaint(sasl_plaintext, from_cache), "none");
  output_of({"kdestroy"});
}

}  // namespace
}  // namespace antipode::harness
