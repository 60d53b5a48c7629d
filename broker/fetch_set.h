#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "broker/catalog.h"
#include "protocol/log_messages.h"

namespace antipode::broker {

// The partitions that a fetch reads, in turn: those of one request, or of a session.
class FetchSet {
 public:
  struct Bounds {
    std::int64_t start = -1;
    std::int64_t stable = -1;
    std::int64_t end = -1;

    bool operator==(const Bounds&) const = default;
  };

  struct Entry {
    std::string topic;
    Uuid topic_id;
    protocol::FetchRequest::Partition asked;
    std::shared_ptr<storage::Log> log;
    std::optional<storage::Watch> watch;
    std::optional<Bounds> told;  // What the client last heard, in a session.
  };
  using Entries = std::list<Entry>;

  // The id is 0 if it serves just one request.
  FetchSet(Loop& loop, std::int32_t session_id) : session_id_(session_id), changed_(loop) {}

  [[nodiscard]] std::int32_t session_id() const { return session_id_; }
  // Adds, moves and forgets partitions as the request says. Fails if it is out of turn in the session.
  Result<> update(const protocol::FetchRequest& request);
  [[nodiscard]] Entries& entries() { return entries_; }

  // Finds the entry's log, unless it has a working one.
  static Result<> attach(Entry& entry, const Catalog& catalog);
  // Ends when any attached log changes, or at `deadline`.
  Wait wait_until(Time deadline);

 private:
  std::int32_t session_id_;
  std::int32_t next_epoch_ = 0;
  Signal changed_;
  Entries entries_;
  std::map<std::tuple<std::string, Uuid, std::int32_t>, Entries::iterator> index_;  // Only in a session.
};

}  // namespace antipode::broker
