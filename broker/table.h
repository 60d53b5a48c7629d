#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "broker/group_service.h"
#include "storage/store.h"

namespace antipode::broker {

// Durable keys and values, kept in a private compacted topic, so that they share the logs' syncs and recovery.
class Table final : public GroupTable {
 public:
  // Creates it if need be, and reads it whole.
  static Task<Result<std::unique_ptr<Table>>> open(Loop& loop, storage::Store& store, std::string name);

  Table(Loop& loop, std::shared_ptr<storage::Log> log, Rows rows)
      : loop_(loop), log_(std::move(log)), rows_(std::move(rows)) {}

  Result<Rows> load() override { return std::exchange(rows_, {}); }
  Task<Result<>> write(Changes changes) override;

  // The two halves of `write`. A crash keeps all of one call's changes or none, and none after one that it lost.
  Result<> append(const Changes& changes);
  Task<Result<>> sync() { return log_->wait_durable(log_->appended_offset()); }

 private:
  Loop& loop_;
  std::shared_ptr<storage::Log> log_;
  Rows rows_;
};

}  // namespace antipode::broker
