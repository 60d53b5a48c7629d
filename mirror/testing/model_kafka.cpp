#include "mirror/testing/model_kafka.h"

#include <algorithm>
#include <ranges>

namespace antipode::mirror::model {

using namespace protocol;

namespace {

constexpr Duration producer_expiry = 24h;

template <class... Requests>
struct Apis {
  static void each(auto visit) { (visit.template operator()<Requests>(), ...); }
};
using Served = Apis<ApiVersionsRequest, ListGroupsRequest, MetadataRequest, CreateTopicsRequest, DescribeConfigsRequest,
                    FindCoordinatorRequest, ListOffsetsRequest, ProduceRequest, FetchRequest, InitProducerIdRequest,
                    AddPartitionsToTxnRequest, EndTxnRequest>;

}  // namespace

Task<Frame> Kafka::serve(Slice request, Session& session) {
  const std::int16_t key = peek_request(request).value().api_key;
  Task<Frame> (Kafka::*handler)(Slice, Session&) = nullptr;
  Served::each([&]<class Request> {
    if (Request::api.key == key) handler = &Kafka::serve_as<Request>;
  });
  return (this->*handler)(std::move(request), session);
}

template <class Request>
Task<Frame> Kafka::serve_as(Slice request, Session& session) {
  const RequestHeader header = peek_request(request).value();
  const Request decoded = decode_request<Request>(request).value();
  if constexpr (std::same_as<Request, FetchRequest>) {
    co_return encode_response<Request>(co_await fetch(decoded, session), header.version, header.correlation_id);
  } else {
    co_return encode_response<Request>(answer(decoded), header.version, header.correlation_id);
  }
}

Kafka::Topic& Kafka::create(const std::string& topic, std::int32_t partitions) {
  Topic& made = topics_[topic] = {.logs = std::vector<Log>(partitions)};
  for (std::uint8_t& byte : made.id.bytes) byte = static_cast<std::uint8_t>(loop_.random());
  return made;
}

Kafka::Topic& Kafka::topic_with(Uuid id) {
  return std::ranges::find(topics_, id, [](const auto& topic) { return topic.second.id; })->second;
}

ApiVersionsResponse Kafka::answer(const ApiVersionsRequest& /*request*/) {
  ApiVersionsResponse response;
  Served::each([&]<class Request> {
    response.api_keys.push_back({Request::api.key, Request::api.versions.min, Request::api.versions.max});
  });
  return response;
}

MetadataResponse Kafka::answer(const MetadataRequest& request) {
  MetadataResponse response{
      .brokers = {{.host = address().host, .port = address().port}}, .cluster_id = name_, .controller_id = 0};
  for (const auto& [name, topic] : topics_) {
    if (request.topics && !std::ranges::contains(*request.topics, name, &MetadataRequest::Topic::name)) continue;
    response.topics.push_back({.name = name, .topic_id = topic.id});
    for (std::int32_t index = 0; const Log& log : topic.logs) {
      response.topics.back().partitions.push_back(
          {.partition_index = index++, .leader_epoch = log.leader_epoch(), .replica_nodes = {0}, .isr_nodes = {0}});
    }
  }
  if (!request.topics) return response;
  for (const auto& asked : *request.topics) {
    if (topics_.contains(*asked.name)) continue;
    response.topics.push_back({.error_code = ErrorCode::unknown_topic_or_partition, .name = asked.name});
  }
  return response;
}

CreateTopicsResponse Kafka::answer(const CreateTopicsRequest& request) {
  CreateTopicsResponse response;
  for (const auto& asked : request.topics) {
    const bool exists = topics_.contains(asked.name);
    response.topics.push_back(
        {.name = asked.name, .error_code = exists ? ErrorCode::topic_already_exists : ErrorCode::none});
    if (exists) continue;
    Topic& topic = create(asked.name, asked.num_partitions);
    for (const auto& [key, value] : asked.configs) topic.settings[key] = *value;
  }
  return response;
}

DescribeConfigsResponse Kafka::answer(const DescribeConfigsRequest& request) {
  DescribeConfigsResponse response;
  for (const auto& asked : request.resources) {
    response.results.push_back({.resource_type = asked.resource_type, .resource_name = asked.resource_name});
    if (!topics_.contains(asked.resource_name)) continue;
    for (const auto& [key, value] : topics_.at(asked.resource_name).settings) {
      response.results.back().configs.push_back({.name = key, .value = value});
    }
  }
  return response;
}

FindCoordinatorResponse Kafka::answer(const FindCoordinatorRequest& request) {
  return {.coordinators = {{.key = request.coordinator_keys.at(0), .host = address().host, .port = address().port}}};
}

ListOffsetsResponse Kafka::answer(const ListOffsetsRequest& request) {
  ListOffsetsResponse response;
  for (const auto& topic : request.topics) {
    response.topics.push_back({.name = topic.name});
    for (const auto& asked : topic.partitions) {
      const Log& log = log_at({topic.name, asked.partition_index});
      const std::int64_t end = request.isolation_level == 1 ? log.stable_end() : log.end();
      const bool fenced = asked.current_leader_epoch < log.leader_epoch();
      response.topics.back().partitions.push_back(
          {.partition_index = asked.partition_index,
           .error_code = fenced ? ErrorCode::fenced_leader_epoch : ErrorCode::none,
           .offset = asked.timestamp == -2 ? log.start() : end});
    }
  }
  return response;
}

ProduceResponse Kafka::answer(const ProduceRequest& request) {
  ProduceResponse response;
  for (const auto& topic : request.topic_data) {
    response.responses.push_back({.topic_id = topic.topic_id});
    for (const auto& data : topic.partition_data) {
      const auto landed = produce(topic_with(topic.topic_id), data);
      response.responses.back().partition_responses.push_back(
          {.index = data.index, .error_code = landed.error_or(ErrorCode::none), .base_offset = landed.value_or(-1)});
    }
  }
  wake();
  return response;
}

std::expected<std::int64_t, ErrorCode> Kafka::produce(Topic& topic, const ProduceRequest::Partition& data) {
  Log& log = topic.logs.at(data.index);
  if (dice_.per_mille(faults.sweep_before_append))
    log.forget_producers_before(loop_.wall_ms() - to_ms(producer_expiry));
  const bool unwritable = !faults.unwritable_topic.empty() && &topic == &topics_.at(faults.unwritable_topic);
  if (unwritable || dice_.per_mille(faults.error_before_append)) return std::unexpected(ErrorCode::not_enough_replicas);
  const auto entry = LogReader(data.records.body.view()).next();
  if (!entry || entry->bytes.size() != data.records.body.size()) return std::unexpected(ErrorCode::corrupt_message);
  const auto landed = log.produce(*entry);
  return dice_.per_mille(faults.error_after_append) ? std::unexpected(ErrorCode::request_timed_out) : landed;
}

Task<FetchResponse> Kafka::fetch(const FetchRequest& request, Session& session) {
  if (request.session_epoch <= 0) {
    session = {};
  } else if (request.session_epoch != session.next_epoch || dice_.per_mille(faults.session_evicted)) {
    co_return {.error_code = ErrorCode::fetch_session_id_not_found};
  }
  ++session.next_epoch;
  for (const auto& topic : request.forgotten_topics_data) {
    for (const std::int32_t partition : topic.partitions) session.partitions.erase({topic.topic_id, partition});
  }
  for (const auto& topic : request.topics) {
    for (const auto& asked : topic.partitions) session.partitions[{topic.topic_id, asked.partition}] = asked;
  }
  for (const Time deadline = loop_.now() + 1ms * request.max_wait_ms;; co_await grown_.wait_until(deadline)) {
    FetchResponse response{.session_id = request.session_epoch < 0 ? 0 : 1};
    bool any_news = false;
    for (const auto& [id, asked] : session.partitions) {
      const Log& log = topic_with(id.topic).logs.at(id.partition);
      auto part = log.fetch(asked, request.isolation_level == 1, 1 + dice_.below(40));
      const bool news =
          part.error_code != ErrorCode::none || part.diverging_epoch.epoch >= 0 || !part.records.body.empty();
      any_news = any_news || news;
      if (news || request.session_epoch <= 0) {
        response.responses.push_back({.topic_id = id.topic, .partitions = {std::move(part)}});
      }
    }
    if (any_news || loop_.now() >= deadline) co_return response;
  }
}

InitProducerIdResponse Kafka::answer(const InitProducerIdRequest& request) {
  if (!request.transactional_id) return {.producer_id = producer_ids_++};
  if (markers_due_ > 0) return {.error_code = ErrorCode::concurrent_transactions};
  if (fence_.id < 0) fence_.id = producer_ids_++;
  ++fence_.epoch;
  if (in_transaction_.empty()) return {.producer_id = fence_.id, .producer_epoch = fence_.epoch};
  end_transaction(false);
  return {.error_code = ErrorCode::concurrent_transactions};
}

ErrorCode Kafka::check_transaction(Producer producer) const {
  if (producer != fence_) return ErrorCode::producer_fenced;
  return markers_due_ > 0 ? ErrorCode::concurrent_transactions : ErrorCode::none;
}

AddPartitionsToTxnResponse Kafka::answer(const AddPartitionsToTxnRequest& request) {
  const ErrorCode code = check_transaction({request.producer_id, request.producer_epoch});
  AddPartitionsToTxnResponse response;
  for (const auto& topic : request.topics) {
    response.results.push_back({.name = topic.name});
    for (const std::int32_t partition : topic.partitions) {
      response.results.back().results_by_partition.push_back({partition, code});
      if (code == ErrorCode::none) in_transaction_.insert({topic.name, partition});
    }
  }
  return response;
}

EndTxnResponse Kafka::answer(const EndTxnRequest& request) {
  const ErrorCode code = check_transaction({request.producer_id, request.producer_epoch});
  if (code == ErrorCode::none) end_transaction(request.committed);
  return {.error_code = code};
}

void Kafka::end_transaction(bool commit) {
  markers_due_ = in_transaction_.size();
  for (const TopicPartition& at : std::exchange(in_transaction_, {})) tasks_.spawn(write_marker(at, fence_, commit));
}

Task<> Kafka::write_marker(TopicPartition at, Producer producer, bool commit) {
  co_await loop_.sleep(dice_.up_to(faults.marker_delay));
  log_at(at).mark(producer, commit, loop_.wall_ms());
  --markers_due_;
  wake();
}

void Kafka::repeat_marker(const TopicPartition& at) {
  const auto newest_first = std::views::reverse(log_at(at).batches());
  const auto marker = std::ranges::find_if(newest_first, [](const Batch& batch) { return batch.header.control; });
  if (marker != newest_first.end()) log_at(at).mark(marker->header.producer, true, loop_.wall_ms());
  wake();
}

}  // namespace antipode::mirror::model
