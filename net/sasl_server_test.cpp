#include "net/sasl_server.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "net/sasl_server_gssapi.h"
#include "net/scram.h"

namespace antipode::net {
namespace {

using namespace std::string_literals;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

class SaslServerTest : public ::testing::Test {
 protected:
  // The client's last message, after its first.
  static std::string scram_proof(SaslExchange& exchange, const std::string& user, const std::string& password) {
    const std::string first = fmt::format("n={},r=nonce", scram_name(user));
    const std::string challenge = exchange.step("n,," + first).value().reply;
    const std::string last = fmt::format("c=biws,r={}", scram_attribute(challenge, 'r').value_or(""));
    const ScramKeys keys(Hash::sha256, password, from_base64(scram_attribute(challenge, 's').value_or("")).value_or(""),
                         least_scram_iterations);
    return fmt::format("{},p={}", last, to_base64(keys.client_proof(fmt::format("{},{},{}", first, challenge, last))));
  }
  Result<SaslExchange::Step> scram(const std::string& user, const std::string& password) const {
    const auto exchange = server_.start("SCRAM-SHA-256");
    return exchange->step(scram_proof(*exchange, user, password));
  }

  std::string password_ = "first";
  SaslServer server_{{{"a=l,ice", Secret([this] { return Result<std::string>(password_); })}}, {}};
};

TEST_F(SaslServerTest, PlainIsNotOfferedWhereOthersCouldReadIt) {
  EXPECT_THAT(server_.mechanisms(true), Contains("PLAIN"));
  EXPECT_THAT(server_.mechanisms(false), Not(Contains("PLAIN")));
}

TEST_F(SaslServerTest, AReplacedPasswordHoldsFromTheNextLogin) {
  EXPECT_EQ(scram("a=l,ice", "first").value().user, "a=l,ice");
  password_ = "second";
  EXPECT_FALSE(scram("a=l,ice", "first"));
  EXPECT_FALSE(server_.start("PLAIN")->step("\0a=l,ice\0first"s));
  EXPECT_TRUE(scram("a=l,ice", "second"));
  EXPECT_TRUE(server_.start("PLAIN")->step("\0a=l,ice\0second"s));
}

TEST_F(SaslServerTest, AnEmptiedPasswordFileLetsNobodyIn) {
  password_.clear();
  EXPECT_FALSE(scram("a=l,ice", ""));
  EXPECT_FALSE(server_.start("PLAIN")->step("\0a=l,ice\0"s));
}

TEST_F(SaslServerTest, AnUnknownUserFailsOnlyAtTheProofAndIsNotNamed) {
  const auto refused = scram("typed-a-password", "first");
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().text(), Not(HasSubstr("typed-a-password")));
}

TEST_F(SaslServerTest, AProofCannotBeUsedTwice) {
  const std::string overheard = scram_proof(*server_.start("SCRAM-SHA-256"), "a=l,ice", "first");
  const auto exchange = server_.start("SCRAM-SHA-256");
  scram_proof(*exchange, "a=l,ice", "first");
  EXPECT_FALSE(exchange->step(overheard));
}

TEST_F(SaslServerTest, MalformedMessagesAndActingForOthersAreRefused) {
  for (const char* first : {"", "n", "n,", "n,n=a,r=b", "n,,n=a", "p=tls-unique,,n=a,r=b", "n,a=root,n=a,r=b"}) {
    EXPECT_FALSE(server_.start("SCRAM-SHA-512")->step(first)) << first;
  }
  for (const std::string& message : {""s, "\0\0"s, "\0a=l,ice"s, "\0a=l,ice\0first\0"s, "root\0a=l,ice\0first"s}) {
    EXPECT_FALSE(server_.start("PLAIN")->step(message));
  }
}

TEST(Kerberos, OnlyPrincipalsOfOurRealmGetAShortName) {
  EXPECT_EQ(kerberos_user("alice@HOME", "HOME"), "alice");
  EXPECT_EQ(kerberos_user("billing/host@HOME", "HOME"), "billing");
  EXPECT_EQ(kerberos_user("alice@AWAY", "HOME"), "alice@AWAY");
  EXPECT_EQ(kerberos_user(R"(alice@AWAY\@HOME)", "HOME"), R"(alice@AWAY\@HOME)");
}

TEST(Kerberos, AMissingKeytabIsNamedAtTheStart) {
  const auto server = SaslServer({}, "/nonexistent/kafka.keytab").check();
  ASSERT_FALSE(server);
  EXPECT_THAT(server.error().what, HasSubstr("/nonexistent/kafka.keytab"));
}

}  // namespace
}  // namespace antipode::net
