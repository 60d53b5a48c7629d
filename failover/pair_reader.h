#pragma once

#include <map>
#include <memory>

#include "failover/comparison.h"
#include "mirror/flow.h"

namespace antipode::failover {

// Feeds comparisons from both clusters, each through its own transport. Many partitions may be read at once.
class PairReader {
 public:
  // `opposite` is the other direction of `flow`.
  PairReader(mirror::Flow& flow, mirror::Flow& opposite);

  // Ends when the comparison has nothing unread.
  Task<Result<>> read(Comparison& comparison, BySide<cluster::Place> places);
  // How many offsets all calls have passed, on both sides together.
  [[nodiscard]] std::int64_t passed() const { return passed_; }

 private:
  struct Job;

  class Feed final : public cluster::Source::Listener {
   public:
    Feed(PairReader& reader, Side side, mirror::Flow& from)
        : reader_(reader), side_(side), name_(from.source().name()), source_(from.make_source(*this)) {}

    void start(Job& job);
    void stop(const Job& job);
    void pace(const Job& job);
    [[nodiscard]] std::optional<Error> trouble(const Job& job) const;

   private:
    void on_records(PartitionId id, protocol::Committed records) override;
    void on_source_problem(PartitionId id, offsets::Problem problem) override;

    PairReader& reader_;
    Side side_;
    std::string name_;
    std::map<PartitionId, Job*> jobs_;
    std::unique_ptr<cluster::Source> source_;
  };

  void on_added(Job& job, Result<> outcome);
  [[nodiscard]] std::optional<Error> reason_to_give_up(const Job& job);

  Loop& loop_;
  Time progressed_;
  std::optional<Error> stalled_;  // Nothing at all could be read for long, so the other partitions need not try.
  std::int64_t passed_ = 0;
  BySide<std::unique_ptr<Feed>> feeds_;
};

}  // namespace antipode::failover
