#include "app/translate_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/text.h"
#include "config/text.h"
#include "mirror/translate.h"

namespace antipode::app {
namespace {

using failover::Move;
using Rewritten = failover::SparkCheckpoint::Rewritten;

// Offsets do not say whose they are, and moving them twice would skip records. So a copy says where it was moved to.
constexpr const char* stamp_file = ".antipode-translated";

// A job may have read records that the daemon is just about to journal.
constexpr Duration journal_delay = 1s;

// A topic on the cluster that is being left.
struct Counterpart {
  std::string source_name;
  std::string other_name;
};

Error no_counterpart(const mirror::Flow& flow, const std::string& topic, bool reverse) {
  return {.what = fmt::format("flow '{}' {} '{}'", flow.config().name,
                              reverse ? "has no mirror named" : "mirrors no topic", topic),
          .fix = fmt::format("check the flow and the direction; if the job goes on reading it where it is, add "
                             "`--keep-topic {}`",
                             topic)};
}

failover::Crossing crossing_of(mirror::Flow& flow, const Options& options) {
  std::map<std::string, Counterpart> counterparts;
  for (const auto& [id, topic] : flow.state().topics) {
    counterparts[options.reverse ? topic.target_name : topic.name] = {topic.name,
                                                                      options.reverse ? topic.name : topic.target_name};
  }
  const auto kept = [&options](const std::string& topic) { return std::ranges::contains(options.kept_topics, topic); };
  return {.rename = [=, &flow, &options](const std::string& topic) -> Result<std::string> {
            if (kept(topic)) return topic;
            const auto found = counterparts.find(topic);
            if (found == counterparts.end()) return fail(no_counterpart(flow, topic, options.reverse));
            return found->second.other_name;
          },
          .place = [=, &flow, &options](const TopicPartition& at, std::int64_t offset) -> Result<failover::Placed> {
            if (kept(at.topic)) return failover::Placed{offset, true};
            return mirror::translate(flow.config().name, flow.state(),
                                     {counterparts.at(at.topic).source_name, at.partition}, offset, options.reverse)
                .transform([](const mirror::Translated& there) { return failover::Placed{there.offset, there.exact}; });
          }};
}

const cluster::Cluster& destination_of(mirror::Flow& flow, const Options& options) {
  return options.reverse ? flow.source() : flow.target();
}

// Empty if the cluster's id is not known.
std::string stamp_for(const mirror::Flow& flow, const cluster::Cluster& destination) {
  const std::string& id = destination.metadata().cluster_id;
  return id.empty() ? "" : fmt::format("flow {}, to cluster {}\n", flow.config().name, id);
}

Result<> check_not_translated(const std::filesystem::path& checkpoint, const mirror::Flow& flow,
                              const cluster::Cluster& destination) {
  const std::string stamp = config::read_text(checkpoint / stamp_file, 1).value_or("");
  if (stamp.empty() || stamp != stamp_for(flow, destination)) return {};
  return fail(fmt::format("{} was already translated for '{}'", checkpoint.string(), destination.name()),
              fmt::format("use it as it is, or translate it the other way; if the job has moved by other means "
                          "since, delete {} in it",
                          stamp_file));
}

bool all_exact(const std::vector<Move>& moves) {
  return std::ranges::all_of(moves, [](const Move& move) { return move.to.exact; });
}

void warn_of_inexact(const std::vector<Move>& moves, std::string_view which) {
  for (const Move& move : moves) {
    if (move.to.exact) continue;
    fmt::println(stderr, "warning: {} {} of {} is not exact: the other cluster lacks records there, so it becomes {}",
                 which, move.from_offset, move.from, move.to.offset);
  }
}

Json moves_json(const std::vector<Move>& moves) {
  Json list = Json::array();
  for (const Move& move : moves) {
    list.push_back({{"topic", move.to_topic},
                    {"partition", move.from.partition},
                    {"from_offset", move.from_offset},
                    {"offset", move.to.offset},
                    {"exact", move.to.exact}});
  }
  return list;
}

Error inside(const std::filesystem::path& checkpoint, Error error) {
  error.where = (checkpoint / error.where).string();
  return error;
}

}  // namespace

Result<FileTranslation> FileTranslation::read(const Options& options) {
  if (options.offsets_file == "" || options.spark_checkpoint == "" || options.out == "")
    return fail("an option has an empty value", "check that the shell variables in the command are set");
  FileTranslation translation(options);
  if (options.spark_checkpoint) return translation.read_checkpoint().transform([&] { return std::move(translation); });
  auto offsets = read_spark_offsets(*options.offsets_file);
  if (!offsets) return fail(offsets.error());
  translation.offsets_ = std::move(*offsets);
  return translation;
}

Result<> FileTranslation::read_checkpoint() {
  const auto from = local_path(*options_->spark_checkpoint);
  if (!from) return fail(from.error());
  auto logs = read_spark_logs(*from);
  if (!logs) return fail(logs.error());
  auto checkpoint = failover::SparkCheckpoint::parse(*logs);
  if (!checkpoint) return fail(inside(*from, checkpoint.error()));
  const auto to = local_path(*options_->out).and_then([&](const auto& out) { return place_for_copy(*from, out); });
  if (!to) return fail(to.error());
  checkpoint_ = std::move(*checkpoint);
  copy_ = {.from = *from, .to = *to, .logs = std::move(*logs)};
  return {};
}

Task<Result<std::string>> FileTranslation::translate(mirror::Flow& flow) const {
  if (checkpoint_) {
    if (const auto fresh = check_not_translated(copy_.from, flow, destination_of(flow, *options_)); !fresh)
      co_return fail(fresh.error());
  }
  std::vector<PartitionId> partitions;
  partitions.reserve(flow.state().progress.size());
  for (const auto& [id, progress] : flow.state().progress) partitions.push_back(id);
  co_await mirror::learn_log_starts(flow, std::move(partitions));

  auto moved = move(flow);
  if (moved && !(all_exact(moved->resume) && all_exact(moved->unfinished)) && flow.has_journal() &&
      !flow.source_away()) {
    co_await flow.loop().sleep(journal_delay);
    moved = move(flow);
  }
  if (!moved) co_return fail(moved.error());
  warn_of_inexact(moved->resume, "offset");
  warn_of_inexact(moved->unfinished, "the unfinished batch's end");
  if (checkpoint_) co_return write_checkpoint(flow, std::move(*moved));
  co_return moved->files.at({}) + '\n';
}

// Lone offsets count as one file with no name.
Result<Rewritten> FileTranslation::move(mirror::Flow& flow) const {
  const failover::Crossing crossing = crossing_of(flow, *options_);
  if (checkpoint_)
    return checkpoint_->move(crossing).transform_error([&](const Error& error) { return inside(copy_.from, error); });
  return move_spark_offsets(offsets_, crossing).transform([](const failover::MovedOffsets& moved) {
    return Rewritten{.files = {{"", failover::format_spark_offsets(moved.offsets)}}, .resume = moved.moves};
  });
}

Result<std::string> FileTranslation::write_checkpoint(mirror::Flow& flow, Rewritten moved) const {
  const cluster::Cluster& destination = destination_of(flow, *options_);
  CheckpointCopy copy = copy_;
  copy.replaced = std::move(moved.files);
  copy.replaced[stamp_file] = stamp_for(flow, destination);
  if (const auto written = write_copy(copy); !written) return fail(written.error());

  const Json result{{"out", copy.to.string()},
                    {"cluster", destination.name()},
                    {"exact", all_exact(moved.resume) && all_exact(moved.unfinished)},
                    {"positions", moves_json(moved.resume)},
                    {"unfinished", moves_json(moved.unfinished)}};
  return options_->json ? dump(result, 2) + '\n' : checkpoint_text(result);
}

}  // namespace antipode::app
