#include "mirror/acl_sync.h"

#include <algorithm>

#include "base/log.h"
#include "cluster/acl_admin.h"
#include "mirror/acl_plan.h"
#include "mirror/least_acls.h"

namespace antipode::mirror {
namespace {

constexpr Duration period = 1s;
constexpr Duration time_per_acl = 200us;

// A topic of that name may be somebody else's: found there and never adopted, or created after ours was deleted.
bool owns(Flow& flow, const offsets::TopicRecord& record) {
  const cluster::TopicInfo* mirror = flow.target().metadata().topic(record.target_name);
  return mirror != nullptr && !record.target_id.nil() && mirror->id == record.target_id;
}

// `closing` are topics that have just been cut, and get one last sync.
std::vector<AclSubjects::Topic> topics_of(Flow& flow, const std::set<Uuid>& closing = {}) {
  std::vector<AclSubjects::Topic> topics;
  for (const auto& [id, record] : flow.state().topics) {
    const bool cut = flow.state().is_cut(id) && !closing.contains(id);
    if (!cut && !owns(flow, record)) continue;
    topics.push_back({.id = id,
                      .name = record.name,
                      .target_name = record.target_name,
                      .settled = cut || !flow.config().choose_topic(record.name).chosen()});
  }
  return topics;
}

AclSubjects subjects_of(Flow& flow, const std::set<Uuid>& closing) {
  AclSubjects subjects{.topics = topics_of(flow, closing),
                       .group_filter = flow.config().groups,
                       .own_principal = principal_on(flow.config().target).value_or("")};
  for (const auto& [group, record] : flow.state().groups) {
    if (!record.positions.empty() && subjects.group_filter.choose(group).chosen()) subjects.groups.insert(group);
  }
  return subjects;
}

Task<Result<>> carry_out(Flow& flow, AclPlan plan) {
  cluster::Cluster& target = flow.target();
  Result<> done = co_await flow.journal().commit(std::move(plan.intents));
  if (done) done = co_await delete_acls(target, plan.revoke);
  if (done) done = co_await create_acls(target, plan.deny);
  if (done) done = co_await create_acls(target, plan.allow);
  if (done) done = co_await delete_acls(target, plan.lift);
  if (done) done = co_await flow.journal().commit(std::move(plan.receipts));
  const std::size_t added = plan.deny.size() + plan.allow.size();
  const std::size_t removed = plan.revoke.size() + plan.lift.size();
  if (done && added + removed > 0) {
    log::info("{}: ACLs on '{}': {} added, {} removed", flow.config().name, target.name(), added, removed);
  }
  co_return done;
}

Task<Result<>> follow(Flow& flow, const protocol::AclSet& source, const std::set<Uuid>& closing) {
  const auto target = co_await list_acls(flow.target());
  if (!target) co_return fail(target.error());
  const offsets::FlowState& state = flow.state();
  co_return co_await carry_out(
      flow, plan_acls(subjects_of(flow, closing), source, *target, state.copied_acls, state.held_acls));
}

// A promotion has the source, so it need not rest on a sync that may be old, if no daemon has run.
Task<Result<>> follow_once_more(Flow& flow, std::set<Uuid> topics) {
  std::erase_if(topics, [&](Uuid id) {
    const offsets::Standing standing = flow.state().standing(id);
    return standing.phase != offsets::Standing::Phase::promoted || standing.finished;
  });
  if (topics.empty() || flow.source_away()) co_return {};
  const auto source = co_await within(flow.loop(), Flow::source_patience, list_acls(flow.source()));
  if (!source || !*source) co_return {};
  co_return co_await follow(flow, **source, topics);
}

}  // namespace

Task<std::vector<offsets::Notice>> AclSync::pass() {
  if (!flow_.config().acls) co_return {};
  const std::size_t mirrors = topics_of(flow_).size();
  if (std::exchange(mirrors_seen_, mirrors) != mirrors || flow_.loop().now() >= due_) trouble_ = co_await sync();
  std::vector<offsets::Notice> notices;
  if (trouble_) notices.push_back(*trouble_);
  co_return notices;
}

Task<std::optional<offsets::Notice>> AclSync::sync() {
  const auto source = co_await list_acls(flow_.source());
  if (!source) co_return notice_of(source.error(), Side::source);
  const std::set<Uuid> none;
  const auto done = co_await follow(flow_, *source, none);
  const auto acls = static_cast<std::int64_t>(source->size() + flow_.state().copied_acls.size());
  due_ = flow_.loop().now() + period + time_per_acl * acls;
  if (!done) co_return notice_of(done.error(), Side::target);
  co_return std::nullopt;
}

Task<Result<>> grant_writers(Flow& flow, std::set<std::string> topics) {
  if (!flow.config().acls) co_return {};
  std::set<Uuid> ids;
  for (const auto& [id, record] : flow.state().topics) {
    if (topics.contains(record.name) && owns(flow, record)) ids.insert(id);
  }
  if (const auto followed = co_await follow_once_more(flow, ids); !followed) co_return followed;
  std::erase_if(ids, [&](Uuid id) { return !flow.state().held_acls.contains(id); });
  if (ids.empty()) co_return {};
  const auto target = co_await list_acls(flow.target());
  if (!target) co_return fail(target.error());
  const AclPlan plan = plan_grants(ids, *target, flow.state().held_acls);
  const auto done = co_await carry_out(flow, plan);
  // Brokers hear of ACLs in the order of their creation.
  if (done && !plan.allow.empty()) co_await await_acl(flow.target(), plan.allow.back());
  co_return done;
}

}  // namespace antipode::mirror
