#include "mirror/topic_sync.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/log.h"
#include "mirror/group_plan.h"
#include "mirror/topic_settings.h"
#include "mirror/topic_setup.h"
#include "protocol/error_code.h"

namespace antipode::mirror {
namespace {

using offsets::Problem;
using Step = TopicPlan::Step;

// One broker's metadata may be behind another's for a moment.
constexpr Duration missing_for_sure = 3s;
constexpr Duration origins_life = 30s;

std::vector<TopicPlan*> at_step(std::map<std::string, TopicPlan>& plans, Step step) {
  std::vector<TopicPlan*> found;
  for (auto& [name, plan] : plans) {
    if (plan.step == step) found.push_back(&plan);
  }
  return found;
}

std::vector<std::string> names_of(const std::vector<TopicPlan*>& plans, std::string offsets::TopicRecord::* name) {
  std::vector<std::string> names;
  names.reserve(plans.size());
  for (const TopicPlan* plan : plans) names.push_back(plan->record.*name);
  return names;
}

bool has_written(const offsets::FlowState& state, const TopicPlan& plan, Uuid target_id) {
  return std::ranges::any_of(std::views::iota(0, plan.record.partitions), [&](std::int32_t partition) {
    const offsets::Progress* progress = state.progress_of({plan.id, partition});
    return progress != nullptr && progress->checkpoint.target_topic == target_id;
  });
}

bool has_code(const auto& result, protocol::ErrorCode code) {
  return !result && result.error().code == std::to_underlying(code);
}

}  // namespace

Task<TopicSync::Pass> TopicSync::pass() {
  pass_ = {};
  if (flow_.state().all_ended()) {
    pass_.topics.emplace();
    co_return std::move(pass_);
  }

  auto plans = co_await plan();
  if (!plans) co_return std::move(pass_);
  pass_.topics.emplace();
  co_await create(*plans);
  co_await adopt(*plans);
  co_await grow(*plans);
  co_await settings_.sync(at_step(*plans, Step::copy));
  pass_.notices.append_range(std::views::values(settings_.notices()));
  co_await explain_absences(*plans);
  left_out_.clear();
  for (auto& [name, plan] : *plans) conclude(plan);
  if (auto written = co_await flow_.journal().commit(std::exchange(entries_, {})); !written) pass_.topics.reset();
  co_return std::move(pass_);
}

void TopicSync::put_off(const Error& error, Side side) {
  pass_.notices.push_back(notice_of(error, side));
  // Such as a new topic whose leaders are still being chosen.
  if (error.code != 0 && error.outcome == Outcome::retryable) pass_.unfinished = true;
}

Task<std::optional<TopicSync::Plans>> TopicSync::plan() {
  Result<> source_reached;
  TaskGroup asking(flow_.loop());
  asking.spawn(flow_.source().refresh(), source_reached);
  const Result<> target_reached = co_await flow_.target().refresh();
  co_await asking.join();
  if (!source_reached) put_off(source_reached.error(), Side::source);
  if (!target_reached) put_off(target_reached.error(), Side::target);
  if (!source_reached || !target_reached) co_return std::nullopt;

  if (flow_.state().flow.empty()) {
    auto entries = co_await first_start(flow_);
    if (!entries) put_off(entries.error(), Side::source);
    if (!entries || !co_await flow_.journal().commit(std::move(*entries))) co_return std::nullopt;
  }
  for (std::string& warning : unmatched_entries(flow_.config(), flow_.source().metadata())) {
    if (warned_.insert(warning).second) log::warning("{}: {}", flow_.config().name, warning);
  }

  // A topic that appears while the origins are being read could be a mirror that they do not show yet.
  const cluster::Metadata source = flow_.source().metadata();
  const auto plan_with = [&](const Origins& origins) {
    return plan_topics(flow_.config(), flow_.state(), source, flow_.target().metadata(), origins);
  };
  const auto unlinked = [](const auto& entry) {
    return entry.second.mirrored() && entry.second.record.target_id.nil();
  };
  // Old origins may keep a topic out for a while, but only fresh ones let it in.
  if (flow_.loop().now() - origins_read_at_ > origins_life) origins_ = {};
  Plans plans = plan_with(origins_);
  if (std::ranges::none_of(plans, unlinked)) co_return plans;
  auto origins = co_await origin_reader_.read();
  if (origins) {
    plans = plan_with(*origins);
    origins_ = std::move(*origins);
    origins_read_at_ = flow_.loop().now();
    // A mirror that is only announced may soon get another name, or none.
    std::erase_if(origins_.mirrors, [](const auto& mirror) { return mirror.second.target_id.nil(); });
    co_return plans;
  }
  put_off(origins.error(), Side::source);
  std::erase_if(plans, unlinked);
  co_return plans;
}

Task<> TopicSync::create(Plans& plans) {
  auto names = names_of(at_step(plans, Step::create), &offsets::TopicRecord::name);
  for (const auto& [name, result] : co_await create_mirrors(flow_, std::move(names), flow_.journal_topic(), false)) {
    if (result) {
      log::info("{}: created '{}' on '{}'", flow_.config().name, plans.at(name).record.target_name,
                flow_.target().name());
      created_.insert(name);
    }
    if (result || has_code(result, protocol::ErrorCode::topic_already_exists)) {
      pass_.unfinished = true;
    } else {
      put_off(result.error(), Side::target);
    }
  }
}

// Nothing on a topic is touched until it is known to be empty, or the user has said to go on: a shorter retention
// alone would delete a stranger's records.
Task<> TopicSync::adopt(Plans& plans) {
  const std::vector<TopicPlan*> candidates = at_step(plans, Step::adopt);
  auto empty = co_await find_empty(flow_.target(), names_of(candidates, &offsets::TopicRecord::target_name));
  std::vector<TopicPlan*> adopted;
  for (TopicPlan* plan : candidates) {
    offsets::TopicRecord& record = plan->record;
    const cluster::TopicInfo* info = flow_.target().metadata().topic(record.target_name);
    if (info == nullptr || !empty.contains(record.target_name)) continue;
    const Result<bool>& is_empty = empty.at(record.target_name);
    record.continues = record.continues || decided(*plan, Problem::Kind::foreign_data);
    if (has_written(flow_.state(), *plan, info->id)) {  // A dead daemon's announcement has landed late.
      record.target_id = info->id;
      plan->step = Step::copy;
    } else if (!is_empty) {
      put_off(is_empty.error(), Side::target);
      pass_.unfinished = pass_.unfinished || created_.contains(record.name);
    } else if (info->id.nil()) {
      put_off({.what = fmt::format("'{}' has no topic id", record.target_name),
               .fix = "set the target's inter.broker.protocol.version to 2.8 or later"},
              Side::target);
    } else if (*is_empty || record.continues) {
      record.target_id = info->id;
      adopted.push_back(plan);
    } else {
      publish(*plan, holds_foreign_data(record.target_name));
    }
  }

  const auto noted = co_await note_baselines(adopted);
  if (!noted) put_off(noted.error(), Side::target);
  for (TopicPlan* plan : adopted) {
    if (noted) {
      plan->step = Step::copy;
      created_.erase(plan->record.name);
    } else {
      plan->record.target_id = {};
    }
  }
}

Task<Result<>> TopicSync::note_baselines(const std::vector<TopicPlan*>& plans) {
  TopicIds ids;
  for (const TopicPlan* plan : plans) {
    if (!created_.contains(plan->record.name)) ids[plan->record.target_name] = plan->record.target_id;
  }
  const auto claims = co_await baseline_claims(flow_, std::move(ids));
  co_return claims.transform([this](const offsets::Entries& entries) { entries_.append_range(entries); });
}

Task<> TopicSync::grow(Plans& plans) {
  std::map<std::string, std::int32_t> counts;
  for (const TopicPlan* plan : at_step(plans, Step::copy)) {
    if (std::cmp_less(places_of(flow_.target(), plan->record.target_name).size(), plan->record.partitions)) {
      counts[plan->record.target_name] = plan->record.partitions;
    }
  }
  for (const auto& [name, result] : co_await grow_topics(flow_.target(), std::move(counts))) {
    // The second means that it has them already.
    if (result || has_code(result, protocol::ErrorCode::invalid_partitions)) {
      pass_.unfinished = true;
    } else {
      put_off(result.error(), Side::target);
    }
  }
}

// A topic that we may not see is not listed either.
Task<> TopicSync::explain_absences(Plans& plans) {
  for (const auto& [step, side] : {std::pair(Step::source_gone, Side::source), {Step::target_gone, Side::target}}) {
    const std::vector<TopicPlan*> absent = at_step(plans, step);
    const auto names =
        names_of(absent, side == Side::source ? &offsets::TopicRecord::name : &offsets::TopicRecord::target_name);
    const auto found = co_await look_up_topics(side == Side::source ? flow_.source() : flow_.target(), names);
    for (std::size_t i = 0; i < absent.size(); ++i) {
      const Result<Uuid>& id = found.at(names[i]);
      if (has_code(id, protocol::ErrorCode::unknown_topic_or_partition)) continue;
      if (!id) put_off(id.error(), side);
      absent[i]->step = Step::copy;
    }
  }
}

// Whether the user has chosen to go past this problem of the whole topic.
bool TopicSync::decided(const TopicPlan& plan, Problem::Kind kind) const {
  for (PartitionId id{plan.id}; id.partition < plan.record.partitions; ++id.partition) {
    const Problem* problem = flow_.state().problems.get(id);
    if (problem == nullptr || problem->kind != kind || !problem->whole_topic) continue;
    const offsets::Remedy* remedy = flow_.state().remedy_for(id, *problem);
    if (remedy != nullptr && *remedy != offsets::Remedy::retry) return true;
  }
  return false;
}

void TopicSync::conclude(TopicPlan& plan) {
  const Time now = flow_.loop().now();
  if (plan.refused) pass_.notices.push_back(both_ways_refusal(plan.record.name));
  // A command may have ended it during this pass.
  if (plan.mirrored() && !flow_.state().running(plan.id)) return;

  if (plan.step != Step::target_gone && plan.step != Step::target_recreated) missing_since_.erase(plan.id);
  switch (plan.step) {
    case Step::leave:
      left_out_.insert(plan.id);
      return;
    case Step::ended:
      return;
    case Step::withdraw:
      flow_.state().forget(plan.id, entries_);
      return;
    case Step::announce:
      pass_.unfinished = true;
      break;
    case Step::create:
    case Step::adopt:
      break;
    case Step::copy:
    case Step::source_gone:
      publish(plan);
      break;
    case Step::source_recreated:
      if (decided(plan, Problem::Kind::source_recreated)) {
        restart_source(plan);
      } else {
        publish(plan, Problem{.kind = Problem::Kind::source_recreated,
                              .message = "the source topic was deleted and created again",
                              .whole_topic = true});
      }
      break;
    case Step::target_gone:
    case Step::target_recreated:
      if (decided(plan, Problem::Kind::target_lost)) {
        plan.record.target_id = {};
        plan.record.continues = false;
        pass_.unfinished = true;
      } else if (now - missing_since_.try_emplace(plan.id, now).first->second < missing_for_sure) {
        publish(plan);
      } else {
        publish(plan, Problem{.kind = Problem::Kind::target_lost,
                              .message = fmt::format("the target topic '{}' was deleted{}", plan.record.target_name,
                                                     plan.step == Step::target_gone ? "" : " and created again"),
                              .whole_topic = true});
      }
      break;
  }
  const offsets::TopicRecord* stored = flow_.state().topics.get(plan.id);
  if (stored == nullptr || *stored != plan.record) entries_.push_back(offsets::Topics::put(plan.id, plan.record));
}

void TopicSync::restart_source(TopicPlan& plan) {
  const cluster::TopicInfo* info = flow_.source().metadata().topic(plan.record.name);
  if (info == nullptr || info->id == plan.id) return;
  flow_.state().forget(plan.id, entries_);
  plan.id = info->id;
  plan.record.partitions = static_cast<std::int32_t>(info->partitions.size());
  plan.record.target_id = {};
  plan.record.continues = true;
  flow_.state().record(
      {plan.id, 0}, flow_.loop().wall_ms(),
      {.cause = "source_recreated", .message = "the mirror holds an earlier topic of this name, then this one"},
      entries_);
  pass_.unfinished = true;
}

void TopicSync::publish(const TopicPlan& plan, std::optional<Problem> blocked) {
  const offsets::TopicRecord& record = plan.record;
  MirroredTopic topic{.id = plan.id,
                      .name = record.name,
                      .target_id = record.target_id,
                      .target_name = record.target_name,
                      .partitions = record.partitions,
                      .continues = record.continues,
                      .source_gone = plan.step == Step::source_gone,
                      .blocked = std::move(blocked)};
  if (const SettingsSync::Known* settings = settings_.known(record.target_id)) {
    if (!keeps_timestamps(settings->target)) return;  // The failure to change that is among the notices.
    if (flow_.config().only && tombstone_life_ms(settings->source)) {
      pass_.notices.push_back(filter_on_compacted(record.name));
      return;
    }
    topic.limits = limits_of(settings->target);
    topic.tombstone_life_ms = tombstone_life_ms(settings->source);
  } else if (!topic.blocked && !topic.source_gone) {
    pass_.unfinished = pass_.unfinished || missing_since_.contains(plan.id);
    return;
  }
  pass_.topics->emplace(plan.id, std::move(topic));
}

}  // namespace antipode::mirror
