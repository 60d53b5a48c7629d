#include "storage/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/log.h"
#include "base/printable.h"
#include "storage/catalog.h"
#include "storage/partition_log.h"

namespace antipode::storage {
namespace {

constexpr std::size_t max_name_length = 249;
constexpr std::int64_t roomy_unwritten_bytes = std::int64_t{32} << 20U;
constexpr std::size_t parallel_logs = 4;
constexpr Duration checkpoint_age = 30s;
constexpr std::size_t checkpoints_per_second = 64;
constexpr std::size_t checkpoints_at_close = 256;

using Logs = std::vector<std::shared_ptr<PartitionLog>>;
using Recovered = std::map<PartitionId, Result<LogState>>;

Uuid random_uuid(Loop& loop) {
  Uuid id;
  for (std::size_t half = 0; half < 2; ++half) {
    const std::uint64_t bits = loop.random();
    std::memcpy(&id.bytes.at(half * sizeof bits), &bits, sizeof bits);
  }
  id.bytes[0] &= 0x7FU;  // In base64 it must not start with '-', which tools take for an option.
  id.bytes[6] |= 0x40U;  // Nor may it be one of Kafka's reserved ids.
  return id;
}

bool is_legal_name(std::string_view name) {
  const auto legal = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
           c == '-';
  };
  return !name.empty() && name.size() <= max_name_length && name != "." && name != ".." &&
         std::ranges::all_of(name, legal);
}

std::shared_ptr<PartitionLog> concrete(const std::shared_ptr<Log>& log) {
  return std::static_pointer_cast<PartitionLog>(log);
}

std::unexpected<Error> unknown_topic(const std::string& name) {
  return refuse(ErrorCode::unknown_topic_or_partition, fmt::format("there is no topic '{}'", printable(name)));
}

class FolderStore final : public Store {
 public:
  FolderStore(Loop& loop, StoreOptions options, const Policy& defaults, std::shared_ptr<Disk> disk, Replayed replayed)
      : shared_{.loop = loop, .options = std::move(options), .disk = std::move(disk)},
        defaults_(defaults),
        changes_(loop),
        tasks_(loop) {
    shared_.flusher = std::make_unique<Flusher>(loop, shared_.disk, shared_.options.journal_bytes, std::move(replayed));
    shared_.tasks = &tasks_;
  }
  FolderStore(const FolderStore&) = delete;
  FolderStore& operator=(const FolderStore&) = delete;
  ~FolderStore() override { shared_.disk->closing = true; }

  Result<> start(Catalog catalog, Recovered recovered) {
    cluster_id_ = std::move(catalog.cluster_id);
    for (const TopicRecord& record : catalog.topics) {
      if (topics_.contains(record.name)) {
        return refuse(ErrorCode::kafka_storage_error, fmt::format("two topics are named '{}'", record.name),
                      fmt::format("remove the unwanted one's file from {}", shared_.disk->path("topics")));
      }
      if (const auto policy = parse_policy(record.settings); !policy) return fail(policy.error());
      show(record, recovered);
    }
    tasks_.spawn(keep_checkpointing());
    tasks_.spawn(keep_cleaning(&PartitionLog::apply_retention));
    tasks_.spawn(keep_cleaning(&PartitionLog::compact));
    return {};
  }

  [[nodiscard]] const std::string& cluster_id() const override { return cluster_id_; }
  [[nodiscard]] const std::map<std::string, Topic, std::less<>>& topics() const override { return topics_; }
  [[nodiscard]] const Topic* find(std::string_view name) const override {
    const auto found = topics_.find(name);
    return found == topics_.end() ? nullptr : &found->second;
  }
  [[nodiscard]] const Topic* find(Uuid id) const override {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : found->second;
  }
  [[nodiscard]] std::shared_ptr<Log> log(std::string_view name, std::int32_t partition) const override {
    const Topic* topic = find(name);
    if (topic == nullptr || partition < 0 || partition >= std::ssize(topic->partitions)) return nullptr;
    return topic->partitions[partition];
  }

  [[nodiscard]] Result<> check_new_topic(std::string_view name, std::int32_t partitions,
                                         const Settings& settings) const override {
    if (!is_legal_name(name)) {
      return refuse(ErrorCode::invalid_topic_exception,
                    fmt::format("'{}' is not a legal topic name", printable(std::string(name.substr(0, 300)))),
                    fmt::format("use 1 to {} ASCII letters, digits, '.', '_' and '-'", max_name_length));
    }
    if (topics_.contains(name)) return refuse(ErrorCode::topic_already_exists, fmt::format("topic '{}' exists", name));
    return check_growth(0, partitions).and_then([&] { return check_settings(settings); });
  }

  Task<Result<Uuid>> create_topic(std::string name, std::int32_t partitions, Settings settings) override {
    return uncancelled(shared_.loop, tasks_,
                       create({std::move(name), random_uuid(shared_.loop), partitions, std::move(settings)}));
  }
  Task<Result<>> grow_topic(std::string name, std::int32_t partitions) override {
    return uncancelled(shared_.loop, tasks_, change(std::move(name), [this, partitions](TopicRecord& record) {
                         return check_growth(std::exchange(record.partitions, partitions), partitions);
                       }));
  }
  Task<Result<>> configure_topic(std::string name, Settings settings) override {
    return uncancelled(shared_.loop, tasks_, change(std::move(name), [settings](TopicRecord& record) {
                         record.settings = settings;
                         return check_settings(settings);
                       }));
  }
  Task<Result<>> delete_topic(std::string name) override {
    return uncancelled(shared_.loop, tasks_, remove(std::move(name)));
  }

  Task<> wait_for_room() override {
    while (shared_.unwritten_bytes > roomy_unwritten_bytes) {
      shared_.flusher->hurry();
      co_await shared_.written.wait();
    }
  }

  Task<> clean() override {
    std::ignore = co_await uncancelled(shared_.loop, tasks_, clean_all(&PartitionLog::apply_retention));
    std::ignore = co_await uncancelled(shared_.loop, tasks_, clean_all(&PartitionLog::compact));
  }

  Task<Result<>> close() override { return uncancelled(shared_.loop, tasks_, finish()); }

 private:
  using Chore = Task<Result<>> (PartitionLog::*)(bool honour_holds);

  static Result<> check_settings(const Settings& settings) {
    return parse_policy(settings).transform([](const Policy& /*policy*/) {});
  }

  [[nodiscard]] Result<> check_growth(std::int32_t from, std::int32_t to) const {
    if (to <= from) {
      return refuse(ErrorCode::invalid_partitions, fmt::format("the number of partitions must be above {}", from));
    }
    if (to - from > max_partitions - partition_count_) {
      return refuse(ErrorCode::invalid_partitions, fmt::format("local logs hold {} partitions at most", max_partitions),
                    "ask for fewer, or delete a topic");
    }
    return {};
  }

  // Makes the topic in memory match its record.
  void show(const TopicRecord& record, Recovered& recovered) {
    Topic& topic = topics_[record.name];
    topic.name = record.name;
    topic.id = record.id;
    topic.settings = record.settings;
    by_id_[record.id] = &topic;
    const Policy policy = *parse_policy(record.settings, defaults_);
    for (const auto& log : topic.partitions) concrete(log)->set_policy(policy);
    for (auto next = static_cast<std::int32_t>(topic.partitions.size()); next < record.partitions; ++next) {
      const PartitionId id{record.id, next};
      const auto found = recovered.extract(id);
      topic.partitions.push_back(std::make_shared<PartitionLog>(shared_, id, TopicPartition{record.name, next}, policy,
                                                                found ? std::move(found.mapped()) : LogState{}));
      ++partition_count_;
    }
  }

  Task<Result<>> save(TopicRecord record) {
    Result<> saved = co_await off_loop(shared_.loop, [disk = shared_.disk, record] { save_topic(*disk, record); });
    if (!saved) {
      saved.error().outcome = Outcome::in_doubt;
      co_return saved;
    }
    Recovered none;
    show(record, none);
    co_return {};
  }

  Task<Result<>> mark_deleted(Uuid id) {
    return off_loop(shared_.loop, [disk = shared_.disk, id] { mark_topic_deleted(*disk, id); });
  }

  Task<Result<Uuid>> create(TopicRecord record) {
    const Turnstile::Turn turn = co_await changes_.enter();
    Result<> created = check_new_topic(record.name, record.partitions, record.settings);
    // A failed attempt may have left its file, which must not come back beside this one.
    if (const auto failed = failed_creations_.find(record.name); created && failed != failed_creations_.end()) {
      created = co_await mark_deleted(failed->second);
      if (created) failed_creations_.erase(failed);
    }
    if (!created) co_return fail(created.error());
    created = co_await save(record);
    if (!created) failed_creations_[record.name] = record.id;
    co_return created.transform([&] { return record.id; });
  }

  Task<Result<>> change(std::string name, std::function<Result<>(TopicRecord&)> edit) {
    const Turnstile::Turn turn = co_await changes_.enter();
    const Topic* topic = find(name);
    if (topic == nullptr || is_being_deleted(*topic)) co_return unknown_topic(name);
    TopicRecord record{name, topic->id, static_cast<std::int32_t>(topic->partitions.size()), topic->settings};
    if (const Result<> edited = edit(record); !edited) co_return edited;
    co_return co_await save(std::move(record));
  }

  [[nodiscard]] bool is_being_deleted(const Topic& topic) const { return failed_deletions_.contains(topic.id); }

  Task<Result<>> remove(std::string name) {
    const Turnstile::Turn turn = co_await changes_.enter();
    const Topic* topic = find(name);
    if (topic == nullptr) co_return unknown_topic(name);
    const Uuid id = topic->id;
    Result<> marked = co_await mark_deleted(id);
    // Even after a failure the topic may be gone at the next start, so it must acknowledge no more writes.
    const std::vector<std::shared_ptr<Log>> logs = topic->partitions;
    for (const auto& log : logs) concrete(log)->mark_deleted();
    if (!marked) {
      failed_deletions_.insert(id);
      marked.error().fix = "check the disk, and delete the topic again";
      marked.error().outcome = Outcome::in_doubt;
      co_return marked;
    }
    failed_deletions_.erase(id);
    partition_count_ -= static_cast<std::int32_t>(logs.size());
    by_id_.erase(id);
    topics_.erase(name);

    co_await shared_.flusher->finish_round();
    for (const auto& log : logs) co_await static_cast<PartitionLog&>(*log).finish_upkeep();
    const Result<> purged = co_await off_loop(shared_.loop, [disk = shared_.disk, id] { purge_topic(*disk, id); });
    if (!purged) log::warning("the next start will remove the files of topic {}: {}", name, purged.error().text());
    co_return {};
  }

  [[nodiscard]] Logs logs_where(const auto& wanted) const {
    Logs logs;
    for (const auto& [name, topic] : topics_) {
      for (const auto& log : topic.partitions) {
        if (wanted(static_cast<const PartitionLog&>(*log))) logs.push_back(concrete(log));
      }
    }
    return logs;
  }

  // Logs report their own errors, and the next pass tries again.
  Task<Result<>> clean_all(Chore chore) {
    const auto free =
        co_await off_loop(shared_.loop, [disk = shared_.disk] { return disk->files().free_bytes(disk->root()); });
    const bool honour_holds = !free || *free >= shared_.options.hold_min_free_bytes;
    if (shared_.options.before_cleaning) shared_.options.before_cleaning(*this);
    for (const auto& log : logs_where([](const PartitionLog& log) { return log.appended_offset() > 0; })) {
      if (shared_.disk->closing) break;
      std::ignore = co_await std::invoke(chore, *log, honour_holds);
    }
    co_return {};
  }

  Task<> keep_cleaning(Chore chore) {
    for (;;) {
      co_await shared_.loop.sleep(shared_.options.cleaning_interval);
      if (shared_.disk->closing) co_return;
      std::ignore = co_await clean_all(chore);
    }
  }

  // The logs whose checkpoints have been out of date since `time`, with the most to rescan first.
  [[nodiscard]] Logs unsaved_logs(Time time) const {
    Logs logs = logs_where([&](const PartitionLog& log) { return log.unsaved_since() <= time; });
    std::ranges::stable_sort(logs, std::greater{}, [](const auto& log) {
      return std::pair(log->unsaved_since() == Time::min(), log->unsaved_bytes());
    });
    return logs;
  }

  // Gives one of the errors, if there are any.
  Task<Result<>> checkpoint(Logs logs, std::size_t most) {
    if (logs.size() > most) logs.resize(most);
    Result<> result;
    TaskGroup lanes(shared_.loop);
    for (std::size_t lane = 0; lane < parallel_logs / 2; ++lane) lanes.spawn(checkpoint_some(logs, result));
    co_await lanes.join();
    co_return result;
  }

  static Task<> checkpoint_some(Logs& logs, Result<>& result) {
    while (!logs.empty()) {
      const std::shared_ptr<PartitionLog> log = std::move(logs.back());
      logs.pop_back();
      if (Result<> saved = co_await log->checkpoint(); !saved) result = std::move(saved);
    }
  }

  // The largest, as many as halve what a start would rescan.
  [[nodiscard]] Logs logs_over_budget() const {
    Logs logs = unsaved_logs(shared_.loop.now());
    std::size_t count = 0;
    for (std::int64_t rest = shared_.unsaved_bytes;
         count < logs.size() && rest > shared_.options.checkpoint_bytes / 2;) {
      rest -= logs[count++]->unsaved_bytes();
    }
    logs.resize(count);
    return logs;
  }

  Task<> keep_checkpointing() {
    Loop& loop = shared_.loop;
    for (Time next_sweep = loop.now() + 1s; !shared_.disk->closing;) {
      if (loop.now() >= next_sweep) {
        std::ignore = co_await checkpoint(unsaved_logs(loop.now() - checkpoint_age), checkpoints_per_second);
        next_sweep = loop.now() + 1s;
      } else if (shared_.unsaved_bytes <= shared_.options.checkpoint_bytes) {
        co_await shared_.checkpoint_due.wait_until(next_sweep);
      } else if (Logs logs = logs_over_budget(); logs.empty() || !co_await checkpoint(logs, logs.size())) {
        co_await loop.sleep(next_sweep - loop.now());
      }
    }
  }

  Task<Result<>> finish() {
    shared_.disk->closing = true;
    const Turnstile::Turn turn = co_await changes_.enter();
    Result<> result;
    for (const auto& log : logs_where([](const PartitionLog& log) { return !log.unavailable(); })) {
      if (Result<> durable = co_await log->wait_durable(log->appended_offset()); !durable) result = std::move(durable);
      co_await log->finish_upkeep();
    }
    // A checkpoint that fails only makes the next start slower.
    std::ignore = co_await checkpoint(unsaved_logs(shared_.loop.now()), checkpoints_at_close);
    co_await shared_.flusher->drain();
    co_return result;
  }

  Shared shared_;
  Policy defaults_;
  std::string cluster_id_;
  std::map<std::string, Topic, std::less<>> topics_;
  std::map<Uuid, const Topic*> by_id_;
  std::int32_t partition_count_ = 0;
  std::map<std::string, Uuid> failed_creations_;
  std::set<Uuid> failed_deletions_;
  Turnstile changes_;
  TaskGroup tasks_;
};

Task<Recovered> recover_logs(Loop& loop, std::shared_ptr<Disk> disk, const Catalog& catalog, const Replayed& replayed) {
  std::array<std::map<PartitionId, std::int64_t>, parallel_logs> shares;  // With each log's proven end.
  std::size_t count = 0;
  for (const TopicRecord& topic : catalog.topics) {
    for (PartitionId id{topic.id, 0}; id.partition < topic.partitions; ++id.partition) {
      if (!catalog.log_folders.contains(disk->folder_of(id))) continue;
      const auto proven = replayed.proven_ends.find(id);
      shares.at(count++ % shares.size())[id] = proven == replayed.proven_ends.end() ? 0 : proven->second;
    }
  }
  std::array<Result<Recovered>, parallel_logs> results;
  TaskGroup lanes(loop);
  for (std::size_t lane = 0; lane < shares.size(); ++lane) {
    auto recover = [disk, share = std::move(shares.at(lane)), now_ms = loop.wall_ms()] {
      Recovered recovered;
      for (const auto& proven : share) {
        const std::string folder = disk->folder_of(proven.first);
        recovered.emplace(proven.first, attempt([&] { return recover_log(*disk, folder, proven.second, now_ms); }));
      }
      return recovered;
    };
    lanes.spawn(off_loop(loop, std::move(recover)), results.at(lane));
  }
  co_await lanes.join();
  Recovered all;
  for (Result<Recovered>& result : results) all.merge(*result);
  co_return all;
}

struct Opened {
  std::shared_ptr<Disk> disk;
  Catalog catalog;
  Replayed replayed;
};

Opened open_folder(const StoreOptions& options, const Uuid& fresh) {
  std::error_code ignored;
  std::string root = std::filesystem::absolute(options.folder, ignored).lexically_normal();
  if (root.size() > 1 && root.ends_with('/')) root.pop_back();
  if (root.empty()) throw_damage({}, "the local logs have no folder", "set data_dir");
  const auto files = options.file_system ? options.file_system : real_file_system();
  const auto disk = std::make_shared<Disk>(files, std::move(root), options.max_open_files);
  return {.disk = disk, .catalog = load_catalog(*disk, fresh), .replayed = replay_journals(*disk)};
}

}  // namespace

Task<Result<std::unique_ptr<Store>>> Store::open(Loop& loop, StoreOptions options) {
  const Result<Policy> defaults = parse_policy(options.defaults);
  if (!defaults) co_return fail(defaults.error());
  auto opened = co_await off_loop(loop, [options, fresh = random_uuid(loop)] { return open_folder(options, fresh); });
  if (!opened) co_return fail(opened.error());
  Recovered recovered = co_await recover_logs(loop, opened->disk, opened->catalog, opened->replayed);
  auto store =
      std::make_unique<FolderStore>(loop, std::move(options), *defaults, opened->disk, std::move(opened->replayed));
  const Result<> started = store->start(std::move(opened->catalog), std::move(recovered));
  if (!started) co_return fail(started.error());
  co_return std::move(store);
}

}  // namespace antipode::storage
