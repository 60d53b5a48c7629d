// `translate` on Spark's files. examples/ has the same with Spark itself.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

using namespace std::string_literals;
using testing::AllOf;

// Source offsets 0 to 9 and 22 to 31 are mirrored under another name, and the source's log ends at 33.
class SparkFiles : public Scenario {
 protected:
  void SetUp() override {
    source.create_topic(topic);
    Producer producer = transactional_producer();
    for (const Ending ending : {Ending::commit, Ending::abort, Ending::commit})
      transact(producer, distinct_records(10), ending);
    configure(R"(rename = "{source}.{topic}")");
    catch_up();
    copied = read_topic(west->bootstrap(), mirror);
  }

  static std::string at(const std::string& name, std::int64_t offset) {
    return fmt::format(R"({{"{}":{{"0":{}}}}})", name, offset);
  }
  // Where the source's record number `index` is on the target.
  [[nodiscard]] std::string landed(std::size_t index) const { return at(mirror, copied.at(index).offset); }

  Path put(const Path& relative, const std::string& content) const {
    const Path file = scratch.path() / relative;
    std::filesystem::create_directories(file.parent_path());
    write_file(file, content);
    return file;
  }
  [[nodiscard]] Finished translate_offsets(const std::string& json, const Arguments& more = {}) const {
    Arguments command{"translate", flow, "--offsets", put("offsets.json", json)};
    command.append_range(more);
    return antipode.run(command);
  }
  [[nodiscard]] Arguments translate_checkpoint(const std::string& from, const std::string& to) const {
    return {"translate", flow, "--spark-checkpoint", scratch.path() / from, "--out", scratch.path() / to};
  }

  const std::string mirror = "east." + topic;
  const ScratchDir scratch{"spark"};
  Records copied;
};

TEST_F(SparkFiles, OffsetsCrossBothWaysUnderTheOtherName) {
  const Finished there = translate_offsets("\xEF\xBB\xBF" + at(topic, 25) + "\r\n");
  EXPECT_EQ(there.out, landed(13) + '\n');
  EXPECT_EQ(there.err, "");
  EXPECT_EQ(translate_offsets(there.out, {"--reverse", "--json"}).out, at(topic, 25) + '\n');
  EXPECT_EQ(translate_offsets(at(topic, -2)).out, at(mirror, -2) + '\n');
  EXPECT_EQ(output_of({"sh", "-c", R"(printf %s "$1" | "$2" translate "$3" --offsets - -c "$4")", "sh", at(topic, 25),
                       locate("ANTIPODE_BINARY", "antipode"), flow, antipode.config_file()}),
            there.out);
}

TEST_F(SparkFiles, OffsetsThatCannotCrossAreNamed) {
  const Finished beyond = translate_offsets(at(topic, 40));
  EXPECT_EQ(beyond.out, at(mirror, target.end_offset(mirror)) + '\n');
  EXPECT_THAT(beyond.err, HasSubstr(fmt::format("40 of {}[0] is not exact", topic)));

  const Finished unknown = translate_offsets(at("audit", 7));
  EXPECT_EQ(unknown.status, 1);
  EXPECT_EQ(unknown.out, "");
  EXPECT_THAT(unknown.err, HasSubstr("--keep-topic audit"));
  EXPECT_EQ(translate_offsets(at("audit", 7), {"--keep-topic", "audit"}).out, at("audit", 7) + '\n');

  EXPECT_EQ(translate_offsets("{").status, 2);
  const Finished remote = antipode.run({"translate", flow, "--spark-checkpoint", "hdfs:///job", "--out", "unused"});
  EXPECT_EQ(remote.status, 2);
  EXPECT_THAT(remote.err, AllOf(HasSubstr("hadoop fs -get 'hdfs:///job'"), HasSubstr("hadoop fs -put")));
}

TEST_F(SparkFiles, ACheckpointCrossesOnceWithTheSourceAwayAndComesBack) {
  put("job/sources/0/0", "\0v1\n"s + at(topic, 0));
  put("job/offsets/0", "v1\n{}\n" + at(topic, 25));
  put("job/commits/0", "v1\n{}");
  put("job/offsets/1", "v1\n{}\n" + at(topic, 40));
  const Port nobody;
  configure_source_address(nobody.address(), R"(rename = "{source}.{topic}")");

  const Json result = elsewhere.json(translate_checkpoint("job", "west"));
  const Json position{
      {"topic", mirror}, {"partition", 0}, {"from_offset", 25}, {"offset", copied.at(13).offset}, {"exact", true}};
  EXPECT_EQ(result.at("positions"), Json::array({position}));
  EXPECT_EQ(result.at("exact"), false);
  EXPECT_EQ(read_file(scratch.path() / "west/sources/0/0"), "\0v1\n"s + landed(0));
  EXPECT_EQ(read_file(scratch.path() / "west/offsets/0"), "v1\n{}\n" + landed(13));
  EXPECT_EQ(read_file(scratch.path() / "west/offsets/1"), "v1\n{}\n" + at(mirror, target.end_offset(mirror)));

  Arguments again = translate_checkpoint("west", "twice");
  EXPECT_THAT(elsewhere.run(again).err, HasSubstr("already translated for 'west'"));
  EXPECT_FALSE(std::filesystem::exists(scratch.path() / "twice"));
  again.emplace_back("--reverse");
  EXPECT_THAT(elsewhere.run(again).out, HasSubstr("twice resumes on east"));
  EXPECT_EQ(read_file(scratch.path() / "twice/offsets/0"), read_file(scratch.path() / "job/offsets/0"));
}

TEST_F(SparkFiles, EachTopicCrossesByTheDirectionThatItGoesNow) {
  const std::string other = named("other");
  create_with(distinct_records(3), {}, other);
  catch_up();
  antipode.must({"failover", flow, "--to", "west", "--topic", topic, "--yes"});
  Producer(west->bootstrap()).write(mirror, distinct_records(5));
  antipode.must({"reverse", flow, "--to", "east", "--topic", topic, "--yes"});
  catch_up();

  const auto both = [&](const Admin& cluster, const std::string& prefix) {
    const auto last = [&](const std::string& name) { return read_topic(cluster.bootstrap(), name).back().offset; };
    return fmt::format(R"({{"{}":{{"0":{}}},"{}":{{"0":{}}}}})"
                       "\n",
                       prefix + topic, last(prefix + topic), prefix + other, last(prefix + other));
  };
  EXPECT_THAT(translate_offsets(both(target, "east.")).err, HasSubstr("give `--to east` or `--to west`"));
  EXPECT_EQ(translate_offsets(both(target, "east."), {"--to", "east"}).out, both(source, ""));
  EXPECT_EQ(translate_offsets(both(source, ""), {"--to", "west"}).out, both(target, "east."));
  EXPECT_EQ(translate_offsets(at(topic, 25), {"--to", "west"}).out, landed(13) + '\n');
  EXPECT_THAT(translate_offsets("{}", {"--to", "north"}).err, HasSubstr("no cluster 'north'"));

  antipode.must({"failover", flow, "--to", "west", "--yes"});
  antipode.must({"reverse", flow, "--to", "east", "--yes"});
  EXPECT_THAT(translate_offsets(both(source, "")).err, HasSubstr("give `--to east` or `--to west`"));
}

}  // namespace
}  // namespace antipode::harness
