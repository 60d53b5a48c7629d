#include "benchmarks/node_report.h"

#include <gmock/gmock.h>

namespace antipode::benchmarks {
namespace {

using testing::HasSubstr;

TEST(NodeReport, GivesARatioAboveOneOnlyWhereOursIsBetter) {
  const std::string text = node_report({{"cost", 1.0}, {"rate", 10.0, 0, Better::higher}},
                                       {{"cost", 4.0}, {"rate", 20.0, 0, Better::higher}});
  EXPECT_THAT(text, HasSubstr("| cost | 1.00 | 4.00 | 4.0x |"));
  EXPECT_THAT(text, HasSubstr("| rate | 10 | 20 | 0.5x |"));
}

TEST(NodeReport, GivesNoRatioAgainstAServerThatFailedOrDidNotRun) {
  EXPECT_THAT(node_report({{"cost", 1.0}}, {{"cost", std::nullopt}}), HasSubstr("| cost | 1.00 | failed |  |"));
  EXPECT_THAT(node_report({}, {{"cost", 4.0}}), HasSubstr("| cost | not run | 4.00 |  |"));
}

}  // namespace
}  // namespace antipode::benchmarks
