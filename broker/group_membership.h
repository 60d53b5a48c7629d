#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "broker/group_rows.h"
#include "broker/group_service.h"

namespace antipode::broker {

// Who a request says it is from.
struct MemberClaim {
  std::string member_id;
  std::optional<std::string> instance_id;
  std::int32_t generation = -1;
};

// The members of one group and their rebalances, by Kafka's classic protocol. It does no I/O and reads no clock.
// Eager and cooperative rebalancing differ only in what clients put in their subscriptions.
class Membership {
 public:
  enum class State : std::uint8_t { empty, preparing_rebalance, completing_rebalance, stable };
  // Called exactly once, at once or by a later event. It must not call back.
  template <class Response>
  using Reply = std::function<void(Response)>;

  explicit Membership(const GroupLimits& limits) : limits_(limits) {}
  void restore(RosterRow roster, Time now);

  // `nonce` makes a new member's id unique.
  void join(protocol::JoinGroupRequest request, const GroupCaller& caller, std::string_view nonce, Time now,
            Reply<protocol::JoinGroupResponse> reply);
  void sync(const protocol::SyncGroupRequest& request, Time now, Reply<protocol::SyncGroupResponse> reply);
  protocol::ErrorCode heartbeat(const MemberClaim& claim, Time now);
  // A static member can be named by its instance id alone.
  protocol::ErrorCode leave(const MemberClaim& claim, Time now);
  protocol::ErrorCode admit_commit(const MemberClaim& claim, bool transactional, Time now);
  // Applies time-outs. Nothing times out before `next_tick`.
  void tick(Time now);
  [[nodiscard]] Time next_tick() const { return next_tick_; }

  // What to store, if that has changed since the last call. The caller fills in the group and the time.
  std::optional<RosterRow> take_roster();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] std::string_view state_name() const;
  [[nodiscard]] std::int32_t generation() const { return generation_; }
  [[nodiscard]] const std::string& protocol_type() const { return protocol_type_; }
  // No member, and nobody who has been given an id to join with.
  [[nodiscard]] bool deserted() const { return members_.empty() && invited_.empty(); }
  // Nothing if some member's subscription is not a consumer's.
  [[nodiscard]] std::optional<std::set<std::string>> subscribed_topics() const;
  [[nodiscard]] protocol::DescribeGroupsResponse::Group describe() const;
  // The memory that the members take, and at most how much more they would after a request.
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::size_t growth_by(const protocol::JoinGroupRequest& request, const GroupCaller& caller) const;
  [[nodiscard]] std::size_t growth_by(const protocol::SyncGroupRequest& request) const;

 private:
  using JoinReply = Reply<protocol::JoinGroupResponse>;
  struct Member : MemberProfile {
    Time expires;  // Not while it waits for a reply.
    bool owes_sync = false;
    JoinReply joining;
    Reply<protocol::SyncGroupResponse> syncing;
  };

  [[nodiscard]] protocol::ErrorCode identify(const MemberClaim& claim) const;
  [[nodiscard]] protocol::ErrorCode check_current(const MemberClaim& claim) const;
  [[nodiscard]] protocol::ErrorCode check_join(const protocol::JoinGroupRequest& request) const;
  [[nodiscard]] const Member* member_behind(const MemberClaim& claim) const;
  [[nodiscard]] bool all_support(const std::string& protocol) const;
  [[nodiscard]] std::string choose_protocol() const;
  [[nodiscard]] Duration rebalance_timeout() const;
  [[nodiscard]] protocol::JoinGroupResponse welcome(const std::string& member_id) const;

  void join_new(MemberProfile profile, Time now, JoinReply reply);
  void join_again(MemberProfile profile, Time now, JoinReply reply);
  void replace_static(MemberProfile profile, bool can_skip_assignment, Time now, JoinReply reply);
  void await_rebalance(Member& member, Time now, JoinReply reply);
  void begin_rebalance(Time now);
  void finish_joining_if_due(Time now);
  void begin_generation(Time now);
  void assign(const protocol::SyncGroupRequest& request, Time now);
  void set_assignment(Member& member, const Slice& assignment);
  void answer_sync(Member& member, protocol::ErrorCode code, Time now);

  Member& insert(MemberProfile profile, Time now);
  // Its waiting requests get `code`.
  MemberProfile remove(const std::string& member_id, protocol::ErrorCode code);
  bool remove_if(const std::function<bool(const Member&)>& gone);
  void hear(Member& member, Time now);
  Time tick_at(Time deadline);

  const GroupLimits& limits_;
  State state_ = State::empty;
  std::int32_t generation_ = 0;
  std::string protocol_type_;
  std::string protocol_name_;
  std::string leader_;
  std::map<std::string, Member> members_;
  std::map<std::string, Time> invited_;            // Ids given out with MEMBER_ID_REQUIRED, and when they lapse.
  std::map<std::string, std::string> instances_;   // From instance id to member id.
  std::map<std::string, std::size_t> supporters_;  // Of each protocol.
  std::size_t joined_ = 0;
  std::size_t subscription_bytes_ = 0;
  std::size_t member_bytes_ = 0;
  std::optional<Time> gather_until_;   // While a group that was empty waits for more members.
  Time phase_deadline_ = Time::max();  // For all to have joined, and then for all to have synced.
  Time next_tick_ = Time::max();
  bool roster_changed_ = false;
};

}  // namespace antipode::broker
