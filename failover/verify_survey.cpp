#include "failover/verify_survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "cluster/logs.h"
#include "cluster/topic_admin.h"
#include "mirror/origin_reader.h"
#include "mirror/record_filter.h"
#include "protocol/error_code.h"

namespace antipode::failover {
namespace {

using cluster::OffsetQuery;
using mirror::Flow;
using mirror::TopicPlan;

// A busy partition's checkpoint is usually no older, so only a longer wait is worth a word.
constexpr Duration checkpoint_delay = 1s;
// For this long after `reverse`, a daemon may be yet to start a worker for the new direction.
constexpr Duration turning_time = 15s;

class Surveyor {
 public:
  Surveyor(mirror::Directions& directions, Flow& flow, const VerifyRequest& request, std::vector<std::string>& warnings)
      : directions_(directions), flow_(flow), request_(request), warnings_(warnings) {}

  Task<Result<std::vector<Assignment>>> run() {
    const std::int64_t started_ms = flow_.loop().wall_ms();
    if (auto chosen = co_await choose_partitions(); !chosen) co_return fail(chosen.error());
    // In this order, whatever the flow has written by the first end comes from before the second.
    for (const Side side : {Side::target, Side::source})
      co_await ask(side, OffsetQuery::stable_end(),
                   [&](Entry& entry) -> auto& { return entry.logs[side].end_at_start; });
    co_await await_mirror();
    for (Entry& entry : entries_) take_snapshot(entry);
    if (auto refreshed = co_await flow_.target().refresh(); !refreshed) co_return fail(refreshed.error());
    for (const Side side : both_sides) {
      co_await ask(side, OffsetQuery::start(), [&](Entry& entry) -> auto& { return entry.logs[side].retained.from; });
      co_await ask(side, OffsetQuery::end(), [&](Entry& entry) -> auto& { return entry.logs[side].retained.to; });
      co_await learn_policies(side);
    }
    if (request_.since_ms) {
      co_await ask(Side::source, OffsetQuery::at(std::max<std::int64_t>(0, started_ms - *request_.since_ms)),
                   [](Entry& entry) -> auto& { return entry.since; });
    }
    co_return std::ranges::to<std::vector>(
        std::views::transform(entries_, [this](Entry& entry) { return assign(entry); }));
  }

 private:
  struct Entry {
    PartitionVerdict verdict;
    BySide<LogFacts> logs;
    std::int64_t since = 0;
    std::optional<MirrorSnapshot> mirror;

    [[nodiscard]] PartitionId id() const { return verdict.place.source.id; }
    // A partition whose copying has not begun may have no log on the target.
    [[nodiscard]] bool readable(Side side) const { return !verdict.unreadable && !verdict.place[side].id.topic.nil(); }
  };

  [[nodiscard]] cluster::Cluster& cluster_of(Side side) {
    return side == Side::source ? flow_.source() : flow_.target();
  }

  [[nodiscard]] bool wanted(const TopicPlan& plan) const {
    const auto& names = request_.topics;
    const bool named =
        std::ranges::contains(names, plan.record.name) || std::ranges::contains(names, plan.record.target_name);
    return (named || names.empty()) &&
           (plan.step == TopicPlan::Step::ended ? directions_.in_force(flow_, plan.id) : plan.mirrored());
  }

  // Goes by what should be mirrored rather than by the journal, which lacks what no worker has come to.
  Task<Result<>> choose_partitions() {
    mirror::OriginReader reader(flow_.source());
    const auto origins = co_await reader.read();
    if (!origins) co_return fail(origins.error());
    auto plans =
        plan_topics(flow_.config(), flow_.state(), flow_.source().metadata(), flow_.target().metadata(), *origins);
    std::erase_if(plans, [this](const auto& plan) { return !wanted(plan.second); });
    std::vector<std::string> unlisted;
    for (const auto& [name, plan] : plans) {
      if (flow_.source().metadata().topic(name) == nullptr) unlisted.push_back(name);
    }
    for (const auto& [name, id] : co_await look_up_topics(flow_.source(), std::move(unlisted))) {
      if (id || id.error().code != std::to_underlying(protocol::ErrorCode::unknown_topic_or_partition)) continue;
      warnings_.push_back(fmt::format("'{}' was deleted on '{}', so there is nothing to compare its mirror with", name,
                                      flow_.source().name()));
      plans.erase(name);
    }
    for (const auto& [name, plan] : plans) add_partitions(plan);
    co_return {};
  }

  void add_partitions(const TopicPlan& plan) {
    const cluster::TopicInfo* info = flow_.source().metadata().topic(plan.record.name);
    const bool may_have_grown = info != nullptr && plan.step != TopicPlan::Step::ended;
    for (PartitionId id{plan.id};
         id.partition < (may_have_grown ? std::ssize(info->partitions) : plan.record.partitions); ++id.partition) {
      Entry& entry = entries_.emplace_back();
      entry.verdict.cluster = {flow_.source().name(), flow_.target().name()};
      entry.verdict.place = {{plan.record.name, id}, {plan.record.target_name, {{}, id.partition}}};
      place_mirror(entry);
    }
  }

  void place_mirror(Entry& entry) {
    if (const offsets::Progress* progress = flow_.state().progress_of(entry.id()))
      entry.verdict.place.target.id.topic = progress->checkpoint.target_topic;
  }

  Task<> ask(Side side, OffsetQuery query, std::function<std::int64_t&(Entry&)> answer_of) {
    std::vector<Entry*> asked;
    std::vector<cluster::Place> places;
    for (Entry& entry : entries_) {
      if (!entry.readable(side)) continue;
      asked.push_back(&entry);
      places.push_back(entry.verdict.place[side]);
    }
    const auto answers = co_await list_offsets(cluster_of(side), places, query);
    for (std::size_t i = 0; i < asked.size(); ++i) {
      if (answers[i]) {
        answer_of(*asked[i]) = *answers[i];
      } else {
        note_unreadable(*asked[i], side, answers[i].error());
      }
    }
  }

  static void note_unreadable(Entry& entry, Side side, Error error) {
    error.what = fmt::format("on '{}': {}", entry.verdict.cluster[side], error.what);
    entry.verdict.unreadable = std::move(error);
  }

  Task<> learn_policies(Side side) {
    const std::string key = "cleanup.policy";
    std::set<std::string> names;
    for (const Entry& entry : entries_) {
      if (entry.readable(side)) names.insert(entry.verdict.place[side].topic);
    }
    std::vector<std::string> keys{key};
    const auto described =
        co_await describe_topics(cluster_of(side), std::ranges::to<std::vector>(names), std::move(keys));
    for (Entry& entry : entries_) {
      if (!entry.readable(side)) continue;
      if (const auto& settings = described.at(entry.verdict.place[side].topic)) {
        entry.logs[side].compacted = settings->contains(key) && settings->at(key).contains("compact");
      } else {
        note_unreadable(entry, side, settings.error());
      }
    }
  }

  [[nodiscard]] bool on_its_way(const Entry& entry) const {
    const offsets::FlowState& state = flow_.state();
    const PartitionId id = entry.id();
    if (entry.verdict.unreadable || !state.running(id.topic) || state.problems.contains(id) ||
        state.paused({entry.verdict.place.source.topic, id.partition}))
      return false;
    const offsets::Progress* progress = state.progress_of(id);
    return (progress != nullptr ? progress->checkpoint.source.offset.value : 0) < entry.logs.source.end_at_start;
  }

  Task<> await_mirror() {
    const auto arrived = [this] {
      return std::ranges::none_of(entries_, [this](const Entry& entry) { return on_its_way(entry); });
    };
    const Time deadline = flow_.loop().now() + request_.timeout;
    const auto wait_a_little = [&] {
      return flow_.journal().changed().wait_for(std::min(checkpoint_delay, request_.timeout), arrived);
    };
    const auto* leader = flow_.state().leader();
    if ((leader == nullptr || leader->second.stopped) && !just_reversed()) co_return;
    if (co_await wait_a_little()) co_return;
    request_.on_waiting(fmt::format("for the mirror to reach what '{}' holds now", flow_.source().name()));
    while (!arrived() && flow_.loop().now() < deadline) {
      if (just_reversed()) {
        co_await wait_a_little();
      } else if (!co_await flow_.worker_alive()) {
        break;
      }
    }
  }

  [[nodiscard]] bool just_reversed() const {
    return std::ranges::any_of(std::views::values(flow_.state().standings), [this](const offsets::Standing& standing) {
      return standing.running() && flow_.loop().wall_ms() - standing.since_ms < to_ms(turning_time);
    });
  }

  void take_snapshot(Entry& entry) {
    place_mirror(entry);
    entry.mirror.emplace(flow_.state(), entry.id());
    for (const auto& [key, incident] : flow_.state().incidents.under(entry.id()))
      entry.verdict.incidents.push_back(incident);
  }

  Assignment assign(Entry& entry) {
    Assignment assignment{.verdict = std::move(entry.verdict)};
    if (assignment.verdict.unreadable) return assignment;
    if (const config::Flow& file = directions_.forward().config(); file.only) {
      entry.logs[flow_.config().backward ? Side::target : Side::source].may_leave =
          [&file](const protocol::Record& record) { return mirror::may_leave(file, record); };
    }
    const SourceOffset since{entry.since < 0 ? entry.logs.source.end_at_start : entry.since};
    assignment.plans = plan_comparison(std::move(*entry.mirror), entry.logs, since, assignment.verdict.findings);
    assignment.verdict.read = assignment.plans.front().read;
    return assignment;
  }

  mirror::Directions& directions_;
  Flow& flow_;
  const VerifyRequest& request_;
  std::vector<std::string>& warnings_;
  std::vector<Entry> entries_;
};

}  // namespace

Task<Result<std::vector<Assignment>>> survey_for_verify(mirror::Directions& directions, Flow& flow,
                                                        const VerifyRequest& request,
                                                        std::vector<std::string>& warnings) {
  co_return co_await Surveyor(directions, flow, request, warnings).run();
}

}  // namespace antipode::failover
