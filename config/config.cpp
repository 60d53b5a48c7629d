#include "config/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "config/read.h"

namespace antipode::config {
namespace {

constexpr std::size_t max_flows = 1000;

// What `rename` puts before and after a topic's name.
std::pair<std::string, std::string> affixes(std::string_view rename, std::string_view source) {
  const auto expand = [&](std::string_view part) {
    return part | std::views::split(std::string_view{"{source}"}) | std::views::join_with(source) |
           std::ranges::to<std::string>();
  };
  constexpr std::string_view placeholder = "{topic}";
  const std::size_t at = rename.find(placeholder);
  ensure(at != std::string_view::npos, "rename holds {topic}");
  return {expand(rename.substr(0, at)), expand(rename.substr(at + placeholder.size()))};
}

// Nothing unless `name` has both affixes, and something between them.
std::optional<std::string_view> between(std::string_view name, const std::pair<std::string, std::string>& affixes) {
  const auto& [prefix, suffix] = affixes;
  const std::size_t added = prefix.size() + suffix.size();
  if (name.size() <= added || !name.starts_with(prefix) || !name.ends_with(suffix)) return std::nullopt;
  return name.substr(prefix.size(), name.size() - added);
}

Clusters read_clusters(const Setting& root, const std::optional<Local>& local) {
  Clusters clusters;
  if (const auto tables = root.find("clusters")) {
    for (const Setting& table : tables->entries()) {
      clusters.emplace(table.name(), read_cluster(table));
      if (local && table.name() == local->name) {
        table.refuse_key(fmt::format("'{}' is also the name of the local logs", table.name()),
                         "set another name under [local]");
      }
    }
  }
  if (local) clusters["local"] = {.name = local->name, .bootstrap = std::vector{local->advertise}, .local = true};
  return clusters;
}

void check_journal_is_its_own(const Setting& table, const Flow& flow, const std::vector<Flow>& others) {
  if (!flow.id) return;
  const auto twin = std::ranges::find_if(
      others, [&](const Flow& other) { return other.id == flow.id && other.target.name == flow.target.name; });
  if (twin == others.end()) return;
  table.find("id")->refuse(fmt::format("flows '{}' and '{}' have the same id and target, so they would share a journal",
                                       twin->name, flow.name),
                           "give each its own id");
}

std::vector<Flow> read_flows(const Setting& root, const Clusters& clusters) {
  const auto tables = root.find("flows");
  if (!tables || tables->entries().empty()) {
    if (clusters.contains("local")) return {};
    tables.value_or(root).refuse_key("there are no flows",
                                     "add a [flows.NAME] table with source, target and topics, or a [local] table");
  }
  std::vector<Flow> flows;
  for (const Setting& table : tables->entries()) {
    if (flows.size() == max_flows) {
      table.refuse_key(fmt::format("there are more than the limit of {} flows", max_flows), "give a flow many topics");
    }
    Flow flow = read_flow(table, clusters);
    check_journal_is_its_own(table, flow, flows);
    flows.push_back(std::move(flow));
  }
  return flows;
}

Config read_config(const Setting& root, const std::filesystem::path& folder) {
  root.check_keys("the top level", {"data_dir", "clusters", "flows", "local"}, {"http"});
  const std::optional<Local> local = root.find("local").transform(read_local);
  return {.data_dir =
              root.find("data_dir").transform(&Setting::path).value_or((folder / "antipode-data").lexically_normal()),
          .flows = read_flows(root, read_clusters(root, local)),
          .local = local};
}

}  // namespace

Flow Flow::reversed() const {
  Flow back = *this;
  back.backward = true;
  std::swap(back.source, back.target);
  back.forward_mirrors = false;
  back.start = {};
  back.replication_factor.reset();
  back.only.reset();
  // A short retention on the file's target must not delete its source's history.
  for (const auto& [key, value] : std::exchange(back.topic_config, {})) {
    if (auto rule = NameRule::parse(key)) back.exclude_topic_config.push_back(std::move(*rule));
  }
  return back;
}

Choice Flow::choose_topic(std::string_view topic) const {
  if (!backward) return topics.choose(topic);
  const auto original = between(topic, affixes(rename, target.name));
  return original ? topics.choose(*original) : Choice{};
}

std::string Flow::target_topic(std::string_view topic) const {
  if (backward) return std::string(between(topic, affixes(rename, target.name)).value_or(topic));
  const auto [prefix, suffix] = affixes(rename, source.name);
  return fmt::format("{}{}{}", prefix, topic, suffix);
}

bool Flow::named_like_a_mirror_of_target(std::string_view topic) const {
  return !backward && between(topic, affixes(rename, target.name)).value_or(topic) != topic;
}

Result<Config> load(const std::filesystem::path& file) {
  if (file.extension() == ".properties") {
    return fail({.what = "this version does not support MirrorMaker 2's .properties files yet",
                 .fix = "write the clusters and flows as TOML; docs/configuration.md has an example",
                 .where = file.string()});
  }
  try {
    return parse_toml(file).transform([&](const toml::table& document) {
      return read_config(Setting{document}, std::filesystem::absolute(file).parent_path());
    });
  } catch (const Invalid& invalid) {
    return fail(invalid.error);
  }
}

}  // namespace antipode::config
