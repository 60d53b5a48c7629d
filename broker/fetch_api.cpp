#include "broker/fetch_api.h"

#include <algorithm>
#include <limits>

#include "broker/fetch_set.h"
#include "broker/refusal.h"

namespace antipode::broker {
namespace {

using protocol::FetchRequest;
using protocol::FetchResponse;
using Entry = FetchSet::Entry;

FetchSet::Bounds bounds_of(const storage::Log& log) {
  return {.start = log.start_offset(), .stable = log.last_stable_offset(), .end = log.end_offset()};
}

// Whether a client that has read up to here, in our one epoch, has read what we do not have.
bool diverges(const Entry& entry) {
  return entry.asked.last_fetched_epoch >= 0 && entry.asked.fetch_offset > entry.log->appended_offset();
}

Result<> check_position(const Entry& entry) {
  const auto& asked = entry.asked;
  if (asked.last_fetched_epoch > storage::leader_epoch || asked.fetch_offset < entry.log->start_offset() ||
      (asked.fetch_offset > entry.log->appended_offset() && !diverges(entry))) {
    return refuse(ErrorCode::offset_out_of_range);
  }
  return check_leader_epoch(asked.current_leader_epoch);
}

// One pass over a fetch's partitions.
class Harvest {
 public:
  Harvest(const Catalog& catalog, const FetchRequest& request, bool allow_files)
      : catalog_(catalog),
        committed_only_(request.isolation_level == 1),
        allow_files_(allow_files),
        max_bytes_(std::clamp<std::int64_t>(request.max_bytes, 0, max_fetch_bytes)) {}

  // Allocates nothing, so that waiting on many partitions is cheap.
  [[nodiscard]] bool finds_news(FetchSet& set) const {
    return std::ranges::any_of(set.entries(),
                               [&](Entry& entry) { return !check(entry) || diverges(entry) || has_records(entry); });
  }

  Task<> gather(FetchSet& set) {
    for (auto entry = set.entries().begin(); entry != set.entries().end(); ++entry) {
      Item item{.entry = entry, .fetched = check(*entry).transform([] { return storage::Fetched{}; })};
      if (item.fetched && has_records(*entry)) item.fetched = co_await read(*entry);
      // Taken after the read, so that they cover its records.
      if (item.fetched) item.bounds = bounds_of(*entry->log);
      const bool urgent = !item.fetched || diverges(*entry);
      urgent_ = urgent_ || urgent;
      if (urgent || item.fetched->size() > 0 || entry->told != item.bounds) items_.push_back(std::move(item));
    }
  }

  [[nodiscard]] bool satisfies(std::int32_t min_bytes) const {
    return urgent_ || std::cmp_greater_equal(bytes_, min_bytes);
  }

  FetchResponse deliver(FetchSet& set, Call& call) && {
    FetchResponse response{.session_id = set.session_id()};
    auto& topics = response.responses;
    for (Item& item : items_) {
      Entry& entry = *item.entry;
      if (topics.empty() || topics.back().topic != entry.topic || topics.back().topic_id != entry.topic_id) {
        topics.push_back({.topic = entry.topic, .topic_id = entry.topic_id});
      }
      entry.told = item.bounds;
      // Those that were served go last, so that none starves.
      if (item.fetched && item.fetched->size() > 0)
        set.entries().splice(set.entries().end(), set.entries(), item.entry);
      topics.back().partitions.push_back(describe(item, call));
    }
    return response;
  }

 private:
  struct Item {
    FetchSet::Entries::iterator entry;
    Result<storage::Fetched> fetched;
    FetchSet::Bounds bounds;
  };

  [[nodiscard]] Result<> check(Entry& entry) const {
    return FetchSet::attach(entry, catalog_).and_then([&] { return check_position(entry); });
  }

  [[nodiscard]] std::int64_t visible_end(const Entry& entry) const {
    return committed_only_ ? entry.log->last_stable_offset() : entry.log->end_offset();
  }
  [[nodiscard]] bool has_records(const Entry& entry) const { return entry.asked.fetch_offset < visible_end(entry); }

  Task<Result<storage::Fetched>> read(const Entry& entry) {
    const std::size_t room = max_bytes_ - std::min(bytes_, max_bytes_);
    if (room == 0 && bytes_ > 0) co_return storage::Fetched{};
    const std::int64_t end = visible_end(entry);
    auto fetched = co_await entry.log->read(
        {.offset = entry.asked.fetch_offset,
         .max_bytes = std::min<std::size_t>(room, std::max(entry.asked.partition_max_bytes, 0)),
         .at_least_one = bytes_ == 0,
         .committed_only = committed_only_,
         .allow_file_range = allow_files_});
    if (fetched && fetched->size() > 0) {
      bytes_ += fetched->size();
      // A read that stopped short would give no more after a wait.
      urgent_ = urgent_ || fetched->next_offset < end;
    }
    co_return fetched;
  }

  FetchResponse::Partition describe(Item& item, Call& call) const {
    FetchResponse::Partition answer{.partition_index = item.entry->asked.partition,
                                    .high_watermark = item.bounds.end,
                                    .last_stable_offset = item.bounds.stable,
                                    .log_start_offset = item.bounds.start};
    if (!report(item.fetched, answer)) return answer;
    if (diverges(*item.entry)) answer.diverging_epoch = {.epoch = storage::leader_epoch, .end_offset = item.bounds.end};
    if (committed_only_) {
      auto& listed = answer.aborted_transactions.emplace();
      for (const auto& aborted : item.fetched->aborted) listed.emplace_back(aborted.producer_id, aborted.first_offset);
    }
    answer.records.body = std::move(item.fetched->bytes);
    if (auto& range = item.fetched->range; range && range->size > 0) {
      answer.records.spliced = range->size;
      call.files.emplace_back(std::move(range->owner), range->descriptor, range->position, range->size);
    }
    return answer;
  }

  const Catalog& catalog_;
  bool committed_only_;
  bool allow_files_;
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  bool urgent_ = false;
  std::vector<Item> items_;
};

Result<std::shared_ptr<FetchSet>> choose_set(Loop& loop, const FetchRequest& request, net::Peer& peer,
                                             std::int32_t& last_id) {
  auto set = std::static_pointer_cast<FetchSet>(peer.memory);
  const bool names_session = set && set->session_id() == request.session_id;
  if (request.session_epoch == 0) {
    last_id = last_id == std::numeric_limits<std::int32_t>::max() ? 1 : last_id + 1;
    peer.memory = set = std::make_shared<FetchSet>(loop, last_id);
  } else if (request.session_epoch < 0) {
    if (names_session) peer.memory.reset();
    set = std::make_shared<FetchSet>(loop, 0);
  } else if (!names_session) {
    return refuse(ErrorCode::fetch_session_id_not_found);
  }
  return set->update(request).transform([&] { return set; });
}

}  // namespace

Task<FetchResponse> FetchApi::handle(FetchRequest request, Call& call) {
  const auto chosen = choose_set(loop_, request, *call.peer, last_session_id_);
  if (!chosen) co_return FetchResponse{.error_code = code_of(chosen.error())};
  FetchSet& set = **chosen;
  const Duration wait = std::min<Duration>(request.max_wait_ms * 1ms, max_fetch_wait);
  const Time deadline = loop_.now() + (request.min_bytes > 0 && !set.entries().empty() ? wait : 0s);
  for (Duration pause = 1ms;; pause *= 2) {
    Harvest harvest(catalog_, request, call.peer->takes_files);
    while (loop_.now() < deadline && !harvest.finds_news(set)) co_await set.wait_until(deadline);
    co_await harvest.gather(set);
    if (harvest.satisfies(request.min_bytes) || loop_.now() >= deadline) {
      co_return std::move(harvest).deliver(set, call);
    }
    // Reading it all again after each append would take quadratic time.
    co_await loop_.sleep(std::min(pause, deadline - loop_.now()));
  }
}

}  // namespace antipode::broker
