#include "net/tokens.h"

#include <gmock/gmock.h>

#include "net/command.h"
#include "net/digest.h"

namespace antipode::net {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr WallTime start{1000s};

std::string jwt(const std::string& claims) { return "head." + to_base64(claims) + ".signature"; }

TEST(Tokens, ExpireWhenTheyOrTheirServerSay) {
  const std::map<std::string, std::chrono::seconds> lives{
      {"opaque\r\n", 60s},
      {jwt(R"({"exp":1300})"), 300s},
      {jwt(R"({"exp":"soon"})"), 60s},
      {jwt("[1]"), 60s},
      {R"({"access_token":"t","expires_in":"3599"})", 3599s},
      {R"({"access_token":"t","expires_in":1e300})", 4'000'000'000s},
      {R"({"expires_in":900,"access_token":")" + jwt(R"({"exp":1100})") + "\"}", 100s}};
  for (const auto& [text, life] : lives) EXPECT_EQ(parse_token(text, start).value().expires - start, life) << text;
  EXPECT_EQ(parse_token("Bearer abc\n", start).value().value.reveal(), "abc");
}

TEST(Tokens, AreRefusedUnseenIfTheyAreNotOneLiveWord) {
  for (const char* text : {"", "hunter2 more", "hunter2\1pool=x", R"({"token":"hunter2"})", "{hunter2"}) {
    EXPECT_THAT(parse_token(text, start).error().text(), AllOf(HasSubstr("not one word"), Not(HasSubstr("hunter2"))));
  }
  EXPECT_THAT(parse_token(jwt(R"({"exp":999})"), start).error().what, HasSubstr("expired"));
}

class CachedTokens : public ::testing::Test {
 protected:
  std::string at(std::chrono::milliseconds elapsed) {
    now = start + elapsed;
    return cache.get().and_then([](const Token& token) { return token.value.reveal(); }).value_or("none");
  }

  WallTime now = start;
  int fetches = 0;
  bool down = false;
  TokenCache cache{[this](WallTime asked) -> Result<Token> {
                     ++fetches;
                     if (down) return fail("down");
                     return Token{Secret(std::to_string(fetches)), asked + 100s};
                   },
                   [this] { return now; }};
};

TEST_F(CachedTokens, AreReplacedAtHalfTheirLifeOrOnceDistrusted) {
  EXPECT_EQ(at(0s), "1");
  EXPECT_EQ(at(49s), "1");
  EXPECT_EQ(at(50s), "2");
  cache.distrust();
  EXPECT_EQ(at(50'500ms), "2");
  EXPECT_EQ(at(51s), "3");
}

TEST_F(CachedTokens, OutlastTheirServerUntilTheyExpire) {
  at(0s);
  down = true;
  EXPECT_EQ(at(99'500ms), "1");
  EXPECT_EQ(at(100s), "none");
  EXPECT_EQ(fetches, 2);
  down = false;
  EXPECT_EQ(at(101s), "3");
}

TEST(Commands, GetTheirWordsAsTheyAre) { EXPECT_EQ(output_of({"echo", "$HOME; `id` *"}, 30s, 100), "$HOME; `id` *\n"); }

TEST(Commands, FailByNameAndWithinTheirLimits) {
  EXPECT_THAT(output_of({"no-such-program"}, 30s, 100).error().what, HasSubstr("no-such-program cannot be run"));
  EXPECT_EQ(output_of({"sh", "-c", "echo hunter2; exit 3"}, 30s, 100).error().what, "sh failed with exit status 3");
  EXPECT_THAT(output_of({"yes"}, 30s, 100).error().what, HasSubstr("more than 100 bytes"));
  EXPECT_THAT(output_of({"sleep", "600"}, 50ms, 100).error().what, HasSubstr("did not end"));
}

}  // namespace
}  // namespace antipode::net
