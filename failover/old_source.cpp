#include "failover/old_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/logs.h"
#include "failover/selection.h"
#include "mirror/topic_setup.h"

namespace antipode::failover {
namespace {

using cluster::OffsetQuery;

constexpr Duration look_period = 500ms;

// A source that lost power may have lost records that were mirrored, and given their offsets out again since.
Task<Result<>> find_agreement(mirror::Flow& flow, const std::vector<cluster::Place>& places,
                              std::vector<OldLog>& logs) {
  std::vector<cluster::EpochCursor> cursors;
  std::vector<OldLog*> asked;
  for (std::size_t i = 0; i < logs.size(); ++i) {
    const offsets::Cut* cut = flow.state().cuts.get(logs[i].id);
    if (cut == nullptr) continue;
    logs[i].agreed = std::min(cut->source.offset, logs[i].end);
    if (cut->source.epoch < 0) continue;
    cursors.push_back({places[i], cut->source.epoch});
    asked.push_back(&logs[i]);
  }
  const auto ends = co_await epoch_ends(flow.source(), cursors);
  for (std::size_t i = 0; i < asked.size(); ++i) {
    if (!ends[i]) co_return fail(ends[i].error());
    if (*ends[i] >= 0) asked[i]->agreed = std::min(asked[i]->agreed, SourceOffset{*ends[i]});
  }
  co_return {};
}

Task<Result<std::vector<OldLog>>> look(mirror::Flow& flow, const std::vector<Uuid>& topics) {
  if (auto refreshed = co_await flow.source().refresh(); !refreshed) co_return fail(refreshed.error());
  std::vector<cluster::Place> places;
  for (const Uuid id : topics) places.append_range(mirror::places_of(flow.source(), flow.state().topics.at(id).name));
  const auto starts = co_await list_offsets(flow.source(), places, OffsetQuery::start());
  const auto ends = co_await list_offsets(flow.source(), places, OffsetQuery::end());
  const auto stable_ends = co_await list_offsets(flow.source(), places, OffsetQuery::stable_end());
  std::vector<OldLog> logs;
  std::vector<std::string> undecided;
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (const auto* answer : {&starts[i], &ends[i], &stable_ends[i]}) {
      if (!*answer) co_return fail(answer->error());
    }
    if (*stable_ends[i] < *ends[i]) undecided.push_back(format_as(places[i]));
    logs.push_back({.id = places[i].id, .start = {*starts[i]}, .end = {*ends[i]}});
  }
  if (!undecided.empty()) {
    co_return fail({.what = fmt::format("a transaction is open on '{}' in {}", flow.source().name(), listed(undecided)),
                    .fix = "wait until it times out, and run this again",
                    .outcome = Outcome::retryable});
  }
  const auto agreed = co_await find_agreement(flow, places, logs);
  co_return agreed.transform([&] { return std::move(logs); });
}

}  // namespace

// A cluster that has just come back needs a while to choose leaders, and to abort what its producers left open.
Task<Result<std::vector<OldLog>>> survey_old_source(mirror::Flow& flow, std::vector<Uuid> topics,
                                                    const Request& request) {
  Loop& loop = flow.loop();
  std::string told;
  for (const Time deadline = loop.now() + request.timeout;; co_await loop.sleep(look_period)) {
    auto logs = co_await look(flow, topics);
    if (logs || logs.error().outcome == Outcome::refused || loop.now() >= deadline) co_return logs;
    if (std::exchange(told, logs.error().what) != logs.error().what) request.progress("waiting: " + told);
  }
}

Task<Result<>> check_unwritten(mirror::Flow& flow, const std::vector<OldLog>& logs) {
  std::vector<cluster::Place> places;
  places.reserve(logs.size());
  for (const OldLog& log : logs) places.push_back({flow.state().topics.at(log.id.topic).name, log.id});
  const auto ends = co_await list_offsets(flow.source(), places, OffsetQuery::end());
  std::vector<std::string> written;
  for (std::size_t i = 0; i < logs.size(); ++i) {
    if (!ends[i]) co_return fail(ends[i].error());
    if (*ends[i] != logs[i].end.value) written.push_back(format_as(places[i]));
  }
  if (written.empty()) co_return {};
  co_return fail(fmt::format("'{}' is still being written in {}", flow.source().name(), listed(written)),
                 fmt::format("move those producers to '{}', and run this again", flow.target().name()));
}

}  // namespace antipode::failover
