#include "config/testing/config_file.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace antipode::config {
namespace {

std::string document(std::string_view east, std::string_view topics, std::string_view more) {
  return fmt::format(R"([clusters.east]
{}
[clusters.west]
bootstrap = "west:9092"
[flows.dr]
source = "east"
target = "west"
topics = {}
{}
)",
                     east, topics, more);
}

}  // namespace

ConfigFile::ConfigFile() {
  std::string name = std::filesystem::temp_directory_path() / "antipode-config-XXXXXX";
  ensure(mkdtemp(name.data()) != nullptr, "a scratch folder can be made");
  folder_ = name;
}

ConfigFile::~ConfigFile() { std::filesystem::remove_all(folder_); }

std::string ConfigFile::with_flow(std::string_view more, std::string_view topics) {
  return document(R"(bootstrap = "east:9092")", topics, more);
}

std::string ConfigFile::with_east(std::string_view keys) { return document(keys, R"(["orders"])", ""); }

std::filesystem::path ConfigFile::write(std::string_view text, std::string_view name) {
  std::ofstream{folder_ / name, std::ios::binary} << text;
  return folder_ / name;
}

Flow ConfigFile::flow_of(std::string_view text) {
  const auto loaded = load(write(text));
  if (!loaded) throw std::runtime_error{loaded.error().text()};
  return loaded->flows.front();
}

std::string ConfigFile::error_of(std::string_view text) { return shown(load(write(text))); }

std::string ConfigFile::shown(const Result<Config>& loaded) {
  std::string text = loaded ? "no error" : loaded.error().text();
  const std::string path = folder_ / "";
  for (auto at = text.find(path); at != std::string::npos; at = text.find(path)) text.erase(at, path.size());
  return text;
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

}  // namespace antipode::config
