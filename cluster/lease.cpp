#include "cluster/lease.h"

namespace antipode::cluster {
namespace {

constexpr Duration silence_before_takeover = 10s;

}  // namespace

Lease::Lease(Journal& journal) : journal_(journal), borrowed_(true), renewed_(journal.loop()) {
  const auto* leader = journal.state().leader();
  if (leader != nullptr && !leader->second.stopped) predecessor_expires_ = journal.loop().now() + term;
}

bool Lease::held() const {
  const auto* leader = journal_.state().leader();
  return leader != nullptr && leader->first == worker_;
}

Task<> Lease::stand_by() {
  // Silence is timed by our own clock, since the other host's may differ.
  std::int64_t last_beat_ms = -1;
  Time heard = journal_.loop().now();
  while (!journal_.broken() && journal_.loop().now() - heard < silence_before_takeover) {
    const auto* leader = journal_.state().leader();
    if (leader == nullptr || leader->second.stopped || held()) break;
    if (std::exchange(last_beat_ms, leader->second.at_ms) != leader->second.at_ms || journal_.trouble()) {
      heard = journal_.loop().now();
    }
    co_await journal_.changed().wait();
  }
}

Task<Result<>> Lease::acquire() {
  const auto* leader = journal_.state().leader();
  const bool contested = leader != nullptr && !leader->second.stopped && !held();
  const offsets::Heartbeat last = leader == nullptr ? offsets::Heartbeat{} : leader->second;
  report_ = {
      .generation = last.generation + 1, .surveyed_ms = last.surveyed_ms, .groups_synced_ms = last.groups_synced_ms};
  const auto renewal = co_await renew();
  if (contested) predecessor_expires_ = journal_.loop().now() + term;
  co_return renewal;
}

Task<Result<>> Lease::renew() {
  if (borrowed_) co_return co_await journal_.catch_up();
  const Time asked = journal_.loop().now();
  report_.at_ms = journal_.loop().wall_ms();
  offsets::Entries entries{offsets::Workers::put(worker_, report_)};
  for (const auto& [other, beat] : journal_.state().workers) {
    if (other != worker_ && beat.generation < report_.generation) entries.push_back(offsets::Workers::remove(other));
  }
  if (auto read_back = co_await journal_.commit(std::move(entries)); !read_back) co_return read_back;
  if (!held()) co_return fail("another daemon has taken over this flow", "none is needed: this one stands by");
  renewed_at_ = std::max(renewed_at_, asked);
  renewed_.notify();
  co_return {};
}

Task<Result<>> Lease::keep() {
  co_await journal_.changed().wait_for(heartbeat_period, [this] { return !held() || journal_.broken(); });
  co_return co_await renew();
}

Task<Result<>> Lease::release() {
  report_.stopped = true;
  return renew();
}

}  // namespace antipode::cluster
