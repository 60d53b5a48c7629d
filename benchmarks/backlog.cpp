#include "benchmarks/backlog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <fstream>

#include "benchmarks/events.h"
#include "integration-tests/harness/producer.h"
#include "integration-tests/harness/segments.h"

namespace antipode::benchmarks {
namespace {

// For each partition: whole batches in every workload, and more bytes than any mirror puts in one batch.
constexpr int sample_records = 5120;
constexpr std::chrono::minutes indexing_limit{10};
constexpr const char* first_segment = "00000000000000000000.log";

void produce_sample(const harness::KafkaCluster& cluster, const Workload& workload, const std::string& topic) {
  cluster.admin().create_topic(topic, {.partitions = partition_count});
  // Batches without sequence numbers stay valid when repeated.
  harness::Producer producer(cluster.bootstrap(), {{"enable.idempotence", "false"},
                                                   {"compression.type", workload.codec},
                                                   {"batch.num.messages", std::to_string(workload.records_per_batch)},
                                                   {"linger.ms", "5000"}});
  EventSeries events(1);
  for (int partition = 0; partition < partition_count; ++partition) {
    for (int sent = 0; sent < sample_records; ++sent) {
      producer.send(topic, {.partition = partition, .value = events.next(workload.record_bytes)});
    }
  }
  producer.flush();
}

// A batch starts with its base offset, which its checksum does not cover.
void repeat_segment(const harness::Path& sample_folder, const harness::Path& folder, int copies) {
  std::string segment = harness::read_file(sample_folder / first_segment);
  const auto batches = harness::stored_batches(sample_folder);
  std::filesystem::create_directory(folder);
  std::ofstream out(folder / first_segment, std::ios::binary);
  std::uint64_t offset = 0;
  for (int copy = 0; copy < copies; ++copy) {
    std::size_t start = 0;
    for (const harness::StoredBatch& batch : batches) {
      for (std::size_t byte = 0; byte < sizeof offset; ++byte) {
        segment.at(start + byte) = static_cast<char>(offset >> (56 - (8 * byte)));
      }
      start += batch.bytes;
      offset += batch.records;
    }
    out << segment;
  }
  if (!out.flush()) throw harness::Failure(fmt::format("cannot write in {}; is the disk full?", folder.string()));
}

void check_shape(const harness::KafkaCluster& cluster, const Backlog& backlog) {
  const auto& [workload, topic, contents] = backlog;
  if (contents.codecs != std::set{workload.codec} ||
      std::abs((contents.records_per_batch() / workload.records_per_batch) - 1) > 0.05) {
    throw harness::Failure(fmt::format("{} should have {} records per batch in {}, but has {:.1f} in {}", topic,
                                       workload.records_per_batch, workload.codec, contents.records_per_batch(),
                                       contents.codecs));
  }
  for (int partition = 0; partition < partition_count; ++partition) {
    harness::wait_until("the broker serves all of " + topic, [&] {
      return cluster.admin().end_offset(topic, partition) == contents.partition_records.at(partition);
    });
  }
}

}  // namespace

Contents contents_of(const harness::KafkaCluster& cluster, const std::string& topic) {
  Contents contents;
  for (int partition = 0; partition < partition_count; ++partition) {
    std::int64_t records = 0;
    for (const harness::StoredBatch& batch : harness::stored_batches(cluster.partition_folder(topic, partition))) {
      records += batch.records;
      ++contents.batches;
      contents.stored_bytes += batch.bytes;
      contents.codecs.insert(batch.codec);
    }
    contents.partition_records.push_back(records);
    contents.records += records;
  }
  return contents;
}

// Producing millions of one-record batches takes minutes. So a producer writes a sample, and its segments are repeated
// into the folders of a topic that does not exist yet. The broker adopts and indexes them as it creates the topic.
Backlog fill_backlog(const harness::KafkaCluster& cluster, const Workload& workload) {
  Backlog backlog{.workload = workload, .topic = "backlog-" + workload.name};
  const std::string sample = "sample-" + workload.name;
  produce_sample(cluster, workload, sample);
  const double copies =
      std::ceil(workload.backlog_mb * megabyte / backlog.value_bytes(sample_records * partition_count));
  for (int partition = 0; partition < partition_count; ++partition) {
    repeat_segment(cluster.partition_folder(sample, partition), cluster.partition_folder(backlog.topic, partition),
                   static_cast<int>(copies));
  }
  cluster.admin().create_topic(backlog.topic, {.partitions = partition_count}, indexing_limit);
  backlog.contents = contents_of(cluster, backlog.topic);
  check_shape(cluster, backlog);
  return backlog;
}

}  // namespace antipode::benchmarks
