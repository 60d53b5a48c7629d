#include "failover/selection.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "mirror/control.h"

namespace antipode::failover {
namespace {

constexpr std::size_t names_listed = 20;

// Crosses off in `unseen` the names that it finds.
std::vector<Uuid> chosen_in(mirror::Directions& directions, mirror::Flow& flow, const std::set<std::string>& names,
                            std::set<std::string>& unseen) {
  std::map<std::string_view, Uuid> by_name;
  for (const auto& [id, topic] : flow.state().topics) {
    const bool named = names.contains(topic.name) || names.contains(topic.target_name);
    if (names.empty() ? !flow.config().choose_topic(topic.name).chosen() : !named) continue;
    unseen.erase(topic.name);
    unseen.erase(topic.target_name);
    if (directions.in_force(flow, id)) by_name[topic.name] = id;
  }
  return std::ranges::to<std::vector>(std::views::values(by_name));
}

}  // namespace

Result<Selection> select_topics(mirror::Directions& directions, mirror::Flow& flow,
                                const std::vector<std::string>& names) {
  const std::set<std::string> wanted(names.begin(), names.end());
  std::set<std::string> unseen = wanted;
  Selection selection{.here = chosen_in(directions, flow, wanted, unseen),
                      .opposite = chosen_in(directions, directions.opposite(flow), wanted, unseen),
                      .whole = names.empty()};
  if (unseen.empty()) return selection;
  return fail(fmt::format("flow '{}' mirrors no topic '{}'", flow.config().name, *unseen.begin()),
              "`antipode status --partitions` lists its topics");
}

std::vector<PartitionId> partitions_of(const offsets::FlowState& state, const std::vector<Uuid>& topics) {
  std::vector<PartitionId> partitions;
  for (const Uuid topic : topics) {
    for (PartitionId id{topic}; id.partition < state.topics.at(topic).partitions; ++id.partition)
      partitions.push_back(id);
  }
  return partitions;
}

std::vector<cluster::Place> source_places(const offsets::FlowState& state, const std::vector<PartitionId>& partitions) {
  std::vector<cluster::Place> places;
  places.reserve(partitions.size());
  for (const PartitionId id : partitions) places.push_back({state.topics.at(id.topic).name, id});
  return places;
}

std::string listed(const std::vector<std::string>& names) {
  const std::string first = fmt::format("{}", fmt::join(std::views::take(names, names_listed), ", "));
  return names.size() <= names_listed ? first : fmt::format("{} and {} more", first, names.size() - names_listed);
}

std::string listed(const offsets::FlowState& state, const std::vector<Uuid>& topics) {
  return listed(std::ranges::to<std::vector>(
      std::views::transform(topics, [&](Uuid id) { return fmt::format("'{}'", state.topics.at(id).name); })));
}

void warn_of_accepted_strangers(mirror::Flow& flow, const std::vector<Uuid>& topics,
                                std::vector<std::string>& warnings) {
  const offsets::FlowState& state = flow.state();
  std::vector<std::string> partitions;
  for (const cluster::Place& place : source_places(state, partitions_of(state, topics))) {
    if (std::ranges::contains(std::views::values(state.incidents.under(place.id)), "foreign_data",
                              &offsets::Incident::cause))
      partitions.push_back(format_as(place));
  }
  if (partitions.empty()) return;
  warnings.push_back(fmt::format("accepted records of other writers stay on '{}' alone, and groups may pass them: {}",
                                 flow.target().name(), listed(partitions)));
}

Task<Result<>> record(mirror::Flow& flow, offsets::Entries entries) {
  if (const auto written = co_await mirror::write_order(flow, std::move(entries)); !written)
    co_return fail(written.error());
  co_return co_await flow.journal().catch_up();
}

}  // namespace antipode::failover
