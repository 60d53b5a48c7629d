#include "app/demo_traffic.h"

#include <fmt/format.h>

#include "cluster/group_admin.h"
#include "cluster/logs.h"
#include "cluster/produce.h"
#include "cluster/topic_admin.h"
#include "protocol/records.h"

namespace antipode::app {
namespace {

using cluster::Cluster;
using cluster::Cursor;
using cluster::Place;
using Visit = std::function<void(std::int32_t partition, const protocol::Record&)>;

constexpr int orders_per_batch = 50;
constexpr Duration write_interval = 10ms;
constexpr Duration commit_interval = 100ms;

// If the topic is missing, requests for these fail.
std::vector<Place> places_in(const Cluster& cluster) {
  const cluster::TopicInfo* info = cluster.metadata().topic(demo_topic);
  std::vector<Place> places;
  places.reserve(demo_partitions);
  for (std::int32_t partition = 0; partition < demo_partitions; ++partition) {
    places.push_back({.topic = demo_topic, .id = {info != nullptr ? info->id : Uuid{}, partition}});
  }
  return places;
}

std::vector<Cursor> cursors_at_start(const Cluster& cluster) {
  std::vector<Cursor> cursors;
  for (Place& place : places_in(cluster)) cursors.push_back({.place = std::move(place)});
  return cursors;
}

Result<> visit_piece(const Slice& records, Cursor& cursor, const Visit& visit) {
  for (protocol::LogReader reader(records.view()); !reader.done();) {
    const auto entry = reader.next();
    if (!entry) return fail(entry.error());
    auto visited = for_each_record(*entry, [&](const protocol::Record& record) {
      if (record.offset >= cursor.offset) visit(cursor.place.id.partition, record);
    });
    if (!visited) return visited;
    cursor.offset = entry->header.end_offset();
  }
  return {};
}

// One fetch. Moves the cursors, and tells whether all have reached the end.
Task<Result<bool>> read_on(Cluster& cluster, std::vector<Cursor>& cursors, Visit visit) {
  const auto pieces = co_await read_logs(cluster, cluster::Purpose::journal_read, cursors, {});
  bool at_end = true;
  for (std::size_t i = 0; i < cursors.size(); ++i) {
    if (!pieces[i]) co_return fail(pieces[i].error());
    if (const auto visited = visit_piece(pieces[i]->records, cursors[i], visit); !visited) {
      co_return fail(visited.error());
    }
    at_end &= cursors[i].offset >= pieces[i]->end;
  }
  co_return at_end;
}

// Adds a batch of new orders for each partition to `orders`, numbering them from `first`.
protocol::ProduceRequest order_batches(const Cluster& cluster, std::size_t first, std::vector<std::string>& orders) {
  protocol::ProduceRequest request = cluster::blank_produce();
  protocol::BatchBuilder builder(protocol::Codec::lz4);
  for (const Place& place : places_in(cluster)) {
    for (int count = 0; count < orders_per_batch + place.id.partition; ++count) {
      orders.push_back(fmt::format(R"({{"order":{}}})", first + orders.size()));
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

Task<Result<>> keep_producing(Cluster& cluster, const bool& stop, std::vector<std::string>& written) {
  while (!stop) {
    std::vector<std::string> orders;
    protocol::ProduceRequest request = order_batches(cluster, written.size(), orders);
    const auto response = co_await cluster.any_broker(cluster::Purpose::journal_write).call(std::move(request));
    if (!response) co_return fail(response.error());
    for (const auto& partition : response->responses.at(0).partition_responses) {
      if (partition.error_code != protocol::ErrorCode::none) co_return fail(to_error(partition.error_code, "writing"));
    }
    written.append_range(orders);
    co_await cluster.loop().sleep(write_interval);
  }
  co_return {};
}

Task<Result<>> keep_consuming(Cluster& cluster, const bool& stop, std::int64_t& consumed) {
  cluster::GroupAdmin admin(cluster);
  std::vector<Cursor> cursors = cursors_at_start(cluster);
  const Visit count = [&](std::int32_t /*partition*/, const protocol::Record& /*record*/) { ++consumed; };
  while (!stop) {
    if (const auto read = co_await read_on(cluster, cursors, count); !read) co_return fail(read.error());
    std::map<std::string, cluster::Commits> commits;
    for (const auto& [place, offset] : cursors) commits[demo_group][{demo_topic, place.id.partition}].offset = offset;
    const auto committed = co_await admin.commit(std::move(commits));
    if (!committed.at(demo_group)) co_return committed.at(demo_group);
    co_await cluster.loop().sleep(commit_interval);
  }
  co_return {};
}

Task<Result<std::int64_t>> count_records(Cluster& cluster) {
  if (const auto refreshed = co_await cluster.refresh(); !refreshed) co_return fail(refreshed.error());
  if (cluster.metadata().topic(demo_topic) == nullptr) co_return 0;
  const std::vector<Place> places = places_in(cluster);
  std::int64_t count = 0;
  for (const auto& end : co_await list_offsets(cluster, places, cluster::OffsetQuery::end())) {
    if (!end) co_return end;
    count += *end;
  }
  co_return count;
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

Task<Result<Holdings>> read_holdings(Cluster& cluster) {
  auto group = co_await read_group(cluster);
  if (!group) co_return fail(group.error());
  Holdings holdings{.group = std::move(*group)};
  const Visit keep = [&](std::int32_t partition, const protocol::Record& record) {
    holdings.records[{partition, record.offset}] = record.value.value_or("");
  };
  for (std::vector<Cursor> cursors = cursors_at_start(cluster);;) {
    const auto at_end = co_await read_on(cluster, cursors, keep);
    if (!at_end) co_return fail(at_end.error());
    if (*at_end) co_return holdings;
  }
}

}  // namespace antipode::app
