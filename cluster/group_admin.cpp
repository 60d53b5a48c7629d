#include "cluster/group_admin.h"

#include <fmt/format.h>

#include <ranges>

#include "cluster/coordinators.h"
#include "protocol/group_messages.h"

namespace antipode::cluster {
namespace {

using protocol::ErrorCode;
using protocol::OffsetFetchRequest;

// Older versions put one group's answer at the top of the response, in the same fields.
Result<Commits> commits_in(const auto& answer, std::string_view group) {
  const auto refusal = [&](ErrorCode code) { return fail(to_error(code, fmt::format("reading group {:?}", group))); };
  Commits commits;
  if (answer.error_code == ErrorCode::group_id_not_found) return commits;
  if (answer.error_code != ErrorCode::none) return refusal(answer.error_code);
  for (const auto& topic : answer.topics) {
    for (const auto& partition : topic.partitions) {
      if (partition.error_code != ErrorCode::none) return refusal(partition.error_code);
      if (partition.committed_offset < 0) continue;
      commits[{topic.name, partition.partition_index}] = {partition.committed_offset, partition.metadata.value_or("")};
    }
  }
  return commits;
}

Task<> fetch_some(net::Connection& broker, std::vector<std::string> groups, ByGroup<Commits>& results) {
  OffsetFetchRequest request{.group_id = groups.front()};
  for (const std::string& group : groups) request.groups.push_back({.group_id = group});
  const auto response = co_await broker.call(std::move(request));
  for (const std::string& group : groups) {
    results[group] = fail(response ? Error{.what = "the broker left out a group"} : response.error());
  }
  if (!response) co_return;
  if (response->groups.empty()) results[groups.front()] = commits_in(*response, groups.front());
  for (const auto& group : response->groups) results[group.group_id] = commits_in(group, group.group_id);
}

// `call` takes the groups that are still to do.
template <class T, class Call>
Task<ByGroup<T>> patiently(Loop& loop, std::vector<std::string> groups, Call call) {
  ByGroup<T> results;
  Backoff backoff;
  for (const Time deadline = loop.now() + GroupAdmin::patience;; co_await backoff.wait(loop)) {
    for (auto& [group, result] : co_await call(std::exchange(groups, {}))) {
      if (!result && result.error().outcome != Outcome::refused) groups.push_back(group);
      results[group] = std::move(result);
    }
    if (groups.empty() || loop.now() >= deadline) co_return std::move(results);
  }
}

}  // namespace

Task<GroupAdmin::Listing> GroupAdmin::list_patiently() {
  Loop& loop = cluster_.loop();
  Backoff backoff;
  for (const Time deadline = loop.now() + patience;; co_await backoff.wait(loop)) {
    Listing listing = co_await list();
    if (!listing.gap || listing.gap->outcome == Outcome::refused || loop.now() >= deadline) co_return listing;
    co_await cluster_.refresh();
  }
}

Task<ByGroup<Commits>> GroupAdmin::fetch_patiently(std::vector<std::string> groups) {
  return patiently<Commits>(cluster_.loop(), std::move(groups),
                            [this](std::vector<std::string> some) { return fetch(std::move(some)); });
}

Task<ByGroup<>> GroupAdmin::commit_patiently(std::map<std::string, Commits> commits) {
  const auto commit_some = [&](const std::vector<std::string>& some) {
    std::map<std::string, Commits> chosen;
    for (const std::string& group : some) chosen[group] = commits.at(group);
    return commit(std::move(chosen));
  };
  co_return co_await patiently<void>(cluster_.loop(), std::ranges::to<std::vector>(std::views::keys(commits)),
                                     commit_some);
}

Task<GroupAdmin::Listing> GroupAdmin::list() {
  std::map<Address, protocol::ListGroupsRequest> requests;
  for (const auto& [id, address] : cluster_.metadata().brokers) requests[address] = {};
  Listing listing;
  if (requests.empty()) listing.gap = Error{.what = fmt::format("cluster '{}' has not been reached", cluster_.name())};
  const auto responses = co_await cluster_.call_each(std::move(requests), Purpose::groups);
  coordinators_.clear();
  for (const auto& [address, response] : responses) {
    if (!response || response->error_code != ErrorCode::none) {
      listing.gap = response ? to_error(response->error_code, "listing groups") : response.error();
      continue;
    }
    for (const auto& group : response->groups) {
      coordinators_[group.group_id] = address;
      listing.has_members[group.group_id] = group.group_state != "Empty" && group.group_state != "Dead";
    }
  }
  co_return listing;
}

template <class T>
Task<std::map<Address, std::vector<std::string>>> GroupAdmin::locate(std::vector<std::string> groups,
                                                                     ByGroup<T>& failures) {
  std::map<Address, std::vector<std::string>> located;
  std::vector<std::string> unknown;
  for (std::string& group : groups) {
    const auto known = coordinators_.find(group);
    (known == coordinators_.end() ? unknown : located[known->second]).push_back(std::move(group));
  }
  for (const auto& [group, address] :
       co_await find_coordinators(cluster_, CoordinatorKind::group, std::move(unknown))) {
    if (address) {
      located[coordinators_[group] = *address].push_back(group);
    } else {
      failures[group] = fail(address.error());
    }
  }
  co_return located;
}

template <class T>
void GroupAdmin::forget_failed(const ByGroup<T>& results) {
  for (const auto& [group, result] : results) {
    if (!result) coordinators_.erase(group);
  }
}

Task<ByGroup<Commits>> GroupAdmin::fetch(std::vector<std::string> groups) {
  ByGroup<Commits> results;
  TaskGroup calls(cluster_.loop());
  for (auto& [address, some] : co_await locate(std::move(groups), results)) {
    calls.spawn(fetch_from(address, std::move(some), results));
  }
  co_await calls.join();
  forget_failed(results);
  co_return std::move(results);
}

Task<> GroupAdmin::fetch_from(Address address, std::vector<std::string> groups, ByGroup<Commits>& results) {
  net::Connection& broker = cluster_.connection(address, Purpose::groups);
  const bool one_at_a_time = co_await broker.ready() && broker.version(OffsetFetchRequest::api) == 7;
  TaskGroup calls(cluster_.loop());
  for (const auto some : std::views::chunk(groups, one_at_a_time ? 1 : 1000)) {
    calls.spawn(fetch_some(broker, {some.begin(), some.end()}, results));
  }
  co_await calls.join();
}

Task<ByGroup<>> GroupAdmin::commit(std::map<std::string, Commits> commits) {
  ByGroup<> results;
  TaskGroup calls(cluster_.loop());
  for (const auto& [address, groups] :
       co_await locate(std::ranges::to<std::vector>(std::views::keys(commits)), results)) {
    for (const std::string& group : groups) calls.spawn(commit_to(address, group, commits.at(group)), results[group]);
  }
  co_await calls.join();
  forget_failed(results);
  co_return std::move(results);
}

Task<Result<>> GroupAdmin::commit_to(Address address, std::string group, const Commits& commits) {
  protocol::OffsetCommitRequest request{.group_id = group};
  for (const auto& [at, commit] : commits) {
    // The source's leader epoch would look like a truncation to consumers here.
    topic_entry(request.topics, {.topic = at.topic})
        .partitions.push_back({.partition_index = at.partition,
                               .committed_offset = commit.offset,
                               .committed_leader_epoch = -1,
                               .committed_metadata = commit.metadata});
  }
  const auto response = co_await cluster_.connection(address, Purpose::groups).call(std::move(request));
  if (!response) co_return fail(response.error());
  for (const auto& topic : response->topics) {
    for (const auto& partition : topic.partitions) {
      if (partition.error_code == ErrorCode::none) continue;
      co_return fail(to_error(
          partition.error_code,
          fmt::format("committing {} for group {:?}", TopicPartition{topic.name, partition.partition_index}, group)));
    }
  }
  co_return {};
}

}  // namespace antipode::cluster
