#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "cluster/local_mirrors.h"
#include "failover/commands.h"
#include "failover/new_direction.h"
#include "failover/old_source.h"
#include "failover/phases.h"
#include "failover/stranded.h"

namespace antipode::failover {
namespace {

using mirror::Flow;

bool has_topic(const cluster::Cluster& cluster, const std::string& name, Uuid id) {
  const cluster::TopicInfo* info = cluster.metadata().topic(name);
  return info != nullptr && info->id == id;
}

class Reverser {
 public:
  Reverser(mirror::Directions& directions, Flow& into, const Request& request)
      : directions_(directions),
        into_(into),
        from_(directions.opposite(into)),
        request_(request),
        report_{.from = into.source().name(), .to = into.target().name()} {}

  Task<Result<Report>> run() {
    if (auto attached = co_await directions_.attach(from_, Flow::Access::read); !attached)
      co_return fail(attached.error());
    if (from_.source_away())
      co_return fail(from_.source_away()->what, "`reverse` needs both clusters; bring it back first");
    if (auto chosen = choose(); !chosen) co_return fail(chosen.error());
    if (auto examined = co_await examine(); !examined) co_return fail(examined.error());
    report_.changed = report_.problems.empty() && (!closing_.empty() || reversal_.whole);
    if (!report_.changed || request_.dry_run) co_return std::move(report_);
    if (auto turned = co_await turn(); !turned) co_return fail(turned.error());
    co_return std::move(report_);
  }

 private:
  Result<> choose() {
    const offsets::FlowState& state = from_.state();
    const auto selection = select_topics(directions_, from_, request_.topics);
    if (!selection) return fail(selection.error());
    const std::vector<Uuid> unmoved = uncut(state, *selection);
    for (const Uuid id : selection->here) {
      if (state.standings.contains(id) && state.standing(id).cut()) closing_.push_back(id);
    }
    if (auto ready = check_ready(*selection, unmoved); !ready) return ready;
    std::ranges::copy_if(closing_, std::back_inserter(reversal_.topics), [&](Uuid id) { return has_mirror(id); });
    // An earlier run has started these the other way, and was cut short.
    for (const auto& [id, standing] : state.standings) {
      if (!id.nil() && standing.cut() && !directions_.in_force(from_, id)) closing_.push_back(id);
    }
    const auto stays = [&](Uuid id) { return state.running(id) || state.standing(id).intended(); };
    const bool nothing_stays = std::ranges::none_of(unmoved, stays) && from_.has_journal();
    const bool flips = !state.standing({}).reversed() || !into_.state().running({});
    reversal_.whole = selection->whole && nothing_stays && flips && (!closing_.empty() || state.standing({}).cut());
    return {};
  }

  Result<> check_ready(const Selection& selection, const std::vector<Uuid>& unmoved) {
    const std::string& flow = from_.config().name;
    const auto not_moved = [&](Flow& direction, const std::vector<Uuid>& topics) {
      return fmt::format("'{}' has not taken over {}", report_.from, listed(direction.state(), topics));
    };
    const std::string move_first = fmt::format(
        "run `antipode promote {0} --to {1}`, or `antipode failover {0} --to {1}`, first", flow, report_.from);
    if (!from_.has_journal() && !into_.has_journal())
      return fail(
          fmt::format("flow '{}' has no journal between these two clusters", flow),
          fmt::format(
              "if '{0}' was rebuilt as a new cluster, add a flow from '{1}' to '{0}'; otherwise start `antipode run`",
              report_.to, report_.from));
    std::vector<Uuid> ended = selection.opposite;
    std::erase_if(ended, [&](Uuid id) { return into_.state().running(id); });
    if (!ended.empty() && (closing_.empty() || !selection.whole)) {
      return fail(fmt::format("'{}' has taken over {}, and nothing is to be mirrored into it", report_.to,
                              listed(into_.state(), ended)),
                  fmt::format("run `antipode reverse {} --to {}`", flow, report_.from));
    }
    std::vector<Uuid> mirrored = unmoved;
    std::erase_if(mirrored, [&](Uuid id) { return from_.state().is_cut(id); });
    if (mirrored.empty()) return {};
    if (!selection.whole || (closing_.empty() && selection.opposite.empty()))
      return fail(not_moved(from_, mirrored), move_first);
    report_.warnings.push_back(not_moved(from_, mirrored) + ", which keep their direction");
    return {};
  }

  bool has_mirror(Uuid id) {
    const offsets::TopicRecord& topic = from_.state().topics.at(id);
    if (has_topic(from_.target(), topic.target_name, topic.target_id)) return true;
    report_.warnings.push_back(fmt::format("'{}' was deleted on '{}' since the cut", topic.target_name, report_.from));
    return false;
  }

  // Finds what the old source holds past the cut, and what it has lost.
  Task<Result<>> examine() {
    const offsets::FlowState& state = from_.state();
    std::vector<Uuid> kept;
    for (const Uuid id : reversal_.topics) {
      const offsets::TopicRecord& topic = state.topics.at(id);
      report_.topics.push_back(
          {topic.target_name, topic.name, request_.dry_run ? phase_name(state.standing(id)) : "mirroring"});
      if (has_topic(from_.source(), topic.name, id)) {
        kept.push_back(id);
      } else {
        report_.warnings.push_back(
            fmt::format("'{}' no longer has '{}', so all of it is copied", report_.to, topic.name));
      }
    }
    warn_of_accepted_strangers(from_, reversal_.topics, report_.warnings);
    if (kept.empty()) co_return {};
    auto logs = co_await survey_old_source(from_, std::move(kept), request_);
    if (!logs) co_return fail(logs.error());
    reversal_.logs = std::move(*logs);
    const auto counts = co_await count_stranded(from_, reversal_.logs);
    if (!counts) co_return fail(counts.error());
    for (const OldLog& log : reversal_.logs) describe(log, counts->contains(log.id) ? counts->at(log.id) : 0);
    if (stranded_.empty() || request_.stranded != StrandedChoice::undecided) co_return {};
    std::int64_t records = 0;
    for (const StrandedReport& stranded : report_.stranded) records += stranded.records;
    report_.problems.push_back(
        {"stranded", fmt::format("'{}' has records that never reached '{}': {}", report_.to, report_.from, records),
         fmt::format("--stranded save copies them to TOPIC.stranded on '{}'; --stranded leave keeps them on '{}' alone",
                     report_.from, report_.to)});
    co_return {};
  }

  void describe(const OldLog& log, std::int64_t records) {
    const offsets::TopicRecord& topic = from_.state().topics.at(log.id.topic);
    const TopicPartition at{topic.name, log.id.partition};
    if (const offsets::Cut* cut = from_.state().cuts.get(log.id); cut != nullptr && log.agreed < cut->source.offset) {
      report_.warnings.push_back(fmt::format("'{}' has lost offsets {}-{} of {}, so their records are copied back too",
                                             report_.to, log.agreed, cut->source.offset + -1, at));
    }
    if (records == 0) return;
    stranded_.push_back(log);
    const bool saves = request_.stranded == StrandedChoice::save;
    report_.stranded.push_back({at, log.first_stranded(), log.end, records,
                                saves ? std::optional(stranded_topic(topic.target_name)) : std::nullopt});
  }

  Task<Result<>> turn() {
    if (request_.stranded == StrandedChoice::save) {
      if (auto saved = co_await save_stranded(from_, stranded_); !saved) co_return saved;
    }
    if (!reversal_.topics.empty() || reversal_.whole) {
      if (auto noted = co_await note_own_topics(); !noted) co_return noted;
      if (auto attached = co_await into_.attach(Flow::Access::command); !attached) co_return attached;
      if (into_.source_away()) co_return fail(*into_.source_away());
      if (auto shut = co_await shut_out_writers(); !shut) co_return shut;
      if (auto started = co_await start_direction(from_, into_, reversal_); !started) co_return started;
    }
    co_return co_await record(from_, closing_entries());
  }

  // The topics of stranded records, and those that the new source had of its own, stay where they are.
  Task<Result<>> note_own_topics() {
    const offsets::FlowState& state = from_.state();
    offsets::Entries entries = reversal_.whole && state.running({}) ? note_bystanders(from_) : offsets::Entries{};
    for (const Uuid id : reversal_.topics) {
      const auto* shelter = from_.target().metadata().topic(stranded_topic(state.topics.at(id).target_name));
      if (shelter != nullptr) entries.push_back(offsets::Bystanders::put(shelter->id, true));
    }
    co_return co_await record(from_, std::move(entries));
  }

  Task<Result<>> shut_out_writers() {
    if (into_.config().target.local) {
      std::vector<cluster::Place> topics;
      for (const OldLog& log : reversal_.logs) {
        if (log.id.partition == 0) topics.push_back({from_.state().topics.at(log.id.topic).name, log.id});
      }
      if (auto reserved = co_await reserve_mirrors(into_.target(), into_.id(), std::move(topics)); !reserved)
        co_return reserved;
    }
    co_return co_await check_unwritten(from_, reversal_.logs);
  }

  offsets::Entries closing_entries() {
    const offsets::FlowState& state = from_.state();
    offsets::Entries entries;
    // A partition that never had a mirror has no way back. When its turn comes, it starts past what is stranded now.
    for (const OldLog& log : reversal_.logs) {
      if (!state.cuts.contains(log.id)) entries.push_back(offsets::Starts::put(log.id, log.end));
    }
    if (reversal_.whole) closing_.emplace_back();
    for (const Uuid id : closing_) {
      entries.push_back(offsets::Standings::put(
          id,
          {.phase = Phase::reversed, .generation = state.standing(id).generation, .since_ms = from_.loop().wall_ms()}));
    }
    return entries;
  }

  mirror::Directions& directions_;
  Flow& into_;
  Flow& from_;
  const Request& request_;
  Report report_;
  Reversal reversal_;
  std::vector<Uuid> closing_;  // In the old direction.
  std::vector<OldLog> stranded_;
};

}  // namespace

Task<Result<Report>> reverse(mirror::Directions& directions, Request request) {
  co_return co_await Reverser(directions, directions.into(request.to), request).run();
}

}  // namespace antipode::failover
