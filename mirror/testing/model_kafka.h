#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/loop.h"
#include "mirror/testing/model_log.h"
#include "protocol/cluster_messages.h"
#include "protocol/group_messages.h"
#include "protocol/transaction_messages.h"
#include "protocol/wire.h"

namespace antipode::mirror::model {

// Draws from the loop's generator, so that its seed replays a run.
class Dice {
 public:
  explicit Dice(Loop& loop) : loop_(loop) {}

  [[nodiscard]] std::int64_t below(std::int64_t limit) const {
    return static_cast<std::int64_t>(loop_.random() % static_cast<std::uint64_t>(limit));
  }
  [[nodiscard]] bool per_mille(std::int64_t chance) const { return below(1000) < chance; }
  [[nodiscard]] Duration up_to(Duration longest) const { return Duration(1 + below(longest.count())); }

 private:
  Loop& loop_;
};

// A cluster of one broker, with what a mirror asks of it. It has no consumer groups.
class Kafka {
 public:
  // Chances are per mille.
  struct Faults {
    std::int64_t error_before_append = 0;
    std::int64_t error_after_append = 0;
    std::int64_t sweep_before_append = 0;
    std::int64_t session_evicted = 0;
    Duration marker_delay = 10ms;
    std::string unwritable_topic;
  };
  struct Topic {
    Uuid id;
    std::map<std::string, std::string> settings;
    std::vector<Log> logs;
  };
  // What the broker keeps for one connection's incremental fetches.
  struct Session {
    std::int32_t next_epoch = 0;
    std::map<PartitionId, protocol::FetchRequest::Partition> partitions;
  };

  Kafka(Loop& loop, std::string name) : loop_(loop), dice_(loop), name_(std::move(name)), grown_(loop), tasks_(loop) {}

  [[nodiscard]] Address address() const { return {.host = name_, .port = 9092}; }
  Task<protocol::Frame> serve(Slice request, Session& session);

  Topic& create(const std::string& topic, std::int32_t partitions);
  [[nodiscard]] std::map<std::string, Topic>& topics() { return topics_; }
  // Ends long polls, after a log was changed directly.
  void wake() { grown_.notify(); }
  void repeat_marker(const TopicPartition& at);
  // As after a week without a transaction.
  void forget_transactional_id() { fence_ = {}; }

  Faults faults;

 private:
  template <class Request>
  Task<protocol::Frame> serve_as(Slice request, Session& session);
  Log& log_at(const TopicPartition& at) { return topics_.at(at.topic).logs.at(at.partition); }
  Topic& topic_with(Uuid id);

  static protocol::ApiVersionsResponse answer(const protocol::ApiVersionsRequest& request);
  static protocol::ListGroupsResponse answer(const protocol::ListGroupsRequest& /*request*/) { return {}; }
  protocol::MetadataResponse answer(const protocol::MetadataRequest& request);
  protocol::CreateTopicsResponse answer(const protocol::CreateTopicsRequest& request);
  protocol::DescribeConfigsResponse answer(const protocol::DescribeConfigsRequest& request);
  protocol::FindCoordinatorResponse answer(const protocol::FindCoordinatorRequest& request);
  protocol::ListOffsetsResponse answer(const protocol::ListOffsetsRequest& request);
  protocol::ProduceResponse answer(const protocol::ProduceRequest& request);
  protocol::InitProducerIdResponse answer(const protocol::InitProducerIdRequest& request);
  protocol::AddPartitionsToTxnResponse answer(const protocol::AddPartitionsToTxnRequest& request);
  protocol::EndTxnResponse answer(const protocol::EndTxnRequest& request);

  std::expected<std::int64_t, protocol::ErrorCode> produce(Topic& topic,
                                                           const protocol::ProduceRequest::Partition& data);
  Task<protocol::FetchResponse> fetch(const protocol::FetchRequest& request, Session& session);
  [[nodiscard]] protocol::ErrorCode check_transaction(Producer producer) const;
  void end_transaction(bool commit);
  Task<> write_marker(TopicPartition at, Producer producer, bool commit);

  Loop& loop_;
  Dice dice_;
  std::string name_;
  std::map<std::string, Topic> topics_;
  std::int64_t producer_ids_ = 0;
  Producer fence_;  // Of the one transactional id.
  std::set<TopicPartition> in_transaction_;
  std::size_t markers_due_ = 0;
  Signal grown_;
  TaskGroup tasks_;
};

}  // namespace antipode::mirror::model
