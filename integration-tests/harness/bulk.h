#pragma once

// What Admin does one at a time, in one request.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace antipode::harness {

// Offsets by topic and partition.
using Positions = std::map<std::pair<std::string, int>, std::int64_t>;

// Commits and reads a group's positions, as a client that never joins it does.
class GroupClient {
 public:
  GroupClient(const std::string& bootstrap, const std::string& group);
  ~GroupClient();

  void commit(const Positions& positions) const;
  // Those that it has in the topic's first `partitions`.
  [[nodiscard]] Positions committed(const std::string& topic, int partitions) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Each gets one partition. Returns without waiting for their leaders.
void create_topics(const std::string& bootstrap, const std::vector<std::string>& names);

}  // namespace antipode::harness
