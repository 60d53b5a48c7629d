#include "offsets/index.h"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <SQLiteCpp/Transaction.h>
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace antipode::offsets {
namespace {

constexpr int schema_version = 1;
constexpr int busy_timeout_ms = 2000;

IndexStamp read_stamp(SQLite::Database& database) {
  if (database.execAndGet("PRAGMA user_version").getInt() != schema_version) {
    throw std::runtime_error("it has another format");
  }
  SQLite::Statement row(database, "SELECT journal_id, next_offset, written_ms FROM stamp");
  row.executeStep();
  IndexStamp stamp{.next_offset = row.getColumn(1).getInt64(), .written_ms = row.getColumn(2).getInt64()};
  const std::string id = row.getColumn(0).getString();
  std::copy_n(id.begin(), std::min(id.size(), stamp.journal_id.bytes.size()), stamp.journal_id.bytes.begin());
  return stamp;
}

void bind_bytes(SQLite::Statement& statement, int place, const auto& bytes) {
  statement.bindNoCopy(place, static_cast<const void*>(bytes.data()), static_cast<int>(bytes.size()));
}

void write_changes(SQLite::Database& database, const IndexChanges& changes) {
  SQLite::Statement put(database, "REPLACE INTO entries VALUES (?, ?)");
  SQLite::Statement remove(database, "DELETE FROM entries WHERE key = ?");
  for (const auto& [key, value] : changes) {
    SQLite::Statement& statement = value ? put : remove;
    bind_bytes(statement, 1, key);
    if (value) bind_bytes(statement, 2, *value);
    statement.exec();
    statement.reset();
  }
}

}  // namespace

Result<LoadedIndex> load_index(const std::filesystem::path& file) try {
  SQLite::Database database(file.string(), SQLite::OPEN_READONLY, busy_timeout_ms);
  const SQLite::Transaction snapshot(database);
  LoadedIndex loaded{.stamp = read_stamp(database)};
  for (SQLite::Statement rows(database, "SELECT key, value FROM entries"); rows.executeStep();) {
    if (!loaded.state.apply(rows.getColumn(0).getString(), rows.getColumn(1).getString())) {
      throw std::runtime_error("an entry is malformed");
    }
  }
  return loaded;
} catch (const std::exception& error) {
  return fail(fmt::format("{}: {}", file.string(), error.what()));
}

Result<> store_index(const std::filesystem::path& file, std::int64_t from, const IndexStamp& stamp,
                     const IndexChanges& changes) try {
  if (from == 0) {
    // A rollback journal left by a crash belongs to the old file.
    std::filesystem::remove(file.string() + "-journal");
    std::filesystem::remove(file);
  }
  SQLite::Database database(file.string(), SQLite::OPEN_READWRITE | (from == 0 ? SQLite::OPEN_CREATE : 0),
                            busy_timeout_ms);
  SQLite::Transaction transaction(database, SQLite::TransactionBehavior::IMMEDIATE);
  if (from == 0) {
    database.exec(fmt::format(R"(PRAGMA user_version = {};
        CREATE TABLE stamp (journal_id BLOB NOT NULL, next_offset INTEGER NOT NULL, written_ms INTEGER NOT NULL);
        CREATE TABLE entries (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID)",
                              schema_version));
  } else if (const IndexStamp old = read_stamp(database);
             old.journal_id != stamp.journal_id || old.next_offset != from) {
    throw std::runtime_error("it was replaced");
  }
  write_changes(database, changes);
  SQLite::Statement put_stamp(database,
                              "REPLACE INTO stamp (rowid, journal_id, next_offset, written_ms) VALUES (1, ?, ?, ?)");
  bind_bytes(put_stamp, 1, stamp.journal_id.bytes);
  put_stamp.bind(2, stamp.next_offset);
  put_stamp.bind(3, stamp.written_ms);
  put_stamp.exec();
  transaction.commit();
  return {};
} catch (const std::exception& error) {
  return fail(fmt::format("{}: {}", file.string(), error.what()));
}

}  // namespace antipode::offsets
