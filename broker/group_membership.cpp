#include "broker/group_membership.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace antipode::broker {
namespace {

using protocol::ErrorCode;
using protocol::JoinGroupRequest;
using protocol::JoinGroupResponse;
using Protocols = std::vector<JoinGroupRequest::Protocol>;
using std::chrono::milliseconds;

constexpr std::int16_t first_version_to_require_an_id = 4;
constexpr std::int16_t first_version_to_skip_assignment = 9;
constexpr std::size_t longest_id_prefix = 255;
// For ids, hosts and the nodes of maps.
constexpr std::size_t bytes_per_member = 1024;
constexpr std::size_t bytes_per_protocol = 256;

std::set<std::string> names_of(const Protocols& protocols) {
  return std::ranges::to<std::set>(protocols | std::views::transform(&JoinGroupRequest::Protocol::name));
}

std::size_t bytes_of(const Protocols& protocols) {
  std::size_t bytes = 0;
  for (const auto& offered : protocols) bytes += offered.metadata.size();
  return bytes;
}

// Without the assignment.
std::size_t weigh(const Protocols& protocols, const std::optional<std::string>& instance, std::string_view client) {
  std::size_t bytes = bytes_per_member + bytes_of(protocols) + (instance ? 2 * instance->size() : 0) + client.size();
  for (const auto& offered : protocols) bytes += bytes_per_protocol + (2 * offered.name.size());
  return bytes;
}

std::size_t weigh(const MemberProfile& member) { return weigh(member.protocols, member.instance_id, member.client_id); }

std::size_t bytes_of(const protocol::SyncGroupRequest& request) {
  std::size_t bytes = 0;
  for (const auto& share : request.assignments) bytes += share.assignment.size();
  return bytes;
}

// A share of a request would keep all of it in memory.
Slice copy_of(const Slice& bytes) { return Slice(std::string(bytes.view())); }

Slice subscription_of(const MemberProfile& member, const std::string& protocol) {
  const auto found = std::ranges::find(member.protocols, protocol, &JoinGroupRequest::Protocol::name);
  return found == member.protocols.end() ? Slice() : found->metadata;
}

// Every version of a consumer's subscription starts with its version and its topics.
bool read_topics(const Slice& subscription, std::set<std::string>& topics) {
  ByteReader in(subscription.view());
  in.big_endian<std::int16_t>();
  for (auto left = in.big_endian<std::int32_t>(); left > 0 && in.ok(); --left) {
    topics.emplace(in.bytes(in.big_endian<std::uint16_t>()));
  }
  return in.ok();
}

}  // namespace

void Membership::restore(RosterRow roster, Time now) {
  state_ = roster.members.empty() ? State::empty : State::stable;
  generation_ = roster.generation;
  protocol_type_ = std::move(roster.protocol_type);
  protocol_name_ = std::move(roster.protocol_name);
  leader_ = std::move(roster.leader);
  for (MemberProfile& member : roster.members) insert(std::move(member), now);
}

std::optional<RosterRow> Membership::take_roster() {
  if (!std::exchange(roster_changed_, false)) return std::nullopt;
  RosterRow roster{
      .generation = generation_, .protocol_type = protocol_type_, .protocol_name = protocol_name_, .leader = leader_};
  for (const MemberProfile& member : std::views::values(members_)) roster.members.push_back(member);
  return roster;
}

void Membership::join(JoinGroupRequest request, const GroupCaller& caller, std::string_view nonce, Time now,
                      JoinReply reply) {
  if (const ErrorCode code = check_join(request); code != ErrorCode::none) {
    return reply({.error_code = code, .member_id = request.member_id});
  }
  for (auto& offered : request.protocols) offered.metadata = copy_of(offered.metadata);
  if (members_.empty()) protocol_type_ = request.protocol_type;
  const std::string prefix = request.group_instance_id.value_or(caller.client_id).substr(0, longest_id_prefix);
  const bool has_id = !request.member_id.empty();
  MemberProfile profile{
      .id = has_id ? request.member_id : fmt::format("{}-{}", prefix, nonce),
      .instance_id = request.group_instance_id,
      .client_id = caller.client_id,
      .host = caller.host,
      .session_timeout_ms = request.session_timeout_ms,
      .rebalance_timeout_ms = caller.version == 0 ? request.session_timeout_ms : request.rebalance_timeout_ms,
      .protocols = std::move(request.protocols)};

  if (members_.contains(profile.id)) {
    join_again(std::move(profile), now, std::move(reply));
  } else if (profile.instance_id && instances_.contains(*profile.instance_id)) {
    replace_static(std::move(profile), caller.version >= first_version_to_skip_assignment, now, std::move(reply));
  } else if (has_id || profile.instance_id || caller.version < first_version_to_require_an_id) {
    join_new(std::move(profile), now, std::move(reply));
  } else {
    invited_[profile.id] = tick_at(now + milliseconds(profile.session_timeout_ms));
    reply({.error_code = ErrorCode::member_id_required, .member_id = profile.id});
  }
  finish_joining_if_due(now);
}

ErrorCode Membership::check_join(const JoinGroupRequest& request) const {
  const milliseconds session(request.session_timeout_ms);
  if (session < limits_.min_session_timeout || session > limits_.max_session_timeout) {
    return ErrorCode::invalid_session_timeout;
  }
  const auto too_long = [&](const std::string& name) { return name.size() > limits_.name_bytes; };
  if (request.protocols.size() > limits_.protocols || too_long(request.protocol_type) ||
      too_long(request.group_instance_id.value_or("")) ||
      std::ranges::any_of(request.protocols, too_long, &JoinGroupRequest::Protocol::name)) {
    return ErrorCode::invalid_request;
  }
  const bool same_type = members_.empty() ? !request.protocol_type.empty() : request.protocol_type == protocol_type_;
  const auto is_shared = [&](const auto& offered) { return all_support(offered.name); };
  if (!same_type || std::ranges::none_of(request.protocols, is_shared)) return ErrorCode::inconsistent_group_protocol;

  const MemberClaim claim{.member_id = request.member_id, .instance_id = request.group_instance_id};
  const bool invited = !claim.instance_id && invited_.contains(claim.member_id);
  if (const ErrorCode code = identify(claim); code != ErrorCode::none && !claim.member_id.empty() && !invited) {
    return code;
  }
  const Member* known = member_behind(claim);
  const std::size_t others_bytes = subscription_bytes_ - (known != nullptr ? bytes_of(known->protocols) : 0);
  const bool no_seat = known == nullptr && !invited && members_.size() + invited_.size() >= limits_.members;
  const bool no_room = others_bytes + bytes_of(request.protocols) > limits_.member_bytes;
  return no_seat || no_room ? ErrorCode::group_max_size_reached : ErrorCode::none;
}

void Membership::join_new(MemberProfile profile, Time now, JoinReply reply) {
  invited_.erase(profile.id);
  const bool gathering = state_ == State::empty || gather_until_;
  await_rebalance(insert(std::move(profile), now), now, std::move(reply));
  if (gathering) gather_until_ = tick_at(now + limits_.initial_rebalance_delay);
}

void Membership::join_again(MemberProfile profile, Time now, JoinReply reply) {
  Member& member = members_.at(profile.id);
  // A leader rejoins to assign again, such as after a topic has grown. Anyone else has only missed its answer.
  const bool wants_rebalance =
      member.protocols != profile.protocols || (state_ == State::stable && member.id == leader_);
  if (state_ != State::preparing_rebalance && !wants_rebalance) {
    hear(member, now);
    return reply(welcome(member.id));
  }
  profile.instance_id = remove(profile.id, ErrorCode::rebalance_in_progress).instance_id;
  await_rebalance(insert(std::move(profile), now), now, std::move(reply));
}

void Membership::replace_static(MemberProfile profile, bool can_skip_assignment, Time now, JoinReply reply) {
  const MemberProfile old = remove(instances_.at(profile.instance_id.value_or("")), ErrorCode::fenced_instance_id);
  profile.assignment = old.assignment;
  Member& member = insert(std::move(profile), now);
  const bool leads = leader_ == old.id;
  if (leads) leader_ = member.id;
  // While completing, the leader may already be assigning to the old id.
  if (state_ != State::stable || choose_protocol() != protocol_name_) {
    return await_rebalance(member, now, std::move(reply));
  }
  roster_changed_ = true;
  JoinGroupResponse response = welcome(member.id);
  response.skip_assignment = leads && can_skip_assignment;
  if (leads && !can_skip_assignment) {
    // A stable group would ignore its assignment, so it must not learn that it leads.
    response.leader = old.id;
    response.members.clear();
  }
  reply(std::move(response));
}

void Membership::await_rebalance(Member& member, Time now, JoinReply reply) {
  member.joining = std::move(reply);
  ++joined_;
  begin_rebalance(now);
}

void Membership::begin_rebalance(Time now) {
  if (state_ == State::preparing_rebalance) return;
  state_ = State::preparing_rebalance;
  phase_deadline_ = tick_at(now + rebalance_timeout());
  for (Member& member : std::views::values(members_)) {
    member.owes_sync = false;
    answer_sync(member, ErrorCode::rebalance_in_progress, now);
  }
}

void Membership::finish_joining_if_due(Time now) {
  if (state_ != State::preparing_rebalance) return;
  const bool all_here = gather_until_ ? now >= *gather_until_ : joined_ == members_.size() && invited_.empty();
  if (!all_here && !members_.empty() && now < phase_deadline_) return;
  gather_until_.reset();
  // A static member keeps its place until its session ends.
  remove_if([](const Member& member) { return !member.joining && !member.instance_id; });
  if (joined_ > 0 || members_.empty()) return begin_generation(now);
  phase_deadline_ = tick_at(now + std::max<Duration>(rebalance_timeout(), 1s));
}

void Membership::begin_generation(Time now) {
  ++generation_;
  if (members_.empty()) {
    state_ = State::empty;
    protocol_name_.clear();
    leader_.clear();
    phase_deadline_ = Time::max();
    roster_changed_ = true;
    return;
  }
  state_ = State::completing_rebalance;
  protocol_name_ = choose_protocol();
  phase_deadline_ = tick_at(now + rebalance_timeout());
  if (!members_.contains(leader_) || !members_.at(leader_).joining) {
    leader_ = std::ranges::find_if(members_, [](const auto& entry) { return entry.second.joining != nullptr; })->first;
  }
  for (Member& member : std::views::values(members_)) {
    set_assignment(member, {});
    member.owes_sync = true;
    if (!member.joining) continue;
    std::exchange(member.joining, {})(welcome(member.id));
    hear(member, now);
  }
  joined_ = 0;
}

JoinGroupResponse Membership::welcome(const std::string& member_id) const {
  JoinGroupResponse response{.generation_id = generation_,
                             .protocol_type = protocol_type_,
                             .protocol_name = protocol_name_,
                             .leader = leader_,
                             .member_id = member_id};
  if (member_id != leader_) return response;
  for (const auto& [id, member] : members_) {
    response.members.push_back({.member_id = id,
                                .group_instance_id = member.instance_id,
                                .metadata = subscription_of(member, protocol_name_)});
  }
  return response;
}

bool Membership::all_support(const std::string& protocol) const {
  const auto found = supporters_.find(protocol);
  return (found == supporters_.end() ? 0 : found->second) == members_.size();
}

// Each member votes for the first of its protocols that all support.
std::string Membership::choose_protocol() const {
  std::map<std::string, int> votes;
  for (const Member& member : std::views::values(members_)) {
    const auto choice = std::ranges::find_if(member.protocols, [&](const auto& one) { return all_support(one.name); });
    ensure(choice != member.protocols.end(), "a group's members share a protocol");
    ++votes[choice->name];
  }
  return std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; })->first;
}

Duration Membership::rebalance_timeout() const {
  std::int32_t longest = 0;
  for (const Member& member : std::views::values(members_)) longest = std::max(longest, member.rebalance_timeout_ms);
  return milliseconds(longest);
}

void Membership::sync(const protocol::SyncGroupRequest& request, Time now, Reply<protocol::SyncGroupResponse> reply) {
  const ErrorCode code = check_current(
      {.member_id = request.member_id, .instance_id = request.group_instance_id, .generation = request.generation_id});
  if (code != ErrorCode::none) return reply({.error_code = code});
  if (request.protocol_type.value_or(protocol_type_) != protocol_type_ ||
      request.protocol_name.value_or(protocol_name_) != protocol_name_) {
    return reply({.error_code = ErrorCode::inconsistent_group_protocol});
  }
  if (state_ == State::preparing_rebalance) return reply({.error_code = ErrorCode::rebalance_in_progress});
  if (bytes_of(request) > limits_.member_bytes) return reply({.error_code = ErrorCode::group_max_size_reached});

  Member& member = members_.at(request.member_id);
  answer_sync(member, ErrorCode::rebalance_in_progress, now);
  member.syncing = std::move(reply);
  member.owes_sync = false;
  if (state_ == State::stable) {
    answer_sync(member, ErrorCode::none, now);
  } else if (member.id == leader_) {
    assign(request, now);
  }
}

void Membership::assign(const protocol::SyncGroupRequest& request, Time now) {
  for (const auto& [id, assignment] : request.assignments) {
    if (const auto found = members_.find(id); found != members_.end()) set_assignment(found->second, assignment);
  }
  state_ = State::stable;
  roster_changed_ = true;
  for (Member& member : std::views::values(members_)) answer_sync(member, ErrorCode::none, now);
}

void Membership::set_assignment(Member& member, const Slice& assignment) {
  member_bytes_ += assignment.size() - member.assignment.size();
  member.assignment = copy_of(assignment);
}

void Membership::answer_sync(Member& member, ErrorCode code, Time now) {
  if (!member.syncing) return;
  protocol::SyncGroupResponse response{.error_code = code};
  if (code == ErrorCode::none) {
    response = {.protocol_type = protocol_type_, .protocol_name = protocol_name_, .assignment = member.assignment};
  }
  std::exchange(member.syncing, {})(std::move(response));
  hear(member, now);
}

ErrorCode Membership::heartbeat(const MemberClaim& claim, Time now) {
  if (const ErrorCode code = check_current(claim); code != ErrorCode::none) return code;
  hear(members_.at(claim.member_id), now);
  return state_ == State::preparing_rebalance ? ErrorCode::rebalance_in_progress : ErrorCode::none;
}

ErrorCode Membership::leave(const MemberClaim& claim, Time now) {
  if (invited_.erase(claim.member_id) == 0) {
    const Member* member = member_behind(claim);
    if (member == nullptr) return ErrorCode::unknown_member_id;
    if (!claim.member_id.empty() && member->id != claim.member_id) return ErrorCode::fenced_instance_id;
    remove(member->id, ErrorCode::unknown_member_id);
    begin_rebalance(now);
  }
  finish_joining_if_due(now);
  return ErrorCode::none;
}

ErrorCode Membership::admit_commit(const MemberClaim& claim, bool transactional, Time now) {
  if (claim.generation < 0 && state_ == State::empty) return ErrorCode::none;
  // Older transactional producers cannot say which member they act for.
  if (transactional && claim.generation < 0 && claim.member_id.empty() && !claim.instance_id) return ErrorCode::none;
  if (const ErrorCode code = check_current(claim); code != ErrorCode::none || transactional) return code;
  if (state_ == State::completing_rebalance) return ErrorCode::rebalance_in_progress;
  hear(members_.at(claim.member_id), now);
  return ErrorCode::none;
}

void Membership::tick(Time now) {
  std::erase_if(invited_, [&](const auto& invitation) { return invitation.second <= now; });
  const bool syncs_overdue = state_ != State::preparing_rebalance && now >= phase_deadline_;
  if (syncs_overdue) phase_deadline_ = Time::max();
  const auto is_silent = [&](const Member& member) {
    return !member.joining && !member.syncing && (member.expires <= now || (syncs_overdue && member.owes_sync));
  };
  if (remove_if(is_silent)) begin_rebalance(now);
  finish_joining_if_due(now);

  next_tick_ = std::min(phase_deadline_, gather_until_.value_or(Time::max()));
  for (const Time lapse : std::views::values(invited_)) tick_at(lapse);
  for (const Member& member : std::views::values(members_)) {
    if (!member.joining && !member.syncing) tick_at(member.expires);
  }
}

const Membership::Member* Membership::member_behind(const MemberClaim& claim) const {
  if (claim.instance_id) {
    const auto instance = instances_.find(*claim.instance_id);
    return instance == instances_.end() ? nullptr : &members_.at(instance->second);
  }
  const auto found = members_.find(claim.member_id);
  return found == members_.end() ? nullptr : &found->second;
}

ErrorCode Membership::identify(const MemberClaim& claim) const {
  const Member* member = member_behind(claim);
  if (member == nullptr) return ErrorCode::unknown_member_id;
  return member->id == claim.member_id ? ErrorCode::none : ErrorCode::fenced_instance_id;
}

ErrorCode Membership::check_current(const MemberClaim& claim) const {
  if (const ErrorCode code = identify(claim); code != ErrorCode::none) return code;
  return claim.generation == generation_ ? ErrorCode::none : ErrorCode::illegal_generation;
}

Membership::Member& Membership::insert(MemberProfile profile, Time now) {
  for (const std::string& name : names_of(profile.protocols)) ++supporters_[name];
  subscription_bytes_ += bytes_of(profile.protocols);
  member_bytes_ += weigh(profile) + profile.assignment.size();
  if (profile.instance_id) instances_[*profile.instance_id] = profile.id;
  if (leader_.empty()) leader_ = profile.id;
  Member& member = members_[profile.id];
  member = Member{std::move(profile)};
  hear(member, now);
  return member;
}

MemberProfile Membership::remove(const std::string& member_id, ErrorCode code) {
  Member member = std::move(members_.extract(member_id).mapped());
  for (const std::string& name : names_of(member.protocols)) {
    if (--supporters_.at(name) == 0) supporters_.erase(name);
  }
  subscription_bytes_ -= bytes_of(member.protocols);
  member_bytes_ -= weigh(member) + member.assignment.size();
  if (member.instance_id) instances_.erase(*member.instance_id);
  if (member.syncing) member.syncing({.error_code = code});
  if (member.joining) {
    --joined_;
    member.joining({.error_code = code, .member_id = member.id});
  }
  return std::move(static_cast<MemberProfile&>(member));
}

bool Membership::remove_if(const std::function<bool(const Member&)>& gone) {
  std::vector<std::string> ids;
  for (const auto& [id, member] : members_) {
    if (gone(member)) ids.push_back(id);
  }
  for (const std::string& id : ids) remove(id, ErrorCode::unknown_member_id);
  return !ids.empty();
}

void Membership::hear(Member& member, Time now) {
  member.expires = tick_at(now + milliseconds(member.session_timeout_ms));
}

Time Membership::tick_at(Time deadline) {
  next_tick_ = std::min(next_tick_, deadline);
  return deadline;
}

std::size_t Membership::bytes() const { return member_bytes_ + (invited_.size() * bytes_per_member); }

std::size_t Membership::growth_by(const JoinGroupRequest& request, const GroupCaller& caller) const {
  const Member* known = member_behind({.member_id = request.member_id, .instance_id = request.group_instance_id});
  const std::size_t after = weigh(request.protocols, request.group_instance_id, caller.client_id);
  return after - std::min(after, known != nullptr ? weigh(*known) : 0);
}

std::size_t Membership::growth_by(const protocol::SyncGroupRequest& request) const {
  return state_ == State::completing_rebalance && request.member_id == leader_ ? bytes_of(request) : 0;
}

std::string_view Membership::state_name() const {
  constexpr std::array names{"Empty", "PreparingRebalance", "CompletingRebalance", "Stable"};
  return names.at(std::to_underlying(state_));
}

std::optional<std::set<std::string>> Membership::subscribed_topics() const {
  std::set<std::string> topics;
  for (const Member& member : std::views::values(members_)) {
    if (protocol_type_ != "consumer" || !read_topics(member.protocols.front().metadata, topics)) return std::nullopt;
  }
  return topics;
}

protocol::DescribeGroupsResponse::Group Membership::describe() const {
  const bool stable = state_ == State::stable;
  protocol::DescribeGroupsResponse::Group group{.group_state = std::string(state_name()),
                                                .protocol_type = protocol_type_,
                                                .protocol_data = stable ? protocol_name_ : ""};
  for (const auto& [id, member] : members_) {
    group.members.push_back({.member_id = id,
                             .group_instance_id = member.instance_id,
                             .client_id = member.client_id,
                             .client_host = member.host,
                             .member_metadata = stable ? subscription_of(member, protocol_name_) : Slice(),
                             .member_assignment = stable ? member.assignment : Slice()});
  }
  return group;
}

}  // namespace antipode::broker
