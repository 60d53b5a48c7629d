#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/cluster.h"

namespace antipode::cluster {

struct Commit {
  std::int64_t offset = 0;
  std::string metadata;

  bool operator==(const Commit&) const = default;
};
using Commits = std::map<TopicPartition, Commit>;

template <class T = void>
using ByGroup = std::map<std::string, Result<T>>;

// Reads and moves the positions of many consumer groups at once. Requires that the cluster has been refreshed.
class GroupAdmin {
 public:
  struct Listing {
    std::map<std::string, bool> has_members;
    std::optional<Error> gap;  // A broker did not answer, so groups may be missing.
  };

  // A coordinator may be starting or moving, and a cluster's first group makes it create its offsets topic.
  static constexpr Duration patience = 15s;

  explicit GroupAdmin(Cluster& cluster) : cluster_(cluster) {}

  Task<Listing> list();
  // Answers for every group. One that does not exist has no positions.
  Task<ByGroup<Commits>> fetch(std::vector<std::string> groups);
  // Commits as a non-member, so a group that has members refuses with UNKNOWN_MEMBER_ID.
  Task<ByGroup<>> commit(std::map<std::string, Commits> commits);
  // The same three, trying again for `patience` what may yet succeed.
  Task<Listing> list_patiently();
  Task<ByGroup<Commits>> fetch_patiently(std::vector<std::string> groups);
  Task<ByGroup<>> commit_patiently(std::map<std::string, Commits> commits);

 private:
  template <class T>
  Task<std::map<Address, std::vector<std::string>>> locate(std::vector<std::string> groups, ByGroup<T>& failures);
  Task<> fetch_from(Address address, std::vector<std::string> groups, ByGroup<Commits>& results);
  Task<Result<>> commit_to(Address address, std::string group, const Commits& commits);
  template <class T>
  void forget_failed(const ByGroup<T>& results);

  Cluster& cluster_;
  std::map<std::string, Address> coordinators_;
};

}  // namespace antipode::cluster
