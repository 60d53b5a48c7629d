#pragma once

// librdkafka, used so as to leave most of the machine to the server: no copies, and no report for each record.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "benchmarks/workload.h"
#include "integration-tests/harness/client.h"
#include "integration-tests/harness/process.h"

namespace antipode::benchmarks {

// A single node of either kind.
struct Server {
  std::string bootstrap;
  harness::Path data_folder;
  std::function<harness::Process&()> process;
  std::function<void()> start;  // Once it has ended. Does not wait.
};

// One offset for each partition of a topic.
using Offsets = std::vector<std::int64_t>;
using Topic = harness::Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;

struct Sending {
  std::string acks = "all";  // With "all", the producer is idempotent.
  int requests_in_flight = 5;
};

// A producer whose batches all have the workload's shape. It throws if the server ends.
class Writer {
 public:
  Writer(const Server& server, const std::string& topic, const Workload& workload, const Sending& sending = {});

  // Unlike Admin::create_topic, gives up as soon as the server ends.
  void create_topic(int partitions);
  // Queues one batch, and gives the offsets that it takes.
  std::int64_t send_batch(int partition);
  // Waits for every answer. A refused batch shows when the topic is read.
  void flush();

 private:
  const Server& server_;
  int records_per_batch_;
  std::vector<std::string> values_;
  std::size_t next_value_ = 0;
  harness::Client client_;
  Topic topic_;
};

// Reads each partition from `from` up to `to` with a new consumer. Throws unless exactly those offsets come, in order.
void read_records(const Server& server, const std::string& topic, Offsets from, const Offsets& to,
                  harness::Properties properties = {});

}  // namespace antipode::benchmarks
