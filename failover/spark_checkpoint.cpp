#include "failover/spark_checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/printable.h"
#include "config/text.h"

namespace antipode::failover {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view no_position = "-";
constexpr std::string_view start_heading = "\0v1\n"sv;
constexpr std::size_t max_sources = 10'000;

std::unexpected<Error> located(const std::string& path, Error error) {
  error.where = path;
  return fail(std::move(error));
}

std::unexpected<Error> damaged(const std::string& path, std::string what) {
  return located(path, {.what = std::move(what), .fix = "check that the checkpoint was copied whole and unchanged"});
}

// Spark reads no byte-order mark, and would take a blank last line for a source.
std::string_view without_padding(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

// Lets a topic that has no counterpart keep its name and positions.
Crossing leniently(const Crossing& crossing) {
  return {.rename = [&](const std::string& topic) { return crossing.rename(topic).value_or(topic); },
          .place =
              [&](const TopicPartition& at, std::int64_t offset) {
                return crossing.rename(at.topic) ? crossing.place(at, offset) : Placed{offset, true};
              }};
}

}  // namespace

Result<SparkCheckpoint::File> SparkCheckpoint::split_batch(std::int64_t batch, std::string_view text) {
  File file{.path = fmt::format("offsets/{}", batch)};
  text = without_padding(text);
  const std::string_view version = config::trim(take_line(text));
  if (!version.empty() && version != "v1" && version != "v2") {
    return located(file.path, {.what = fmt::format("its version is '{}', and only v1 and v2 are known",
                                                   printable(std::string(version.substr(0, 20)))),
                               .fix = "translate its Kafka line with --offsets, and edit a copy of the checkpoint"});
  }
  file.heading = fmt::format("{}\n{}\n", version, take_line(text));
  if (version.empty() || text.empty()) return damaged(file.path, "it lacks a version or the lines of its sources");

  while (!text.empty()) {
    if (file.lines.size() == max_sources) return damaged(file.path, fmt::format("it has over {} sources", max_sources));
    const std::string_view line = take_line(text);
    if (version == "v1") {
      file.lines.push_back({.source = std::to_string(file.lines.size()), .text = std::string(line)});
      continue;
    }
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos || line.starts_with('{'))
      return damaged(file.path, fmt::format("line {} does not start with a source's id", file.lines.size() + 3));
    file.lines.push_back({.source = std::string(line.substr(0, colon)),
                          .prefix = std::string(line.substr(0, colon + 1)),
                          .text = std::string(line.substr(colon + 1))});
  }
  return file;
}

SparkCheckpoint::File SparkCheckpoint::split_start(const std::string& source, std::string_view text) {
  text = without_padding(text);
  std::string_view rest = text.substr(text.starts_with('\0') ? 1 : 0);
  // With another heading the whole file stands for the line, and so fails to parse if the source is Kafka.
  const bool known = take_line(rest) == "v1";
  return {.path = fmt::format("sources/{}/0", source),
          .heading = std::string(start_heading),
          .lines = {{.source = source, .text = std::string(known ? rest : text)}}};
}

// Nothing in a checkpoint gives a source's type. One that has Kafka's shape anywhere must have it everywhere, so that
// a damaged line does not pass for another type's.
Result<> SparkCheckpoint::read_offsets() {
  std::set<std::string> kafka_sources;
  for (File& file : files_) {
    for (Line& line : file.lines) {
      auto offsets = parse_spark_offsets(line.text);
      if (!offsets || offsets->empty()) continue;
      kafka_sources.insert(line.source);
      line.offsets = std::move(*offsets);
    }
  }
  for (const File& file : files_) {
    for (const Line& line : file.lines) {
      if (line.offsets || line.text == no_position || !kafka_sources.contains(line.source)) continue;
      if (const auto offsets = parse_spark_offsets(line.text); !offsets)
        return damaged(file.path, fmt::format("source {} is {}", printable(line.source), offsets.error().what));
    }
  }
  if (!kafka_sources.empty()) return {};
  return fail("it holds no Kafka positions", "give the checkpoint of a query that has read from Kafka");
}

// Spark reads a source's start for as long as no finished batch has a position for it.
void SparkCheckpoint::choose_starts() {
  std::set<std::string> under_way;
  for (const File& file : files_) {
    for (const Line& line : file.lines) {
      if (file.role == Role::resume && line.text != no_position) under_way.insert(line.source);
    }
  }
  for (File& file : files_) {
    if (file.heading == start_heading && !under_way.contains(file.lines.front().source)) file.role = Role::resume;
  }
}

Result<SparkCheckpoint> SparkCheckpoint::parse(const SparkLogs& logs) {
  SparkCheckpoint checkpoint;
  std::optional<std::size_t> last_finished;
  for (const auto& [batch, text] : logs.batches) {
    auto file = split_batch(batch, text);
    if (!file) return fail(file.error());
    if (logs.last_commit && batch <= *logs.last_commit) {
      last_finished = checkpoint.files_.size();
    } else {
      file->role = Role::unfinished;
    }
    checkpoint.files_.push_back(std::move(*file));
  }
  if (last_finished) checkpoint.files_[*last_finished].role = Role::resume;
  for (const auto& [source, text] : logs.starts) checkpoint.files_.push_back(split_start(source, text));
  checkpoint.choose_starts();
  return checkpoint.read_offsets().transform([&] { return std::move(checkpoint); });
}

Result<SparkCheckpoint::Rewritten> SparkCheckpoint::move(const Crossing& crossing) const {
  const Crossing lenient = leniently(crossing);
  Rewritten rewritten;
  for (const File& file : files_) {
    if (std::ranges::none_of(file.lines, [](const Line& line) { return line.offsets.has_value(); })) continue;
    std::string text = file.heading;
    for (const Line& line : file.lines) {
      if (&line != file.lines.data()) text += '\n';
      text += line.prefix;
      if (!line.offsets) {
        text += line.text;
        continue;
      }
      const auto moved = move_spark_offsets(*line.offsets, file.role == Role::history ? lenient : crossing);
      if (!moved) return located(file.path, moved.error());
      text += format_spark_offsets(moved->offsets);
      if (file.role == Role::resume) rewritten.resume.append_range(moved->moves);
      if (file.role == Role::unfinished) rewritten.unfinished.append_range(moved->moves);
    }
    rewritten.files[file.path] = std::move(text);
  }
  return rewritten;
}

}  // namespace antipode::failover
