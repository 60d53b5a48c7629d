// The `only` filter.
#include <nlohmann/json.hpp>

#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

class Only : public Scenario {
 protected:
  Only() { configure(R"(only = { header = "region", matches = "eu(-.*)?" })"); }
};

bool stays_home(const Record& record) { return record.value == "home"; }

Records of_all_regions() {
  const std::vector<std::vector<Header>> leaving{
      {{"region", "eu"}}, {{"other", "us"}, {"region", "eu-west"}}, {{"region", "us"}, {"region", "eu"}}};
  const std::vector<std::vector<Header>> staying{{},
                                                 {{"region", "us"}},
                                                 {{"region", "europe"}},
                                                 {{"Region", "eu"}},
                                                 {{"region", "eu"}, {"region", "us"}},
                                                 {{"region", "eu"}, {"region", std::nullopt}}};
  Records records;
  for (std::size_t at = 0; at < staying.size(); ++at) {
    records.push_back(distinct_records(1).front());
    records.back().headers = leaving[at % leaving.size()];
    records.push_back({.value = "home", .headers = staying[at]});
  }
  return records;
}

TEST_F(Only, NothingElseLeavesAndTranslationStaysExact) {
  source.create_topic(topic);
  write(of_all_regions(), "", {{"compression.type", "lz4"}});
  write({{.value = "home"}});
  catch_up();
  write(of_all_regions());
  const std::int64_t end = source.end_offset(topic);
  source.commit(group, topic, 0, {.offset = end});
  catch_up();

  expect_mirrored({.missing = stays_home});
  EXPECT_EQ(records_on_target(), 12);
  const Pairing pairs(read_history(east->bootstrap(), topic), read_history(west->bootstrap(), topic), stays_home);
  for (const std::int64_t offset : std::vector<std::int64_t>{0, 1, 2, 11, 12, 13, end - 1, end}) {
    const Json translated = antipode.json(translate_offset(offset));
    EXPECT_TRUE(translated.at("exact") == true && pairs.same_place(0, offset, translated.at("offset"))) << translated;
  }
  EXPECT_EQ(target_position(), target.end_offset(topic));
  const Json verified = antipode.json({"verify", flow});
  EXPECT_EQ(verified.at("ok"), true);
  EXPECT_EQ(entry(verified.at("partitions").at(0).at("allowed"), "cause", "only").at("records"), 13);
}

TEST_F(Only, ACompactedTopicIsRefusedAndOthersGoOn) {
  const Records leaving{{.key = "k", .value = "v", .headers = {{"region", "eu"}}}};
  create_with(leaving, {.config = {{"cleanup.policy", "compact"}}}, named("table"));
  create_with(leaving);

  const Finished checked = antipode.run({"check"});
  EXPECT_EQ(checked.status, 1);
  EXPECT_THAT(checked.out, HasSubstr("'" + named("table") + "' is compacted"));
  antipode.start();
  await_mirrored();
  wait_until("status names it", [&] { return status().at("problems").dump().contains("is compacted"); });
  EXPECT_EQ(status().at("healthy"), false);
  EXPECT_TRUE(!target.has_topic(named("table")) || records_on_target(named("table")) == 0);
}

}  // namespace
}  // namespace antipode::harness
