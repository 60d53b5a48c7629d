#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/secret.h"
#include "config/security.h"

// OAuth's bearer tokens.
namespace antipode::net {

using WallTime = std::chrono::system_clock::time_point;

struct Token {
  Secret value;
  WallTime expires;
};

// Takes a bare token, or the JSON that a token server answers with. A token that does not say when it expires, there or
// as a JWT, is given a minute.
Result<Token> parse_token(std::string_view text, WallTime now);

// Gets a new one from wherever `oauth` says. Blocks.
Result<Token> fetch_token(const config::OAuth& oauth, WallTime now);

// Shares a token among connections, and replaces it once half of its life has passed. While that fails, the old one
// serves for as long as it lasts. Thread-safe.
class TokenCache {
 public:
  using Fetch = std::function<Result<Token>(WallTime)>;
  using Clock = std::function<WallTime()>;

  explicit TokenCache(Fetch fetch, Clock clock = &std::chrono::system_clock::now)
      : fetch_(std::move(fetch)), clock_(std::move(clock)) {}

  // Blocks. It fetches at most once a second, however many ask.
  Result<Token> get();
  // The token has been refused, or replaced at its source.
  void distrust();

 private:
  Fetch fetch_;
  Clock clock_;
  std::mutex mutex_;
  std::optional<Token> token_;
  Error failure_;
  WallTime renew_at_;
  WallTime fetched_at_;
};

}  // namespace antipode::net
