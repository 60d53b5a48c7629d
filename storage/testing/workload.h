#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "storage/testing/rig.h"

namespace antipode::storage {

// Does random things to a store, and keeps a naive model of what it must then hold. Operations may fail, as they do
// when the disk does; the model then allows either outcome.
class Workload {
 public:
  Workload(Rig& rig, std::uint64_t seed);

  void step();
  // Call when the store has been opened again: takes back what was neither acknowledged nor kept.
  void note_recovery();
  // Fails the test unless the store agrees with the model.
  void verify();
  [[nodiscard]] int failures() const { return failures_; }

 private:
  struct Transaction {
    std::int64_t first = 0;
    std::int64_t marker = -1;
    bool committed = false;
  };
  struct Partition {
    Items items;
    std::map<std::int64_t, Transaction> transactions;     // By first offset.
    std::map<std::int64_t, std::int64_t> in_transaction;  // A record's offset to its transaction's first.
    std::map<std::int64_t, Slice> sent;                   // The idempotent producer's batches, by offset.
    std::int64_t end = 0;
    std::int64_t promised_end = 0;  // Acknowledged, or shown to readers.
    std::int64_t promised_start = 0;
    std::int64_t deletable_end = 0;
  };
  struct ModelTopic {
    Uuid id;
    std::vector<Partition> partitions;
    Settings settings;
    bool in_doubt = false;  // A change failed, so the topic is left alone.
    bool may_be_gone = false;
  };

  int pick(int count) { return static_cast<int>(random_() % count); }
  bool succeeded(bool ok);
  void change_topic(const std::string& name);
  void create_topic(const std::string& name);
  void append(Log& log, Partition& model);
  void end_transaction(Log& log, Partition& model);
  void note_promises();
  void verify(Log& log, const Partition& model, bool compacted);

  Rig& rig_;
  std::mt19937_64 random_;
  std::map<std::string, ModelTopic> topics_;
  int failures_ = 0;
};

}  // namespace antipode::storage
