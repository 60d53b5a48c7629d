#include "app/spark_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdio>
#include <fstream>
#include <memory>
#include <system_error>

#include "base/printable.h"

namespace antipode::app {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t mib = 1 << 20;

[[noreturn]] void throw_errno(const fs::path& path) {
  throw fs::filesystem_error("", path, {errno, std::generic_category()});
}

std::unexpected<Error> cannot(std::string_view verb, const fs::filesystem_error& error) {
  const std::string second = error.path2().empty() ? "" : " to " + error.path2().string();
  return fail(
      printable(fmt::format("cannot {} {}{}: {}", verb, error.path1().string(), second, error.code().message())),
      "check the path, its permissions and the free space");
}

std::unexpected<Error> refuse(const fs::path& path, std::string what, std::string fix) {
  return fail({.what = std::move(what), .fix = std::move(fix), .where = printable(path.string())});
}

// Empty if `text` is not a URI.
std::string scheme_of(std::string_view text) {
  std::string scheme(text.substr(0, text.find(":/")));
  const auto legal = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '+' || letter == '-'; };
  if (scheme.size() == text.size() || !std::ranges::all_of(scheme, legal)) return {};
  for (char& letter : scheme) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return scheme;
}

// Safe to print and to paste into a shell. Old S3 URIs hold a key and its secret.
std::string quoted_uri(std::string uri) {
  const std::size_t authority = uri.find(":/") + 3;
  const std::size_t at = uri.find('@');
  const bool has_secret = at != std::string::npos && uri.find(':', authority) < std::min(at, uri.find('/', authority));
  if (has_secret && scheme_of(uri).starts_with("s3")) uri.erase(authority, at + 1 - authority);
  std::string quoted = "'";
  for (const char letter : printable(std::move(uri))) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + '\'';
}

std::string copy_commands(const std::string& scheme, const std::string& uri) {
  const auto both_ways = [&](std::string_view get, std::string_view put, const std::string& remote) {
    return fmt::format(
        "copy it here with `{} {} here`, translate that, and copy the result to a new place with "
        "`{} translated NEW_URI`",
        get, quoted_uri(remote), put);
  };
  if (scheme.starts_with("s3"))
    return both_ways("aws s3 cp --recursive", "aws s3 cp --recursive", "s3" + uri.substr(scheme.size()));
  if (scheme == "gs") return both_ways("gcloud storage cp --recursive", "gcloud storage cp --recursive", uri);
  if (scheme == "dbfs") return both_ways("databricks fs cp --recursive", "databricks fs cp --recursive", uri);
  return both_ways("hadoop fs -get", "hadoop fs -put", uri);
}

Result<std::string> read_bounded(std::FILE* stream, const fs::path& name) {
  std::string text;
  std::array<char, 65536> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), stream)) {
    text.append(block.data(), count);
    if (text.size() > max_offsets_file_mib * mib) {
      return refuse(name, fmt::format("it is larger than the limit of {} MiB", max_offsets_file_mib),
                    "check that this is the right file");
    }
  }
  if (std::ferror(stream) != 0) throw_errno(name);
  return text;
}

Result<std::string> read_bounded(const fs::path& file) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream{std::fopen(file.c_str(), "rb"), &std::fclose};
  if (!stream) throw_errno(file);
  return read_bounded(stream.get(), file);
}

// A link could lead the resumed job to write into the original.
Result<> check_plain(const fs::directory_entry& entry) {
  if (!entry.is_symlink() && (entry.is_regular_file() || entry.is_directory())) return {};
  return refuse(entry.path(), "it is a link or a special file, which Spark does not write",
                "make a plain copy of the checkpoint with `cp -RL`, and translate that");
}

std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  if (!fs::is_directory(folder)) return {};
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

// Like Spark, this passes over names that are not numbers.
std::map<std::int64_t, fs::directory_entry> numbered_files(const fs::path& folder) {
  std::map<std::int64_t, fs::directory_entry> files;
  for (const fs::directory_entry& entry : entries_of(folder)) {
    const std::string name = entry.path().filename();
    std::int64_t number = 0;
    std::from_chars(name.data(), std::to_address(name.end()), number);
    if (name == std::to_string(number)) files[number] = entry;
  }
  return files;
}

std::unexpected<Error> not_a_checkpoint(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name == "_metadata") {
      return refuse(folder, "it is a Flink savepoint or checkpoint, which cannot be translated",
                    "move the job's group, change its source's uid, and start it from committedOffsets()");
    }
    if (name.starts_with("checkpoint-") && entry.is_regular_file()) {
      return refuse(folder, "it is a checkpoint of Spark's DStreams, which cannot be translated",
                    "start the job afresh, from its group's commits or from positions translated with --offsets");
    }
    if (std::error_code unreadable; fs::is_directory(entry.path() / "offsets", unreadable)) {
      return refuse(folder, "it holds the checkpoints of queries, and is not one itself",
                    "translate each of them, such as " + printable(entry.path().string()));
    }
  }
  return refuse(folder, "it has no offsets/ folder, so it is not a Structured Streaming checkpoint",
                "give the query's checkpointLocation");
}

// Hadoop checks a file against the hidden one beside it, and reads it unchecked if there is none.
void replace_file(const fs::path& file, const std::string& content) {
  fs::remove(file.parent_path() / ('.' + file.filename().string() + ".crc"));
  std::ofstream stream(file, std::ios::binary);
  stream << content;
  stream.close();
  if (!stream) throw_errno(file);
}

// Deleting a batch's file by hand leaves its checksum, and Spark then fails to write that batch again.
bool is_orphaned_checksum(const fs::path& file) {
  const std::string name = file.stem();
  return name.starts_with('.') && file.extension() == ".crc" && !fs::exists(file.parent_path() / name.substr(1));
}

// The job must be able to write to the copy, even if the original was made read-only.
Result<> copy_tree(const fs::path& from, const fs::path& to) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
    if (auto plain = check_plain(entry); !plain) return plain;
    if (entry.is_regular_file() && is_orphaned_checksum(entry.path())) continue;
    const fs::path copy = to / entry.path().lexically_relative(from);
    if (entry.is_directory()) {
      fs::create_directory(copy, entry.path());
    } else {
      fs::copy_file(entry.path(), copy);
    }
    fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
  }
  fs::permissions(to, fs::status(from).permissions() | fs::perms::owner_write);
  return {};
}

void flush_file_system(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  const bool flushed = descriptor >= 0 && ::syncfs(descriptor) == 0;
  if (descriptor >= 0) ::close(descriptor);
  if (!flushed) throw_errno(folder);
}

// A hidden folder beside the copy's place, which is removed unless it has been renamed.
class Staging {
 public:
  explicit Staging(const fs::path& parent) : path_(parent / ".antipode-partial-XXXXXX") {
    fs::create_directories(parent);
    if (::mkdtemp(path_.data()) == nullptr) throw_errno(parent);
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace

Result<fs::path> local_path(const std::string& given) {
  const std::string scheme = scheme_of(given);
  if (scheme.empty()) return given;
  const std::string rest = given.substr(scheme.size() + 1);
  if (scheme == "file" && (rest.starts_with("///") || !rest.starts_with("//")))
    return fs::path(rest).lexically_normal();
  return fail(fmt::format("{} is on {}, and only this machine's files can be translated", quoted_uri(given), scheme),
              copy_commands(scheme, given));
}

Result<failover::SparkOffsets> read_spark_offsets(const std::string& given) try {
  const auto file = given == "-" ? fs::path("stdin") : local_path(given);
  if (!file) return fail(file.error());
  if (given != "-" && fs::is_directory(*file))
    return refuse(*file, "it is a folder", "give a checkpoint with --spark-checkpoint DIR --out DIR");
  const auto text = given == "-" ? read_bounded(stdin, *file) : read_bounded(*file);
  if (!text) return fail(text.error());
  auto offsets = failover::parse_spark_offsets(*text);
  if (offsets) return offsets;
  const bool from_checkpoint = text->starts_with("v1") || text->starts_with("v2") || text->substr(0, 3).ends_with("v1");
  return refuse(
      *file, offsets.error().what,
      from_checkpoint ? "give the whole checkpoint with --spark-checkpoint DIR --out DIR" : offsets.error().fix);
} catch (const fs::filesystem_error& error) {
  return cannot("read", error);
}

Result<failover::SparkLogs> read_spark_logs(const fs::path& checkpoint) try {
  if (!fs::is_directory(checkpoint / "offsets")) return not_a_checkpoint(checkpoint);
  failover::SparkLogs logs;
  std::size_t total = 0;
  const auto read_into = [&](const fs::directory_entry& file, std::string& content) -> Result<> {
    auto text = check_plain(file).and_then([&] { return read_bounded(file.path()); });
    if (!text) return fail(text.error());
    content = std::move(*text);
    total += content.size();
    if (total <= max_offsets_folder_mib * mib) return {};
    return refuse(checkpoint, fmt::format("its positions take more than the limit of {} MiB", max_offsets_folder_mib),
                  "in a copy of it, delete the lowest-numbered files of offsets/ and commits/");
  };
  for (const auto& [batch, file] : numbered_files(checkpoint / "offsets")) {
    if (const auto read = read_into(file, logs.batches[batch]); !read) return fail(read.error());
  }
  for (const fs::directory_entry& source : entries_of(checkpoint / "sources")) {
    const fs::directory_entry start(source.path() / "0");
    // A file source lists its first files there. Kafka's start is no larger than its line in a batch.
    if (!start.is_regular_file() || start.file_size() > max_offsets_file_mib * mib) continue;
    if (const auto read = read_into(start, logs.starts[source.path().filename()]); !read) return fail(read.error());
  }
  if (const auto commits = numbered_files(checkpoint / "commits"); !commits.empty())
    logs.last_commit = commits.rbegin()->first;
  return logs;
} catch (const fs::filesystem_error& error) {
  return cannot("read", error);
}

Result<fs::path> place_for_copy(const fs::path& checkpoint, const fs::path& out) try {
  fs::path place = fs::weakly_canonical(fs::absolute(out));
  if (!place.has_filename()) place = place.parent_path();
  // A ".." after a folder that does not exist may have uncovered a link.
  place = fs::weakly_canonical(place);
  for (fs::path above = place; above != above.root_path(); above = above.parent_path()) {
    if (fs::exists(above) && fs::equivalent(above, checkpoint))
      return refuse(out, "--out is the checkpoint or lies inside it, and that is never changed",
                    "give a folder beside it");
  }
  if (fs::exists(fs::symlink_status(place)) && !(fs::is_directory(place) && fs::is_empty(place)))
    return refuse(out, "--out already exists, and is never overwritten", "give a new folder");
  return place;
} catch (const fs::filesystem_error& error) {
  return cannot("use", error);
}

Result<> write_copy(const CheckpointCopy& copy) try {
  const Staging staging(copy.to.parent_path());
  if (auto copied = copy_tree(copy.from, staging.path()); !copied) return copied;
  for (const fs::path& folder : {staging.path(), copy.from}) {
    if (const auto logs = read_spark_logs(folder); !logs || *logs != copy.logs)
      return refuse(copy.from, "it changed while it was being copied", "stop the job, and run this again");
  }
  for (const auto& [path, content] : copy.replaced) replace_file(staging.path() / path, content);
  flush_file_system(staging.path());
  // This replaces nothing but an empty folder.
  fs::rename(staging.path(), copy.to);
  return {};
} catch (const fs::filesystem_error& error) {
  return cannot("copy", error);
}

}  // namespace antipode::app
