#include "failover/stranded.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "failover/selection.h"
#include "mirror/record_filter.h"
#include "mirror/topic_settings.h"
#include "protocol/error_code.h"

namespace antipode::failover {
namespace {

using offsets::Problem;

// Without a sign of progress.
constexpr Duration patience = 30s;

struct Shelter {
  cluster::Place place;  // In TOPIC.stranded. Its id also keys the progress, apart from the mirror's.
  cluster::TargetLimits limits;
};
using Shelters = std::map<PartitionId, Shelter>;

// Reads the stranded offsets, and with shelters, writes them through a Sink as a worker would.
class Rescue final : private cluster::Source::Listener, private cluster::Sink::Listener {
 public:
  Rescue(mirror::Flow& flow, const std::vector<OldLog>& logs, Shelters shelters)
      : flow_(flow),
        shelters_(std::move(shelters)),
        lease_(flow.journal()),
        progressed_(flow.loop()),
        source_(flow.make_source(*this)),
        sink_(shelters_.empty() ? nullptr : flow.make_sink(lease_, *this)) {
    for (const OldLog& log : logs) {
      if (log.first_stranded() < log.end) parts_[log.id] = {.log = log, .next = log.first_stranded()};
    }
  }

  Task<Result<std::map<PartitionId, std::int64_t>>> run() {
    for (const auto& [id, part] : parts_) begin(id, part);
    while (!parts_.empty() && !failure_) {
      const std::uint64_t before = steps_;
      if (!co_await progressed_.wait_for(patience, [&] { return steps_ != before; })) failure_ = stall();
    }
    if (failure_) co_return fail(*failure_);
    co_return counts_;
  }

 private:
  struct Part {
    OldLog log;
    SourceOffset next;
  };

  [[nodiscard]] cluster::Place place_of(PartitionId id) const { return {flow_.state().topics.at(id.topic).name, id}; }

  void begin(PartitionId id, const Part& part) {
    if (!sink_) return source_->start(place_of(id), {part.next});
    const Shelter& shelter = shelters_.at(id);
    sources_[shelter.place.id] = id;
    sink_->open(shelter.place.id, shelter.place, {.start = part.next, .adopt = true});
    sink_->set_limits(shelter.place.id, shelter.limits);
  }

  void step(PartitionId id) {
    ++steps_;
    progressed_.notify();
    const auto part = parts_.find(id);
    if (part == parts_.end()) return;
    const PartitionId shelter = sink_ ? shelters_.at(id).place.id : PartitionId{};
    if (part->second.next < part->second.log.end) return source_->hold(id, sink_ && !sink_->has_room(shelter));
    source_->stop(id);
    if (sink_ && !sink_->drained(shelter)) return;
    if (sink_) sink_->close(shelter);
    parts_.erase(part);
  }

  void give_up(PartitionId id, const std::string& why) {
    failure_ = {
        .what = fmt::format("cannot {} the stranded records of {}: {}", sink_ ? "save" : "read", place_of(id), why),
        .fix = "mend that and run this again, or give --stranded leave"};
    ++steps_;
    progressed_.notify();
  }

  Error stall() {
    const PartitionId id = parts_.begin()->first;
    auto trouble = source_->trouble(id);
    if (!trouble && sink_) trouble = sink_->trouble(shelters_.at(id).place.id);
    give_up(id, trouble ? trouble->what : "no answer");
    return *failure_;
  }

  void on_records(PartitionId id, protocol::Committed records) override {
    parts_.at(id).next = records.next;
    auto wanted = mirror::keep_wanted(flow_.config(), flow_.state().crossings.get(id), std::move(records));
    if (!wanted) return give_up(id, wanted.error().what);
    for (const protocol::Batch& batch : wanted->batches) counts_[id] += batch.record_count;
    if (sink_) sink_->append(shelters_.at(id).place.id, std::move(*wanted));
    step(id);
  }
  void on_source_problem(PartitionId id, Problem problem) override { give_up(id, problem.message); }

  void on_opened(PartitionId shelter, offsets::SourcePosition from) override {
    const PartitionId id = sources_.at(shelter);
    Part& part = parts_.at(id);
    part.next = std::max(from.offset, part.log.first_stranded());
    source_->start(place_of(id), {part.next});
    step(id);
  }
  void on_interrupted(PartitionId shelter) override { source_->stop(sources_.at(shelter)); }
  void on_progress(PartitionId shelter) override { step(sources_.at(shelter)); }
  void on_sink_problem(PartitionId shelter, Problem problem) override {
    source_->stop(sources_.at(shelter));
    give_up(sources_.at(shelter), problem.message);
  }

  mirror::Flow& flow_;
  Shelters shelters_;
  cluster::Lease lease_;
  std::map<PartitionId, Part> parts_;           // Those that are not done.
  std::map<PartitionId, PartitionId> sources_;  // By shelter.
  std::map<PartitionId, std::int64_t> counts_;
  std::uint64_t steps_ = 0;
  std::optional<Error> failure_;
  Signal progressed_;
  std::unique_ptr<cluster::Source> source_;
  std::unique_ptr<cluster::Sink> sink_;
};

// Each holds every record for good, whatever its mirror's retention and compaction.
Task<Result<std::map<Uuid, cluster::NewTopic>>> plan_shelters(mirror::Flow& flow, const std::set<Uuid>& topics) {
  config::Flow config = flow.config();
  config.exclude_topic_config.clear();
  config.topic_config = {{"cleanup.policy", "delete"}, {"retention.ms", "-1"}, {"retention.bytes", "-1"}};
  std::vector<std::string> names;
  names.reserve(topics.size());
  for (const Uuid id : topics) names.push_back(flow.state().topics.at(id).name);
  const auto keys = mirror::setting_keys(config);
  const auto on_source = co_await describe_topics(flow.source(), std::move(names), keys);
  const auto sample = (co_await describe_topics(flow.target(), {flow.journal_topic()}, keys)).at(flow.journal_topic());
  if (!sample) co_return fail(sample.error());
  std::map<Uuid, cluster::NewTopic> planned;
  for (const Uuid id : topics) {
    const std::string& name = flow.state().topics.at(id).name;
    const auto& settings = on_source.at(name);
    const cluster::TopicInfo* info = flow.source().metadata().topic(name);
    if (!settings || info == nullptr) co_return fail(settings ? Error{.what = name + " is gone"} : settings.error());
    planned[id] = mirror::new_mirror(config, *info, flow.target().metadata().brokers.size(),
                                     mirror::wanted_settings(config, *settings, *sample));
  }
  co_return planned;
}

Task<Result<>> make_topics(cluster::Cluster& target, std::map<std::string, cluster::NewTopic> topics) {
  const auto ready = [&](const auto& topic) {
    const cluster::TopicInfo* info = target.metadata().topic(topic.first);
    return info != nullptr && std::ssize(info->partitions) >= topic.second.partitions;
  };
  std::map<std::string, cluster::NewTopic> missing;
  std::map<std::string, std::int32_t> small;
  for (const auto& topic : topics) {
    if (target.metadata().topic(topic.first) == nullptr) {
      missing.insert(topic);
    } else if (!ready(topic)) {
      small[topic.first] = topic.second.partitions;
    }
  }
  auto results = co_await create_topics(target, std::move(missing));
  results.merge(co_await grow_topics(target, std::move(small)));
  for (const auto& [name, result] : results) {
    if (!result && result.error().code != std::to_underlying(protocol::ErrorCode::topic_already_exists))
      co_return result;
  }
  const bool listed = co_await refresh_until(target, [&] { return std::ranges::all_of(topics, ready); });
  co_return listed ? Result<>()
                   : fail(fmt::format("'{}' does not list the new topics yet", target.name()), "run this again");
}

}  // namespace

Task<Result<std::map<PartitionId, std::int64_t>>> count_stranded(mirror::Flow& flow, std::vector<OldLog> logs) {
  co_return co_await Rescue(flow, logs, {}).run();
}

Task<Result<>> save_stranded(mirror::Flow& flow, std::vector<OldLog> logs) {
  if (logs.empty()) co_return {};
  std::set<Uuid> topics;
  for (const OldLog& log : logs) topics.insert(log.id.topic);
  const auto planned = co_await plan_shelters(flow, topics);
  if (!planned) co_return fail(planned.error());
  const auto name_for = [&](Uuid id) { return stranded_topic(flow.state().topics.at(id).target_name); };
  std::map<std::string, cluster::NewTopic> wanted;
  for (const auto& [id, topic] : *planned) wanted[name_for(id)] = topic;
  if (auto made = co_await make_topics(flow.target(), std::move(wanted)); !made) co_return fail(made.error());

  Shelters shelters;

  for (const OldLog& log : logs) {
    const std::string name = name_for(log.id.topic);
    const Uuid id = flow.target().metadata().topic(name)->id;
    shelters[log.id] = {{name, {id, log.id.partition}}, mirror::limits_of(planned->at(log.id.topic).settings)};
  }
  Rescue rescue(flow, logs, std::move(shelters));
  if (const auto saved = co_await rescue.run(); !saved) co_return fail(saved.error());
  co_return co_await record(flow, {});
}

}  // namespace antipode::failover
