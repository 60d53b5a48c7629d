#include "mirror/group_sync.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "mirror/two_way_groups.h"
#include "protocol/error_code.h"

namespace antipode::mirror {
namespace {

using offsets::GroupRecord;
using offsets::SourcePositions;

// As long as Kafka keeps an unused group. If it comes back sooner, its positions on the target are still known as ours.
constexpr Duration memory_of_gone_groups = std::chrono::days(7);
// Long enough for the command that made a claim to have committed.
constexpr Duration claim_life = 1min;

// A command may yet need these, so they stay as they were until the topic is reversed.
SourcePositions ended_positions(const offsets::FlowState& state, const std::string& group) {
  const GroupRecord* stored = state.groups.get(group);
  if (stored == nullptr || stored->gone_since_ms != 0 || state.standings.empty()) return {};
  SourcePositions positions = stored->positions;
  std::erase_if(positions, [&](const auto& position) {
    const offsets::Standing standing = state.standing(position.first.topic);
    return standing.running() || standing.reversed();
  });
  return positions;
}

}  // namespace

Duration GroupSync::period() const { return 500ms + 200us * static_cast<std::int64_t>(flow_.state().groups.size()); }

Task<Result<>> GroupSync::pass() {
  outcome_ = {};
  const std::int64_t started_ms = flow_.loop().wall_ms();
  if (flow_.state().all_ended()) {
    lease_.report().groups_synced_ms = started_ms;
    co_return {};
  }
  offsets::Entries housekeeping;

  absorb_claims(housekeeping);
  if (auto written = co_await flow_.journal().commit(std::exchange(housekeeping, {})); !written) co_return written;
  // The source first: a group that stops there and then starts on the target must not seem to do so the other way
  // round.
  auto groups = co_await read_source(housekeeping);
  history_.see(flow_.state(), groups, flow_.loop().wall_ms());
  if (history_.waiting() && !source_is_silent_) co_await survey_.survey_source();
  housekeeping.append_range(history_.settle(flow_.state(), groups, history_.waiting() ? survey_.arrived_ms() : 0));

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
Task<GroupSync::Groups> GroupSync::read_source(offsets::Entries& entries) {
  const auto reading = co_await on_source_.read(std::ranges::to<std::set>(std::views::keys(topics_)));
  outcome_ = reading.outcome;
  source_was_silent_ = std::exchange(source_is_silent_, !reading.complete && reading.groups.empty());
  note_homes(reading, entries);

  Groups groups;
  for (const auto& [group, positions] : reading.groups)
    groups[group] = positions ? update(group, *positions, reading.readable) : update(group, {}, {});
  const std::int64_t now_ms = flow_.loop().wall_ms();
  for (const auto& [group, record] : flow_.state().groups) {
    const auto read = reading.groups.find(group);
    const bool known = read != reading.groups.end() ? read->second.has_value()
                                                    : reading.complete || !flow_.config().groups.choose(group).chosen();
    if (read == reading.groups.end())
      groups[group] = known ? ended_positions(flow_.state(), group) : update(group, {}, {});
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

void GroupSync::note_homes(const SourceGroups::Reading& reading, offsets::Entries& entries) const {
  for (const auto& [id, name] : reading.homes) {
    if (!flow_.state().homes.contains(id)) entries.push_back(offsets::Homes::put(id, name));
  }
  for (const auto& [id, name] : flow_.state().homes) {
    const cluster::TopicInfo* info = flow_.target().metadata().topic(name);
    if ((info == nullptr || info->id != id) && !reading.homes.contains(id))
      entries.push_back(offsets::Homes::remove(id));
  }
}

SourcePositions GroupSync::update(const std::string& group, const SourcePositions& fresh,
                                  const std::set<Uuid>& readable) const {
  const offsets::FlowState& state = flow_.state();
  // Past a truncation, the same offsets name other records.
  const auto trusted = [&](PartitionId id) {
    const offsets::Problem* problem = state.problems.get(id);
    return readable.contains(id.topic) && state.running(id.topic) &&
           (problem == nullptr || problem->kind != offsets::Problem::Kind::source_truncated);
  };
  SourcePositions positions = ended_positions(state, group);
  if (const GroupRecord* stored = state.groups.get(group); stored != nullptr && stored->gone_since_ms == 0) {
    for (const auto& [id, position] : stored->positions) {
      // A topic that a command has just set running is not among `topics_` yet.
      const bool followed = topics_.contains(id.topic) || state.standings.contains(id.topic) ||
                            (state.homes.contains(id.topic) && readable.empty());
      if (followed && state.running(id.topic) && !trusted(id)) positions[id] = position;
    }
  }
  for (const auto& [id, position] : fresh) {
    if (trusted(id)) positions[id] = position;
  }
  return positions;
}

Task<std::map<std::string, GroupPlan>> GroupSync::plan(Groups groups) {
  cluster::GroupAdmin::Listing listing;
  cluster::ByGroup<cluster::Commits> fetched;
  if (flow_.config().commit_groups && !groups.empty()) {
    listing = co_await on_target_.list();
    fetched = co_await on_target_.fetch(std::ranges::to<std::vector>(std::views::keys(groups)));
  }
  const offsets::FlowState& state = flow_.state();
  TopicIds mirrors;
  for (const auto& [id, topic] : state.topics) {
    const bool followed = topics_.contains(id) || state.standings.contains(id);
    if (followed && !topic.target_id.nil() && state.running(id)) mirrors[topic.target_name] = topic.target_id;
  }

  const bool watched = flow_.loop().now() - synced_at_ < 4 * period();
  const auto opposites = on_source_.counterflows().states();
  std::map<std::string, GroupPlan> plans;
  for (auto& [group, positions] : groups) {
    const auto commits = fetched.find(group);
    std::optional<OnTarget> on_target;
    if (commits != fetched.end() && commits->second) {
      on_target = {.positions = positions_on_target(state, *commits->second, mirrors, positions),
                   .has_members = listing.has_members[group],
                   .watched = watched,
                   .source_returned = source_was_silent_};
      on_target->lead = lead_of(state, opposites, group, on_target->positions);
    }
    GroupPlan& plan = plans[group] = plan_group(state, group, std::move(positions), on_target);
    if (commits != fetched.end() && !commits->second) {
      outcome_ = fail(commits->second.error());
      plan.done = plan.announced;
    }
  }
  co_return plans;
}

Task<> GroupSync::carry_out(std::map<std::string, GroupPlan> plans) {
  offsets::Entries entries;
  const std::uint64_t commands_seen = flow_.state().commands_seen;
  std::map<std::string, cluster::Commits> commits;

  for (auto& [group, plan] : plans) {
    put_if_changed(group, plan.commits.empty() ? plan.done : plan.announced, entries);
    if (!plan.commits.empty()) commits[group] = std::move(plan.commits);
  }
  if (!co_await flow_.journal().commit(std::exchange(entries, {})) || !lease_.valid()) {
    outcome_ = fail("the lease has run out");
    co_return;
  }
  // A command that has ended a topic meanwhile is about to commit for it.
  if (flow_.state().commands_seen != commands_seen) {
    outcome_ = fail("a command came in between");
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
