#include "mirror/directions.h"

#include <algorithm>

namespace antipode::mirror {

const config::Cluster* cluster_named(const config::Flow& flow, std::string_view name) {
  for (const config::Cluster* cluster : {&flow.target, &flow.source}) {
    if (name == cluster->name || (cluster->local && name == "local")) return cluster;
  }
  return nullptr;
}

Task<Result<>> Directions::attach(Flow& first, Flow::Access access, Duration source_patience) {
  const auto attached = co_await first.attach(access, source_patience);
  if (first.source_away() || (attached && &first == &forward_ && !first.has_way_back())) co_return attached;
  const auto other = co_await opposite(first).attach(Flow::Access::read, source_patience);
  // Its cluster has just answered, so this journal could overrule the first and must not be passed over.
  co_return attached ? other : attached;
}

Flow& Directions::into(std::string_view cluster) {
  const config::Cluster* named = cluster_named(forward_.config(), cluster);
  ensure(named != nullptr, "the cluster is one of the flow's");
  return named == &forward_.config().target ? forward_ : backward_;
}

bool Directions::in_force(Flow& flow, Uuid topic) {
  const offsets::Standing here = flow.state().standing(topic);
  const offsets::TopicRecord* record = flow.state().topics.get(topic);
  const offsets::FlowState& other = opposite(flow).state();
  const offsets::Standing* there = other.standings.get(record != nullptr ? record->target_id : Uuid{});
  // A `reverse` that was cut short has yet to close the old direction.
  const bool overruled = !here.running() && there != nullptr && there->generation > here.generation;
  return !here.reversed() && !overruled;
}

std::vector<Flow*> Directions::in_use() {
  std::vector<Flow*> used;
  for (Flow* flow : {&forward_, &backward_}) {
    const auto holds = [&](const auto& topic) { return in_force(*flow, topic.first); };
    if (std::ranges::any_of(flow->state().topics, holds)) used.push_back(flow);
  }
  if (used.empty()) used.push_back(&forward_);
  return used;
}

Directions::Carrier Directions::carrying(const std::string& topic) {
  for (const auto name : {&offsets::TopicRecord::name, &offsets::TopicRecord::target_name}) {
    for (Flow* flow : {&forward_, &backward_}) {
      for (const auto& [id, record] : flow->state().topics) {
        if (record.*name == topic && in_force(*flow, id)) return {flow, record.name};
      }
    }
  }
  return {in_use().front(), topic};
}

}  // namespace antipode::mirror
