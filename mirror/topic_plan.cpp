#include "mirror/topic_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace antipode::mirror {
namespace {

using Step = TopicPlan::Step;
using Kind = config::Choice::Kind;

struct Planner {
  const config::Flow& flow;
  const offsets::FlowState& state;
  const cluster::Metadata& source;
  const cluster::Metadata& target;
  const Origins& origins;

  // The clusters that a source topic's records came through before the source.
  [[nodiscard]] std::vector<std::string> upstream_of(const std::string& name, Uuid id) const {
    std::vector<std::string> upstream;
    if (state.standings.contains(id)) return upstream;  // `reverse` carries what was written here.

    for (auto [mirror, end] = origins.mirrors.equal_range(name); mirror != end; ++mirror) {
      const offsets::TopicRecord& record = mirror->second;
      if (record.target_id.nil() || record.target_id == id) upstream.append_range(record.origins);
    }
    // Once promoted it is the source's own topic, though its older records still may not go back.
    if (origins.promoted.contains(id) && !std::ranges::contains(upstream, target.cluster_id)) return {};
    if (upstream.empty() && !origins.complete && flow.named_like_a_mirror_of_target(name)) {
      upstream.push_back(target.cluster_id);
    }
    return upstream;
  }

  // Sets the plan's reason, and says whether the topic is wanted. The record's origins must be known.
  bool choose(TopicPlan& plan) const {
    const config::Choice choice = flow.choose_topic(plan.record.name);
    plan.reason = explain(choice, "topics");
    if (!choice.chosen()) return false;
    if (std::ranges::contains(plan.record.origins, target.cluster_id)) {
      plan.reason +=
          fmt::format(", but it is a mirror whose records came through '{}', so they would loop", flow.target.name);
      plan.refused = choice.kind == Kind::named && !flow.backward && plan.record.target_name == plan.record.name;
      return false;
    }
    if (plan.record.origins.size() > 1 && (flow.backward || (choice.kind == Kind::matched && !flow.forward_mirrors))) {
      plan.reason += flow.backward ? ", but it is another flow's mirror"
                                   : ", but it is itself a mirror and forward_mirrors is false";
      return false;
    }
    if (state.bystanders.contains(plan.id)) {
      plan.reason += fmt::format(", but it belongs to '{}' alone", flow.source.name);
      return false;
    }
    if (!state.running(plan.id)) {
      plan.reason += fmt::format(", but new topics are not mirrored into '{}' at present", flow.target.name);
      return false;
    }
    if (plan.id.nil()) {
      plan.reason += ", but it has no topic id, which needs inter.broker.protocol.version 2.8 or later";
      return false;
    }
    return true;
  }

  [[nodiscard]] TopicPlan unlinked(const std::string& name, const cluster::TopicInfo& info,
                                   const offsets::TopicRecord* announced) const {
    TopicPlan plan{.id = info.id, .record = announced != nullptr ? *announced : offsets::TopicRecord{.name = name}};
    plan.record.target_name = flow.target_topic(name);
    plan.record.partitions = static_cast<std::int32_t>(info.partitions.size());
    plan.record.origins = upstream_of(name, info.id);
    plan.record.origins.push_back(source.cluster_id);
    if (!choose(plan)) {
      plan.step = announced != nullptr ? Step::withdraw : Step::leave;
    } else if (announced == nullptr || announced->target_name != plan.record.target_name) {
      plan.step = Step::announce;
    } else {
      plan.step = target.topic(plan.record.target_name) == nullptr ? Step::create : Step::adopt;
    }
    return plan;
  }

  [[nodiscard]] TopicPlan ended(Uuid id, const offsets::TopicRecord& record) const {
    const cluster::TopicInfo* on_source = source.topic(record.name);
    // The other direction has all its history, and a new topic of this name starts afresh.
    const bool replaced = state.standing(id).reversed() && on_source != nullptr && on_source->id != id;
    return {.step = replaced && state.running({}) ? Step::withdraw : Step::ended,
            .reason = fmt::format("it has moved to '{}'", flow.target.name),
            .id = id,
            .record = record};
  }

  [[nodiscard]] TopicPlan linked(Uuid id, const offsets::TopicRecord& record) const {
    TopicPlan plan{.id = id, .record = record};
    if (!choose(plan)) return plan;
    if (flow.target_topic(record.name) != record.target_name) {
      plan.reason += fmt::format("; it keeps its mirror '{}', made under an earlier `rename`", record.target_name);
    }
    const cluster::TopicInfo* on_source = source.topic(record.name);
    const cluster::TopicInfo* on_target = target.topic(record.target_name);
    if (on_source == nullptr) {
      plan.step = Step::source_gone;
    } else if (on_source->id != id) {
      plan.step = Step::source_recreated;
    } else if (on_target == nullptr) {
      plan.step = Step::target_gone;
    } else if (on_target->id != record.target_id) {
      plan.step = Step::target_recreated;
    } else {
      plan.step = Step::copy;
      plan.record.partitions = std::max(record.partitions, static_cast<std::int32_t>(on_source->partitions.size()));
    }
    return plan;
  }
};

}  // namespace

std::map<std::string, TopicPlan> plan_topics(const config::Flow& flow, const offsets::FlowState& state,
                                             const cluster::Metadata& source, const cluster::Metadata& target,
                                             const Origins& origins) {
  const Planner planner{flow, state, source, target, origins};
  std::map<std::string, TopicPlan> plans;
  for (const auto& [id, record] : state.topics) {
    const cluster::TopicInfo* on_source = source.topic(record.name);
    if (!state.running(id)) {
      plans[record.name] = planner.ended(id, record);
    } else if (!record.target_id.nil()) {
      plans[record.name] = planner.linked(id, record);
    } else if (on_source != nullptr && on_source->id == id) {
      plans[record.name] = planner.unlinked(record.name, *on_source, &record);
    } else {
      plans[record.name] = {.step = Step::withdraw, .reason = "it was deleted", .id = id, .record = record};
    }
  }
  for (const auto& [name, info] : source.topics) {
    if (!plans.contains(name)) plans[name] = planner.unlinked(name, info, nullptr);
  }
  return plans;
}

offsets::Notice both_ways_refusal(const std::string& topic) {
  return {.cause = "both_ways",
          .message = fmt::format("'{}' cannot be mirrored in both directions under one name", topic),
          .fix = R"(set rename = "{source}.{topic}" in both flows; to change direction, use `antipode reverse`)"};
}

std::string explain(const config::Choice& choice, std::string_view key) {
  switch (choice.kind) {
    case Kind::named:
      return fmt::format("named by '{}' in {}", choice.rule, key);
    case Kind::matched:
      return fmt::format("matched by '{}' in {}", choice.rule, key);
    case Kind::excluded:
      return fmt::format("excluded by '{}' in exclude_{}", choice.rule, key);
    case Kind::reserved:
      return fmt::format("patterns such as '{}' never match __* or antipode.*", choice.rule);
    case Kind::unmatched:
      break;
  }
  return fmt::format("no entry of {} matches it", key);
}

std::vector<std::string> unmatched_entries(const config::Flow& flow, const cluster::Metadata& source) {
  std::vector<std::string> warnings;
  if (flow.backward) return warnings;
  for (const config::NameRule& rule : flow.topics.include) {
    const config::NameFilter alone{.include = {rule}};
    const auto chooses = [&](const std::string& name) { return alone.choose(name).chosen(); };
    if (rule.literal() ? source.topics.contains(rule.text())
                       : std::ranges::any_of(std::views::keys(source.topics), chooses))
      continue;
    warnings.push_back(fmt::format("'{}' in topics matches nothing on '{}'", rule.text(), flow.source.name));
  }
  return warnings;
}

}  // namespace antipode::mirror
