#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "config/config.h"

namespace antipode::config {

// Loads files from a scratch folder.
class ConfigFile : public testing::Test {
 protected:
  ConfigFile();
  ~ConfigFile() override;

  // Clusters east and west on lines 1 to 4, and flow dr on lines 5 to 8, so that `more` starts on line 9.
  static std::string with_flow(std::string_view more, std::string_view topics = R"(["orders"])");
  // The same, with `keys` as the body of [clusters.east], from line 2.
  static std::string with_east(std::string_view keys);

  std::filesystem::path write(std::string_view text, std::string_view name = "antipode.toml");
  // The first flow of a file. Throws if the file is invalid.
  Flow flow_of(std::string_view text);
  // What a user sees for a file, with the scratch folder's path left out.
  std::string error_of(std::string_view text);
  std::string shown(const Result<Config>& loaded);

  std::filesystem::path folder_;
};

// Matches an error at `place`, such as "9:1", that says all of `words`.
template <class... Words>
testing::Matcher<std::string> error_at(const std::string& place, const Words&... words) {
  return testing::AllOf(testing::StartsWith("antipode.toml:" + place + ": error: "), testing::HasSubstr("\n  fix: "),
                        testing::HasSubstr(words)...);
}

std::string repeated(std::string_view text, int times);

}  // namespace antipode::config
