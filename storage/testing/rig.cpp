#include "storage/testing/rig.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/log.h"
#include "protocol/records.h"

namespace antipode::storage {
namespace {

void collect(const Fetched& fetched, std::int64_t from, Items& items) {
  std::vector<AbortedTransaction> aborted = fetched.aborted;
  for (protocol::LogReader reader(fetched.bytes.view()); !reader.done();) {
    const protocol::LogEntry entry = reader.next().value();
    const protocol::BatchHeader& header = entry.header;
    const auto covers = [&](const AbortedTransaction& transaction) {
      return transaction.producer_id == header.producer.id && transaction.first_offset <= header.base_offset;
    };
    // As for a client, only its marker ends an aborted transaction.
    if (header.control) std::erase_if(aborted, covers);
    if (header.control || (header.transactional && std::ranges::any_of(aborted, covers))) continue;
    EXPECT_TRUE(protocol::for_each_record(entry, [&](const protocol::Record& record) {
      if (record.offset < from) return;
      items[record.offset] = {std::string(record.key.value_or("")), std::optional<std::string>(record.value),
                              record.timestamp};
    }));
  }
}

}  // namespace

Slice batch_of(const std::vector<Item>& items, protocol::BatchHeader header) {
  protocol::BatchBuilder builder(header.codec);
  for (const Item& item : items) builder.add({.timestamp = item.timestamp, .key = item.key, .value = item.value});
  const protocol::Batch batch = builder.finish();
  header.record_count = batch.record_count;
  header.last_offset_delta = std::max(header.last_offset_delta, batch.record_count - 1);
  header.base_timestamp = batch.base_timestamp;
  header.max_timestamp = batch.max_timestamp;
  const auto encoded = protocol::encode_header(header, batch.payload.view());
  return Slice(std::string(encoded.begin(), encoded.end()).append(batch.payload.view()));
}

std::vector<std::int64_t> offsets_of(const Items& items) {
  std::vector<std::int64_t> offsets;
  for (const auto& [offset, item] : items) offsets.push_back(offset);
  return offsets;
}

Rig::Rig(std::uint64_t seed) : loop(seed) { log::set_level(log::Level::off); }

Result<> Rig::open() {
  store.reset();
  options.file_system = disk;
  return loop.run(Store::open(loop, options)).transform([&](std::unique_ptr<Store> opened) {
    store = std::move(opened);
  });
}

void Rig::restart() {
  const Result<> opened = open();
  ASSERT_TRUE(opened) << opened.error().text();
}

void Rig::lose_power(MemoryFileSystem::Loss loss) {
  store.reset();
  disk = disk->after_power_loss(loss, loop.random());
  restart();
}

void Rig::create(const Settings& settings, std::int32_t partitions) {
  if (!store) restart();
  ASSERT_TRUE(loop.run(store->create_topic("t", partitions, settings)));
}

void Rig::write(const Slice& batch, std::int32_t partition) {
  const Result<> written =
      log(partition).append(batch).and_then([&](const Appended&) { return flush(log(partition)); });
  ASSERT_TRUE(written) << written.error().text();
}

Items Rig::consume(Log& from, bool committed_only, std::size_t max_bytes) {
  Items items;
  for (std::int64_t offset = from.start_offset();;) {
    const Result<Fetched> fetched =
        loop.run(from.read({.offset = offset, .max_bytes = max_bytes, .committed_only = committed_only}));
    EXPECT_TRUE(fetched) << fetched.error().text();
    if (!fetched || fetched->size() == 0) return items;
    collect(*fetched, offset, items);
    offset = fetched->next_offset;
  }
}

}  // namespace antipode::storage
