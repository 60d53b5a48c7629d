#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "cluster/cluster.h"

namespace antipode::cluster {

// Spreads partitions over a few connections to each broker, since a broker serves one request of a connection at a
// time.
template <class Lane>
class Lanes {
 public:
  explicit Lanes(std::size_t per_broker) : per_broker_(per_broker) {}

  // The broker's lane with the fewest `members`. A new one comes from `make`.
  Lane& least_used(const Address& address, auto make) {
    auto& lanes = lanes_[address];
    const auto least = std::ranges::min_element(lanes, {}, [](const auto& lane) { return lane->members; });
    if (least != lanes.end() && ((*least)->members == 0 || lanes.size() >= per_broker_)) return **least;
    ++count_;
    return *lanes.emplace_back(make());
  }
  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  std::size_t per_broker_;
  std::size_t count_ = 0;
  std::map<Address, std::vector<std::unique_ptr<Lane>>> lanes_;
};

}  // namespace antipode::cluster
