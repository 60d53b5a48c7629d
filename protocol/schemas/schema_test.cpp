// Compares our field lists with Kafka's schemas. Both are rendered, for one version at a time, as a line per field.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cctype>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "protocol/testing/all_requests.h"

namespace antipode::protocol {
namespace {

using nlohmann::json;

struct Line {
  std::string path;
  std::string type;
  std::string initial;  // The default, for numbers and booleans.
  bool nullable = false;
  int tag = -1;

  [[nodiscard]] std::string text() const {
    return fmt::format("{}: {} default={} nullable={} tag={}\n", path, type, initial, nullable, tag);
  }
};

struct OurFields {
  std::int16_t version = 0;
  std::string path;
  std::string text;

  void operator()(std::string_view name, const auto& value, Versions versions = {}) {
    (*this)(name, value, FieldRule{.versions = versions});
  }

  template <class T>
  void operator()(std::string_view name, const T& value, FieldRule rule) {
    if (!rule.versions.contains(version)) return;
    Line line{.path = path + std::string(name), .tag = rule.tag};
    if constexpr (requires { value.has_value(); }) {
      EXPECT_FALSE(value.has_value()) << line.path;
      line.nullable = rule.nullable.contains(version);
      add(line, typename T::value_type{});
    } else {
      add(line, value);
    }
  }

  void add(Line line, std::string_view type, std::string initial = {}) {
    line.type += type;
    if (!line.type.starts_with("[]")) line.initial = std::move(initial);
    text += line.text();
  }
  void add(const Line& line, std::integral auto value) {
    add(line, fmt::format("int{}", 8 * sizeof value), std::to_string(value));
  }
  void add(const Line& line, bool value) { add(line, "bool", value ? "true" : "false"); }
  void add(const Line& line, ErrorCode code) { add(line, "error_code", std::to_string(std::to_underlying(code))); }
  void add(const Line& line, const std::string& value) { add(line, "string", value); }
  void add(const Line& line, const Uuid& /*value*/) { add(line, "uuid", ""); }
  void add(const Line& line, const Slice& /*value*/) { add(line, "bytes", ""); }
  void add(Line line, const RecordSet& /*value*/) {
    line.nullable = true;
    add(line, "records", "");
  }
  template <class T>
  void add(Line line, const std::vector<T>& /*items*/) {
    line.type = "[]";
    add(line, T{});
  }
  template <Described T>
  void add(const Line& line, const T& value) {
    add(line, "struct", "");
    const std::string outer = std::exchange(path, line.path + '.');
    T::describe(value, *this);
    path = outer;
  }
};

// "none", "3", "3+" or "3-7".
bool includes(const std::string& versions, std::int16_t version) {
  if (versions == "none") return false;
  const std::size_t dash = versions.find('-');
  const int last = versions.ends_with('+') ? version : std::stoi(versions.substr(dash + 1));
  return std::stoi(versions) <= version && version <= last;
}

std::string our_name(std::string name) {
  if (name == "ResultsByTopicV3AndBelow") return "results";
  if (constexpr std::string_view affix = "V3AndBelow"; name.starts_with(affix)) name.erase(0, affix.size());
  std::string snake;
  for (const unsigned char letter : name) {
    if (std::isupper(letter) != 0 && !snake.empty()) snake += '_';
    snake += static_cast<char>(std::tolower(letter));
  }
  return snake;
}

std::string default_of(const json& field) {
  const std::string type = field.at("type");
  const json stated = field.value("default", json(""));
  const std::string text = stated.is_string() ? stated.get<std::string>() : stated.dump();
  if (type.starts_with("int")) return text.empty() ? "0" : std::to_string(std::stoll(text, nullptr, 0));
  if (type == "bool") return text.empty() ? "false" : text;
  return text == "null" ? "" : text;
}

// Null unless the field is a struct or an array of them.
const json* members_of(const json& schema, const json& field, const std::string& type) {
  if (field.contains("fields")) return &field.at("fields");
  if (!schema.contains("commonStructs")) return nullptr;
  for (const json& common : schema.at("commonStructs")) {
    if (common.at("name") == type) return &common.at("fields");
  }
  return nullptr;
}

std::string their_fields(const json& schema, const json& fields, std::int16_t version, const std::string& path) {
  std::string text;
  for (const json& field : fields) {
    if (!includes(field.at("versions"), version)) continue;
    const std::string name = path + our_name(field.at("name"));
    EXPECT_FALSE(field.contains("flexibleVersions")) << name << " has an encoding of its own";
    const std::string type = field.at("type");
    const std::string prefix = type.starts_with("[]") ? "[]" : "";
    const json* members = members_of(schema, field, type.substr(prefix.size()));
    Line line{.path = name,
              .type = members != nullptr ? prefix + "struct" : type,
              .initial = default_of(field),
              .nullable = includes(field.value("nullableVersions", "none"), version),
              .tag = includes(field.value("taggedVersions", "none"), version) ? field.at("tag").get<int>() : -1};
    if (name.ends_with("error_code") && type == "int16") line.type = "error_code";
    text += line.text();
    if (members != nullptr) text += their_fields(schema, *members, version, name + '.');
  }
  return text;
}

template <class Message>
std::string our_fields(std::int16_t version) {
  const Message message;
  OurFields fields{.version = version};
  Message::describe(message, fields);
  return fields.text;
}

void expect_match(const Api& api, std::string_view kind, std::string (*ours)(std::int16_t)) {
  const std::string path = fmt::format("{}/{}{}.json", ANTIPODE_SCHEMAS, api.name, kind);
  std::ifstream file(path);
  ASSERT_TRUE(file) << path << " is missing; set ANTIPODE_KAFKA_JARS and run `ctest -R protocol_schema`";
  const json schema = json::parse(file, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);

  EXPECT_EQ(schema.at("apiKey").get<int>(), api.key);
  for (std::int16_t version = api.versions.min; version <= api.versions.max; ++version) {
    SCOPED_TRACE(fmt::format("version {}", version));
    EXPECT_TRUE(includes(schema.at("validVersions"), version));
    EXPECT_EQ(api.flexible.contains(version), includes(schema.at("flexibleVersions"), version));
    EXPECT_EQ(ours(version), their_fields(schema, schema.at("fields"), version, ""));
  }
}

template <class Request>
class Schema : public ::testing::Test {};
TYPED_TEST_SUITE(Schema, AllRequests, ApiNames);

TYPED_TEST(Schema, RequestHasKafkasFields) { expect_match(TypeParam::api, "Request", our_fields<TypeParam>); }

TYPED_TEST(Schema, ResponseHasKafkasFields) {
  expect_match(TypeParam::api, "Response", our_fields<typename TypeParam::Response>);
}

}  // namespace
}  // namespace antipode::protocol
