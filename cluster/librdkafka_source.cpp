#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cluster/budget.h"
#include "cluster/librdkafka_consumer.h"
#include "cluster/librdkafka_thread.h"
#include "cluster/librdkafka_transport.h"
#include "cluster/logs.h"
#include "cluster/topic_admin.h"

namespace antipode::cluster {
namespace {

using protocol::Codec;
using Haul = PooledConsumer::Haul;

constexpr std::size_t budget_bytes = 32 << 20;
constexpr std::size_t most_round_bytes = 2 << 20;
constexpr std::size_t least_round_bytes = 256 << 10;
// Taking a partition from a consumer throws away what it has fetched ahead. So a held partition may run on for this
// much, and its consumer then waits this long for it.
constexpr std::size_t overrun_bytes = 2 << 20;
constexpr Duration overrun_patience = 500ms;
constexpr std::size_t first_codec_check_bytes = 1 << 20;

// Reads with a pool of librdkafka consumers. They tell neither a batch's codec nor its leader epoch, nor exactly why
// they cannot go on. So a scout, which is a direct source, looks first: at the start, at a new epoch, after a failure.
class LibrdkafkaSource final : public Source, private Source::Listener {
 public:
  LibrdkafkaSource(Cluster& source, Packing packing, Source::Listener& listener)
      : source_(source),
        loop_(source.loop()),
        packing_(packing),
        listener_(listener),
        budget_(loop_, budget_bytes),
        scout_(make_direct_source(source, *this)),
        tasks_(loop_) {}

  void start(const Place& place, offsets::SourcePosition from) override {
    stop(place.id);
    scout(readers_[place.id] = {.place = place, .position = from}, Stage::scouting);
  }

  void stop(PartitionId id) override {
    if (Reader* reader = find(id)) leave_pool(*reader, Stage::resting);
    scout_->stop(id);
    readers_.erase(id);
  }

  void hold(PartitionId id, bool held) override {
    Reader* reader = find(id);
    if (reader == nullptr || std::exchange(reader->held, held) == held) return;
    scout_->hold(id, held);
    reader->overrun = 0;
    if (reader->stage == Stage::resting && !held) join_pool(*reader);
    if (reader->stage == Stage::pooled && lane_of(id).overrun.erase(id) > 0) lane_of(id).wake.notify();
  }

  [[nodiscard]] std::optional<Error> trouble(PartitionId id) const override {
    const auto found = readers_.find(id);
    if (found == readers_.end() || found->second.stage != Stage::pooled) return scout_->trouble(id);
    return lanes_.at(pool_member(id, source_.config().pool_size)).trouble;
  }

 private:
  enum class Stage : std::uint8_t {
    scouting,  // Until the scout has seen records, which the consumer then reads.
    bridging,  // The same, but the consumer could not be relied on here, so the scout's records are delivered.
    pooled,
    resting,  // Held for so long that it has left its consumer.
  };
  struct Reader {
    Place place;
    offsets::SourcePosition position;
    Stage stage = Stage::scouting;
    std::uint64_t turn = 0;
    bool held = false;
    std::size_t overrun = 0;
    Codec codec = Codec::none;
    std::int32_t epoch = -1;  // Of the last batch that the scout has seen.
    std::size_t bytes_read = 0;
    std::size_t codec_check_at = first_codec_check_bytes;
  };
  struct Lane {
    Lane(Loop& loop, ClientSettings settings) : consumer(loop, std::move(settings)), wake(loop) {}

    Threaded<PooledConsumer> consumer;
    Signal wake;
    PooledConsumer::Orders orders;
    std::size_t members = 0;
    std::set<PartitionId> overrun;
    std::optional<Error> trouble;
  };

  Reader* find(PartitionId id) {
    const auto found = readers_.find(id);
    return found == readers_.end() ? nullptr : &found->second;
  }

  Reader* find(Turn turn) {
    Reader* reader = find(turn.id);
    return reader != nullptr && reader->turn == turn.number ? reader : nullptr;
  }

  Lane& lane_of(PartitionId id) {
    const std::size_t number = pool_member(id, source_.config().pool_size);
    if (const auto found = lanes_.find(number); found != lanes_.end()) return found->second;
    const ClientSettings settings{source_.config(), source_.credentials(), fmt::format("antipode-consumer-{}", number)};
    Lane& lane = lanes_.try_emplace(number, loop_, settings).first->second;
    tasks_.spawn(run(lane));
    return lane;
  }

  void scout(Reader& reader, Stage stage) {
    leave_pool(reader, stage);
    scout_->start(reader.place, reader.position);
    scout_->hold(reader.place.id, reader.held);
  }

  void join_pool(Reader& reader) {
    leave_pool(reader, Stage::pooled);
    const PartitionId id = reader.place.id;
    Lane& lane = lane_of(id);
    reader.turn = ++turns_;
    lane.orders.starts[id] = {.turn = {id, reader.turn},
                              .at = {reader.place.topic, id.partition},
                              .next = reader.position.offset,
                              .codec = packing_ == Packing::compressed ? reader.codec : Codec::none};
    ++lane.members;
    lane.wake.notify();
  }

  void leave_pool(Reader& reader, Stage next) {
    if (std::exchange(reader.stage, next) != Stage::pooled) return;
    const PartitionId id = reader.place.id;
    Lane& lane = lane_of(id);
    reader.turn = 0;
    if (lane.orders.starts.erase(id) == 0) lane.orders.stops.push_back({reader.place.topic, id.partition});
    lane.overrun.erase(id);
    --lane.members;
    lane.wake.notify();
  }

  // From the scout.
  void on_records(PartitionId id, protocol::Committed records) override {
    Reader& reader = readers_.at(id);
    const bool scouted = reader.stage == Stage::scouting || reader.stage == Stage::bridging;
    const bool wanted = reader.stage == Stage::bridging || (scouted && records.batches.empty());
    if (wanted) reader.position = {records.next, records.last_epoch};
    if (!records.batches.empty()) {
      scout_->stop(id);
      const Codec codec = codec_of(records);
      const bool new_codec = codec != Codec::none && std::exchange(reader.codec, codec) != codec;
      if (scouted) reader.epoch = records.last_epoch;
      if (scouted || (new_codec && reader.stage == Stage::pooled)) join_pool(reader);
    }
    if (wanted) listener_.on_records(id, std::move(records));
  }

  void on_source_problem(PartitionId id, offsets::Problem problem) override {
    const Stage stage = readers_.at(id).stage;
    if (stage != Stage::scouting && stage != Stage::bridging) return;
    stop(id);
    listener_.on_source_problem(id, std::move(problem));
  }

  Task<> run(Lane& lane) {
    const std::size_t max_bytes =
        std::clamp(budget_bytes / 2 / source_.config().pool_size, least_round_bytes, most_round_bytes);
    for (;;) {
      while (lane.members == 0 && lane.orders.stops.empty()) co_await lane.wake.wait();
      if (!co_await lane.wake.wait_for(overrun_patience, [&] { return lane.overrun.empty(); })) {
        for (const PartitionId id : std::exchange(lane.overrun, {})) leave_pool(readers_.at(id), Stage::resting);
      }
      co_await budget_.reserve(1);
      auto poll = [orders = std::exchange(lane.orders, {}), max_bytes](PooledConsumer& consumer) {
        return consumer.poll(orders, max_bytes);
      };
      PooledConsumer::Round round = co_await lane.consumer.call(std::move(poll));
      lane.trouble = std::move(round.trouble);
      co_await vouch_for(std::move(round.hauls));
    }
  }

  // librdkafka follows a topic's name, and may read on in a log that was created again, or cut back and refilled. So
  // records count only if the topic still has its id, and they lie within the epoch that the scout has seen.
  Task<> vouch_for(std::vector<Haul> hauls) {
    std::erase_if(hauls, [this](const Haul& haul) {
      const Reader* reader = find(haul.turn);
      return reader == nullptr || (!haul.failed && haul.records.next <= reader->position.offset);
    });
    std::set<std::string> names;
    std::vector<EpochCursor> epochs;
    for (const Haul& haul : hauls) {
      const Reader& reader = readers_.at(haul.turn.id);
      names.insert(reader.place.topic);
      if (reader.epoch >= 0) epochs.push_back({reader.place, reader.epoch});
    }
    Offsets ends;
    TaskGroup asking(loop_);
    asking.spawn(epoch_ends(source_, epochs), ends);
    const ByTopic<Uuid> ids = co_await look_up_topics(source_, std::ranges::to<std::vector>(names));
    co_await asking.join();

    std::size_t asked = 0;
    for (Haul& haul : hauls) {
      const bool has_epoch = asked < epochs.size() && epochs[asked].place.id == haul.turn.id;
      const Result<std::int64_t> end = has_epoch ? ends[asked++] : haul.records.next.value;
      Reader* reader = find(haul.turn);
      if (reader == nullptr) continue;
      const bool lacks_epochs = !end && end.error().outcome == Outcome::refused && end.error().code == 0;
      if (lacks_epochs) reader->epoch = -1;
      if (ids.at(reader->place.topic) == haul.turn.id.topic && (end ? haul.records.next.value <= *end : lacks_epochs)) {
        deliver(*reader, std::move(haul));
      } else {
        scout(*reader, Stage::bridging);
      }
    }
  }

  void deliver(Reader& reader, Haul haul) {
    protocol::Committed& records = haul.records;
    records.last_epoch = reader.epoch;
    for (protocol::EpochSpan& span : records.spans) span.leader_epoch = reader.epoch;
    const offsets::SourcePosition from = reader.position;
    const bool advanced = records.next > from.offset;
    if (advanced) reader.position = {records.next, records.last_epoch};
    records.unpacked_from = reader.codec;
    for (protocol::Batch& batch : records.batches) {
      batch.payload = Slice(budget_.charge(batch.size() + sizeof batch, batch.payload), batch.payload.view());
      reader.bytes_read += batch.size();
      if (reader.held) reader.overrun += batch.size();
    }
    if (reader.overrun > overrun_bytes) lane_of(reader.place.id).overrun.insert(reader.place.id);
    if (haul.failed) {
      scout(reader, Stage::bridging);
    } else if (reader.codec == Codec::none && reader.bytes_read > reader.codec_check_at) {
      // Producers leave small batches uncompressed, so the first look may have been too early.
      reader.codec_check_at = 4 * reader.bytes_read;
      scout_->start(reader.place, from);
    }
    if (advanced) listener_.on_records(reader.place.id, std::move(records));
  }

  Cluster& source_;
  Loop& loop_;
  Packing packing_;
  Source::Listener& listener_;
  Budget budget_;
  std::map<PartitionId, Reader> readers_;
  std::uint64_t turns_ = 0;
  std::map<std::size_t, Lane> lanes_;
  std::unique_ptr<Source> scout_;
  TaskGroup tasks_;
};

}  // namespace

std::unique_ptr<Source> make_librdkafka_source(Cluster& source, Packing packing, Source::Listener& listener) {
  return std::make_unique<LibrdkafkaSource>(source, packing, listener);
}

}  // namespace antipode::cluster
