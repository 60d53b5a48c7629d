#pragma once

#include <cmath>
#include <optional>

#include "app/results.h"

// Pieces of the JSON that commands print.
namespace antipode::app {

template <class T>
Json or_null(const std::optional<T>& value) {
  if constexpr (std::floating_point<T>) {
    return value ? Json(std::round(*value * 1000) / 1000) : Json();
  } else {
    return value ? Json(*value) : Json();
  }
}

Json list_of(const auto& items, auto convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

inline Json list_of(const std::vector<offsets::Notice>& notices) {
  return list_of(notices, [](const offsets::Notice& notice) { return to_json(notice); });
}

}  // namespace antipode::app
