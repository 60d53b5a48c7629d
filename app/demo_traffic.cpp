#include "app/demo_traffic.h"

#include <fmt/format.h>

#include "cluster/group_admin.h"
#include "cluster/logs.h"
#include "cluster/produce.h"
#include "cluster/topic_admin.h"
#include "mirror/topic_setup.h"
#include "protocol/records.h"

namespace antipode::app {
namespace {

using cluster::Cluster;
using cluster::Cursor;
using cluster::Place;

constexpr int orders_per_batch = 50;
constexpr Duration write_interval = 10ms;
constexpr Duration commit_interval = 100ms;

std::vector<Cursor> cursors_at_start(const Cluster& cluster, const std::string& topic) {
  std::vector<Cursor> cursors;
  for (Place& place : mirror::places_of(cluster, topic)) cursors.push_back({.place = std::move(place)});
  return cursors;
}

Result<> take_piece(const Slice& records, Cursor& cursor, Orders& orders) {
  for (protocol::LogReader reader(records.view()); !reader.done();) {
    const auto entry = reader.next();
    if (!entry) return fail(entry.error());
    auto visited = for_each_record(*entry, [&](const protocol::Record& record) {
      if (record.offset >= cursor.offset && !entry->header.control) orders.emplace_back(record.value.value_or(""));
    });
    if (!visited) return visited;
    cursor.offset = entry->header.end_offset();
  }
  return {};
}

// One fetch. Moves the cursors, and tells whether all have reached the end.
Task<Result<bool>> read_on(Cluster& cluster, std::vector<Cursor>& cursors, Orders& orders) {
  const auto pieces = co_await read_logs(cluster, cluster::Purpose::journal_read, cursors, {});
  bool at_end = true;
  for (std::size_t i = 0; i < cursors.size(); ++i) {
    if (!pieces[i]) co_return fail(pieces[i].error());
    if (const auto taken = take_piece(pieces[i]->records, cursors[i], orders); !taken) co_return fail(taken.error());
    at_end &= cursors[i].offset >= pieces[i]->end;
  }
  co_return at_end;
}

// Adds a batch of new orders for each partition to `orders`, numbering them on from `sent`.
protocol::ProduceRequest order_batches(const Cluster& cluster, std::int64_t& sent, Orders& orders) {
  protocol::ProduceRequest request = cluster::blank_produce();
  protocol::BatchBuilder builder(protocol::Codec::lz4);
  for (const Place& place : mirror::places_of(cluster, demo_topic)) {
    for (int count = 0; count < orders_per_batch + place.id.partition; ++count) {
      orders.push_back(fmt::format(R"({{"order":{}}})", ++sent));
      builder.add({.timestamp = cluster.loop().wall_ms(), .value = orders.back()});
    }
    add_batch(request, place, builder.finish(), {}, -1);
  }
  return request;
}

}  // namespace

Task<Result<>> create_demo_topic(Cluster& cluster) {
  std::map<std::string, cluster::NewTopic> wanted{{demo_topic, {.partitions = demo_partitions}}};
  const auto created = co_await create_topics(cluster, std::move(wanted));
  if (!created.at(demo_topic)) co_return created.at(demo_topic);
  co_return co_await cluster.refresh();
}

Task<Result<>> keep_producing(Cluster& cluster, const bool& stop, std::int64_t& sent, Orders& acknowledged) {
  while (!stop) {
    Orders orders;
    protocol::ProduceRequest request = order_batches(cluster, sent, orders);
    const auto response = co_await cluster.any_broker(cluster::Purpose::journal_write).call(std::move(request));
    if (!response) co_return fail(response.error());
    for (const auto& partition : response->responses.at(0).partition_responses) {
      if (partition.error_code != protocol::ErrorCode::none) co_return fail(to_error(partition.error_code, "writing"));
    }
    acknowledged.append_range(orders);
    co_await cluster.loop().sleep(write_interval);
  }
  co_return {};
}

Task<Result<>> keep_consuming(Cluster& cluster, const bool& stop, Orders& processed) {
  const auto positions = co_await read_group(cluster);
  if (!positions) co_return fail(positions.error());
  std::vector<Cursor> cursors = cursors_at_start(cluster, demo_topic);
  for (std::size_t i = 0; i < positions->size(); ++i) cursors.at(i).offset = (*positions)[i];
  for (cluster::GroupAdmin admin(cluster);; co_await cluster.loop().sleep(commit_interval)) {
    const bool stopping = stop;
    const auto at_end = co_await read_on(cluster, cursors, processed);
    if (!at_end) co_return fail(at_end.error());
    std::map<std::string, cluster::Commits> commits;
    for (const auto& [place, offset] : cursors) commits[demo_group][{demo_topic, place.id.partition}].offset = offset;
    const auto committed = co_await admin.commit(std::move(commits));
    if (!committed.at(demo_group) || (stopping && *at_end)) co_return committed.at(demo_group);
  }
}

Task<Result<std::vector<std::int64_t>>> read_group(Cluster& cluster) {
  cluster::GroupAdmin admin(cluster);
  std::vector<std::string> names{demo_group};
  const auto groups = co_await admin.fetch(std::move(names));
  co_return groups.at(demo_group).transform([](const cluster::Commits& commits) {
    std::vector<std::int64_t> positions;
    for (const auto& [partition, commit] : commits) positions.push_back(commit.offset);
    return positions;
  });
}

Task<Result<Orders>> read_orders(Cluster& cluster, std::string topic) {
  if (const auto refreshed = co_await cluster.refresh(); !refreshed) co_return fail(refreshed.error());
  Orders orders;
  for (std::vector<Cursor> cursors = cursors_at_start(cluster, topic);;) {
    const auto at_end = co_await read_on(cluster, cursors, orders);
    if (!at_end) co_return fail(at_end.error());
    if (*at_end) co_return orders;
  }
}

}  // namespace antipode::app
