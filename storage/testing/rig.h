#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/testing/virtual_loop.h"
#include "protocol/batch.h"
#include "protocol/error_code.h"
#include "storage/store.h"
#include "storage/testing/memory_file_system.h"

namespace antipode::storage {

struct Item {
  std::string key;
  std::optional<std::string> value = "value";
  std::int64_t timestamp = 1'800'003'600'000;  // When a VirtualLoop starts.

  bool operator==(const Item&) const = default;
};
using Items = std::map<std::int64_t, Item>;  // By offset.

// Takes the producer's fields, the codec and the base offset from `header`.
Slice batch_of(const std::vector<Item>& items, protocol::BatchHeader header = {});
std::vector<std::int64_t> offsets_of(const Items& items);

template <class T>
protocol::ErrorCode code_of(const Result<T>& result) {
  return static_cast<protocol::ErrorCode>(result ? 0 : result.error().code);
}

// A store on a disk in memory, in virtual time. It cleans only when told to.
struct Rig {
  explicit Rig(std::uint64_t seed = 1);

  Result<> open();
  // These fail the test on an error.
  void restart();  // As after kill -9.
  void lose_power(MemoryFileSystem::Loss loss = MemoryFileSystem::Loss::drop);
  void create(const Settings& settings = {}, std::int32_t partitions = 1);  // The topic "t".
  void write(const Slice& batch, std::int32_t partition = 0);               // Durably.
  // What a consumer sees.
  Items consume(Log& from, bool committed_only = true, std::size_t max_bytes = 1 << 20);

  [[nodiscard]] Log& log(std::int32_t partition = 0) const { return *store->log("t", partition); }
  Result<> flush(Log& log) { return loop.run(log.wait_durable(log.appended_offset())); }
  void clean() { loop.run(store->clean()); }

  testing::VirtualLoop loop;
  std::shared_ptr<MemoryFileSystem> disk = std::make_shared<MemoryFileSystem>();
  StoreOptions options{.folder = "/data", .cleaning_interval = 1000h};
  std::unique_ptr<Store> store;
};

}  // namespace antipode::storage
