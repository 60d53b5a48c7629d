#include "benchmarks/report.h"

#include <gmock/gmock.h>

namespace antipode::benchmarks {
namespace {

using testing::HasSubstr;
using testing::Not;

Measurement run(double cpu, double rate) {
  return {.cpu_seconds_per_gb = cpu, .mb_per_second = rate, .peak_resident_mb = 50, .first_record_seconds = 1};
}

std::string report_beside_baseline(const Outcome& ours) {
  return report(
      {{.workload = "lz4", .outcomes = {ours, {.contender = "old", .is_baseline = true, .runs = {run(6, 200)}}}}});
}

TEST(Report, ShowsMediansWithRangesAndComparesTheMedians) {
  const std::string text =
      report_beside_baseline({.contender = "new", .runs = {run(2, 500), run(0.25, 900), run(0.5, 600)}});
  EXPECT_THAT(text, HasSubstr("| lz4 | new | 0.50 (0.25–2.00) | 600 (500–900) |"));
  EXPECT_THAT(text, HasSubstr("| lz4 | new | old | 12.0x | 3.0x |"));
}

TEST(Report, GivesNoFiguresForAContenderThatFailedOnce) {
  const std::string text = report_beside_baseline({.contender = "new", .failed = true, .runs = {run(1, 500)}});
  EXPECT_THAT(text, HasSubstr("| lz4 | new | failed |"));
  EXPECT_THAT(text, Not(HasSubstr("| new | old |")));
}

}  // namespace
}  // namespace antipode::benchmarks
