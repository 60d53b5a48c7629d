#include "net/sasl_client.h"

#include <gmock/gmock.h>

#include "net/refusal.h"

namespace antipode::net {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

std::unique_ptr<SaslClient> greeted_scram() {
  auto client = scram_client(Hash::sha256, "a,b=c", "password", "ours");
  EXPECT_THAT(client->respond("").value(), Optional(std::string("n,,n=a=2Cb=3Dc,r=ours")));
  return client;
}

TEST(Scram, GivesNoProofForAWeakOrForeignChallenge) {
  for (const char* challenge :
       {"", "r=other,s=c2FsdA==,i=4096", "r=ours,s=c2FsdA==,i=4096", "r=ours2,s=!,i=4096", "r=ours2,s=c2FsdA==,i=1",
        "r=ours2,s=c2FsdA==,i=2000000000", "r=ours2,s=c2FsdA==", "m=x,r=ours2,s=c2FsdA==,i=4096"}) {
    EXPECT_FALSE(greeted_scram()->respond(challenge)) << challenge;
  }
}

TEST(Scram, RefusesABrokerThatDoesNotKnowThePassword) {
  for (const char* last : {"", "v=", "v=c2FsdA=="}) {
    const auto client = greeted_scram();
    ASSERT_TRUE(client->respond("r=ours2,s=c2FsdA==,i=4096"));
    const auto outcome = client->respond(last);
    ASSERT_FALSE(outcome);
    EXPECT_THAT(outcome.error().what, HasSubstr("could not prove"));
    EXPECT_TRUE(is_refusal(outcome.error()));
  }
}

TEST(Bearer, SendsExtensionsAndAcknowledgesAComplaint) {
  const auto client = bearer_client("token", {{"logicalCluster", "c"}, {"pool", "p"}});
  EXPECT_THAT(client->respond("").value(),
              Optional(std::string("n,,\1auth=Bearer token\1logicalCluster=c\1pool=p\1\1")));
  EXPECT_THAT(client->respond(R"({"status":"invalid_token"})").value(), Optional(std::string("\1")));
}

TEST(Base64, GivesBackBytesOfAnyLength) {
  for (std::size_t size = 0; size < 10; ++size) {
    const std::string bytes = random_bytes(size);
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
  }
  EXPECT_EQ(from_base64("-_8"), "\xFB\xFF");
  for (const char* bad : {"a", "ab=c", "ab c"}) EXPECT_EQ(from_base64(bad), std::nullopt);
}

}  // namespace
}  // namespace antipode::net
