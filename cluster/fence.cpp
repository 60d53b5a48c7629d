#include "cluster/fence.h"

#include <fmt/format.h>

#include "cluster/coordinators.h"
#include "protocol/transaction_messages.h"

namespace antipode::cluster {
namespace {

using protocol::ErrorCode;

constexpr Duration transaction_timeout = 30s;

}  // namespace

template <class Request>
Task<Result<typename Request::Response>> Fence::call(Request request) {
  if (!coordinator_) {
    const auto found = co_await find_coordinators(target_, CoordinatorKind::transaction, {transactional_id_});
    const Result<Address>& address = found.at(transactional_id_);
    if (!address) co_return fail(address.error());
    coordinator_ = *address;
  }
  request.transactional_id = transactional_id_;
  auto response = co_await target_.connection(*coordinator_, Purpose::takeover).call(std::move(request));
  if constexpr (requires { response->error_code; }) {
    if (response && response->error_code != ErrorCode::none) {
      response =
          fail(to_error(response->error_code, fmt::format("fencing with transactional id '{}'", transactional_id_)));
    }
  }
  if (!response) coordinator_.reset();
  co_return response;
}

Task<Result<Producer>> Fence::next_epoch() {
  // The coordinator refuses while it starts, and until the last transaction's markers have landed.
  const Time deadline = target_.loop().now() + 2s;
  for (;;) {
    const auto granted =
        co_await call(protocol::InitProducerIdRequest{.transaction_timeout_ms = to_ms(transaction_timeout)});
    if (granted) co_return Producer{granted->producer_id, granted->producer_epoch};
    const bool busy = granted.error().code != 0 && granted.error().outcome == Outcome::retryable;
    if (!busy || target_.loop().now() >= deadline) co_return fail(granted.error());
    co_await target_.loop().sleep(20ms);
  }
}

Task<Result<Fence::Refusals>> Fence::mark(Producer producer, const std::vector<Place>& places, bool commit) {
  protocol::AddPartitionsToTxnRequest request{.producer_id = producer.id, .producer_epoch = producer.epoch};
  for (const Place& place : places) topic_entry(request.topics, place).partitions.push_back(place.id.partition);
  const auto added = co_await call(std::move(request));
  if (!added) co_return fail(added.error());

  Refusals refusals;
  for (const auto& topic : added->results) {
    for (const auto& [partition, code] : topic.results_by_partition) {
      if (code == ErrorCode::none || code == ErrorCode::operation_not_attempted) continue;
      const TopicPartition at{topic.name, partition};
      refusals[at] = to_error(code, fmt::format("fencing {}", at));
    }
  }
  if (!refusals.empty()) co_return refusals;
  const auto ended = co_await call(
      protocol::EndTxnRequest{.producer_id = producer.id, .producer_epoch = producer.epoch, .committed = commit});
  if (!ended) co_return fail(ended.error());
  co_return refusals;
}

}  // namespace antipode::cluster
