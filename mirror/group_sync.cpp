#include "mirror/group_sync.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "cluster/topic_admin.h"
#include "protocol/error_code.h"

namespace antipode::mirror {
namespace {

using offsets::GroupRecord;

// As long as Kafka keeps an unused group. If it comes back sooner, its positions on the target are still known as ours.
constexpr Duration memory_of_gone_groups = std::chrono::days(7);
// Long enough for the command that made a claim to have committed.
constexpr Duration claim_life = 1min;

}  // namespace

Duration GroupSync::period() const { return 500ms + 200us * static_cast<std::int64_t>(flow_.state().groups.size()); }

Task<Result<>> GroupSync::pass() {
  outcome_ = {};
  const std::int64_t started_ms = flow_.loop().wall_ms();
  offsets::Entries housekeeping;
  absorb_claims(housekeeping);
  if (auto written = co_await flow_.journal().commit(std::exchange(housekeeping, {})); !written) co_return written;
  // The source first: a group that stops there and then starts on the target must not seem to do so the other way
  // round.
  auto groups = co_await read_source(housekeeping);
  if (auto written = co_await flow_.journal().commit(std::move(housekeeping)); !written) co_return written;
  co_await carry_out(co_await plan(std::move(groups)));
  if (outcome_) {
    lease_.report().groups_synced_ms = started_ms;
    synced_at_ = flow_.loop().now();
  }
  co_return outcome_;
}

void GroupSync::absorb_claims(offsets::Entries& entries) const {
  const std::int64_t now_ms = flow_.loop().wall_ms();
  std::map<std::string, GroupRecord> changed;
  offsets::Entries removals;
  for (const auto& [key, positions] : flow_.state().claims) {
    if (now_ms - key.second < to_ms(claim_life)) continue;
    const GroupRecord* stored = flow_.state().groups.get(key.first);
    add_own(changed.try_emplace(key.first, stored != nullptr ? *stored : GroupRecord{.gone_since_ms = now_ms})
                .first->second.ours,
            positions);
    removals.push_back(offsets::Claims::remove(key));
  }
  for (const auto& [group, record] : changed) put_if_changed(group, record, entries);
  entries.append_range(removals);
}

// The positions of each live group: fresh where the source answers, and otherwise as journalled.
Task<std::map<std::string, GroupSync::SourcePositions>> GroupSync::read_source(offsets::Entries& entries) {
  const auto chosen = [this](const std::string& group) { return flow_.config().groups.choose(group).chosen(); };
  const auto listing = co_await on_source_.list();
  if (listing.gap) outcome_ = fail(*listing.gap);
  const auto fetched = co_await on_source_.fetch(
      std::ranges::to<std::vector>(std::views::keys(listing.has_members) | std::views::filter(chosen)));
  const TopicIds readable = co_await confirm_ids(fetched);

  std::map<std::string, SourcePositions> groups;
  for (const auto& [group, commits] : fetched) {
    if (!commits) outcome_ = fail(commits.error());
    groups[group] = commits ? update(group, by_id(*commits, readable), readable) : update(group, {}, {});
  }
  const std::int64_t now_ms = flow_.loop().wall_ms();
  for (const auto& [group, record] : flow_.state().groups) {
    const bool known = fetched.contains(group) ? fetched.at(group).has_value() : !listing.gap || !chosen(group);
    if (!known) groups[group] = record.gone_since_ms == 0 ? update(group, {}, {}) : SourcePositions{};
    if (!known || !groups[group].empty()) continue;
    if (record.gone_since_ms == 0) {
      GroupRecord gone = record;
      gone.gone_since_ms = now_ms;
      entries.push_back(offsets::Groups::put(group, gone));
    } else if (now_ms - record.gone_since_ms > to_ms(memory_of_gone_groups)) {
      entries.push_back(offsets::Groups::remove(group));
    }
  }
  std::erase_if(groups, [](const auto& group) { return group.second.empty(); });
  co_return groups;
}

// Positions come by topic name. One that has changed could be in a new topic of that name, so the id is asked again.
Task<TopicIds> GroupSync::confirm_ids(const cluster::ByGroup<cluster::Commits>& fetched) {
  TopicIds ids;
  for (const auto& [id, topic] : topics_) {
    const cluster::TopicInfo* info = flow_.source().metadata().topic(topic.name);
    if (info != nullptr && info->id == id) ids[topic.name] = id;
  }
  std::set<std::string> changed;
  for (const auto& [group, commits] : fetched) {
    if (!commits) continue;
    const GroupRecord* stored = flow_.state().groups.get(group);
    for (const auto& [id, commit] : by_id(*commits, ids)) {
      const bool same =
          stored != nullptr && stored->positions.contains(id) && stored->positions.at(id).offset.value == commit.offset;
      if (!same) changed.insert(topics_.at(id.topic).name);
    }
  }
  for (const auto& [name, id] : co_await look_up_topics(flow_.source(), {changed.begin(), changed.end()})) {
    if (!id) outcome_ = fail(id.error());
    if (!id || *id != ids[name]) ids.erase(name);
  }
  co_return ids;
}

GroupSync::SourcePositions GroupSync::update(const std::string& group, const Positions& fresh,
                                             const TopicIds& readable) const {
  // Past a truncation, the same offsets name other records.
  const auto trusted = [&](PartitionId id) {
    const offsets::Problem* problem = flow_.state().problems.get(id);
    return topics_.contains(id.topic) && readable.contains(topics_.at(id.topic).name) &&
           (problem == nullptr || problem->kind != offsets::Problem::Kind::source_truncated);
  };
  SourcePositions positions;
  if (const GroupRecord* stored = flow_.state().groups.get(group); stored != nullptr && stored->gone_since_ms == 0) {
    for (const auto& [id, position] : stored->positions) {
      if (topics_.contains(id.topic) && !trusted(id)) positions[id] = position;
    }
  }
  for (const auto& [id, commit] : fresh) {
    if (trusted(id)) positions[id] = {{commit.offset}, commit.metadata};
  }
  return positions;
}

Task<std::map<std::string, GroupPlan>> GroupSync::plan(std::map<std::string, SourcePositions> groups) {
  cluster::GroupAdmin::Listing listing;
  cluster::ByGroup<cluster::Commits> fetched;
  if (flow_.config().commit_groups && !groups.empty()) {
    listing = co_await on_target_.list();
    fetched = co_await on_target_.fetch(std::ranges::to<std::vector>(std::views::keys(groups)));
  }
  TopicIds mirrors;
  for (const auto& [id, topic] : topics_) {
    if (!topic.target_id.nil()) mirrors[topic.target_name] = topic.target_id;
  }

  const bool watched = flow_.loop().now() - synced_at_ < 4 * period();
  std::map<std::string, GroupPlan> plans;
  for (auto& [group, positions] : groups) {
    const auto commits = fetched.find(group);
    std::optional<OnTarget> on_target;
    if (commits != fetched.end() && commits->second)
      on_target = {by_id(*commits->second, mirrors), listing.has_members[group], watched};
    GroupPlan& plan = plans[group] = plan_group(flow_.state(), group, std::move(positions), on_target);
    if (commits != fetched.end() && !commits->second) {
      outcome_ = fail(commits->second.error());
      plan.done = plan.announced;
    }
  }
  co_return plans;
}

Task<> GroupSync::carry_out(std::map<std::string, GroupPlan> plans) {
  offsets::Entries entries;
  std::map<std::string, cluster::Commits> commits;
  for (auto& [group, plan] : plans) {
    put_if_changed(group, plan.commits.empty() ? plan.done : plan.announced, entries);
    if (!plan.commits.empty()) commits[group] = std::move(plan.commits);
  }
  if (!co_await flow_.journal().commit(std::exchange(entries, {})) || !lease_.valid()) {
    outcome_ = fail("the lease has run out");
    co_return;
  }
  for (const auto& [group, result] : co_await on_target_.commit(std::move(commits))) {
    GroupPlan& plan = plans.at(group);
    if (result) {
      put_if_changed(group, plan.done, entries);
    } else if (result.error().outcome == Outcome::refused) {
      const bool joined = result.error().code == std::to_underlying(protocol::ErrorCode::unknown_member_id);
      plan.announced.state = GroupRecord::State::skipped;
      plan.announced.reason = joined ? "it has members on the target" : result.error().what;
      put_if_changed(group, plan.announced, entries);
    } else {
      outcome_ = result;
    }
  }
  if (auto written = co_await flow_.journal().commit(std::move(entries)); !written) outcome_ = written;
}

void GroupSync::put_if_changed(const std::string& group, const GroupRecord& record, offsets::Entries& entries) const {
  const GroupRecord* stored = flow_.state().groups.get(group);
  if (stored == nullptr || *stored != record) entries.push_back(offsets::Groups::put(group, record));
}

}  // namespace antipode::mirror
