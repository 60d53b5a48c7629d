#include "broker/group_service.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

#include "base/log.h"
#include "broker/group_membership.h"
#include "broker/group_offsets.h"
#include "broker/group_writer.h"

namespace antipode::broker {
namespace {

using namespace protocol;
using Verdicts = std::vector<OffsetCommitResponse::Topic>;

constexpr Duration expiry_interval = 10min;
// READ, DELETE and DESCRIBE, as bits.
constexpr std::int32_t every_group_operation = 0b1'0100'1000;
// The operation may yet take effect, and clients try again.
constexpr ErrorCode not_stored = ErrorCode::coordinator_not_available;

Verdicts judge_each(const auto& topics, const auto& judge) {
  Verdicts verdicts;
  for (const auto& topic : topics) {
    auto& answers = verdicts.emplace_back(topic.name).partitions;
    for (const auto& partition : topic.partitions) {
      answers.emplace_back(partition.partition_index,
                           judge(TopicPartition{topic.name, partition.partition_index}, partition));
    }
  }
  return verdicts;
}

void withdraw(auto& answers) {
  for (auto& answer : answers) {
    if (answer.error_code == ErrorCode::none) answer.error_code = not_stored;
  }
}

std::string lower_case(std::string_view text) {
  return std::ranges::to<std::string>(
      text | std::views::transform([](unsigned char letter) { return static_cast<char>(std::tolower(letter)); }));
}

// What is left of the room in one answer, whose frame must stay well below 2 GiB.
struct AnswerRoom {
  std::size_t left = 0;

  ErrorCode take(std::size_t bytes) {
    if (bytes > left) return ErrorCode::message_too_large;
    left -= bytes;
    return ErrorCode::none;
  }

  // Empties `topics` if they do not fit.
  ErrorCode take(std::vector<OffsetFetchResponse::Topic>& topics) {
    std::size_t bytes = 0;
    for (const auto& topic : topics) {
      for (const auto& each : topic.partitions) bytes += sizeof each + (each.metadata ? each.metadata->size() : 0);
    }
    const ErrorCode code = take(bytes);
    if (code != ErrorCode::none) topics.clear();
    return code;
  }
};

// Memory changes at once, in the order of requests, and an answer waits until what it tells of is durable.
class Coordinator final : public GroupService {
 public:
  Coordinator(Loop& loop, GroupTable& table, const PartitionDirectory& partitions, GroupLimits limits)
      : loop_(loop), partitions_(partitions), limits_(limits), writer_(loop, table), alarm_set_(loop), tasks_(loop) {}

  Result<> open(GroupTable::Rows rows);

  Task<JoinGroupResponse> handle(JoinGroupRequest request, GroupCaller caller) override;
  Task<SyncGroupResponse> handle(SyncGroupRequest request, GroupCaller caller) override;
  Task<HeartbeatResponse> handle(HeartbeatRequest request, GroupCaller caller) override;
  Task<LeaveGroupResponse> handle(LeaveGroupRequest request, GroupCaller caller) override;
  Task<OffsetCommitResponse> handle(OffsetCommitRequest request, GroupCaller caller) override;
  Task<OffsetFetchResponse> handle(OffsetFetchRequest request, GroupCaller caller) override;
  Task<OffsetDeleteResponse> handle(OffsetDeleteRequest request, GroupCaller caller) override;
  Task<ListGroupsResponse> handle(ListGroupsRequest request, GroupCaller caller) override;
  Task<DescribeGroupsResponse> handle(DescribeGroupsRequest request, GroupCaller caller) override;
  Task<DeleteGroupsResponse> handle(DeleteGroupsRequest request, GroupCaller caller) override;
  Task<TxnOffsetCommitResponse> handle(TxnOffsetCommitRequest request, GroupCaller caller) override;
  Task<Result<>> end_transaction(std::int64_t producer_id, bool committed) override;
  Task<Result<>> forget_topic(std::string topic) override;

 private:
  struct Group {
    std::string id;
    Membership members;
    GroupOffsets offsets;
    std::int64_t roster_changed_ms = 0;
    Time alarm = Time::max();
    std::size_t counted_bytes = 0;  // Its part of `bytes_`.
  };

  // Where a reply lands, even if its request has been cancelled.
  template <class Response>
  struct Mailbox {
    Signal filled;
    std::optional<Response> response;
  };

  Group* find(const std::string& id);
  Group& find_or_add(const std::string& id);
  [[nodiscard]] ErrorCode check_room_for(const std::string& id) const;
  // Follows every change to a group's members or offsets.
  void recount(Group& group);
  // Logs why not.
  bool may_grow_by(std::size_t bytes);
  void erase(Group& group);
  // Follows every event: stores the roster, sets the alarm, and drops a group that never came to anything.
  void settle(Group& group);
  void set_alarm(Group& group, Time when);
  Task<> ring_alarms();
  Task<> expire_regularly();
  void expire(Group& group);

  template <class Response>
  Task<Response> await_reply(Group& group, std::function<void(Membership::Reply<Response>)> ask);
  template <class Request>
  Task<Verdicts> commit(const Request& request, std::int32_t generation, std::int64_t producer_id);
  Task<> confirm(Verdicts& verdicts);
  std::vector<OffsetFetchResponse::Topic> fetch(const OffsetFetchRequest::Group& asked, bool require_stable);

  Loop& loop_;
  const PartitionDirectory& partitions_;
  GroupLimits limits_;
  GroupWriter writer_;
  std::map<std::string, Group> groups_;
  std::size_t bytes_ = 0;
  Time quiet_until_;
  std::map<std::int64_t, std::set<std::string>> transactions_;  // The groups where each producer has offsets pending.
  std::set<std::int64_t> ending_;                               // Producers whose outcome is not yet stored.
  std::set<std::pair<Time, std::string>> alarms_;
  Signal alarm_set_;
  TaskGroup tasks_;
};

Result<> Coordinator::open(GroupTable::Rows rows) {
  for (auto& [key, value] : rows) {
    Result<GroupRow> row = decode_row(key, std::move(value));
    if (!row) return fail(row.error());
    if (auto* roster = std::get_if<RosterRow>(&*row)) {
      Group& group = find_or_add(roster->group);
      group.roster_changed_ms = roster->changed_ms;
      group.members.restore(std::move(*roster), loop_.now());
      set_alarm(group, group.members.next_tick());
    } else if (const auto& offset = std::get<OffsetRow>(*row); partitions_.exists(offset.at)) {
      if (offset.pending_for != no_transaction) transactions_[offset.pending_for].insert(offset.group);
      find_or_add(offset.group).offsets.restore(offset);
    } else {
      writer_.unsaved()[key].reset();
    }
  }
  for (Group& group : std::views::values(groups_)) recount(group);
  writer_.start();
  tasks_.spawn(ring_alarms());
  tasks_.spawn(expire_regularly());
  return {};
}

Coordinator::Group* Coordinator::find(const std::string& id) {
  const auto found = groups_.find(id);
  return found == groups_.end() ? nullptr : &found->second;
}

Coordinator::Group& Coordinator::find_or_add(const std::string& id) {
  if (Group* group = find(id)) return *group;
  return groups_.try_emplace(id, id, Membership(limits_), GroupOffsets(writer_.unsaved())).first->second;
}

ErrorCode Coordinator::check_room_for(const std::string& id) const {
  if (id.size() > limits_.name_bytes) return ErrorCode::invalid_group_id;
  return groups_.size() < limits_.groups || groups_.contains(id) ? ErrorCode::none : ErrorCode::policy_violation;
}

void Coordinator::recount(Group& group) {
  bytes_ -= std::exchange(group.counted_bytes, group.members.bytes() + group.offsets.bytes());
  bytes_ += group.counted_bytes;
}

bool Coordinator::may_grow_by(std::size_t bytes) {
  if (bytes == 0 || bytes_ + bytes <= limits_.total_bytes) return true;
  if (loop_.now() >= quiet_until_) {
    quiet_until_ = loop_.now() + 1min;
    log::warning("refusing new members and offsets: groups may take {} bytes of memory in all; delete unused groups",
                 limits_.total_bytes);
  }
  return false;
}

void Coordinator::erase(Group& group) {
  bytes_ -= group.counted_bytes;
  group.offsets.erase_if([](const OffsetRow& /*row*/) { return true; });
  if (group.members.generation() > 0) writer_.unsaved()[roster_key(group.id)].reset();
  set_alarm(group, Time::max());
  groups_.erase(groups_.find(group.id));
}

void Coordinator::settle(Group& group) {
  recount(group);
  if (std::optional<RosterRow> roster = group.members.take_roster()) {
    roster->group = group.id;
    roster->changed_ms = group.roster_changed_ms = loop_.wall_ms();
    writer_.unsaved()[roster_key(group.id)] = encode_row(*roster);
    writer_.start();
  }
  set_alarm(group, group.members.next_tick());
  if (group.members.generation() == 0 && group.members.deserted() && group.offsets.empty()) erase(group);
}

void Coordinator::set_alarm(Group& group, Time when) {
  if (when == group.alarm) return;
  alarms_.erase({std::exchange(group.alarm, when), group.id});
  if (when == Time::max()) return;
  alarms_.emplace(when, group.id);
  alarm_set_.notify();
}

Task<> Coordinator::ring_alarms() {
  for (;;) {
    co_await alarm_set_.wait_until(alarms_.empty() ? Time::max() : alarms_.begin()->first);
    while (!alarms_.empty() && alarms_.begin()->first <= loop_.now()) {
      Group& group = groups_.at(alarms_.begin()->second);
      group.members.tick(loop_.now());
      settle(group);
    }
  }
}

Task<> Coordinator::expire_regularly() {
  for (;;) {
    co_await loop_.sleep(expiry_interval);
    for (auto next = groups_.begin(); next != groups_.end();) expire((next++)->second);
    writer_.start();
  }
}

// An offset lasts for the retention time after its commit, after the last member left, and while anyone subscribes.
void Coordinator::expire(Group& group) {
  const std::int64_t horizon = loop_.wall_ms() - to_ms(limits_.offset_retention);
  const bool deserted = group.members.deserted();
  const auto subscribed = group.members.subscribed_topics();
  const bool may_expire =
      deserted ? group.roster_changed_ms <= horizon : group.members.state() == Membership::State::stable;
  if (may_expire && subscribed) {
    const std::set<TopicPartition> unstable = group.offsets.unstable();
    group.offsets.erase_if([&](const OffsetRow& row) {
      return row.committed_ms <= horizon && !subscribed->contains(row.at.topic) && !unstable.contains(row.at);
    });
  }
  recount(group);
  if (deserted && group.offsets.empty()) erase(group);
}

template <class Response>
Task<Response> Coordinator::await_reply(Group& group, std::function<void(Membership::Reply<Response>)> ask) {
  const auto mailbox = std::make_shared<Mailbox<Response>>(Signal(loop_));
  ask([mailbox](Response response) {
    mailbox->response = std::move(response);
    mailbox->filled.notify();
  });
  settle(group);
  while (!mailbox->response) co_await mailbox->filled.wait();
  // Consumers go on reading when the disk is full: a roster that is lost only makes them join again.
  if (mailbox->response->error_code == ErrorCode::none) std::ignore = co_await writer_.flush();
  co_return std::move(*mailbox->response);
}

Task<JoinGroupResponse> Coordinator::handle(JoinGroupRequest request, GroupCaller caller) {
  const ErrorCode code = request.group_id.empty() ? ErrorCode::invalid_group_id : check_room_for(request.group_id);
  if (code != ErrorCode::none) co_return {.error_code = code, .member_id = request.member_id};
  Group& group = find_or_add(request.group_id);
  if (!may_grow_by(group.members.growth_by(request, caller))) {
    settle(group);
    co_return {.error_code = ErrorCode::policy_violation, .member_id = request.member_id};
  }
  const std::string nonce = fmt::format("{:016x}{:016x}", loop_.random(), loop_.random());
  co_return co_await await_reply<JoinGroupResponse>(
      group, [&](auto reply) { group.members.join(std::move(request), caller, nonce, loop_.now(), std::move(reply)); });
}

// For a request that only a member may send.
ErrorCode no_such_group(const std::string& id) {
  return id.empty() ? ErrorCode::invalid_group_id : ErrorCode::unknown_member_id;
}

Task<SyncGroupResponse> Coordinator::handle(SyncGroupRequest request, GroupCaller /*caller*/) {
  Group* group = find(request.group_id);
  if (group == nullptr) co_return {.error_code = no_such_group(request.group_id)};
  if (!may_grow_by(group->members.growth_by(request))) co_return {.error_code = ErrorCode::policy_violation};
  co_return co_await await_reply<SyncGroupResponse>(
      *group, [&](auto reply) { group->members.sync(request, loop_.now(), std::move(reply)); });
}

Task<HeartbeatResponse> Coordinator::handle(HeartbeatRequest request, GroupCaller /*caller*/) {
  Group* group = find(request.group_id);
  if (group == nullptr) co_return {.error_code = no_such_group(request.group_id)};
  const MemberClaim claim{
      .member_id = request.member_id, .instance_id = request.group_instance_id, .generation = request.generation_id};
  co_return {.error_code = group->members.heartbeat(claim, loop_.now())};
}

Task<LeaveGroupResponse> Coordinator::handle(LeaveGroupRequest request, GroupCaller caller) {
  if (request.group_id.empty()) co_return {.error_code = ErrorCode::invalid_group_id};
  const bool names_one = caller.version < 3;
  if (names_one) request.members = {{.member_id = request.member_id}};
  Group* group = find(request.group_id);
  LeaveGroupResponse response;
  for (const auto& member : request.members) {
    const MemberClaim claim{.member_id = member.member_id, .instance_id = member.group_instance_id};
    response.members.emplace_back(
        member.member_id, member.group_instance_id,
        group == nullptr ? ErrorCode::unknown_member_id : group->members.leave(claim, loop_.now()));
  }
  if (names_one) response.error_code = response.members.front().error_code;
  if (group != nullptr) settle(*group);
  std::ignore = co_await writer_.flush();
  co_return response;
}

template <class Request>
Task<Verdicts> Coordinator::commit(const Request& request, std::int32_t generation, std::int64_t producer_id) {
  const bool transactional = producer_id != no_transaction;
  ErrorCode refusal = check_room_for(request.group_id);
  if (generation >= 0 && !groups_.contains(request.group_id)) refusal = ErrorCode::illegal_generation;
  Group* group = refusal == ErrorCode::none ? &find_or_add(request.group_id) : nullptr;
  if (group != nullptr) {
    refusal = group->members.admit_commit(
        {.member_id = request.member_id, .instance_id = request.group_instance_id, .generation = generation},
        transactional, loop_.now());
  }
  Verdicts verdicts = judge_each(request.topics, [&](const TopicPartition& at, const auto& partition) {
    if (!partitions_.exists(at)) return ErrorCode::unknown_topic_or_partition;
    if (refusal != ErrorCode::none) return refusal;
    std::string metadata = partition.committed_metadata.value_or("");
    if (metadata.size() > limits_.metadata_bytes) return ErrorCode::offset_metadata_too_large;
    OffsetRow row{.group = request.group_id,
                  .at = at,
                  .pending_for = producer_id,
                  .offset = partition.committed_offset,
                  .leader_epoch = partition.committed_leader_epoch,
                  .metadata = std::move(metadata),
                  .committed_ms = loop_.wall_ms()};
    if (!may_grow_by(group->offsets.growth_by(row))) return ErrorCode::policy_violation;
    if (transactional) transactions_[producer_id].insert(request.group_id);
    group->offsets.commit(std::move(row));
    recount(*group);
    return ErrorCode::none;
  });
  if (group != nullptr) settle(*group);
  co_await confirm(verdicts);
  co_return verdicts;
}

Task<> Coordinator::confirm(Verdicts& verdicts) {
  if (co_await writer_.flush()) co_return;
  for (auto& topic : verdicts) withdraw(topic.partitions);
}

Task<OffsetCommitResponse> Coordinator::handle(OffsetCommitRequest request, GroupCaller /*caller*/) {
  Verdicts verdicts = co_await commit(request, request.generation_id_or_member_epoch, no_transaction);
  co_return {.topics = std::move(verdicts)};
}

Task<TxnOffsetCommitResponse> Coordinator::handle(TxnOffsetCommitRequest request, GroupCaller /*caller*/) {
  if (request.group_id.empty()) co_return refuse_commit(request, ErrorCode::invalid_group_id);
  if (request.producer_id < 0) co_return refuse_commit(request, ErrorCode::invalid_producer_id_mapping);
  Verdicts verdicts = co_await commit(request, request.generation_id, request.producer_id);
  co_return {.topics = std::move(verdicts)};
}

Task<Result<>> Coordinator::end_transaction(std::int64_t producer_id, bool committed) {
  if (const auto ended = transactions_.extract(producer_id)) {
    ending_.insert(producer_id);
    for (const std::string& id : ended.mapped()) {
      Group* group = find(id);
      if (group == nullptr) continue;
      group->offsets.end_transaction(producer_id, committed);
      recount(*group);
    }
  }
  if (!ending_.contains(producer_id)) co_return {};
  Result<> stored = co_await writer_.flush();
  if (stored) ending_.erase(producer_id);
  co_return stored;
}

Task<Result<>> Coordinator::forget_topic(std::string topic) {
  for (Group& group : std::views::values(groups_)) {
    group.offsets.erase_if([&](const OffsetRow& row) { return row.at.topic == topic; });
    recount(group);
  }
  co_return co_await writer_.flush();
}

std::vector<OffsetFetchResponse::Topic> Coordinator::fetch(const OffsetFetchRequest::Group& asked,
                                                           bool require_stable) {
  const GroupOffsets no_offsets(writer_.unsaved());
  const Group* group = find(asked.group_id);
  const GroupOffsets& offsets = group != nullptr ? group->offsets : no_offsets;
  const std::set<TopicPartition> unstable = require_stable ? offsets.unstable() : std::set<TopicPartition>{};

  // Answering each partition once keeps the answer no larger than the request and the group together.
  std::map<std::string, std::set<std::int32_t>> wanted;
  if (asked.topics) {
    for (const auto& topic : *asked.topics) wanted[topic.name].insert_range(topic.partition_indexes);
  } else {
    for (const TopicPartition& at : std::views::keys(offsets.committed())) wanted[at.topic].insert(at.partition);
  }
  std::vector<OffsetFetchResponse::Topic> topics;
  for (const auto& [name, indexes] : wanted) {
    auto& answers = topics.emplace_back(name).partitions;
    for (TopicPartition at{.topic = name}; const std::int32_t index : indexes) {
      at.partition = index;
      OffsetFetchResponse::Partition answer{.partition_index = index, .committed_offset = -1, .metadata = ""};
      if (unstable.contains(at)) {
        answer.error_code = ErrorCode::unstable_offset_commit;
      } else if (const auto found = offsets.committed().find(at); found != offsets.committed().end()) {
        answer.committed_offset = found->second.offset;
        answer.committed_leader_epoch = found->second.leader_epoch;
        answer.metadata = found->second.metadata;
      }
      answers.push_back(std::move(answer));
    }
  }
  return topics;
}

Task<OffsetFetchResponse> Coordinator::handle(OffsetFetchRequest request, GroupCaller caller) {
  OffsetFetchResponse response;
  AnswerRoom room{limits_.total_bytes};
  if (caller.version < 8) {
    response.topics =
        fetch({.group_id = request.group_id, .topics = std::move(request.topics)}, request.require_stable);
    response.error_code = room.take(response.topics);
  }
  for (std::set<std::string> seen; const auto& asked : request.groups) {
    if (!seen.insert(asked.group_id).second) continue;
    auto& answer = response.groups.emplace_back(asked.group_id, fetch(asked, request.require_stable));
    answer.error_code = room.take(answer.topics);
  }
  // If this fails, the answer may hold a commit that its sender was told to try again.
  std::ignore = co_await writer_.flush();
  co_return response;
}

Task<OffsetDeleteResponse> Coordinator::handle(OffsetDeleteRequest request, GroupCaller /*caller*/) {
  if (request.group_id.empty()) co_return {.error_code = ErrorCode::invalid_group_id};
  Group* group = find(request.group_id);
  if (group == nullptr) co_return {.error_code = ErrorCode::group_id_not_found};
  const auto subscribed = group->members.subscribed_topics();
  if (!subscribed) co_return {.error_code = ErrorCode::non_empty_group};
  Verdicts verdicts = judge_each(request.topics, [&](const TopicPartition& at, const auto& /*partition*/) {
    if (!partitions_.exists(at)) return ErrorCode::unknown_topic_or_partition;
    if (subscribed->contains(at.topic)) return ErrorCode::group_subscribed_to_topic;
    group->offsets.erase(at);
    recount(*group);
    return ErrorCode::none;
  });
  co_await confirm(verdicts);
  co_return {.topics = std::move(verdicts)};
}

Task<ListGroupsResponse> Coordinator::handle(ListGroupsRequest request, GroupCaller /*caller*/) {
  const auto states = std::ranges::to<std::set>(request.states_filter | std::views::transform(lower_case));
  ListGroupsResponse response;
  for (const auto& [id, group] : groups_) {
    const std::string_view state = group.members.state_name();
    if (!states.empty() && !states.contains(lower_case(state))) continue;
    response.groups.emplace_back(id, group.members.protocol_type(), std::string(state));
  }
  co_return response;
}

Task<DescribeGroupsResponse> Coordinator::handle(DescribeGroupsRequest request, GroupCaller /*caller*/) {
  DescribeGroupsResponse response;
  AnswerRoom room{limits_.total_bytes};
  for (std::set<std::string> seen; const std::string& id : request.groups) {
    if (!seen.insert(id).second) continue;
    const Group* group = find(id);
    auto& answer = response.groups.emplace_back();
    if (group == nullptr) {
      answer.group_state = "Dead";
    } else if (answer.error_code = room.take(group->members.bytes()); answer.error_code == ErrorCode::none) {
      answer = group->members.describe();
    }
    answer.group_id = id;
    if (request.include_authorized_operations) answer.authorized_operations = every_group_operation;
  }
  co_return response;
}

Task<DeleteGroupsResponse> Coordinator::handle(DeleteGroupsRequest request, GroupCaller /*caller*/) {
  DeleteGroupsResponse response;
  for (const std::string& id : request.groups_names) {
    ErrorCode& code = response.results.emplace_back(id).error_code;
    if (Group* group = find(id); group == nullptr) {
      code = ErrorCode::group_id_not_found;
    } else if (group->members.state() != Membership::State::empty) {
      code = ErrorCode::non_empty_group;
    } else {
      erase(*group);
    }
  }
  if (!co_await writer_.flush()) withdraw(response.results);
  co_return response;
}

}  // namespace

Result<std::unique_ptr<GroupService>> open_group_service(Loop& loop, GroupTable& table,
                                                         const PartitionDirectory& partitions, GroupLimits limits) {
  auto service = std::make_unique<Coordinator>(loop, table, partitions, limits);
  const Result<> opened = table.load().and_then([&](GroupTable::Rows rows) { return service->open(std::move(rows)); });
  if (!opened) return fail(opened.error());
  return service;
}

TxnOffsetCommitResponse refuse_commit(const TxnOffsetCommitRequest& request, ErrorCode code) {
  return {.topics = judge_each(request.topics, [&](const auto& /*at*/, const auto& /*partition*/) { return code; })};
}

}  // namespace antipode::broker
