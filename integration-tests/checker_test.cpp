#include <gmock/gmock.h>

#include <set>

#include "integration-tests/harness/history.h"
#include "integration-tests/harness/wait.h"
#include "integration-tests/samples.h"

namespace antipode::harness {
namespace {

using enum Fault::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

History history_of(Records records, std::int64_t first_offset = 0) {
  for (Record& record : records) record.offset = first_offset++;
  return {.committed = records, .uncommitted = records};
}

std::set<Fault::Kind> kinds(const std::vector<Fault>& faults) {
  std::set<Fault::Kind> found;
  for (const Fault& fault : faults) found.insert(fault.kind);
  return found;
}

class Checker : public testing::Test {
 protected:
  [[nodiscard]] std::vector<Fault> faults(const Missing& missing = {}) const {
    return compare(source, history_of(copy, 100), missing);
  }

  Records copy = distinct_records(6, {.timestamp_ms = 1000});
  History source = history_of(copy);
};

TEST_F(Checker, AcceptsAFaithfulCopyAtOtherOffsets) {
  EXPECT_THAT(faults(), IsEmpty());
  EXPECT_EQ(describe(faults()), "");
}

TEST_F(Checker, FindsALostRecordWhereverItWas) {
  const Records whole = copy;
  for (int at = 0; at < std::ssize(whole); ++at) {
    copy = whole;
    copy.erase(copy.begin() + at);
    EXPECT_THAT(kinds(faults()), ElementsAre(lost));
    EXPECT_THAT(describe(faults()), HasSubstr("source [0]@" + std::to_string(at)));
  }
}

TEST_F(Checker, FindsARepeat) {
  copy.push_back(copy[2]);
  EXPECT_THAT(kinds(faults()), ElementsAre(repeated));
}

TEST_F(Checker, FindsALossThatARepeatMakesUpFor) {
  copy[3] = copy[2];
  EXPECT_THAT(kinds(faults()), ElementsAre(lost, repeated));
}

TEST_F(Checker, FindsAReordering) {
  std::swap(copy[1], copy[2]);
  EXPECT_THAT(kinds(faults()), ElementsAre(reordered));
}

TEST_F(Checker, NamesTheFieldThatWasAltered) {
  copy.back() = {.key = "", .value = std::nullopt, .headers = {{"a", ""}, {"b", "2"}}, .timestamp_ms = 1000};
  source = history_of(copy);
  const std::vector<std::pair<std::string, void (*)(Record&)>> alterations{
      {"key", [](Record& record) { record.key = "other"; }},
      {"key", [](Record& record) { record.key = std::nullopt; }},
      {"value", [](Record& record) { record.value = ""; }},
      {"headers", [](Record& record) { record.headers.pop_back(); }},
      {"headers", [](Record& record) { record.headers[0].value = std::nullopt; }},
      {"headers", [](Record& record) { std::swap(record.headers[0], record.headers[1]); }},
      {"timestamp", [](Record& record) { ++record.timestamp_ms; }},
      {"partition", [](Record& record) { ++record.partition; }}};
  for (const auto& [field, alter] : alterations) {
    copy = source.committed;
    alter(copy.back());
    EXPECT_THAT(kinds(faults()), ElementsAre(altered)) << field;
    EXPECT_THAT(describe(faults()), HasSubstr(field + " of source [0]@5"));
  }
}

TEST_F(Checker, WantsAbortedRecordsLeftOut) {
  source.committed.erase(source.committed.begin() + 2);
  EXPECT_THAT(kinds(faults()), ElementsAre(aborted_but_copied));
  copy.erase(copy.begin() + 2);
  EXPECT_THAT(faults(), IsEmpty());
}

TEST_F(Checker, FindsAStrangersRecord) {
  copy = copy + distinct_records(1);
  EXPECT_THAT(kinds(faults()), ElementsAre(unexpected));
}

TEST_F(Checker, FindsAFaultThatOnlyOneIsolationLevelShows) {
  History target = source;
  target.uncommitted.push_back(copy[0]);
  EXPECT_THAT(describe(compare(source, target)), HasSubstr("(read_uncommitted)"));
  target = source;
  target.committed.pop_back();
  EXPECT_THAT(describe(compare(source, target)), HasSubstr("(read_committed)"));
}

TEST_F(Checker, CountsIdenticalRecords) {
  copy = Records(3, copy[0]);
  source = history_of(copy);
  EXPECT_THAT(faults(), IsEmpty());
  copy.push_back(copy[0]);
  EXPECT_THAT(kinds(faults()), ElementsAre(repeated));
  copy.resize(2);
  EXPECT_THAT(kinds(faults()), ElementsAre(lost));
}

TEST_F(Checker, WantsExactlyTheStatedRecordsMissing) {
  const Missing last = [](const Record& record) { return record.offset == 5; };
  EXPECT_THAT(kinds(faults(last)), ElementsAre(unexpected));
  copy.pop_back();
  EXPECT_THAT(faults(last), IsEmpty());
  copy.pop_back();
  EXPECT_THAT(kinds(faults(last)), ElementsAre(lost));
}

TEST_F(Checker, JudgesATranslationByTheNextRecord) {
  source.committed.erase(source.committed.begin() + 2);
  const Pairing pairs(source, history_of(source.committed, 100));
  EXPECT_TRUE(pairs.same_place(0, 0, 100));
  EXPECT_TRUE(pairs.same_place(0, 2, 102));
  EXPECT_TRUE(pairs.same_place(0, 3, 102));
  EXPECT_TRUE(pairs.same_place(0, 6, 105));
  EXPECT_FALSE(pairs.same_place(0, 3, 101));
  EXPECT_FALSE(pairs.same_place(0, 3, 103));
  EXPECT_FALSE(pairs.same_place(0, 6, 104));
}

TEST_F(Checker, WillNotJudgeTranslationsIntoAFaultyCopy) {
  copy.pop_back();
  EXPECT_THROW(Pairing(source, history_of(copy)), Failure);
}

}  // namespace
}  // namespace antipode::harness
