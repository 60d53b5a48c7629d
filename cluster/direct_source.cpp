#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cluster/budget.h"
#include "cluster/fetch_session.h"
#include "cluster/lanes.h"
#include "cluster/logs.h"
#include "cluster/topic_admin.h"
#include "cluster/transport.h"

namespace antipode::cluster {
namespace {

using offsets::Problem;
using protocol::ErrorCode;
using protocol::FetchRequest;
using protocol::FetchResponse;

constexpr std::size_t lanes_per_broker = 2;
constexpr std::size_t budget_bytes = 32 << 20;
constexpr std::size_t most_fetch_bytes = 4 << 20;
constexpr std::size_t least_fetch_bytes = 256 << 10;
constexpr std::int32_t partition_fetch_bytes = 1 << 20;
// A poll cannot be interrupted, so it is short while a held partition may want to rejoin.
constexpr Duration long_poll = 250ms;
constexpr Duration short_poll = 5ms;
// What looks like damage may be a passing fault of the link or of a new leader.
constexpr int strikes_allowed = 3;

// Reads with our own Fetch requests, so that batches stay as they are.
class DirectSource final : public Source {
 public:
  DirectSource(Cluster& source, Listener& listener)
      : source_(source),
        loop_(source.loop()),
        listener_(listener),
        budget_(loop_, budget_bytes),
        someone_strayed_(loop_),
        lanes_(lanes_per_broker),
        tasks_(loop_) {
    tasks_.spawn(place_strays());
  }

  void start(const Place& place, offsets::SourcePosition from) override {
    stop(place.id);
    join_lane(readers_[place.id] = {.place = place, .position = from});
  }

  void stop(PartitionId id) override {
    if (Reader* reader = find(id)) leave_lane(*reader);
    strays_.erase(id);
    readers_.erase(id);
  }

  void hold(PartitionId id, bool held) override {
    Reader* reader = find(id);
    if (reader != nullptr && std::exchange(reader->held, held) != held) update_session(*reader);
  }

  [[nodiscard]] std::optional<Error> trouble(PartitionId id) const override {
    const auto found = readers_.find(id);
    return found == readers_.end() ? std::nullopt : found->second.trouble;
  }

 private:
  struct Lane {
    std::unique_ptr<net::Connection> connection;
    Signal wake;
    std::size_t members = 0;
    FetchSession session;
  };
  struct Reader {
    Place place;
    offsets::SourcePosition position;
    bool held = false;
    Lane* lane = nullptr;  // Null while it is a stray.
    std::int32_t leader_epoch = -1;
    int strikes = 0;
    std::optional<Error> trouble;
  };

  Reader* find(PartitionId id) {
    const auto found = readers_.find(id);
    return found == readers_.end() ? nullptr : &found->second;
  }

  void join_lane(Reader& reader) {
    const auto leader = source_.metadata().leader(reader.place);
    if (!leader) {
      stray(reader, leader.error());
      return;
    }
    reader.leader_epoch = leader->partition.leader_epoch;
    reader.lane = &lanes_.least_used(leader->address, [&] {
      auto lane = std::make_unique<Lane>(source_.new_connection(leader->address), Signal(loop_));
      tasks_.spawn(run(*lane));
      return lane;
    });
    ++reader.lane->members;
    update_session(reader);
  }

  static void leave_lane(Reader& reader) {
    if (reader.lane == nullptr) return;
    reader.lane->session.drop(reader.place.id);
    --std::exchange(reader.lane, nullptr)->members;
  }

  static void update_session(const Reader& reader) {
    if (reader.lane == nullptr) return;
    if (reader.held) {
      reader.lane->session.drop(reader.place.id);
    } else {
      reader.lane->session.want(reader.place, reader.leader_epoch, reader.position);
      reader.lane->wake.notify();
    }
  }

  void stray(Reader& reader, Error why) {
    leave_lane(reader);
    reader.trouble = std::move(why);
    strays_.insert(reader.place.id);
    someone_strayed_.notify();
  }

  void give_up(const Reader& reader, Problem problem) {
    const PartitionId id = reader.place.id;
    stop(id);
    listener_.on_source_problem(id, std::move(problem));
  }

  Task<> place_strays() {
    for (Backoff backoff;;) {
      while (strays_.empty()) co_await someone_strayed_.wait();
      co_await backoff.wait(loop_);
      co_await source_.refresh();
      co_await explain_out_of_range();
      for (const PartitionId id : std::exchange(strays_, {})) join_lane(readers_.at(id));
    }
  }

  Task<> explain_out_of_range() {
    const auto out_of_range = [](const Reader* reader) {
      return reader != nullptr && reader->trouble &&
             reader->trouble->code == std::to_underlying(ErrorCode::offset_out_of_range);
    };
    std::vector<Place> places;
    for (const PartitionId id : strays_) {
      if (out_of_range(find(id))) places.push_back(readers_.at(id).place);
    }
    const Offsets starts = co_await list_offsets(source_, places, OffsetQuery::start());
    const Offsets ends = co_await list_offsets(source_, places, OffsetQuery::end());
    for (std::size_t i = 0; i < places.size(); ++i) {
      Reader* reader = find(places[i].id);
      if (!out_of_range(reader) || !starts[i] || !ends[i]) continue;
      const SourceOffset at = reader->position.offset;
      if (const SourceOffset start{*starts[i]}; at < start) {
        give_up(*reader, {.kind = Problem::Kind::source_expired,
                          .message = fmt::format("source offsets {}-{} expired before being copied", at, start + -1),
                          .from = at,
                          .to = start});
      } else if (at.value > *ends[i] || ++reader->strikes > strikes_allowed) {
        // Within range, the broker refuses only a leader epoch that its log has never had.
        report_truncation(*reader, std::min(at, SourceOffset{*ends[i]}));
      }
    }
  }

  void report_truncation(const Reader& reader, SourceOffset from) {
    give_up(reader, {.kind = Problem::Kind::source_truncated,
                     .message = fmt::format("the source's log was cut back to offset {} after we had read to {}", from,
                                            reader.position.offset),
                     .from = from,
                     .to = from});
  }

  Task<> run(Lane& lane) {
    for (;;) {
      while (lane.session.wanted() == 0) co_await lane.wake.wait();
      const std::size_t max_bytes = std::clamp(budget_bytes / 2 / lanes_.count(), least_fetch_bytes, most_fetch_bytes);
      auto reservation = co_await budget_.reserve(max_bytes);
      if (lane.session.wanted() == 0) continue;
      const Duration poll = lane.session.wanted() < lane.members ? short_poll : long_poll;
      FetchRequest request{.max_wait_ms = static_cast<std::int32_t>(to_ms(poll)),
                           .min_bytes = 1,
                           .max_bytes = static_cast<std::int32_t>(max_bytes),
                           .isolation_level = 1};
      lane.session.build(request, partition_fetch_bytes);
      const bool had_session = request.session_id != 0;
      auto response = co_await lane.connection->call(std::move(request), poll);
      if (!response || response->error_code != ErrorCode::none) {
        lane.session.reset();
        // A broker may evict a session at any time.
        if (!response || !had_session)
          stray_all(lane, response ? to_error(response->error_code, "reading") : response.error());
        continue;
      }
      lane.session.on_response(response->session_id);
      const ByTopic<Uuid> ids = co_await look_up_topics(source_, topics_read_by_name(*response));
      reservation.reset();
      take(lane, *response, ids);
    }
  }

  void stray_all(const Lane& lane, const Error& why) {
    for (auto& [id, reader] : readers_) {
      if (reader.lane == &lane) stray(reader, why);
    }
  }

  // Before Kafka 3.1 a fetch names topics, so what it returns may be from a topic that was created again.
  static std::vector<std::string> topics_read_by_name(const FetchResponse& response) {
    std::set<std::string> names;
    for (const auto& topic : response.responses) {
      if (topic.topic_id.nil()) names.insert(topic.topic);
    }
    return {names.begin(), names.end()};
  }

  void take(Lane& lane, FetchResponse& response, const ByTopic<Uuid>& ids) {
    const auto buffer = charge_for(response);
    for (auto& topic : response.responses) {
      for (auto& answer : topic.partitions) {
        const auto asked = lane.session.asked(topic.topic, topic.topic_id, answer.partition_index);
        Reader* reader = asked ? find(asked->id) : nullptr;
        if (reader == nullptr || reader->lane != &lane || reader->position.offset != asked->offset) continue;
        if (const auto id = ids.find(topic.topic); id != ids.end() && id->second != asked->id.topic) {
          stray(*reader,
                id->second ? Error{.what = fmt::format("'{}' was created again", topic.topic)} : id->second.error());
        } else if (answer.error_code != ErrorCode::none) {
          stray(*reader,
                to_error(answer.error_code, fmt::format("reading {} from '{}'", reader->place, source_.name())));
        } else if (answer.diverging_epoch.end_offset >= 0) {
          report_truncation(*reader, std::min(asked->offset, SourceOffset{answer.diverging_epoch.end_offset}));
        } else {
          deliver(*reader, answer, buffer);
        }
      }
    }
  }

  [[nodiscard]] std::shared_ptr<Budget::Charge> charge_for(const FetchResponse& response) const {
    std::size_t bytes = 0;
    // From local logs, each partition comes in a buffer of its own.
    const auto buffers = std::make_shared<std::vector<Slice>>();
    for (const auto& topic : response.responses) {
      for (const auto& answer : topic.partitions) {
        bytes += answer.records.body.size();
        if (!answer.records.body.empty()) buffers->push_back(answer.records.body);
      }
    }
    return bytes == 0 ? nullptr : budget_.charge(bytes, Slice(buffers, {}));
  }

  void charge_reencoded(protocol::Committed& records, std::string_view fetched) const {
    for (protocol::Batch& batch : records.batches) {
      const std::string_view payload = batch.payload.view();
      const bool shared = std::less_equal<>()(fetched.data(), payload.data()) &&
                          std::less_equal<>()(std::to_address(payload.end()), std::to_address(fetched.end()));
      if (!shared) batch.payload = Slice(budget_.charge(payload.size(), batch.payload), payload);
    }
  }

  void deliver(Reader& reader, const FetchResponse::Partition& answer, const std::shared_ptr<Budget::Charge>& buffer) {
    reader.trouble.reset();
    const Slice record_set(buffer, answer.records.body.view());
    if (record_set.empty()) return;
    std::vector<protocol::AbortedTransaction> aborted;
    if (answer.aborted_transactions) {
      for (const auto& [producer_id, first] : *answer.aborted_transactions) aborted.push_back({producer_id, {first}});
    }
    protocol::Committed records = protocol::keep_committed(record_set, reader.position.offset, std::move(aborted));
    if (records.next > reader.position.offset) {
      // Damage further on is met again by the next fetch.
      reader.strikes = 0;
      reader.position = {records.next, records.last_epoch};
      update_session(reader);
      charge_reencoded(records, record_set.view());
      // For batches of one small record, their places in a growing queue outweigh them.
      buffer->add(3 * sizeof(protocol::Batch) * records.batches.size());
      listener_.on_records(reader.place.id, std::move(records));
    } else if (records.damage && ++reader.strikes <= strikes_allowed) {
      stray(reader, records.damage->error);
    } else if (records.damage) {
      give_up(reader, {.kind = Problem::Kind::source_corrupt,
                       .message = fmt::format("source offsets {}-{} cannot be read: {}", records.next,
                                              records.damage->end + -1, records.damage->error.what),
                       .from = records.next,
                       .to = records.damage->end});
    }
  }

  Cluster& source_;
  Loop& loop_;
  Listener& listener_;
  Budget budget_;
  std::map<PartitionId, Reader> readers_;
  std::set<PartitionId> strays_;
  Signal someone_strayed_;
  Lanes<Lane> lanes_;
  TaskGroup tasks_;
};

}  // namespace

std::unique_ptr<Source> make_direct_source(Cluster& source, Source::Listener& listener) {
  return std::make_unique<DirectSource>(source, listener);
}

}  // namespace antipode::cluster
