#include "net/tokens.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "config/text.h"
#include "net/command.h"
#include "net/digest.h"
#include "net/refusal.h"
#include "net/tls_files.h"

namespace antipode::net {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::json;

constexpr std::size_t max_answer_kib = 64;
constexpr auto request_time = 10s;
constexpr auto command_time = 20s;
constexpr auto assumed_life = 60s;

Json parse_json(std::string_view text) { return Json::parse(text, nullptr, /*allow_exceptions=*/false); }

std::string text_in(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

// Some servers quote the number.
std::optional<std::chrono::seconds> seconds_in(const Json& object, const char* key) {
  constexpr double most = 4e9;  // Two of these still fit a clock that counts nanoseconds.
  if (!object.contains(key)) return std::nullopt;
  const Json quoted = parse_json(text_in(object, key));
  const Json& number = object[key].is_string() ? quoted : object[key];
  if (!number.is_number()) return std::nullopt;
  return std::chrono::seconds(static_cast<std::int64_t>(std::clamp(number.get<double>(), 0.0, most)));
}

// It is for the broker to check the signature.
Json claims_of(std::string_view token) {
  if (std::ranges::count(token, '.') != 2) return {};
  const std::size_t start = token.find('.') + 1;
  return parse_json(from_base64(token.substr(start, token.rfind('.') - start)).value_or(""));
}

bool is_one_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char letter) { return '!' <= letter && letter <= '~'; });
}

std::string form_encoded(const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> encoded{
      curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())), &curl_free};
  return encoded ? encoded.get() : "";
}

std::size_t keep_answer(const char* bytes, std::size_t /*one*/, std::size_t count, void* answer) {
  auto& kept = *static_cast<std::string*>(answer);
  return kept.append(bytes, count).size() <= max_answer_kib * 1024 ? count : 0;
}

// Of the answer, only RFC 6749's codes are shown: the rest may repeat what was sent.
Error token_server_error(long status, std::string_view answer) {
  constexpr auto codes =
      std::to_array<std::string_view>({"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client",
                                       "unsupported_grant_type", "invalid_scope"});
  const std::string code = text_in(parse_json(answer), "error");
  const std::string said = fmt::format("HTTP {}{}", status, std::ranges::contains(codes, code) ? ", " + code : "");
  if (status == 400 || status == 401 || status == 403) {
    return refusal(fmt::format("the token server refused the client ({})", said),
                   "check client_id, client_secret and scope");
  }
  return {.what = fmt::format("the token server gave no token ({})", said), .fix = "check token_url"};
}

// The client credentials grant of RFC 6749. Redirections are not followed, since the secret would follow them.
Result<std::string> ask_token_server(const config::OAuth& oauth) {
  const auto id = oauth.client_id.reveal();
  const auto secret = oauth.client_secret.reveal();
  if (!id || !secret) return fail(id ? secret.error() : id.error());
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{curl_easy_init(), &curl_easy_cleanup};
  if (started != CURLE_OK || !handle) return fail("cannot start libcurl");

  CURL* curl = handle.get();
  const std::string form =
      "grant_type=client_credentials" + (oauth.scope.empty() ? "" : "&scope=" + form_encoded(oauth.scope));
  const auto trusted = oauth.token_ca.empty() ? system_trust_store() : oauth.token_ca;
  std::string answer;
  curl_easy_setopt(curl, CURLOPT_URL, oauth.token_url.c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, form_encoded(*id).c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, form_encoded(*secret).c_str());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, form.c_str());
  curl_easy_setopt(curl, CURLOPT_CAINFO, trusted.c_str());
  curl_easy_setopt(curl, CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, static_cast<long>(request_time.count()));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &keep_answer);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);
  // Plain HTTP is allowed on loopback only, and a proxy would take it further.
  if (curl_strnequal(oauth.token_url.c_str(), "http:", 5) != 0) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  if (const CURLcode error = curl_easy_perform(curl); error != CURLE_OK) {
    return fail(fmt::format("cannot get a token from token_url: {}",
                            error == CURLE_WRITE_ERROR ? "its answer is too long" : curl_easy_strerror(error)),
                error == CURLE_PEER_FAILED_VERIFICATION ? "put the authority that signed its certificate in token_ca"
                                                        : "check token_url, and that its server is running");
  }
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  if (status != 200) return fail(token_server_error(status, answer));
  return answer;
}

}  // namespace

Result<Token> parse_token(std::string_view text, WallTime now) {
  std::string value{config::trim(text)};
  std::optional<WallTime> expires;
  if (value.starts_with('{')) {
    const Json answer = parse_json(value);
    value = text_in(answer, "access_token");
    if (const auto life = seconds_in(answer, "expires_in")) expires = now + *life;
  }
  if (constexpr std::string_view scheme = "Bearer "; value.starts_with(scheme)) value.erase(0, scheme.size());
  if (!is_one_word(value)) {
    return fail("what should be the OAuth token is empty, or is not one word",
                "give the token alone, or JSON with an access_token");
  }
  if (const auto stated = seconds_in(claims_of(value), "exp")) {
    expires = std::min(expires.value_or(WallTime::max()), WallTime(*stated));
  }
  if (expires && *expires <= now)
    return fail(refusal("the OAuth token has expired", "renew it, or check this host's clock"));
  return Token{.value = Secret(std::move(value)), .expires = expires.value_or(now + assumed_life)};
}

Result<Token> fetch_token(const config::OAuth& oauth, WallTime now) {
  const auto parse = [&](const std::string& text) { return parse_token(text, now); };
  if (!oauth.token_url.empty()) return ask_token_server(oauth).and_then(parse);
  if (!oauth.token_file.empty()) return config::read_text(oauth.token_file, max_answer_kib).and_then(parse);
  auto output = output_of(oauth.token_command, command_time, max_answer_kib * 1024);
  if (!output) output.error().what.insert(0, "token_command: ");
  return output.and_then(parse);
}

Result<Token> TokenCache::get() {
  const std::scoped_lock lock(mutex_);
  const WallTime now = clock_();
  if (now < fetched_at_ || now >= std::max(renew_at_, fetched_at_ + 1s)) {  // The clock may have been set back.
    auto fetched = fetch_(now);
    fetched_at_ = clock_();
    if (fetched) {
      renew_at_ = now + (fetched->expires - now) / 2;
      token_ = std::move(*fetched);
      failure_ = {};
    } else {
      if (token_ && failure_.what != fetched.error().what)
        log::warning("cannot renew a token: {}", fetched.error().what);
      failure_ = std::move(fetched.error());
    }
  }
  if (token_ && (failure_.what.empty() || clock_() < token_->expires)) return *token_;
  return fail(failure_);
}

void TokenCache::distrust() {
  const std::scoped_lock lock(mutex_);
  renew_at_ = {};
}

}  // namespace antipode::net
