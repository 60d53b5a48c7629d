#include "benchmarks/events.h"

#include <fmt/format.h>

#include <array>
#include <string_view>

namespace antipode::benchmarks {
namespace {

constexpr std::array types{"created", "paid", "packed", "shipped", "delivered", "returned"};
constexpr std::array cities{"Lisbon", "Osaka", "Nairobi", "Toronto", "Lima", "Hamburg", "Perth", "Mumbai"};
constexpr std::array channels{"web", "ios", "android", "store"};
constexpr std::array materials{"steel", "cotton", "oak", "ceramic", "leather", "glass", "wool", "copper"};
constexpr std::array goods{"kettle", "lamp", "chair", "jacket", "bottle", "shelf", "blanket", "planter", "clock"};
constexpr std::array departments{"home/kitchen", "home/furniture", "outdoor/garden", "clothing/unisex"};
constexpr std::string_view remark =
    "Please leave the parcel with the reception desk if nobody answers, and send a message once it has arrived. ";
constexpr std::uint64_t catalogue_size = 400;

const char* pick(const auto& choices, std::uint64_t draw) { return choices.at(draw % choices.size()); }

}  // namespace

std::string EventSeries::member(int position) {
  // Draws are made beforehand, because the order in which arguments are evaluated varies with the compiler.
  const std::uint64_t draw = random_();
  switch (position) {
    case 0:
      time_ms_ += static_cast<std::int64_t>(draw % 20);
      return fmt::format(R"("id":"{:012x}","time":{},"type":"order.{}",)", draw >> 16U, time_ms_, pick(types, draw));
    case 1:
      return fmt::format(R"("customer":{{"id":{},"city":"{}","channel":"{}"}},)", draw % 1'000'000,
                         pick(cities, draw >> 24U), pick(channels, draw >> 32U));
    case 2:
      return fmt::format(R"("total_cents":{},"currency":"EUR",)", draw % 50'000);
    default:
      const std::uint64_t product = draw % catalogue_size;
      const std::array reservation{random_(), random_()};
      return fmt::format(
          R"("line_{}":{{"sku":"SKU-{:05}","title":"{} {}","department":"{}","quantity":{},"unit_price_cents":{},)"
          R"("warehouse":"{}","gift_wrap":{},"reservation":"{:016x}{:016x}"}},)",
          position - 2, product * 211, pick(materials, product), pick(goods, product), pick(departments, product),
          1 + ((draw >> 16U) % 3), 499 + (product * 37), pick(cities, draw >> 24U), (draw >> 32U) % 10 == 0,
          reservation[0], reservation[1]);
  }
}

std::string EventSeries::next(std::size_t bytes) {
  constexpr std::string_view note = R"("note":")";
  constexpr std::string_view end = R"("})";
  std::string event = "{";
  for (int position = 0;; ++position) {
    const std::string more = member(position);
    if (event.size() + more.size() + note.size() + end.size() > bytes) break;
    event += more;
  }
  event += note;
  while (event.size() + end.size() < bytes) event += remark.substr(0, bytes - end.size() - event.size());
  return event += end;
}

}  // namespace antipode::benchmarks
