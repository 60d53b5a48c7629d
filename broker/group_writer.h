#pragma once

#include <memory>
#include <optional>

#include "broker/group_service.h"

namespace antipode::broker {

// Writes groups' changes to their table, with one write for all that gathered during the last. Changes that fail to
// be written go with the next write, so the table always holds a state that memory once had.
class GroupWriter {
 public:
  GroupWriter(Loop& loop, GroupTable& table) : table_(table), written_(loop), tasks_(loop) {}

  [[nodiscard]] GroupTable::Changes& unsaved() { return unsaved_; }
  // Starts on what is unsaved, without waiting.
  void start();
  // Ends once all changes made so far are durable.
  Task<Result<>> flush();

 private:
  using Outcome = std::shared_ptr<std::optional<Result<>>>;
  Task<> write_while_wanted();

  GroupTable& table_;
  GroupTable::Changes unsaved_;
  Outcome running_;
  Outcome next_;
  bool failing_ = false;
  Signal written_;
  TaskGroup tasks_;
};

}  // namespace antipode::broker
