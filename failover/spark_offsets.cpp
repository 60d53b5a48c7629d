#include "failover/spark_offsets.h"

#include <fmt/format.h>

#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "base/printable.h"
#include "config/name_filter.h"

namespace antipode::failover {
namespace {

using Json = nlohmann::json;

std::string shown(const std::string& text) { return printable(text.substr(0, config::max_topic_name_length)); }

// Stops at the first thing out of place. A parsed document would hide a repeated key, and cost memory for any nesting.
class OffsetsReader : public Json::json_sax_t {
 public:
  SparkOffsets offsets;
  std::string objection;

  bool start_object(std::size_t /*size*/) override { return depth_ == in_topic ? misplaced("an object") : descend(1); }
  bool end_object() override { return descend(-1); }
  bool key(std::string& name) override { return depth_ == in_topic ? partition(name) : topic(name); }

  bool number_integer(std::int64_t offset) override {
    if (depth_ != in_topic || offset < spark_earliest) return misplaced(std::to_string(offset));
    return offsets.emplace(at_, offset).second || refuse(fmt::format("{} appears twice", at_));
  }
  bool number_unsigned(std::uint64_t offset) override {
    return offset > std::numeric_limits<std::int64_t>::max() ? misplaced(std::to_string(offset))
                                                             : number_integer(static_cast<std::int64_t>(offset));
  }

  bool number_float(double /*number*/, const std::string& text) override { return misplaced(shown(text)); }
  bool null() override { return misplaced("null"); }
  bool boolean(bool value) override { return misplaced(fmt::to_string(value)); }
  bool string(std::string& text) override { return misplaced(fmt::format("the text \"{}\"", shown(text))); }
  bool binary(Json::binary_t& /*bytes*/) override { return misplaced("binary data"); }
  bool start_array(std::size_t /*size*/) override { return misplaced("a list"); }
  bool end_array() override { return false; }
  bool parse_error(std::size_t byte, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return refuse(fmt::format("it stops being JSON at byte {}", byte));
  }

 private:
  static constexpr int in_document = 1;
  static constexpr int in_topic = 2;

  bool descend(int levels) {
    depth_ += levels;
    return true;
  }
  bool refuse(std::string why) {
    objection = std::move(why);
    return false;
  }
  bool misplaced(const std::string& found) {
    if (depth_ == in_topic) return refuse(fmt::format("{} has {}, which is not an offset, -1 or -2", at_, found));
    if (depth_ == in_document) return refuse(fmt::format("'{}' has {} in place of its partitions", at_.topic, found));
    return refuse(fmt::format("it is {}, not an object of topics", found));
  }

  bool topic(const std::string& name) {
    if (!config::is_legal_topic_name(name)) return refuse(fmt::format("'{}' is not a topic's name", shown(name)));
    at_.topic = name;
    return topics_.insert(name).second || refuse(fmt::format("'{}' appears twice", name));
  }
  bool partition(const std::string& name) {
    const char* end = std::to_address(name.end());
    const auto [stop, error] = std::from_chars(name.data(), end, at_.partition);
    if (error == std::errc{} && stop == end && at_.partition >= 0) return true;
    return refuse(fmt::format("'{}' has \"{}\" in place of a partition's number", at_.topic, shown(name)));
  }

  int depth_ = 0;
  TopicPartition at_;
  std::set<std::string> topics_;
};

}  // namespace

Result<SparkOffsets> parse_spark_offsets(std::string_view text) {
  OffsetsReader reader;
  // The JSON parser would take a zero byte for the end.
  if (text.contains('\0')) {
    return fail("not Spark's Kafka offsets: it is UTF-16 or binary", "give the JSON alone, saved as UTF-8");
  }
  if (Json::sax_parse(text, &reader)) return std::move(reader.offsets);
  return fail("not Spark's Kafka offsets: " + (text.empty() ? "it is empty" : reader.objection),
              R"(they look like {"orders":{"0":500,"1":-2}})");
}

std::string format_spark_offsets(const SparkOffsets& offsets) {
  std::string text = "{";
  const std::string* topic = nullptr;
  for (const auto& [at, offset] : offsets) {
    if (topic != nullptr && *topic == at.topic) {
      text += ',';
    } else {
      text += fmt::format("{}{}:{{", topic != nullptr ? "}," : "", Json(at.topic).dump());
    }
    text += fmt::format(R"("{}":{})", at.partition, offset);
    topic = &at.topic;
  }
  return text + (offsets.empty() ? "}" : "}}");
}

Result<MovedOffsets> move_spark_offsets(const SparkOffsets& offsets, const Crossing& crossing) {
  MovedOffsets moved;
  std::map<std::string, std::string> old_names;
  for (const auto& [at, offset] : offsets) {
    const auto name = crossing.rename(at.topic);
    if (!name) return fail(name.error());
    if (const std::string& other = old_names.try_emplace(*name, at.topic).first->second; other != at.topic) {
      return fail(fmt::format("'{}' and '{}' would both become '{}'", other, at.topic, *name),
                  "translate the topic that has this name now first, with the flow that mirrors it");
    }
    const auto placed = offset < 0 ? Placed{offset, true} : crossing.place(at, offset);
    if (!placed) return fail(placed.error());
    moved.offsets[{*name, at.partition}] = placed->offset;
    moved.moves.push_back({at, offset, *name, *placed});
  }
  return moved;
}

}  // namespace antipode::failover
