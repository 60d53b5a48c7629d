#include <nlohmann/json.hpp>

#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

// Source offsets 0 to 9 and 22 to 31 are mirrored, the log ends at 33, and the group is at 25 on the source alone.
class Translate : public Scenario {
 protected:
  void SetUp() override {
    source.create_topic(topic);
    Producer producer = transactional_producer();
    for (const Ending ending : {Ending::commit, Ending::abort, Ending::commit})
      transact(producer, distinct_records(10), ending);
    source.commit(group, topic, 0, {.offset = 25});
    configure("commit_groups = false");
    catch_up();
    landed = read_topic(west->bootstrap(), topic).at(13).offset;
  }

  [[nodiscard]] Arguments commit_command() const { return {"translate", flow, "--group", group, "--commit"}; }

  std::int64_t landed = 0;  // Where source offset 25 is on the target.
};

TEST_F(Translate, PrintsOneOffsetAsJsonOrText) {
  const Json wanted{{"topic", topic}, {"partition", 0}, {"offset", landed}, {"exact", true}};
  EXPECT_EQ(antipode.json(translate_offset(25)), wanted);
  const Finished text = antipode.run(translate_offset(25));
  EXPECT_EQ(text.status, 0);
  EXPECT_THAT(text.out, HasSubstr(std::to_string(landed)));
}

TEST_F(Translate, IsExactBothWaysFromAnotherMachineWithTheSourceAway) {
  const Port nobody;
  configure_source_address(nobody.address());
  expect_exact_translations(elsewhere);
}

TEST_F(Translate, NeedsNoSecretOfTheSource) {
  configure_source_address("${env:ANTIPODE_TEST_NEVER_SET}");
  EXPECT_EQ(elsewhere.json(translate_offset(25)).at("offset"), landed);
}

TEST_F(Translate, ClampsAnOffsetBeyondTheCopyAndSaysSo) {
  write(distinct_records(10));
  const Json answer = antipode.json(translate_offset(40));
  EXPECT_EQ(answer.at("exact"), false);
  EXPECT_EQ(answer.at("offset"), target.end_offset(topic));
  antipode.must(translate_offset(40));
}

TEST_F(Translate, FailsForWhatItDoesNotKnow) {
  EXPECT_EQ(antipode.run(translate_offset(0, 7)).status, 1);
  EXPECT_EQ(antipode.run({"translate", flow, "--topic", "absent", "--partition", "0", "--offset", "0"}).status, 1);
  const Finished unknown = antipode.run({"translate", flow, "--group", "nobody"});
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.err, HasSubstr("nobody"));
}

TEST_F(Translate, ShowsAGroupAndCommitsItOrACopyOnlyWhenAsked) {
  const Json position{{"topic", topic}, {"partition", 0}, {"source_offset", 25}, {"offset", landed}, {"exact", true}};
  const Json wanted{{"group", group}, {"committed", false}, {"positions", Json::array({position})}};
  EXPECT_EQ(antipode.json({"translate", flow, "--group", group}), wanted);
  antipode.must({"translate", flow, "--group", group, "--commit", "--as", named("copy")});
  EXPECT_EQ(target_position(named("copy")), landed);
  EXPECT_EQ(target_position(), -1);
  EXPECT_EQ(antipode.json(commit_command()).at("committed"), true);
  EXPECT_EQ(target_position(), landed);
}

TEST_F(Translate, CommitsAGroupsLatestPositionOnceTheMirrorHasReachedIt) {
  write(distinct_records(10));
  source.commit(group, topic, 0, {.offset = 40});
  antipode.start();
  antipode.must(commit_command());
  await_position(40);
}

TEST_F(Translate, WillNotCommitOverMembersOrPositionsThatAreNotOurs) {
  {
    GroupMember member(west->bootstrap(), group, topic);
    EXPECT_EQ(antipode.run(commit_command()).status, 1);
    member.consume(3);
    member.commit();
  }
  const std::int64_t theirs = target_position();
  EXPECT_EQ(antipode.run(commit_command()).status, 1);
  EXPECT_EQ(target_position(), theirs);
}

}  // namespace
}  // namespace antipode::harness
