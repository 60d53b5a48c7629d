#pragma once

#include <memory>
#include <string>

#include "integration-tests/harness/record.h"

namespace antipode::harness {

class GroupMember;

// An idempotent producer. With a "transactional.id" among its properties, it sends between begin and commit or abort.
class Producer {
 public:
  explicit Producer(const std::string& bootstrap, Properties properties = {});
  ~Producer();

  // Queues a record, waiting while the queue is full.
  void send(const std::string& topic, const Record& record);
  // Sends, then flushes.
  void write(const std::string& topic, const Records& records);
  // Waits until all is acknowledged. Throws if any record was refused.
  void flush();

  void begin();
  // Adds the position after the last record that `member` consumed to the transaction.
  void send_position(const GroupMember& member);
  // Both return before the brokers have written the marker.
  void commit();
  // What was sent reaches the log first, so that there is something to abort.
  void abort();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace antipode::harness
