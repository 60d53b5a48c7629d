#pragma once

#include <string>
#include <utility>

#include "base/result.h"
#include "protocol/error_code.h"

// Errors on their way to a client.
namespace antipode::broker {

using protocol::ErrorCode;

[[nodiscard]] inline std::unexpected<Error> refuse(ErrorCode code, std::string what = {}, std::string fix = {}) {
  return fail({.what = std::move(what), .fix = std::move(fix), .code = std::to_underlying(code)});
}

[[nodiscard]] inline ErrorCode code_of(const Error& error) {
  return error.code == 0 ? ErrorCode::unknown_server_error : ErrorCode{error.code};
}

// Puts a failure into one entry of a response. Tells whether `result` is a success.
template <class T>
bool report(const Result<T>& result, auto& entry) {
  if (result) return true;
  const Error& error = result.error();
  entry.error_code = code_of(error);
  if constexpr (requires { entry.error_message; }) {
    // It may quote the client, and must still fit a string field.
    entry.error_message = (error.fix.empty() ? error.what : error.what + "; " + error.fix).substr(0, 1000);
  }
  return false;
}

}  // namespace antipode::broker
