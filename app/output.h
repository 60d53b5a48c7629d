#pragma once

#include <fmt/format.h>

#include <string>

#include "app/options.h"
#include "app/results.h"

// How a command ends: with a result on stdout, or an error on stderr.
namespace antipode::app {

inline Exit print(const Options& options, const Json& result, std::string (*as_text)(const Json&), bool good = true) {
  fmt::print("{}", options.json ? dump(result, 2) + '\n' : as_text(result));
  return good ? Exit::done : Exit::failed;
}

inline Exit complain(const Error& error, Exit exit = Exit::failed) {
  fmt::println(stderr, "{}", error.text());
  return exit;
}

}  // namespace antipode::app
