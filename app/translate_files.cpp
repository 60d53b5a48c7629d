#include "app/translate_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "app/text.h"
#include "config/text.h"
#include "mirror/translate.h"

namespace antipode::app {
namespace {

using failover::Move;
using mirror::Directions;
using mirror::Flow;
using Rewritten = failover::SparkCheckpoint::Rewritten;

// Offsets do not say whose they are, and moving them twice would skip records. So a copy says where it was moved to.
constexpr const char* stamp_file = ".antipode-translated";

// A job may have read records that the daemon is just about to journal.
constexpr Duration journal_delay = 1s;

// The direction whose target the job moves to.
Result<Flow*> choose_way(Directions& directions, const Options& options) {
  const config::Flow& config = directions.forward().config();
  const std::string choices = fmt::format("give `--to {}` or `--to {}`", config.source.name, config.target.name);
  if (options.destination) {
    if (mirror::cluster_named(config, *options.destination) != nullptr) return &directions.into(*options.destination);
    return fail(fmt::format("flow '{}' has no cluster '{}'", config.name, *options.destination), choices);
  }
  // Offsets do not say whose they are, and a file may be older than the reversal.
  if (directions.in_use().back()->config().backward)
    return fail(fmt::format("flow '{}' has been reversed, so say where the job moves", config.name), choices);
  return options.reverse ? &directions.backward() : &directions.forward();
}

// What knows a topic on the cluster that is being left.
struct Counterpart {
  Flow* flow;
  bool reverse;  // The topic is that direction's mirror.
  std::string source_name;
  std::string other_name;
};

// A direction that is no longer in force for a topic serves only if the other's journal is out of reach.
std::map<std::string, Counterpart> counterparts_of(Directions& directions, Flow& way) {
  std::map<std::string, Counterpart> counterparts;
  for (Flow* flow : {&way, &directions.opposite(way)}) {
    const bool reverse = flow != &way;
    for (const auto& [id, topic] : flow->state().topics) {
      const std::string& name = reverse ? topic.target_name : topic.name;
      if (!counterparts.contains(name) || directions.in_force(*flow, id))
        counterparts[name] = {flow, reverse, topic.name, reverse ? topic.name : topic.target_name};
    }
  }
  return counterparts;
}

Error no_counterpart(Flow& way, const std::string& topic) {
  return {.what = fmt::format("'{}' on '{}' has no counterpart in flow '{}'", topic, way.source().name(),
                              way.config().name),
          .fix = fmt::format("check the flow and the direction; if the job goes on reading it where it is, add "
                             "`--keep-topic {}`",
                             topic)};
}

failover::Crossing crossing_of(Directions& directions, Flow& way, const Options& options) {
  const auto counterparts = counterparts_of(directions, way);
  const auto kept = [&options](const std::string& topic) { return std::ranges::contains(options.kept_topics, topic); };
  return {.rename = [=, &way](const std::string& topic) -> Result<std::string> {
            if (kept(topic)) return topic;
            const auto found = counterparts.find(topic);
            if (found == counterparts.end()) return fail(no_counterpart(way, topic));
            return found->second.other_name;
          },
          .place = [=](const TopicPartition& at, std::int64_t offset) -> Result<failover::Placed> {
            if (kept(at.topic)) return failover::Placed{offset, true};
            const Counterpart& other = counterparts.at(at.topic);
            return mirror::translate(other.flow->config().name, other.flow->state(), {other.source_name, at.partition},
                                     offset, other.reverse)
                .transform([](const mirror::Translated& there) { return failover::Placed{there.offset, there.exact}; });
          }};
}

// Empty if the id of the cluster that the job moves to is not known.
std::string stamp_for(Directions& directions, Flow& way) {
  for (const cluster::Cluster* destination : {&way.target(), &directions.opposite(way).source()}) {
    const std::string& id = destination->metadata().cluster_id;
    if (!id.empty()) return fmt::format("flow {}, to cluster {}\n", way.config().name, id);
  }
  return {};
}

Error already_translated(const std::filesystem::path& checkpoint, Flow& way) {
  return {.what = fmt::format("{} was already translated for '{}'", checkpoint.string(), way.target().name()),
          .fix = fmt::format("use it as it is, or take it back with `--to {}`; if the job has moved by other means "
                             "since, delete {} in it",
                             way.source().name(), stamp_file)};
}

bool all_exact(const Rewritten& moved) {
  const auto exact = [](const Move& move) { return move.to.exact; };
  return std::ranges::all_of(moved.resume, exact) && std::ranges::all_of(moved.unfinished, exact);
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

Task<Result<std::string>> FileTranslation::translate(Directions& directions) const {
  const auto chosen = choose_way(directions, *options_);
  if (!chosen) co_return fail(chosen.error());
  Flow& way = **chosen;
  const std::string stamp = stamp_for(directions, way);
  if (checkpoint_ && !stamp.empty() && config::read_text(copy_.from / stamp_file, 1).value_or("") == stamp)
    co_return fail(already_translated(copy_.from, way));
  for (Flow* flow : directions.in_use())
    co_await mirror::learn_log_starts(*flow, std::ranges::to<std::vector>(std::views::keys(flow->state().progress)));

  auto moved = move(crossing_of(directions, way, *options_));
  if (moved && !all_exact(*moved) && way.has_journal() && !way.source_away()) {
    co_await way.loop().sleep(journal_delay);
    moved = move(crossing_of(directions, way, *options_));
  }
  if (!moved) co_return fail(moved.error());
  warn_of_inexact(moved->resume, "offset");
  warn_of_inexact(moved->unfinished, "the unfinished batch's end");
  if (!checkpoint_) co_return moved->files.at({}) + '\n';
  moved->files[stamp_file] = stamp;
  co_return write_checkpoint(way.target().name(), std::move(*moved));
}

// Lone offsets count as one file with no name.
Result<Rewritten> FileTranslation::move(const failover::Crossing& crossing) const {
  if (checkpoint_)
    return checkpoint_->move(crossing).transform_error([&](const Error& error) { return inside(copy_.from, error); });
  return move_spark_offsets(offsets_, crossing).transform([](const failover::MovedOffsets& moved) {
    return Rewritten{.files = {{"", failover::format_spark_offsets(moved.offsets)}}, .resume = moved.moves};
  });
}

Result<std::string> FileTranslation::write_checkpoint(const std::string& cluster, Rewritten moved) const {
  CheckpointCopy copy = copy_;
  copy.replaced = std::move(moved.files);
  if (const auto written = write_copy(copy); !written) return fail(written.error());

  const Json result{{"out", copy.to.string()},
                    {"cluster", cluster},
                    {"exact", all_exact(moved)},
                    {"positions", moves_json(moved.resume)},
                    {"unfinished", moves_json(moved.unfinished)}};
  return options_->json ? dump(result, 2) + '\n' : checkpoint_text(result);
}

}  // namespace antipode::app
