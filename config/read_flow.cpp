#include <fmt/chrono.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <chrono>
#include <limits>
#include <ranges>

#include "config/read.h"
#include "config/text.h"

namespace antipode::config {
namespace {

constexpr std::size_t max_patterns = 1000;
// The journal is the topic antipode.ID.journal. The default id is a 22-character cluster id, a dot and the name.
constexpr std::size_t max_id_length = max_topic_name_length - std::string_view{"antipode..journal"}.size();
constexpr std::size_t max_name_length = max_id_length - 23;

std::string read_name(const Setting& table) {
  static const RE2 characters{R"([\w-]+)"};
  if (table.name().size() > max_name_length || !RE2::FullMatch(table.name(), characters)) {
    table.refuse_key(fmt::format("{:?} cannot name a flow, because it becomes part of a topic's name", table.name()),
                     fmt::format("use up to {} letters, digits, '_' and '-'", max_name_length));
  }
  if (!table.node().is_table()) {
    table.refuse_key(fmt::format("'{}' is not a flow", table.name()), "put it under [flows.NAME], in single brackets");
  }
  return std::string{table.name()};
}

std::string read_id(const Setting& setting) {
  std::string id = setting.text();
  if (id.empty() || !is_legal_topic_name(fmt::format("antipode.{}.journal", id))) {
    setting.refuse(fmt::format("{:?} cannot be an id, because it becomes part of a topic's name", id),
                   fmt::format("use up to {} letters, digits, '.', '_' and '-'", max_id_length));
  }
  return id;
}

Cluster find_cluster(const Setting& setting, const Clusters& clusters) {
  const std::string name = setting.text();
  if (const auto found = clusters.find(name); found != clusters.end()) return found->second;
  if (name == "local") {
    setting.refuse(fmt::format(R"({} = "local" needs local logs)", setting.name()), "add a [local] table");
  }

  const auto names = std::views::keys(clusters) | std::ranges::to<std::vector<std::string_view>>();
  setting.refuse(fmt::format("there is no cluster '{}'", name),
                 names.empty()
                     ? fmt::format("add [clusters.{}]", name)
                     : fmt::format("did you mean '{}'? If not, add [clusters.{}]", nearest(name, names), name));
}

std::vector<NameRule> read_rules(const Setting& list) {
  // A group's name may hold spaces and commas; a topic's or a setting's cannot.
  static const RE2 several_names{R"([\w.*\\-]*[\s,][\w.*\\\s,-]*)"};
  std::vector<NameRule> rules;
  std::size_t patterns = 0;
  for (const Setting& item : list.items()) {
    const std::string text = item.text();
    if (!list.name().ends_with("groups") && RE2::FullMatch(text, several_names)) {
      item.refuse(fmt::format("{:?} can match nothing, because it holds a comma or a space", text),
                  R"(give each name its own quotes, such as ["a", "b"])");
    }
    rules.push_back(item.checked(NameRule::parse(text)));
    if (!rules.back().literal() && ++patterns > max_patterns) {
      item.refuse(fmt::format("'{}' has more than the limit of {} patterns", list.name(), max_patterns),
                  "use fewer, wider patterns; plain names do not count");
    }
  }
  return rules;
}

std::vector<NameRule> read_rules_or(const std::optional<Setting>& list, std::string fallback) {
  return list ? read_rules(*list) : std::vector{NameRule::parse(std::move(fallback)).value()};
}

void read_choices(const Setting& table, const Setting& topics, Flow& flow) {
  flow.topics.include = read_rules(topics);
  if (flow.topics.include.empty()) topics.refuse("'topics' is empty", R"(list some topics, or write [".*"] for all)");
  flow.topics.exclude = read_rules_or(table.find("exclude_topics"), ".*-repartition");
  flow.groups.include = read_rules_or(table.find("groups"), ".*");
  if (const auto list = table.find("exclude_groups")) flow.groups.exclude = read_rules(*list);
}

void read_rename(const Setting& setting, Flow& flow) {
  static const RE2 shape{R"((?:[^{}]|\{source\})*\{topic\}(?:[^{}]|\{source\})*)"};
  flow.rename = setting.text();
  if (flow.rename.size() > max_topic_name_length || !RE2::FullMatch(flow.rename, shape)) {
    setting.refuse("'rename' needs {topic} exactly once, may also have {source}, and must fit a topic's name",
                   R"(write something like "{source}.{topic}")");
  }
  const auto check = [&](std::string_view topic) {
    if (const std::string mirror = flow.target_topic(topic); !is_legal_topic_name(mirror)) {
      setting.refuse(fmt::format("'rename' would turn {:?} into {:?}, which is not a legal topic name", topic, mirror),
                     fmt::format("keep to {} letters, digits, '.', '_' and '-'", max_topic_name_length));
    }
  };
  check("t");
  for (const NameRule& rule : flow.topics.include) {
    if (rule.literal()) check(rule.text());
  }
}

Start read_start_time(const Setting& setting, const toml::date_time& written) {
  using namespace std::chrono;
  const auto& [date, time, offset] = written;
  const auto clock = sys_days{year{date.year} / date.month / date.day} + hours{time.hour} + minutes{time.minute} +
                     seconds{time.second};
  if (!offset) {
    setting.refuse("'start' has no UTC offset, so it could mean a different moment on each machine",
                   fmt::format("write {0:%FT%T}Z for UTC, or give your zone's offset, as in {0:%FT%T}+01:00", clock));
  }
  const auto utc = clock - minutes{offset->minutes} + duration_cast<milliseconds>(nanoseconds{time.nanosecond});
  const std::int64_t time_ms = utc.time_since_epoch().count();
  if (time_ms < 0) setting.refuse("'start' is before 1970, when Kafka's timestamps begin", R"(write "earliest")");
  return {.kind = Start::Kind::time, .time_ms = time_ms};
}

Start read_start(const Setting& setting) {
  constexpr auto choices = R"("earliest", "latest", or a date-time without quotes, such as 2026-03-01T09:00:00Z)";
  const toml::node& node = setting.node();
  if (const auto* date_time = node.as_date_time()) return read_start_time(setting, date_time->get());
  if (const auto* date = node.as_date()) return read_start_time(setting, toml::date_time{date->get()});
  if (node.is_table() && setting.find("mm2"))
    setting.refuse_as_planned("'start.mm2'", fmt::format("write {}", choices));
  if (!node.is_string()) setting.refuse_type(choices);

  const std::string word = setting.text();
  if (word == "earliest") return {.kind = Start::Kind::earliest};
  if (word == "latest") return {.kind = Start::Kind::latest};
  setting.refuse(fmt::format("'start' cannot be {:?}", word), fmt::format("write {}", choices));
}

Only read_only(const Setting& table) {
  if (!table.node().is_table()) table.refuse_type(R"(a table, such as { header = "region", matches = "eu" })");
  table.check_keys("'only'", {"header", "matches"}, {});
  const Setting matches = table.require("matches", "'only'", R"(matches = "eu")");
  return {.header = table.require("header", "'only'", R"(header = "region")").text(),
          .matches = matches.checked(NameRule::parse(matches.text()))};
}

void read_options(const Setting& table, Flow& flow) {
  if (const auto value = table.find("only"); value && !value->is_false()) flow.only = read_only(*value);
  if (const auto value = table.find("id")) flow.id = read_id(*value);
  if (const auto value = table.find("rename")) read_rename(*value, flow);
  if (const auto value = table.find("start")) flow.start = read_start(*value);
  if (const auto value = table.find("forward_mirrors")) flow.forward_mirrors = value->boolean();
  if (const auto value = table.find("commit_groups")) flow.commit_groups = value->boolean();
  if (const auto value = table.find("acls")) flow.acls = value->boolean();
  if (const auto value = table.find("allow_duplicates")) flow.allow_duplicates = value->boolean();
  if (const auto value = table.find("on_expired")) {
    flow.on_expired = value->one_of({"park", "skip"}) == "park" ? OnExpired::park : OnExpired::skip;
  }
  if (const auto value = table.find("replication_factor")) {
    flow.replication_factor = static_cast<std::int16_t>(value->integer(1, std::numeric_limits<std::int16_t>::max()));
  }
  if (const auto value = table.find("exclude_topic_config")) flow.exclude_topic_config = read_rules(*value);
  if (const auto value = table.find("topic_config")) {
    flow.topic_config = read_topic_config(*value, flow.exclude_topic_config);
  }
  if (const auto value = table.find("compression"); value && value->text() != "keep") {
    value->refuse_as_planned("'compression'", R"(write "keep", or remove it)");
  }
}

}  // namespace

Flow read_flow(const Setting& table, const Clusters& clusters) {
  Flow flow{.name = read_name(table)};
  const std::string title = fmt::format("[flows.{}]", flow.name);
  table.check_keys(title,
                   {"source", "target", "topics", "exclude_topics", "forward_mirrors", "rename", "groups",
                    "exclude_groups", "commit_groups", "start", "on_expired", "replication_factor", "topic_config",
                    "exclude_topic_config", "compression", "id", "acls", "allow_duplicates", "only"},
                   {"max_rate", "mm2_topics"});

  flow.source = find_cluster(table.require("source", title, R"(source = "CLUSTER")"), clusters);
  const Setting target = table.require("target", title, R"(target = "CLUSTER")");
  flow.target = find_cluster(target, clusters);
  if (flow.source.name == flow.target.name) {
    target.refuse(fmt::format("'{}' is both the source and the target", flow.source.name),
                  "name two different clusters");
  }
  read_choices(table, table.require("topics", title, R"(topics = ["orders"], or topics = [".*"] for all)"), flow);
  read_options(table, flow);
  return flow;
}

}  // namespace antipode::config
