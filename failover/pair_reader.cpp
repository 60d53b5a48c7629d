#include "failover/pair_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "protocol/error_code.h"

namespace antipode::failover {
namespace {

// Without a sign of progress.
constexpr Duration patience = 30s;
constexpr Duration look_period = 500ms;

std::int64_t offsets_unread(const Comparison& comparison) {
  std::int64_t count = 0;
  for (const Side side : both_sides)
    count += std::max<std::int64_t>(0, comparison.unread(side).to - comparison.unread(side).from);
  return count;
}

}  // namespace

struct PairReader::Job {
  Comparison& comparison;
  BySide<cluster::Place> places;
  Signal ended;
  Time progressed;
  std::int64_t unread = 0;
  Result<> outcome;

  [[nodiscard]] bool done() const { return unread == 0 || !outcome; }
};

PairReader::PairReader(mirror::Flow& flow, mirror::Flow& opposite)
    : loop_(flow.loop()),
      progressed_(loop_.now()),
      feeds_{std::make_unique<Feed>(*this, Side::source, flow), std::make_unique<Feed>(*this, Side::target, opposite)} {
}

Task<Result<>> PairReader::read(Comparison& comparison, BySide<cluster::Place> places) {
  Job job{comparison, std::move(places), Signal(loop_), loop_.now(), offsets_unread(comparison), {}};
  if (job.done()) co_return {};
  if (stalled_) co_return fail(*stalled_);
  for (const Side side : both_sides) feeds_[side]->start(job);
  while (!co_await job.ended.wait_for(look_period, [&] { return job.done(); })) {
    if (auto reason = reason_to_give_up(job)) job.outcome = fail(std::move(*reason));
  }
  for (const Side side : both_sides) feeds_[side]->stop(job);
  co_return job.outcome;
}

std::optional<Error> PairReader::reason_to_give_up(const Job& job) {
  auto trouble = feeds_.source->trouble(job).or_else([&] { return feeds_.target->trouble(job); });
  if (trouble && protocol::is_denial(static_cast<protocol::ErrorCode>(trouble->code))) return trouble;
  if (loop_.now() - job.progressed < patience) return std::nullopt;
  Error error = trouble.value_or(Error{.what = "the clusters stopped sending records"});
  if (loop_.now() - progressed_ >= patience) stalled_ = error;
  return error;
}

void PairReader::on_added(Job& job, Result<> outcome) {
  progressed_ = job.progressed = loop_.now();
  const std::int64_t unread = offsets_unread(job.comparison);
  passed_ += std::exchange(job.unread, unread) - unread;
  if (job.outcome) job.outcome = std::move(outcome);
  for (const Side side : both_sides) feeds_[side]->pace(job);
  if (job.done()) job.ended.notify();
}

void PairReader::Feed::start(Job& job) {
  const OffsetRange unread = job.comparison.unread(side_);
  if (unread.empty()) return;
  jobs_[job.places[side_].id] = &job;
  source_->start(job.places[side_], {.offset = {unread.from}});
}

void PairReader::Feed::stop(const Job& job) {
  if (jobs_.erase(job.places[side_].id) > 0) source_->stop(job.places[side_].id);
}

void PairReader::Feed::pace(const Job& job) {
  if (job.done() || job.comparison.unread(side_).empty()) {
    stop(job);
  } else {
    source_->hold(job.places[side_].id, job.comparison.full(side_));
  }
}

std::optional<Error> PairReader::Feed::trouble(const Job& job) const {
  return jobs_.contains(job.places[side_].id) ? source_->trouble(job.places[side_].id) : std::nullopt;
}

void PairReader::Feed::on_records(PartitionId id, protocol::Committed records) {
  Job& job = *jobs_.at(id);
  reader_.on_added(job, job.comparison.add(side_, std::move(records)));
}

void PairReader::Feed::on_source_problem(PartitionId id, offsets::Problem problem) {
  using Kind = offsets::Problem::Kind;
  Job& job = *jobs_.at(id);
  if (problem.kind == Kind::source_expired) {
    Result<> outcome = job.comparison.skip_expired(side_, problem.to.value);
    start(job);
    reader_.on_added(job, std::move(outcome));
    return;
  }
  const char* what = problem.kind == Kind::source_corrupt ? "is damaged" : "changed while it was read";
  reader_.on_added(job, fail(fmt::format("the log on '{}' {}, at offset {}", name_, what, problem.from)));
}

}  // namespace antipode::failover
