#include "mirror/worker.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"

namespace antipode::mirror {
namespace {

constexpr Duration topic_period = 2s;
constexpr Duration drain_time = 5s;
constexpr Duration last_look_time = 500ms;
constexpr Duration release_time = 3s;
// Shorter failures, such as while a coordinator moves, are not worth a report.
constexpr Duration group_patience = 10s;
constexpr std::size_t notices_reported = 20;

}  // namespace

Worker::Worker(Flow& flow, cluster::Lease& lease)
    : flow_(flow),
      lease_(lease),
      topic_sync_(flow),
      survey_(flow, topics_, lease.report()),
      copier_(flow, lease, topics_, survey_),
      group_sync_(flow, lease, topics_, survey_),
      groups_fine_at_(flow.loop().now()),
      topics_changed_(flow.loop()),
      command_given_(flow.loop()),
      tasks_(flow.loop()) {
  tasks_->spawn(keep_topics());
  tasks_->spawn(keep_groups());
  tasks_->spawn(keep_surveying(&Survey::survey_source));
  tasks_->spawn(keep_surveying(&Survey::survey_target));
  tasks_->spawn(obey_commands());
}

Task<> Worker::stop() {
  tasks_.reset();
  co_await copier_.finish(drain_time);
  // If the source dies before the next start, a failover reports by these.
  TaskGroup last_look(flow_.loop());
  if (topics_known_) last_look.spawn(survey_.note_ends());
  co_await last_look.join_for(last_look_time);
  lease_.report().problems.clear();
  const auto released = co_await within(flow_.loop(), release_time, lease_.release());
  if (!released || !*released)
    log::warning("{}: the target did not take the last checkpoint; the next start reads what landed",
                 flow_.config().name);
}

Task<> Worker::keep_topics() {
  Loop& loop = flow_.loop();
  Backoff backoff;
  for (Time finished_at = loop.now();;) {
    TopicSync::Pass pass = co_await topic_sync_.pass();
    const bool hurry = pass.unfinished && loop.now() - finished_at < 10s;
    if (pass.topics) {
      topics_ = std::move(*pass.topics);
      copier_.reconcile();
      topics_known_ = topics_known_ || !hurry;
      topics_changed_.notify();
    }
    if (hurry) {
      co_await loop.sleep(backoff.next(loop.now()) / 4);
      continue;
    }
    if (pass.topics) pass.notices.append_range(co_await acl_sync_.pass());
    settled_in_ = true;
    report(std::move(pass.notices));
    co_await command_given_.wait_for(topic_period);
    if (!pass.unfinished) finished_at = loop.now();
    backoff = {};
  }
}

void Worker::report(std::vector<offsets::Notice> notices) {
  if (!last_group_pass_ && notices.empty() && flow_.loop().now() - groups_fine_at_ > group_patience) {
    notices.push_back({.cause = "groups_stalled",
                       .message = fmt::format("group positions are not following: {}", last_group_pass_.error().what),
                       .fix = "check the group coordinators of both clusters"});
  }
  notices.resize(std::min(notices.size(), notices_reported));
  std::vector<offsets::Notice>& reported = lease_.report().problems;
  for (const offsets::Notice& notice : notices) {
    if (!std::ranges::contains(reported, notice))
      log::error("{}: {}\n  fix: {}", flow_.config().name, notice.message, notice.fix);
  }
  if (notices.empty() && !reported.empty()) log::info("{}: recovered", flow_.config().name);
  reported = std::move(notices);
}

std::vector<offsets::Notice> Worker::problems() const {
  std::vector<offsets::Notice> notices = lease_.report().problems;
  if (lease_.age() > cluster::Lease::term / 2) {
    const Error silence{.what =
                            fmt::format("'{}' has taken no write for {} s", flow_.target().name(), lease_.age() / 1s)};
    notices.insert(notices.begin(), notice_of(flow_.journal().trouble().value_or(silence), Side::target));
  }
  return notices;
}

Task<> Worker::keep_groups() {
  // With no topics yet, every group would seem to be gone.
  while (!topics_known_) co_await topics_changed_.wait();
  for (;;) {
    last_group_pass_ = co_await group_sync_.pass();
    if (last_group_pass_) groups_fine_at_ = flow_.loop().now();
    co_await flow_.loop().sleep(group_sync_.period());
  }
}

Task<> Worker::keep_surveying(Task<> (Survey::*survey)()) {
  while (!topics_known_) co_await topics_changed_.wait();
  for (;;) {
    co_await (survey_.*survey)();
    co_await flow_.loop().sleep(survey_.period());
  }
}

Task<> Worker::obey_commands() {
  cluster::Journal& journal = flow_.journal();
  for (std::uint64_t obeyed = journal.state().commands_seen;;) {
    const bool news = std::exchange(obeyed, journal.state().commands_seen) != journal.state().commands_seen;
    if (news) {
      copier_.reconcile();
      command_given_.notify();
    }
    lease_.report().obeyed_offset = journal.next_offset();
    if (news) {
      co_await lease_.renew();  // The command waits for this.
    } else {
      co_await journal.changed().wait();
    }
  }
}

}  // namespace antipode::mirror
