#include "broker/table.h"

#include "broker/catalog.h"
#include "protocol/records.h"

namespace antipode::broker {
namespace {

Result<> apply_batches(std::string_view batches, Table::Rows& rows) {
  const auto apply = [&](const protocol::Record& record) {
    std::string key(record.key.value_or(""));
    if (record.value) {
      rows.insert_or_assign(std::move(key), *record.value);
    } else {
      rows.erase(key);
    }
  };
  for (protocol::LogReader reader(batches); !reader.done();) {
    auto applied =
        reader.next().and_then([&](const protocol::LogEntry& entry) { return for_each_record(entry, apply); });
    if (!applied) return applied;
  }
  return {};
}

}  // namespace

Task<Result<std::unique_ptr<Table>>> Table::open(Loop& loop, storage::Store& store, std::string name) {
  name.insert(0, private_prefix);
  if (store.find(name) == nullptr) {
    // Every key that compaction reads is set, so that the user's defaults do not apply. Small segments keep the
    // start quick.
    storage::Settings settings{{"cleanup.policy", "compact"},         {"segment.bytes", "4194304"},
                               {"segment.ms", "604800000"},           {"min.compaction.lag.ms", "0"},
                               {"min.cleanable.dirty.ratio", "0.5"},  {"delete.retention.ms", "60000"},
                               {"max.compaction.lag.ms", "604800000"}};
    const auto created = co_await store.create_topic(name, 1, std::move(settings));
    if (!created) co_return fail(created.error());
  }
  const auto log = store.log(name, 0);
  if (const auto& damage = log->unavailable()) co_return fail(*damage);
  Rows rows;
  for (std::int64_t offset = log->start_offset(); offset < log->end_offset();) {
    const auto fetched = co_await log->read({.offset = offset});
    if (!fetched) co_return fail(fetched.error());
    if (const auto applied = apply_batches(fetched->bytes.view(), rows); !applied) co_return fail(applied.error());
    if (fetched->next_offset == offset) break;
    offset = fetched->next_offset;
  }
  co_return std::make_unique<Table>(loop, log, std::move(rows));
}

Result<> Table::append(const Changes& changes) {
  if (changes.empty()) return {};
  protocol::BatchBuilder builder(protocol::Codec::none);
  const std::int64_t now = loop_.wall_ms();
  for (const auto& [key, value] : changes) builder.add({.timestamp = now, .key = key, .value = value});
  const protocol::Batch batch = builder.finish();
  std::string bytes(std::string_view(produce_header(batch, {}, -1)));
  bytes += batch.payload.view();
  return log_->append(Slice(std::move(bytes))).transform([](const storage::Appended& /*appended*/) {});
}

Task<Result<>> Table::write(Changes changes) {
  if (auto appended = append(changes); !appended) co_return appended;
  co_return co_await sync();
}

}  // namespace antipode::broker
