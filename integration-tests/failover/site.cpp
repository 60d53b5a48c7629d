#include "integration-tests/failover/site.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace antipode::harness {
namespace {

constexpr int first_offset = 25;

}  // namespace

std::string label(const Record& record) { return fmt::format("{}:{}", record.partition, record.value.value_or("")); }

Labels labels(Records records) {
  std::ranges::stable_sort(records, {}, &Record::partition);
  Labels all;
  for (const Record& record : records) all.push_back(label(record));
  return all;
}

void TopicAt::create(const Properties& config) const {
  admin_.create_topic(name_, {.partitions = partitions, .config = config});
  write(first_offset * partitions);
  drop_filler();
}

void TopicAt::drop_filler() const {
  for (int partition = 0; partition < partitions; ++partition) {
    admin_.delete_records_before(name_, partition, first_offset);
  }
}

Records TopicAt::write(int count, const Properties& settings) const {
  Records records = distinct_records(count, {.partitions = partitions});
  Properties all = settings;
  // An idempotent producer takes half a second to start.
  all.insert({{"enable.idempotence", "false"}, {"max.in.flight", "1"}});
  Producer(bootstrap(), std::move(all)).write(name_, records);
  return records;
}

Labels TopicAt::held() const {
  return labels(default_transport() == Transport::librdkafka ? read() : read_topic(bootstrap(), name_));
}

void TopicAt::await(const Records& expected) const {
  const Labels wanted = labels(expected);
  const auto is_wanted = [&](const std::string& each) { return std::ranges::contains(wanted, each); };
  Labels found;
  const auto difference = [&] { return Failure(fmt::format("{} holds {}, not {}", name_, found, wanted)); };
  retry([&] {
    found = held();
    if (found.size() < wanted.size() && std::ranges::all_of(found, is_wanted)) throw difference();
  });
  if (found != wanted) throw difference();
}

void TopicAt::commit_past(const std::string& group, const Records& processed) const {
  const Labels passed = labels(processed);
  Positions next;
  for (const Record& record : read()) {
    if (std::ranges::contains(passed, label(record))) next[{name_, record.partition}] = record.offset + 1;
  }
  if (next.size() != partitions) throw Failure(fmt::format("{} lacks {}", name_, passed));
  GroupClient(bootstrap(), group).commit(next);
}

Positions TopicAt::positions(const std::string& group) const {
  return GroupClient(bootstrap(), group).committed(name_, partitions);
}

Labels TopicAt::unread(const std::string& group) const {
  const Positions next = positions(group);
  if (next.size() != partitions) throw Failure(fmt::format("{} has only the positions {} in {}", group, next, name_));
  for (const auto& [place, offset] : next) {
    if (offset < admin_.start_offset(name_, place.second) || offset > admin_.end_offset(name_, place.second)) {
      throw Failure(fmt::format("{} is at {}, outside the log of {}", group, offset, place));
    }
  }
  Records records = read();
  std::erase_if(records, [&](const Record& record) { return record.offset < next.at({name_, record.partition}); });
  return labels(std::move(records));
}

void TopicAt::await_unread(const std::string& group, const Records& expected) const {
  retry([&] {
    if (const Labels found = unread(group); found != labels(expected)) {
      throw Failure(fmt::format("in {}, {} would read {}, not {}", name_, group, found, labels(expected)));
    }
  });
}

OpenTransaction::OpenTransaction(const TopicAt& topic)
    : producer_(topic.bootstrap(), {{"transactional.id", topic.name()}}) {
  producer_.begin();
  producer_.write(topic.name(), records);
}

Site::Site(ClusterHandle kafka) : kafka_(std::move(kafka)), node_(kafka_ ? nullptr : std::make_unique<LocalNode>()) {}

}  // namespace antipode::harness
