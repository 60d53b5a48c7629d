// Real Kafka is killed under live clients, whose own logs are the judge.
#include <fmt/format.h>

#include "integration-tests/failover/applications.h"
#include "integration-tests/failover/regions.h"

namespace antipode::harness {
namespace {

using LabelSet = std::set<std::string>;

LabelSet set_of(const Labels& lines) { return {lines.begin(), lines.end()}; }

Labels without(Labels lines, const Labels& others) {
  const LabelSet unwanted = set_of(others);
  std::erase_if(lines, [&](const std::string& line) { return unwanted.contains(line); });
  return lines;
}

class Disaster : public Regions {
 protected:
  void TearDown() override {
    Regions::TearDown();
    if (abandoned_) east.revive();
  }

  void go_round(int times) {
    on_east.create();
    start_daemon();
    for (int round = 1; round <= times && !HasFailure(); ++round) {
      SCOPED_TRACE(fmt::format("round {}", round));
      lose_east(/*strand_some=*/round % 2 == 1);
      return_to_east();
    }
    run_applications(on_east);
    finish_applications(on_east);
    on_west.await(survivors());
    fmt::print("{} acknowledged, {} stranded, {} processed again\n", logs_.acknowledged.lines().size(), saved().size(),
               logs_.processed.lines().size() - set_of(logs_.processed.lines()).size());
  }

 private:
  void lose_east(bool strand_some) {
    run_applications(on_east);
    settled_.insert_range(logs_.committed.lines());
    const Labels written = logs_.acknowledged.lines();
    wait_until("the mirror has caught up", [&] { return without(written, on_west.held() + saved()).empty(); });
    std::this_thread::sleep_for(3s);
    if (strand_some) {
      host.daemon().freeze();
      await_more(logs_.acknowledged, 20);
    }
    east.process().kill();
    host.daemon().thaw();
    abandoned_ = std::move(applications_);
    abandoned_->ask_to_stop();

    succeed(survivor, failover("west"));
    run_applications(on_west);
  }

  void return_to_east() {
    east.revive();
    on_east.drop_filler();
    abandoned_.reset();
    must(reverse("east", {"--stranded", "save"}));
    const Labels written = logs_.acknowledged.lines();
    EXPECT_THAT(without(written, on_west.held() + saved()), IsEmpty()) << "acknowledged, and now nowhere";
    // Kafka keeps the consumers that died with it as members until their sessions end.
    const Positions stale = on_east.positions(group);
    wait_until("the group follows to east", [&] { return on_east.positions(group) != stale; });

    finish_applications(on_west);
    settled_.insert_range(logs_.committed.lines());
    must(promote("east"));
    must(reverse("west"));
    const Labels everything = on_west.held() + saved();
    EXPECT_EQ(set_of(everything).size(), everything.size()) << "a record is on west twice";
    EXPECT_THAT(on_east.held(), testing::UnorderedElementsAreArray(everything));
  }

  static void await_more(const ClientLog& log, std::size_t count) {
    const std::size_t wanted = log.lines().size() + count;
    wait_until("the clients make progress", [&] { return log.lines().size() >= wanted; });
  }

  void run_applications(const TopicAt& at) {
    expect_no_settled_record_again();
    applications_ = std::make_unique<Applications>(at, group, logs_);
    await_more(logs_.acknowledged, 50);
    await_more(logs_.committed, 50);
  }

  void finish_applications(const TopicAt& at) {
    applications_->stop_producers();
    at.await_unread(group, {});
    applications_.reset();
    EXPECT_THAT(without(at.held(), logs_.processed.lines() + saved()), IsEmpty()) << "never processed";
    EXPECT_THAT(without(logs_.acknowledged.lines(), at.held() + saved()), IsEmpty()) << "acknowledged, and now nowhere";
    expect_no_settled_record_again();
  }

  // Looks at what was processed since the last call, against what had settled by then.
  void expect_no_settled_record_again() {
    const Labels all = logs_.processed.lines();
    Labels again(all.begin() + std::exchange(judged_, std::ssize(all)), all.end());
    std::erase_if(again, [&](const std::string& line) { return !settled_before_.contains(line); });
    EXPECT_THAT(again, IsEmpty()) << "committed in good time, yet processed again";
    settled_before_ = settled_;
  }

  [[nodiscard]] Labels saved() const { return stranded.exists() ? stranded.held() : Labels{}; }

  [[nodiscard]] Records survivors() const {
    const LabelSet apart = set_of(saved());
    Records records = on_east.read();
    std::erase_if(records, [&](const Record& record) { return apart.contains(label(record)); });
    return records;
  }

  ClientLogs logs_;
  std::unique_ptr<Applications> applications_;
  std::unique_ptr<Applications> abandoned_;  // Those whose cluster is dead.
  LabelSet settled_;                         // Committed before a promotion, or at least 3 s before a kill.
  LabelSet settled_before_;
  std::ptrdiff_t judged_ = 0;
};

TEST_F(Disaster, LosesNoAcknowledgedRecordAndRepeatsNoSettledOne) { go_round(1); }

class Disasters : public Disaster {};

TEST_F(Disasters, ThreeInARowLoseNoAcknowledgedRecordAndRepeatNoSettledOne) { go_round(3); }

}  // namespace
}  // namespace antipode::harness
