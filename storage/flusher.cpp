#include "storage/flusher.h"

#include <algorithm>
#include <ranges>

#include "base/log.h"
#include "storage/encoding.h"
#include "storage/waiting.h"

namespace antipode::storage {
namespace {

constexpr std::size_t max_lanes = 5;                     // Leaves threads for readers.
constexpr std::int64_t max_journaled_write = 64 * 1024;  // Above this, a second copy costs more than an fsync.
constexpr std::size_t old_syncs_per_round = 4;
constexpr std::size_t max_old_journals = 8;
constexpr Duration wait_for_company = 2ms;
// Under bulk traffic that nobody waits for, rounds come less often, as an fsync costs more than the bytes that it
// covers.
constexpr std::int64_t bulk_round_bytes = std::int64_t{256} << 10U;
constexpr Duration wait_for_bulk = 15ms;
constexpr Duration proof_delay = 20ms;
constexpr Duration journal_age = 120s;

std::string path_of(const Write& write) { return write.folder + '/' + write.segment->log_name(); }

std::vector<std::string_view> pieces_of(const Write& write) {
  std::vector<std::string_view> pieces;
  pieces.reserve(2 * write.batches.size());
  for (const Write::Batch& batch : write.batches) {
    pieces.emplace_back(batch.header);
    pieces.push_back(batch.payload.view());
  }
  return pieces;
}

JournalEntry entry_for(const Write& write, std::string_view bytes) {
  return {write.partition, write.segment->base, write.position, write.end_offset, bytes};
}

}  // namespace

// The part of a round that one thread does.
struct Flusher::Lane {
  struct Item {
    std::size_t job = 0;
    std::shared_ptr<const Write> write;
    bool journaled = false;
    Result<> result;
  };

  std::shared_ptr<Disk> disk;
  std::vector<Item> items;
  std::shared_ptr<JournalFile> journal;  // Only the first lane has it.
  Encoder entries;
  std::vector<std::string> old_segments;
  Result<> result;

  void run() {
    // Creating all files before syncing any folder lets the file system commit them together.
    for_each_item([&](const Item& item) { create(*item.write); });
    for_each_item([&](const Item& item) { sync_names(*item.write); });
    for_each_item([&](const Item& item) { write(item); });
    if (!entries.bytes.empty()) append_to_journal();
    for (const std::string& path : old_segments) {
      if (!result) break;
      result = attempt([&] {
        if (const std::shared_ptr<File> file = disk->open_if_present(path)) file->sync();
      });
    }
  }

  void for_each_item(const auto& step) {
    for (Item& item : items) {
      if (item.result) item.result = attempt([&] { step(item); });
    }
  }

  void create(const Write& write) const {
    if (write.position > 0) return;
    disk->files().make_folder(write.folder);
    // It exists if this is a retry, and the journal may then hold bytes for it.
    if (!disk->open_if_present(path_of(write))) disk->create(path_of(write));
  }

  void sync_names(const Write& write) const {
    if (write.position > 0) return;
    if (write.segment->base == 0) disk->files().sync_folder(disk->path("logs"));
    disk->files().sync_folder(write.folder);
  }

  void write(const Item& item) {
    const Write& write = *item.write;
    const std::shared_ptr<File> file = disk->open(path_of(write));
    const std::vector<std::string_view> pieces = pieces_of(write);
    const Result<> written = attempt([&] {
      file->write(write.position, pieces);
      if (!item.journaled) file->sync();
    });
    if (!written) {
      // After a failed sync the page cache may show bytes that the disk will never get.
      std::ignore = attempt([&] { file->truncate(write.position); });
      throw DiskFailure{written.error()};
    }
    if (!item.journaled) return;
    std::string bytes;
    bytes.reserve(write.size);
    for (const std::string_view piece : pieces) bytes += piece;
    entries(entry_for(write, bytes));
  }

  void append_to_journal() {
    const bool sync = std::ranges::any_of(items, &Item::journaled);
    result = attempt([&] { journal->append(entries.bytes, sync); });
    for (Item& item : items) {
      if (item.journaled && item.result) item.result = result;
    }
  }
};

Flusher::Flusher(Loop& loop, std::shared_ptr<Disk> disk, std::int64_t journal_bytes, Replayed replayed)
    : loop_(loop),
      disk_(std::move(disk)),
      journal_limit_(journal_bytes),
      journal_(std::make_shared<JournalFile>(disk_, loop.random())),
      old_journals_(std::move(replayed.journals)),
      inherited_bytes_(replayed.bytes),
      unsynced_(std::move(replayed.segments)),
      retiring_(old_journals_.size() > max_old_journals),
      wake_(loop),
      round_ended_(loop),
      tasks_(loop) {
  if (!old_journals_.empty()) journal_deadline_ = loop.now() + journal_age;
  tasks_.spawn(run());
}

void Flusher::enqueue(std::shared_ptr<Client> client) {
  if (gathers_) wake_.notify();
  if (std::exchange(client->queued_, true)) return;
  queue_.push_back(std::move(client));
  if (queue_.size() == 1) wake_.notify();
}

void Flusher::hurry() {
  if (!std::exchange(hurried_, true)) wake_.notify();
}

Task<> Flusher::finish_round() {
  for (const std::uint64_t round = rounds_; in_round_ && rounds_ == round;) co_await round_ended_.wait();
}

Task<> Flusher::drain() {
  while (in_round_ || (!failing_ && (!queue_.empty() || !proofs_.empty()))) {
    hurry();
    co_await round_ended_.wait();
  }
}

bool Flusher::journal_is_due() const {
  return journal_->size() + inherited_bytes_ >= journal_limit_ || loop_.now() >= journal_deadline_;
}

Task<> Flusher::run() {
  Backoff backoff;
  for (;;) {
    co_await wait_for_work();
    in_round_ = true;
    hurried_ = false;
    const bool written = co_await run_round();
    // A failed sync may have dropped pages that only the journal has made durable.
    replay_needed_ |= !written;
    if (!written || (journal_is_due() && !retiring_)) rotate_journal(written && journal_->size() >= journal_limit_);
    const bool tended = co_await tend_old_journals();
    failing_ = !written || !tended;
    in_round_ = false;
    ++rounds_;
    round_ended_.notify();
    if (!written || (!tended && queue_.empty())) co_await backoff.wait(loop_);
  }
}

Task<> Flusher::wait_for_work() {
  const Time idle_until = proofs_.empty() ? journal_deadline_ : loop_.now() + proof_delay;
  while (queue_.empty() && !retiring_ && !hurried_ && loop_.now() < idle_until) co_await wake_.wait_until(idle_until);
  const Duration company = loop_.now() < bulk_until_ ? wait_for_bulk : wait_for_company;
  if (!queue_.empty() && !hurried_) co_await wake_.wait_for(company);
  // Requests that have already arrived join this round.
  co_await loop_.yield();
  if (hurried_ && !queue_.empty() && queued_batches() < gathering_.wanted()) co_await gather();
}

Task<> Flusher::gather() {
  const Time deadline = loop_.now() + gathering_.patience();
  gathers_ = true;
  while (queued_batches() < gathering_.wanted() && loop_.now() < deadline) co_await wake_.wait_until(deadline);
  gathers_ = false;
  gathering_.note_wait(loop_.now() < deadline);
}

// Looks no further than gathering needs.
std::size_t Flusher::queued_batches() const {
  std::size_t batches = 0;
  for (const auto& client : queue_ | std::views::take(Gathering::most_batches)) {
    if (const std::shared_ptr<Write> write = client->next_write()) batches += write->batches.size();
  }
  return batches;
}

Task<bool> Flusher::run_round() {
  const Time start = loop_.now();
  const std::size_t batches = queued_batches();
  std::vector<Job> jobs;
  for (std::shared_ptr<Client>& client : std::exchange(queue_, {})) {
    client->queued_ = false;
    if (std::shared_ptr<Write> write = client->next_write()) jobs.push_back({std::move(client), std::move(write)});
  }
  std::vector<Lane> lanes = plan_lanes(jobs);
  bool written = true;
  const auto run_lane = [](Flusher& self, Lane lane, const std::vector<Job>& all, bool& good) -> Task<> {
    const auto shared = std::make_shared<Lane>(std::move(lane));
    co_await self.loop_.offload_parallel([shared] { shared->run(); });
    good &= self.apply(*shared, all);
  };
  TaskGroup running(loop_);
  for (Lane& lane : lanes) {
    const bool idle = lane.items.empty() && lane.entries.bytes.empty() && lane.old_segments.empty();
    if (!idle) running.spawn(run_lane(*this, std::move(lane), jobs, written));
  }
  co_await running.join();
  gathering_.note_round(batches + queued_batches(), loop_.now() - start);
  std::int64_t bytes = 0;
  for (const Job& job : jobs) bytes += job.write->size;
  if (bytes >= bulk_round_bytes) bulk_until_ = loop_.now() + wait_for_bulk;
  co_return written;
}

std::vector<Flusher::Lane> Flusher::plan_lanes(const std::vector<Job>& jobs) {
  const auto is_small = [](const Job& job) { return job.write->size <= max_journaled_write; };
  // While the disk fails, writes go alone, so that a broken journal or log does not hold back the others.
  const bool use_journal = !failing_ && std::ranges::count_if(jobs, is_small) > 1;
  std::vector<Lane> lanes(max_lanes, Lane{.disk = disk_});
  lanes[0].journal = journal_;
  lanes[0].entries.bytes = std::exchange(proofs_, {});
  std::size_t turn = 0;
  const auto next_lane = [&]() -> Lane& {
    return lanes[use_journal ? 1 + (turn++ % (max_lanes - 1)) : turn++ % max_lanes];
  };
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].write->taken = true;
    const bool journaled = use_journal && is_small(jobs[i]);
    (journaled ? lanes[0] : next_lane()).items.push_back({.job = i, .write = jobs[i].write, .journaled = journaled});
  }
  if (retiring_ && !replay_needed_) {
    // If the next journal is full already, writers wait for the old one to go.
    const std::size_t count = journal_->size() >= journal_limit_ ? unsynced_.size() : old_syncs_per_round;
    for (std::size_t i = 0; i < count && !unsynced_.empty(); ++i) {
      next_lane().old_segments.push_back(std::move(unsynced_.extract(unsynced_.begin()).value()));
    }
  }
  return lanes;
}

// False if anything failed.
bool Flusher::apply(const Lane& lane, const std::vector<Job>& jobs) {
  if (!lane.result && !failing_) log::error("{}", lane.result.error().text());
  if (lane.journal && journal_deadline_ == Time::max() && journal_->size() > 0) {
    journal_deadline_ = loop_.now() + journal_age;
  }
  bool good = lane.result.has_value();
  for (const Lane::Item& item : lane.items) {
    if (item.result && item.journaled) journaled_.insert(path_of(*item.write));
    if (item.result && !item.journaled) proofs_ += encode(entry_for(*item.write, {}));
    good &= item.result.has_value();
    const std::shared_ptr<Client>& client = jobs[item.job].client;
    client->on_written(item.result);
    if (client->next_write()) enqueue(client);
  }
  return good;
}

void Flusher::rotate_journal(bool keep_as_spare) {
  keep_as_spare_ = keep_as_spare;
  old_journals_.push_back(journal_->name());
  unsynced_.merge(std::exchange(journaled_, {}));
  journal_ = std::make_shared<JournalFile>(disk_, loop_.random());
  journal_deadline_ = Time::max();
  inherited_bytes_ = 0;
  retiring_ = true;
}

Task<bool> Flusher::tend_old_journals() {
  if (replay_needed_) {
    Result<Replayed> replayed = co_await off_loop(loop_, [disk = disk_] { return replay_journals(*disk); });
    if (!replayed) co_return false;
    unsynced_.merge(replayed->segments);
    replay_needed_ = false;
  }
  if (!retiring_ || !unsynced_.empty()) co_return true;
  const bool keep = std::exchange(keep_as_spare_, false);
  const Result<> removed = co_await off_loop(loop_, [disk = disk_, paths = old_journals_, keep] {
    const std::string spare = disk->path(spare_journal);
    keep ? disk->files().rename(paths.back(), spare) : disk->files().remove(spare);
    for (const std::string& path : paths) disk->files().remove(path);
  });
  if (!removed) co_return false;
  // A spare that nothing takes goes with the next journal, as it holds records.
  if (keep) journal_deadline_ = std::min(journal_deadline_, loop_.now() + journal_age);
  old_journals_.clear();
  retiring_ = false;
  co_return true;
}

}  // namespace antipode::storage
