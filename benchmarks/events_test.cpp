#include "benchmarks/events.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace antipode::benchmarks {
namespace {

TEST(EventSeries, GivesJsonOfExactlyTheSizeAskedFor) {
  EventSeries series(1);
  for (std::size_t bytes = 100; bytes <= 1000; ++bytes) {
    const std::string event = series.next(bytes);
    EXPECT_EQ(event.size(), bytes);
    EXPECT_TRUE(nlohmann::json::accept(event)) << event;
  }
}

TEST(EventSeries, IsDecidedByItsSeed) {
  EXPECT_EQ(EventSeries(1).next(1000), EventSeries(1).next(1000));
  EXPECT_NE(EventSeries(1).next(1000), EventSeries(2).next(1000));
}

}  // namespace
}  // namespace antipode::benchmarks
