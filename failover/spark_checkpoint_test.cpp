#include "failover/spark_checkpoint.h"

#include <fmt/format.h>
#include <rapidcheck.h>

#include "failover/testing/crossings.h"

namespace antipode::failover {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using Files = std::map<std::string, std::string>;

std::string batch(std::string_view lines, std::string_view version = "v1") {
  return fmt::format("{}\n{}\n{}", version, R"({"batchWatermarkMs":0,"conf":{"a":{"0":1}}})", lines);
}
std::string start(const std::string& line) { return "\0v1\n"s + line; }
std::string at(std::int64_t offset, std::string_view topic = "orders") {
  return fmt::format(R"({{"{}":{{"0":{}}}}})", topic, offset);
}
std::string there(std::int64_t offset) { return at(offset, "east.orders"); }

Result<SparkCheckpoint::Rewritten> moved(const SparkLogs& logs, const Crossing& crossing = eastern()) {
  return SparkCheckpoint::parse(logs).and_then([&](const auto& checkpoint) { return checkpoint.move(crossing); });
}

std::vector<std::int64_t> offsets_of(const std::vector<Move>& moves) {
  std::vector<std::int64_t> offsets;
  offsets.reserve(moves.size());
  for (const Move& move : moves) offsets.push_back(move.to.offset);
  return offsets;
}
using Offsets = std::vector<std::int64_t>;

TEST(SparkCheckpoint, MovesEveryBatchAndTheStart) {
  const auto result = moved({{{9, batch(at(5))}, {10, batch(at(8))}}, {{"0", start(at(0))}}, 10}).value();
  EXPECT_EQ(result.files, (Files{{"offsets/9", batch(there(1005))},
                                 {"offsets/10", batch(there(1008))},
                                 {"sources/0/0", start(there(1000))}}));
  EXPECT_EQ(offsets_of(result.resume), Offsets{1008});
  EXPECT_THAT(result.unfinished, IsEmpty());
}

TEST(SparkCheckpoint, LeavesOtherSourcesAlone) {
  const std::string others = "{\"logOffset\":3}\n-\n42\nnot JSON\n{\"shard\":{\"position\":\"5\"}}\n";
  const SparkLogs logs{{{0, batch(others + at(5))}}, {{"0", "v1\n{\"path\":\"x\"}"}, {"2", start("17")}}, 0};
  EXPECT_EQ(moved(logs).value().files, (Files{{"offsets/0", batch(others + there(1005))}}));
}

TEST(SparkCheckpoint, KeepsTheSourceIdsOfVersion2) {
  const SparkLogs logs{
      {{0, batch("files:{\"logOffset\":3}\nidle:-\nlive:" + at(5), "v2")}}, {{"live", start(at(1))}}, 0};
  const auto result = moved(logs).value();
  EXPECT_EQ(result.files, (Files{{"offsets/0", batch("files:{\"logOffset\":3}\nidle:-\nlive:" + there(1005), "v2")},
                                 {"sources/live/0", start(there(1001))}}));
  EXPECT_EQ(offsets_of(result.resume), Offsets{1005});
}

TEST(SparkCheckpoint, EndsAnUnfinishedBatchWhereTheCopyEnds) {
  const auto result = moved({{{3, batch(at(40))}, {4, batch(at(90))}}, {}, 3}, eastern(60)).value();
  EXPECT_EQ(result.files, (Files{{"offsets/3", batch(there(1040))}, {"offsets/4", batch(there(1060))}}));
  EXPECT_TRUE(result.resume.at(0).to.exact);
  EXPECT_FALSE(result.unfinished.at(0).to.exact);
}

TEST(SparkCheckpoint, ResumesFromASourcesStartUntilABatchHasFinishedWithIt) {
  EXPECT_EQ(offsets_of(moved({{}, {{"0", start(at(2))}}}).value().resume), Offsets{1002});
  EXPECT_EQ(offsets_of(moved({{{0, batch(at(5))}}, {{"0", start(at(2))}}}).value().resume), Offsets{1002});
  const SparkLogs idle{{{0, batch(at(5) + "\n-")}}, {{"0", start(at(2))}, {"1", start(at(3))}}, 0};
  EXPECT_EQ(offsets_of(moved(idle).value().resume), (Offsets{1005, 1003}));
}

TEST(SparkCheckpoint, LetsAnUnmirroredTopicPassOnlyInWhatTheJobHasDoneWith) {
  const std::string both = R"({"audit":{"0":3},"orders":{"0":5}})";
  SparkLogs logs{{{0, batch(both)}, {1, batch(at(8))}}, {{"0", start(both)}}, 1};
  EXPECT_EQ(moved(logs).value().files.at("offsets/0"), batch(R"({"audit":{"0":3},"east.orders":{"0":1005}})"));
  logs.last_commit = 0;
  EXPECT_THAT(error_of(moved(logs)), StartsWith("offsets/0: error: audit is not mirrored"));
}

TEST(SparkCheckpoint, WritesEditedFilesAsSparkWould) {
  const SparkLogs edited{
      {{0, "\xEF\xBB\xBFv1\r\n\r\n-\r\n" + at(5) + "\r\n\r\n"}}, {{"1", "\xEF\xBB\xBF\0v1\r\n"s + at(1) + "\r\n"}}, 0};
  EXPECT_EQ(moved(edited).value().files,
            (Files{{"offsets/0", "v1\n\n-\n" + there(1005)}, {"sources/1/0", start(there(1001))}}));
}

TEST(SparkCheckpoint, RefusesWhatItDoesNotRecognise) {
  const auto with_last = [](const std::string& text) {
    return error_of(moved({{{0, batch(at(5))}, {1, text}}, {}, 0}));
  };
  EXPECT_THAT(with_last(batch(at(8), "v3")), StartsWith("offsets/1: error: its version is 'v3'"));
  EXPECT_THAT(with_last(""), StartsWith("offsets/1: error: it lacks"));
  EXPECT_THAT(with_last("v1\n{}"), StartsWith("offsets/1: error: it lacks"));
  EXPECT_THAT(with_last(batch(at(8), "v2")), HasSubstr("line 3 does not start with a source's id"));
  EXPECT_THAT(with_last(batch(R"({"orders":{"0":8)")), HasSubstr("source 0 is not Spark's Kafka offsets"));
  EXPECT_THAT(with_last(batch(std::string(20'000, '\n') + '-')), HasSubstr("over 10000 sources"));
  EXPECT_THAT(error_of(moved({{{0, batch(at(5))}}, {{"0", "\0v2\n"s + at(0)}}, 0})), StartsWith("sources/0/0: error"));
  EXPECT_THAT(error_of(moved({{{0, batch("{\"logOffset\":3}")}}, {}, 0})), HasSubstr("no Kafka positions"));
}

TEST(SparkCheckpoint, LeavesTheJobToReadEveryCopiedRecordThatItHasNotFinishedOnce) {
  EXPECT_TRUE(rc::check([] {
    const auto copied = *rc::gen::inRange<std::int64_t>(0, 200);
    std::vector<std::int64_t> ends{*rc::gen::inRange<std::int64_t>(0, 50)};
    SparkLogs logs{.starts = {{"0", start(at(ends.back()))}}};
    for (int number = 0, count = *rc::gen::inRange(0, 12); number < count; ++number) {
      ends.push_back(ends.back() + *rc::gen::inRange(0, 40));
      logs.batches[number] = batch(at(ends.back()));
    }
    const auto finished = *rc::gen::inRange(0UZ, ends.size());
    if (finished > 0) logs.last_commit = finished - 1;

    const auto result = moved(logs, eastern(copied)).value();
    RC_ASSERT(offsets_of(result.resume) == Offsets{std::min(ends[finished], copied) + 1000});
    RC_ASSERT(result.unfinished.size() == logs.batches.size() - finished);
    const Offsets rerun = offsets_of(result.unfinished);
    RC_ASSERT(std::ranges::is_sorted(rerun));
    for (const std::int64_t end : rerun) RC_ASSERT(end >= result.resume[0].to.offset && end <= copied + 1000);
  }));
}

}  // namespace
}  // namespace antipode::failover
