#include "mirror/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cluster/coordinators.h"
#include "cluster/librdkafka_transport.h"
#include "cluster/logs.h"
#include "cluster/transport_choice.h"
#include "mirror/group_plan.h"
#include "mirror/origin_reader.h"
#include "mirror/topic_settings.h"
#include "mirror/topic_setup.h"
#include "protocol/error_code.h"

namespace antipode::mirror {
namespace {

using Step = TopicPlan::Step;

class Checker {
 public:
  explicit Checker(Flow& flow) : flow_(flow), config_(flow.config()) {}

  Task<CheckReport> run() {
    const auto attached = co_await flow_.attach(Flow::Access::read);
    if (flow_.source_away()) note(*flow_.source_away(), Side::source);
    if (!attached) note(attached.error(), flow_.side_of(attached.error()));
    if (!report_.problems.empty()) {
      const bool journal_denied =
          !attached && !flow_.source_away() && is_denial(protocol::ErrorCode{attached.error().code});
      if (journal_denied) co_await add_rights(scope_of(flow_));
      co_return std::move(report_);
    }

    co_await plan();
    co_await check_reading();
    co_await check_journal();
    if (!cluster::pooled(config_.target) || !config_.allow_duplicates) co_await check_fence();
    if (auto tried = co_await try_librdkafka(flow_.source()); !tried) note(tried.error(), Side::source);
    if (auto tried = co_await try_librdkafka(flow_.target()); !tried) note(tried.error(), Side::target);
    co_await check_mirrors();
    co_await check_groups();
    co_await add_rights(planned_scope());
    for (const auto& [id, problem] : flow_.state().problems) {
      const offsets::TopicRecord* topic = flow_.state().topics.get(id.topic);
      if (topic != nullptr && mirrored_.contains(topic->name)) note(problem, {topic->name, id.partition});
    }
    co_return std::move(report_);
  }

 private:
  void note(offsets::Notice notice) {
    if (seen_.insert(notice.message).second) report_.problems.push_back(std::move(notice));
  }
  void note(const Error& error, Side side) { note(notice_of(error, side)); }
  void note(const offsets::Problem& problem, const TopicPartition& at) {
    offsets::Notice notice = notice_of(problem, config_.name, at);
    notice.message = fmt::format("{}: {}", problem.whole_topic ? at.topic : format_as(at), notice.message);
    note(std::move(notice));
  }

  Task<> plan() {
    report_.warnings = unmatched_entries(config_, flow_.source().metadata());
    OriginReader reader(flow_.source());
    const auto origins = co_await reader.read();
    if (!origins) note(origins.error(), Side::source);
    for (auto& [name, plan] : plan_topics(config_, flow_.state(), flow_.source().metadata(), flow_.target().metadata(),
                                          origins.value_or(Origins{}))) {
      if (plan.refused) note(both_ways_refusal(name));
      if (plan.step == Step::source_gone) plan.reason += "; it was deleted on the source, and its mirror stays";
      report_.topics.push_back({name, plan.mirrored(), plan.record.target_name, plan.reason});
      if (plan.mirrored() && plan.step != Step::source_gone) mirrored_[name] = std::move(plan);
    }

    std::vector<std::string> unlisted;
    for (const config::NameRule& rule : config_.topics.include) {
      if (rule.literal() && flow_.source().metadata().topic(rule.text()) == nullptr) unlisted.push_back(rule.text());
    }
    for (const auto& [name, id] : co_await look_up_topics(flow_.source(), std::move(unlisted))) {
      if (!id && protocol::is_denial(static_cast<protocol::ErrorCode>(id.error().code))) note(id.error(), Side::source);
    }
  }

  Task<> check_reading() {
    std::vector<cluster::Place> places;
    for (const auto& [name, plan] : mirrored_) places.append_range(places_of(flow_.source(), name));
    const auto ends = co_await list_offsets(flow_.source(), places, cluster::OffsetQuery::end());
    std::vector<cluster::Cursor> cursors;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (ends[i]) {
        cursors.push_back({places[i], *ends[i]});
      } else {
        note(ends[i].error(), Side::source);
      }
    }
    for (const auto& piece : co_await read_logs(flow_.source(), cluster::Purpose::offsets, cursors, {})) {
      if (!piece) note(piece.error(), Side::source);
    }
  }

  Task<> check_journal() {
    if (flow_.has_journal()) co_return;
    const auto journal = cluster::Journal::topic_for(flow_.target().metadata());
    for (const auto& [name, created] :
         co_await create_topics(flow_.target(), {{flow_.journal_topic(), journal}}, true)) {
      if (!created) note(created.error(), Side::target);
    }
  }

  Task<> check_fence() {
    const std::string id = flow_.transactional_id();
    Backoff backoff;
    for (const Time deadline = flow_.loop().now() + 10s;; co_await backoff.wait(flow_.loop())) {
      const auto found =
          (co_await find_coordinators(flow_.target(), cluster::CoordinatorKind::transaction, {id})).at(id);
      if (found) co_return;
      if (found.error().outcome == Outcome::retryable && flow_.loop().now() < deadline) continue;
      co_return note(found.error(), Side::target);
    }
  }

  Task<> check_mirrors() {
    std::vector<std::string> missing;
    std::vector<std::string> existing;
    std::vector<std::string> strangers;
    for (const auto& [name, plan] : mirrored_) {
      const cluster::TopicInfo* info = flow_.target().metadata().topic(plan.record.target_name);
      (info == nullptr ? missing : existing).push_back(name);
      if (info != nullptr && plan.record.target_id.nil() && !plan.record.continues)
        strangers.push_back(plan.record.target_name);
      if (info != nullptr && std::cmp_greater(info->partitions.size(), plan.record.partitions)) {
        report_.warnings.push_back(
            fmt::format("'{}' has more partitions than its source, so producers that move to '{}' "
                        "would place keys differently",
                        plan.record.target_name, config_.target.name));
      }
    }
    for (const auto& [name, created] :
         co_await create_mirrors(flow_, std::move(missing), flow_.journal_topic(), true)) {
      if (!created) note(created.error(), Side::target);
    }
    const auto empty = co_await find_empty(flow_.target(), std::move(strangers));
    for (const std::string& name : existing) {
      const auto found = empty.find(mirrored_.at(name).record.target_name);
      if (found == empty.end() || found->second == true) continue;
      if (found->second) {
        note(holds_foreign_data(found->first), {name, 0});
      } else {
        note(found->second.error(), Side::target);
      }
    }
    co_await check_limits();
  }

  Task<> check_limits() {
    const auto names = std::ranges::to<std::vector>(std::views::keys(mirrored_));
    for (const auto& [name, settings] : co_await describe_topics(flow_.source(), names, setting_keys(config_))) {
      if (!settings) {
        note(settings.error(), Side::source);
        continue;
      }
      if (config_.only && tombstone_life_ms(*settings)) note(filter_on_compacted(name));
      const std::size_t allowed = limits_of(*settings).max_batch_bytes;
      const std::size_t taken = limits_of(wanted_settings(config_, *settings, {})).max_batch_bytes;
      if (taken >= allowed) continue;
      report_.warnings.push_back(
          fmt::format("'{}' allows records of {} bytes but its mirror only {}: a larger one parks its partition", name,
                      allowed, taken));
    }
  }

  Task<> check_groups() {
    cluster::GroupAdmin admin(flow_.source());
    const auto listing = co_await admin.list();
    if (listing.gap) note(*listing.gap, Side::source);
    TopicIds ids;
    for (const auto& [name, plan] : mirrored_) ids[name] = plan.id;
    for (const auto& [group, commits] :
         co_await admin.fetch(std::ranges::to<std::vector>(std::views::keys(listing.has_members)))) {
      const config::Choice choice = config_.groups.choose(group);
      CheckReport::Item item{.name = group, .chosen = choice.chosen(), .reason = explain(choice, "groups")};
      if (item.chosen && !commits) {
        note(commits.error(), Side::source);
      } else if (item.chosen && by_id(*commits, ids).empty()) {
        item.chosen = false;
        item.reason += ", but it has no positions in mirrored topics";
      } else if (item.chosen && !config_.commit_groups) {
        item.reason += "; journalled only, since commit_groups is false";
      }
      report_.groups.push_back(std::move(item));
    }
  }

  [[nodiscard]] RightsScope planned_scope() const {
    RightsScope scope;
    for (const auto& [name, plan] : mirrored_) scope.topics[name] = plan.record.target_name;
    for (const CheckReport::Item& group : report_.groups) {
      if (group.chosen) scope.groups.insert(group.name);
    }
    return scope;
  }

  Task<> add_rights(RightsScope scope) {
    RightsReport rights = co_await check_rights(flow_, std::move(scope));
    // It names each missing right once, where the steps above have met it for every partition.
    const auto denial = [](const offsets::Notice& notice) { return notice.cause == "not_authorized"; };
    if (std::ranges::any_of(rights.missing, denial)) std::erase_if(report_.problems, denial);
    for (const offsets::Notice& notice : rights.missing) note(notice);
    report_.warnings.append_range(rights.warnings);
    report_.rights = std::move(rights);
  }

  Flow& flow_;
  const config::Flow& config_;
  CheckReport report_;
  std::set<std::string> seen_;
  std::map<std::string, TopicPlan> mirrored_;
};

}  // namespace

Task<CheckReport> check(Flow& flow) { co_return co_await Checker(flow).run(); }

}  // namespace antipode::mirror
