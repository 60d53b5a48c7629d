#include <fmt/format.h>

#include "config/security.h"
#include "config/testing/config_file.h"

namespace antipode::config {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

class SecurityKeys : public ConfigFile {
 protected:
  Cluster east_with(const std::string& keys) { return flow_of(with_east(keys + "\nbootstrap = 'localhost:1'")).source; }
  std::string error_with(const std::string& keys) { return error_of(with_east(keys + "\nbootstrap = 'localhost:1'")); }
  static std::string oauth(std::string_view keys) {
    return fmt::format("sasl = {{ mechanism = 'OAUTHBEARER', {} }}", keys);
  }
};

TEST_F(SecurityKeys, StartPathsAtTheFilesFolder) {
  EXPECT_EQ(east_with("tls = true").tls->ca, "");
  const auto tls = east_with("tls = { ca = 'ca.pem', cert = '/keys/me.p12' }").tls;
  EXPECT_EQ(tls->ca, folder_ / "ca.pem");
  EXPECT_EQ(tls->cert, "/keys/me.p12");
  EXPECT_THAT(east_with(oauth("token_command = ['./mint', 'a/b']")).sasl->oauth.token_command,
              ElementsAre((folder_ / "mint").string(), "a/b"));
}

TEST_F(SecurityKeys, ReadASecretsFileAtEachUseAndNeverPrintIt) {
  write("first\r\n", "password");
  const auto sasl =
      east_with("sasl = { mechanism = 'scram-sha-512', username = 'me', password = '${file:password}' }").sasl;
  EXPECT_EQ(sasl->mechanism, Mechanism::scram_sha_512);
  EXPECT_EQ(sasl->password.reveal(), "first");
  write("second", "password");
  EXPECT_EQ(sasl->password.reveal(), "second");
  EXPECT_EQ(fmt::to_string(sasl->password), "(secret)");
}

TEST_F(SecurityKeys, KeepAnUnsetReferenceUntilTheClusterIsNeeded) {
  for (const char* keys : {"sasl = { mechanism = 'PLAIN', username = 'me', password = '${env:ANTIPODE_UNSET}' }",
                           "tls = { ca = '${env:ANTIPODE_UNSET}' }",
                           "transport = 'librdkafka'\nlibrdkafka.client.id = '${env:ANTIPODE_UNSET}'"}) {
    const Cluster east = east_with(keys);
    ASSERT_FALSE(east.bootstrap) << keys;
    EXPECT_THAT(east.bootstrap.error().what, HasSubstr("ANTIPODE_UNSET"));
  }
}

TEST_F(SecurityKeys, SendNoSecretInClearBeyondLoopback) {
  for (const std::string& sasl :
       {std::string("sasl = { mechanism = 'PLAIN', username = 'a', password = 'b' }"), oauth("token_file = 't'")}) {
    EXPECT_THAT(error_of(with_east(sasl + "\nbootstrap = '127.0.0.1:1,far:1'")), error_at("2:1", "far:1 in clear"));
    EXPECT_EQ(error_of(with_east(sasl + "\nbootstrap = 'SASL_SSL://far:1'\ntls = true")), "no error");
  }
  const auto with_url = [&](std::string_view url) {
    return error_with(oauth(fmt::format("client_id = 'a', client_secret = 'b', token_url = '{}'", url)));
  };
  for (const char* url : {"http://far/t", "HTTP://localhost.far/t", "http://127.0.0.1.far"})
    EXPECT_THAT(with_url(url), HasSubstr("in clear"));
  for (const char* url : {"http://localhost:hunter2@far/t", "ftp://hunter2/t"}) {
    EXPECT_THAT(with_url(url), AllOf(HasSubstr("not a web address"), Not(HasSubstr("hunter2"))));
  }
  for (const char* url : {"https://far/t?a=b", "http://[::1]:8/t"}) EXPECT_EQ(with_url(url), "no error");
}

TEST_F(SecurityKeys, ExplainAMistakeWithoutShowingASecret) {
  write("-----BEGIN PRIVATE KEY-----\nhunter2", "key.pem");
  const std::map<std::string, std::string> cases{
      {"tls = 'yes'", "write true, or a table"},
      {"tls = { key = 'k' }", "no 'cert'"},
      {"tls = { cert = 'c', key = '${file:key.pem}' }", "not its content"},
      {"sasl = { mechanism = 'SCRAM-SHA512' }", "\"SCRAM-SHA-512\"?"},
      {"sasl = { mechanism = 'AWS_MSK_IAM' }", "token_command"},
      {"sasl = { mechanism = 'PLAIN', password = 'hunter2' }", "no 'username'"},
      {"sasl = { mechanism = 'PLAIN', username = 'a', password = 'hunter2${' }", "valid reference"},
      {"sasl = { mechanism = 'GSSAPI', password = 'hunter2' }", "unknown key 'password' in 'sasl' for GSSAPI"},
      {oauth("token_file = 't', token_command = ['x']"), "one source of tokens"},
      {oauth("token_file = 't', scope = 's'"), "only used with 'token_url'"},
      {oauth("token_command = 'mint --key hunter2'"), "list of words"},
      {oauth("token_file = 't', extensions = { auth = 'hunter2' }"), "cannot name an extension"},
      {oauth(R"(token_file = 't', extensions = { pool = "a\u0001b" })"), "printable ASCII"},
      {"pool_size = 2", "no effect on the direct transport"}};
  for (const auto& [keys, words] : cases) {
    EXPECT_THAT(error_with(keys), AllOf(HasSubstr("toml:2:"), HasSubstr(words), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(SecurityKeys, LeaveLibrdkafkaOnlyThePropertiesThatNoPromiseRestsOn) {
  const Cluster east = east_with("transport = 'librdkafka'\npool_size = 3\nlibrdkafka = { linger.ms = 20 }");
  EXPECT_EQ(east.pool_size, 3);
  EXPECT_THAT(east.librdkafka, ElementsAre(Pair("linger.ms", "20")));
  for (const char* name : {"acks", "request.required.acks", "topic.acks", "'enable.idempotence'", "ssl.ca.location",
                           "enable.ssl.certificate.verification", "metadata.broker.list", "plugin.library.paths"}) {
    EXPECT_THAT(error_with(fmt::format("transport = 'librdkafka'\nlibrdkafka.{} = 1", name)),
                HasSubstr("cannot be set"))
        << name;
  }
}

TEST_F(SecurityKeys, LetLocalLogsListenBeyondLoopbackOnlyIfClientsLogIn) {
  const std::string open = "[local]\nlisten = 'edge-1:9092'\n";
  EXPECT_THAT(error_of(open + "tls = { cert = 'c' }"), error_at("2:10", "tls.client_ca"));
  EXPECT_THAT(error_of(open + "users = {}"), error_at("3:1", "empty"));
  EXPECT_THAT(error_of("[local]\nsuper_users = 'me'"), error_at("2:1", "nobody logs in"));
  for (const std::string keys : {"users.me = 'x'", "keytab = 'k'", "tls = { cert = 'c', client_ca = 'a' }"}) {
    const Config config = load(write(open + keys + "\nsuper_users = ['me', 'User:CN=you']")).value();
    EXPECT_THAT(config.local.value_or(Local{}).super_users, ElementsAre("User:me", "User:CN=you"));
  }
}

}  // namespace
}  // namespace antipode::config
