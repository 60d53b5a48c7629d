#include "storage/testing/workload.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

namespace antipode::storage {
namespace {

constexpr Producer idempotent{1, 0};
constexpr Producer transactional{2, 0};

const std::map<std::string, Settings> settings_by_topic{
    {"kept", {{"segment.bytes", "60000"}}},
    {"trimmed", {{"segment.bytes", "400"}, {"retention.bytes", "500"}}},
    {"compacted", {{"segment.bytes", "400"}, {"cleanup.policy", "compact"}, {"delete.retention.ms", "0"}}},
};

std::map<std::string, std::string> latest_values(const Items& items) {
  std::map<std::string, std::string> values;
  for (const auto& [offset, item] : items) {
    values.erase(item.key);
    if (item.value) values[item.key] = *item.value;
  }
  return values;
}

}  // namespace

Workload::Workload(Rig& rig, std::uint64_t seed) : rig_(rig), random_(seed) {
  rig.options.journal_bytes = 3000;
  rig.options.checkpoint_bytes = 40'000;
  rig.options.compaction_memory = 400;
  rig.options.max_open_files = 4;
}

bool Workload::succeeded(bool ok) {
  failures_ += ok ? 0 : 1;
  return ok;
}

void Workload::step() {
  const std::string& name = std::next(settings_by_topic.begin(), pick(3))->first;
  if (!topics_.contains(name)) create_topic(name);
  if (!topics_.contains(name) || topics_[name].in_doubt) return;
  std::vector<Partition>& partitions = topics_[name].partitions;
  const int number = pick(static_cast<int>(partitions.size()));
  Partition& model = partitions[number];
  const std::shared_ptr<Log> log = rig_.store->log(name, number);
  const int choice = pick(100);
  if (choice < 62) {
    append(*log, model);
  } else if (choice < 72) {
    end_transaction(*log, model);
  } else if (choice < 85) {
    if (succeeded(rig_.flush(*log).has_value())) model.promised_end = model.end;
  } else if (choice < 93) {
    rig_.clean();
  } else if (choice < 96) {
    rig_.loop.run_for(pick(4) == 0 ? Duration(40s) : Duration(2ms));
  } else if (choice < 98) {
    const std::int64_t offset = pick(static_cast<int>(log->end_offset()) + 1);
    model.deletable_end = std::max(model.deletable_end, offset);
    if (succeeded(rig_.loop.run(log->delete_before(offset)).has_value())) {
      model.promised_start = std::max(model.promised_start, offset);
    }
  } else {
    change_topic(name);
  }
  note_promises();
}

void Workload::create_topic(const std::string& name) {
  if (rig_.store->find(name) != nullptr) return;
  const Result<Uuid> id = rig_.loop.run(rig_.store->create_topic(name, 1, settings_by_topic.at(name)));
  if (succeeded(id.has_value())) topics_[name] = {*id, std::vector<Partition>(1), settings_by_topic.at(name)};
}

void Workload::change_topic(const std::string& name) {
  ModelTopic& topic = topics_[name];
  Store& store = *rig_.store;
  const int choice = pick(3);
  if (choice == 0) {
    topic.in_doubt = topic.may_be_gone = true;
    if (succeeded(rig_.loop.run(store.delete_topic(name)).has_value())) topics_.erase(name);
  } else if (choice == 1) {
    const auto count = static_cast<std::int32_t>(topic.partitions.size() + 1);
    topic.in_doubt = !succeeded(rig_.loop.run(store.grow_topic(name, count)).has_value());
    if (!topic.in_doubt) topic.partitions.emplace_back();
  } else {
    topic.settings["max.message.bytes"] = std::to_string(pick(1000));
    topic.in_doubt = !succeeded(rig_.loop.run(store.configure_topic(name, topic.settings)).has_value());
  }
}

void Workload::append(Log& log, Partition& model) {
  std::vector<Item> items(1 + pick(3));
  for (Item& item : items) {
    item = {std::to_string(pick(6)), fmt::format("{:{}}", random_(), pick(25) == 0 ? 17'000 : 1),
            rig_.loop.wall_ms() - pick(99)};
    if (pick(6) == 0) item.value.reset();
  }
  const int kind = pick(4);  // Plain, idempotent, transactional or mirrored.
  protocol::BatchHeader header{.base_offset = model.end,
                               .codec = pick(4) == 0 ? protocol::Codec::lz4 : protocol::Codec::none};
  if (kind == 1) {
    header.producer = idempotent;
    header.base_sequence = 0;
    for (const auto& [offset, sent] : model.sent)
      header.base_sequence += protocol::decode_header(sent.view()).record_count;
  } else if (kind == 2) {
    header.transactional = true;
    header.producer = transactional;
    header.base_sequence = static_cast<std::int32_t>(model.in_transaction.size());
  } else if (kind == 3) {
    header.base_offset += pick(3);
  }
  const Slice batch = batch_of(items, header);
  const Result<Appended> appended = kind == 3 ? log.append_at(batch) : log.append(batch);
  if (!succeeded(appended.has_value())) {
    EXPECT_EQ(code_of(appended), protocol::ErrorCode::kafka_storage_error) << appended.error().text();
    return;
  }
  EXPECT_EQ(appended->base_offset, header.base_offset);
  model.end = header.base_offset;
  if (kind == 1) model.sent[model.end] = batch;
  if (kind == 2 && (model.transactions.empty() || model.transactions.rbegin()->second.marker >= 0)) {
    model.transactions[model.end] = {.first = model.end};
  }
  for (const Item& item : items) {
    if (kind == 2) model.in_transaction[model.end] = model.transactions.rbegin()->first;
    model.items[model.end++] = item;
  }
}

void Workload::end_transaction(Log& log, Partition& model) {
  if (model.transactions.empty() || model.transactions.rbegin()->second.marker >= 0) return;
  Transaction& open = model.transactions.rbegin()->second;
  open.committed = pick(2) == 0;
  if (succeeded(log.append_marker(transactional, open.committed).has_value())) open.marker = model.end++;
}

void Workload::note_promises() {
  for (auto& [name, topic] : topics_) {
    for (std::int32_t number = 0; !topic.may_be_gone && number < std::ssize(topic.partitions); ++number) {
      Partition& model = topic.partitions[number];
      const Log& log = *rig_.store->log(name, number);
      model.promised_end = std::max(model.promised_end, log.end_offset());
      model.promised_start = std::max(model.promised_start, log.start_offset());
      // Retention keeps 500 bytes, so never deletes the last record.
      if (name == "trimmed") model.deletable_end = std::max(model.deletable_end, model.end - 1);
    }
  }
}

void Workload::note_recovery() {
  std::erase_if(topics_, [&](const auto& entry) { return entry.second.may_be_gone && !rig_.store->find(entry.first); });
  for (auto& [name, topic] : topics_) {
    topic.may_be_gone = false;
    for (std::int32_t number = 0; number < std::ssize(topic.partitions); ++number) {
      const std::shared_ptr<Log> log = rig_.store->log(name, number);
      ASSERT_TRUE(log) << name << " lost partition " << number;
      ASSERT_FALSE(log->unavailable()) << log->unavailable()->text();
      Partition& model = topic.partitions[number];
      ASSERT_GE(log->end_offset(), model.promised_end) << name;
      ASSERT_LE(log->end_offset(), model.end) << name;
      model.end = log->end_offset();
      const auto cut = [&](auto& by_offset) { by_offset.erase(by_offset.lower_bound(model.end), by_offset.end()); };
      cut(model.items);
      cut(model.transactions);
      cut(model.in_transaction);
      cut(model.sent);
      for (auto& [first, transaction] : model.transactions) {
        if (transaction.marker >= model.end) transaction.marker = -1;
      }
    }
  }
  verify();
  note_promises();
}

void Workload::verify() {
  for (const auto& [name, topic] : topics_) {
    SCOPED_TRACE(name);
    if (topic.may_be_gone) continue;
    const Topic* stored = rig_.store->find(name);
    ASSERT_NE(stored, nullptr);
    EXPECT_EQ(stored->id, topic.id);
    EXPECT_TRUE(topic.in_doubt ||
                (stored->settings == topic.settings && stored->partitions.size() == topic.partitions.size()));
    for (std::size_t number = 0; number < topic.partitions.size(); ++number) {
      ASSERT_TRUE(rig_.flush(*stored->partitions.at(number)));
      verify(*stored->partitions[number], topic.partitions[number], name == "compacted");
    }
  }
  if (failures_ == 0) {
    EXPECT_EQ(rig_.store->topics().size(), topics_.size());
  }
}

void Workload::verify(Log& log, const Partition& model, bool compacted) {
  const std::int64_t start = log.start_offset();
  EXPECT_EQ(log.end_offset(), model.end);
  EXPECT_GE(start, model.promised_start);
  EXPECT_LE(start, model.deletable_end);
  const Items seen = rig_.consume(log, true, pick(2) == 0 ? 200 : 50'000);
  // Only retention on a failing disk may forget producers, and then only what lies before the start.
  const bool may_forget = failures_ > 0 && start > 0;
  const bool open = !model.transactions.empty() && model.transactions.rbegin()->second.marker < 0;
  const std::int64_t first_open = open ? model.transactions.rbegin()->first : model.end;
  const std::int64_t stable = log.last_stable_offset();
  if (!may_forget || first_open >= start) {
    EXPECT_EQ(stable, std::max(start, first_open));
  }
  Items expected;
  for (const auto& [offset, item] : model.items) {
    const auto member = model.in_transaction.find(offset);
    const Transaction* transaction =
        member == model.in_transaction.end() ? nullptr : &model.transactions.at(member->second);
    const bool committed = transaction == nullptr || (transaction->marker >= 0 && transaction->committed);
    if (offset >= start && offset < stable && committed) expected[offset] = item;
  }
  EXPECT_EQ(latest_values(seen), latest_values(expected));
  if (compacted) std::erase_if(expected, [&](const auto& entry) { return !seen.contains(entry.first); });
  EXPECT_EQ(offsets_of(seen), offsets_of(expected));
  EXPECT_TRUE(seen == expected);

  const Items all = rig_.consume(log, false);
  const std::int64_t time =
      all.empty() ? 0 : std::next(all.begin(), pick(static_cast<int>(all.size())))->second.timestamp;
  const auto first = std::ranges::find_if(all, [&](const auto& entry) { return entry.second.timestamp >= time; });
  const std::optional<TimedOffset> found = rig_.loop.run(log.find_time(time)).value();
  // A marker has a time too.
  if (first != all.end()) {
    EXPECT_TRUE(found &&
                (found->offset == first->first || (found->offset < first->first && !all.contains(found->offset))));
  }
  if (!model.sent.empty() && !may_forget) {
    const Result<Appended> again = log.append(model.sent.rbegin()->second);
    EXPECT_TRUE(again && again->duplicate && again->base_offset == model.sent.rbegin()->first);
  }
}

}  // namespace antipode::storage
