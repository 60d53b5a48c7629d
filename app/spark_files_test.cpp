#include "app/spark_files.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>
#include <sstream>

namespace antipode::app {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Files = std::map<std::string, std::string>;

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().text();
}

Files files_under(const fs::path& folder) {
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    files[entry.path().lexically_relative(folder)] =
        (std::ostringstream() << std::ifstream(entry.path()).rdbuf()).str();
  }
  return files;
}

class SparkFiles : public testing::Test {
 protected:
  SparkFiles() {
    for (const auto& [path, content] : original) write(checkpoint / path, content);
  }
  ~SparkFiles() override { fs::remove_all(folder); }

  static fs::path new_folder() {
    std::string name = fs::canonical(fs::temp_directory_path()) / "antipode-spark-XXXXXX";
    return ::mkdtemp(name.data());
  }
  static fs::path write(const fs::path& file, const std::string& content) {
    fs::create_directories(file.parent_path());
    std::ofstream(file) << content;
    return file;
  }
  [[nodiscard]] CheckpointCopy planned() const {
    return {checkpoint, out, read_spark_logs(checkpoint).value(), {{"offsets/10", "new"}}};
  }
  [[nodiscard]] std::ptrdiff_t neighbours() const { return std::distance(fs::directory_iterator(folder), {}); }

  const Files original{{"metadata", "id"},         {"offsets/9", "nine"},      {"offsets/.9.crc", "sum"},
                       {"offsets/10", "ten"},      {"offsets/.10.crc", "sum"}, {"offsets/.11.tmp", "torn"},
                       {"commits/8", "done"},      {"commits/9", "done"},      {"sources/0/0", "start"},
                       {"state/0/1/9.delta", "42"}};
  const fs::path folder = new_folder();
  const fs::path checkpoint = folder / "checkpoint";
  const fs::path out = folder / "out";
};

TEST_F(SparkFiles, ReadsOnlyTheFilesThatSparkDoes) {
  EXPECT_EQ(read_spark_logs(checkpoint).value(),
            (failover::SparkLogs{{{9, "nine"}, {10, "ten"}}, {{"0", "start"}}, 9}));
}

TEST_F(SparkFiles, CopiesAllButStaleChecksumsAndLeavesTheOriginal) {
  ASSERT_EQ(error_of(write_copy(planned())), "no error");
  Files wanted = original;
  wanted["offsets/10"] = "new";
  wanted.erase("offsets/.10.crc");
  EXPECT_EQ(files_under(out), wanted);
  EXPECT_EQ(files_under(checkpoint), original);
  EXPECT_EQ(neighbours(), 2);
}

TEST_F(SparkFiles, DropsTheChecksumOfAFileThatWasDeleted) {
  write(checkpoint / "commits/.10.crc", "sum");
  ASSERT_EQ(error_of(write_copy(planned())), "no error");
  EXPECT_FALSE(fs::exists(out / "commits/.10.crc"));
}

TEST_F(SparkFiles, KeepsPermissionsButLetsTheOwnerWrite) {
  fs::permissions(checkpoint / "offsets/10", fs::perms{0440});
  fs::permissions(checkpoint, fs::perms{0750});
  ASSERT_EQ(error_of(write_copy(planned())), "no error");
  EXPECT_EQ(fs::status(out / "offsets/10").permissions(), fs::perms{0640});
  EXPECT_EQ(fs::status(out).permissions(), fs::perms{0750});
}

TEST_F(SparkFiles, LeavesNothingIfTheJobIsStillRunning) {
  const CheckpointCopy copy = planned();
  write(checkpoint / "commits/10", "done");
  EXPECT_THAT(error_of(write_copy(copy)), HasSubstr("stop the job"));
  EXPECT_EQ(neighbours(), 1);
}

TEST_F(SparkFiles, LeavesNothingIfTheCheckpointHoldsALinkOrAPipe) {
  fs::create_directory_symlink(checkpoint / "state/0", checkpoint / "state/1");
  EXPECT_THAT(error_of(write_copy(planned())), HasSubstr("state/1: error: it is a link"));
  EXPECT_EQ(neighbours(), 1);
  ASSERT_EQ(::mkfifo((checkpoint / "offsets/11").c_str(), 0600), 0);
  EXPECT_THAT(error_of(read_spark_logs(checkpoint)), HasSubstr("offsets/11: error: it is a link or a special file"));
}

TEST_F(SparkFiles, NeverOverwritesEvenWhatAppearsMeanwhile) {
  fs::create_directory(out);
  EXPECT_EQ(place_for_copy(checkpoint, out / "").value(), out);
  write(out / "mine", "precious");
  EXPECT_THAT(error_of(place_for_copy(checkpoint, out)), HasSubstr("already exists"));
  EXPECT_THAT(error_of(place_for_copy(checkpoint, out / "mine")), HasSubstr("already exists"));
  EXPECT_THAT(error_of(write_copy(planned())), HasSubstr("cannot copy"));
  EXPECT_EQ(files_under(out), (Files{{"mine", "precious"}}));
  EXPECT_EQ(neighbours(), 2);
}

TEST_F(SparkFiles, RefusesAPlaceInsideTheOriginalHoweverItIsSpelt) {
  fs::create_directory_symlink(checkpoint, folder / "link");
  for (const char* place : {"checkpoint", "checkpoint/", "checkpoint/a/b", "link/a", "absent/../link/a"})
    EXPECT_THAT(error_of(place_for_copy(checkpoint, folder / place)), HasSubstr("inside")) << place;
  EXPECT_EQ(place_for_copy(checkpoint, checkpoint / "../checkpoint2").value(), folder / "checkpoint2");
}

TEST_F(SparkFiles, NamesWhatAFolderIsInstead) {
  const auto holding = [&](const std::string& name) {
    return error_of(read_spark_logs(write(folder / ("with" + name) / name, "").parent_path()));
  };
  EXPECT_THAT(error_of(read_spark_logs(folder)), HasSubstr("such as " + checkpoint.string()));
  EXPECT_THAT(holding("_metadata"), HasSubstr("Flink"));
  EXPECT_THAT(holding("checkpoint-1700000000000"), HasSubstr("DStreams"));
  EXPECT_THAT(holding("notes"), HasSubstr("no offsets/ folder"));
  EXPECT_THAT(error_of(read_spark_logs(folder / "absent")), HasSubstr("absent: No such file"));
}

TEST_F(SparkFiles, NamesWhatAnOffsetsFileIsInstead) {
  EXPECT_THAT(error_of(read_spark_offsets(checkpoint)), HasSubstr("--spark-checkpoint"));
  EXPECT_THAT(error_of(read_spark_offsets(write(folder / "7", "v1\n{}\n{}"))), HasSubstr("--spark-checkpoint"));
  EXPECT_THAT(error_of(read_spark_offsets(folder / "absent")), HasSubstr("absent: No such file"));
  EXPECT_THAT(error_of(read_spark_offsets("/dev/zero")), HasSubstr("limit of 16 MiB"));
}

TEST(LocalPath, TakesPathsAndFileUris) {
  for (const char* given : {"/data/a:b", "file:/data/a:b", "FILE:///data/a:b"})
    EXPECT_EQ(local_path(given).value(), "/data/a:b");
  EXPECT_EQ(local_path("./run:/x").value(), "./run:/x");
}

TEST(LocalPath, RefusesOtherUrisWithTheCommandsToCopyThem) {
  EXPECT_THAT(error_of(local_path("s3a://bucket/job")), HasSubstr("aws s3 cp --recursive 's3://bucket/job' here"));
  EXPECT_THAT(error_of(local_path("gs://bucket/job")), HasSubstr("gcloud storage cp"));
  EXPECT_THAT(error_of(local_path("dbfs:/job")), HasSubstr("databricks fs cp --recursive 'dbfs:/job' here"));
  EXPECT_THAT(error_of(local_path("abfss://box@account/job")), HasSubstr("-get 'abfss://box@account/job' here"));
  EXPECT_THAT(error_of(local_path("hdfs://name:8020/it's@1")),
              AllOf(HasSubstr(R"(-get 'hdfs://name:8020/it'\''s@1' here)"), HasSubstr("hadoop fs -put")));
  EXPECT_THAT(error_of(local_path("s3n://key:hush/hush@bucket/job")),
              AllOf(HasSubstr("s3://bucket/job"), Not(HasSubstr("hush"))));
}

}  // namespace
}  // namespace antipode::app
