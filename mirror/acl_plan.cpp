#include "mirror/acl_plan.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "mirror/acl_scope.h"

namespace antipode::mirror {
namespace {

using protocol::AclSet;
using protocol::every_user;
using protocol::reach_of;
using protocol::spans;
using Operation = Acl::Operation;
using Resource = Acl::Resource;
using Principals = std::set<std::string, std::less<>>;

// The operations that leave a mirror as it is.
constexpr std::array reading{Operation::read, Operation::describe, Operation::describe_configs};

Acl for_names_of(const Acl& names, Acl acl) {
  acl.pattern = names.pattern;
  acl.name = names.name;
  return acl;
}

bool is_for_any_of(const Acl& acl, const Principals& principals) {
  return principals.contains(acl.principal) || principals.contains(every_user) ||
         (acl.principal == every_user && !principals.empty());
}

// Adds the part of `acl` that lies within `scope`.
void add_overlap(const Acl& acl, const Acl& scope, std::set<Acl>& out) {
  if (spans(scope, acl)) {
    out.insert(acl);
  } else if (spans(acl, scope)) {
    out.insert(for_names_of(scope, acl));
  }
}

// Adds the denials that limit these grants, and no more of them than that.
void add_denials(const std::vector<Acl>& denials, std::set<Acl>& grants) {
  std::set<Acl> limits;
  for (const Acl& denial : denials) {
    for (const Acl& grant : grants) add_overlap(denial, grant, limits);
  }
  grants.merge(limits);
}

// Whether the target has an ACL that does the same, or more.
bool covered(const Acl& acl, const AclSet& target) {
  return std::ranges::any_of(target.applying_to(acl.resource, acl.name), [&](const Acl& other) {
    return spans(other, acl) && other.principal == acl.principal && other.permission == acl.permission &&
           (other.host == acl.host || other.host == protocol::every_name) &&
           (other.operation == acl.operation || other.operation == Operation::all);
  });
}

// The ACLs that the target should have.
class Wishes {
 public:
  Wishes(const AclSubjects& subjects, const AclSet& source) : subjects_(subjects), source_(source) {
    for (const Acl& acl : source) {
      if (follows(acl) && acl.resource != Resource::topic) others_[{acl.resource, acl.allows()}].push_back(acl);
    }
    for (const AclSubjects::Topic& topic : subjects.topics) {
      if (!topic.settled) add_topic(topic);
    }
    add_groups();
  }

  std::set<Acl> now;
  std::map<Uuid, std::vector<Acl>> at_promotion;

 private:
  [[nodiscard]] bool follows(const Acl& acl) const {
    return (reach_of(acl).bits & protocol::Operations::on(acl.resource).bits) != 0 &&
           (acl.allows() || acl.principal != subjects_.own_principal);
  }

  // Always as literals: a prefix would also open whatever else has, or later gets, such a name on the target.
  void add_topic(const AclSubjects::Topic& topic) {
    std::set<Acl> later;
    Principals writers;
    for (const Acl& original : source_.applying_to(Resource::topic, topic.name)) {
      if (!follows(original)) continue;
      const Acl acl = for_names_of({.name = topic.target_name}, original);
      if (acl.allows() && reach_of(acl).has(Operation::read)) readers_.insert(acl.principal);
      if (acl.allows() && reach_of(acl).has(Operation::write)) writers.insert(acl.principal);
      (std::ranges::contains(reading, acl.operation) ? now : later).insert(acl);
      if (acl.operation != Operation::all) continue;
      for (Acl part = acl; const Operation operation : reading) {
        part.operation = operation;
        now.insert(part);
      }
    }
    later.merge(transactional_ids_of(writers));
    if (!later.empty()) at_promotion[topic.id].assign_range(later);
  }

  std::set<Acl> transactional_ids_of(const Principals& writers) {
    std::set<Acl> acls;
    for (const Acl& acl : others_[{Resource::transactional_id, true}]) {
      if (is_for_any_of(acl, writers)) acls.insert(acl);
    }
    add_denials(others_[{Resource::transactional_id, false}], acls);
    return acls;
  }

  // Prefixes under which the flow takes every group, so that an ACL can stay a prefix, and serve groups yet to come.
  [[nodiscard]] bool takes_all(const Acl& names) const {
    if (is_one_name(names)) return subjects_.group_filter.choose(names.name).chosen();
    const auto includes = [&](const AclScope& scope) { return scope.exact && spans(scope.names, names); };
    const auto touches = [&](const AclScope& scope) { return spans(scope.names, names) || spans(names, scope.names); };
    return std::ranges::any_of(included_, includes) && std::ranges::none_of(excluded_, touches);
  }

  void add_groups() {
    std::set<Acl> acls;
    for (const Acl& acl : others_[{Resource::group, true}]) {
      const std::vector<Acl> known = known_groups_under(acl);
      if (known.empty() && !is_for_any_of(acl, readers_)) continue;
      if (takes_all(acl)) {
        acls.insert(acl);
        continue;
      }
      std::set<Acl> parts;
      for (const AclScope& scope : included_) add_overlap(acl, scope.names, parts);
      std::erase_if(parts, [this](const Acl& part) { return !takes_all(part); });
      for (const Acl& group : known) {
        if (std::ranges::none_of(parts, [&](const Acl& part) { return spans(part, group); })) acls.insert(group);
      }
      acls.merge(parts);
    }
    add_denials(others_[{Resource::group, false}], acls);
    now.merge(acls);
  }

  [[nodiscard]] std::vector<Acl> known_groups_under(const Acl& acl) const {
    std::vector<Acl> known;
    for (auto group = subjects_.groups.lower_bound(prefix_of(acl)); group != subjects_.groups.end(); ++group) {
      Acl literal = for_names_of({.name = *group}, acl);
      if (!is_one_name(literal)) continue;  // A group called "*" must not become a wildcard.
      if (!spans(acl, literal)) break;
      known.push_back(std::move(literal));
    }
    return known;
  }

  const AclSubjects& subjects_;
  const AclSet& source_;
  std::vector<AclScope> included_ = scopes_of(subjects_.group_filter.include, Resource::group);
  std::vector<AclScope> excluded_ = scopes_of(subjects_.group_filter.exclude, Resource::group);
  std::map<std::pair<Resource, bool>, std::vector<Acl>> others_;  // By resource, and whether they allow.
  Principals readers_;
};

// The copies that settled topics rest on. Their readers have moved, so the source no longer speaks for their groups.
std::set<Acl> settled_copies(const AclSubjects& subjects, const offsets::CopiedAcls& copied) {
  std::set<std::string> mirrors;
  for (const AclSubjects::Topic& topic : subjects.topics) {
    if (topic.settled) mirrors.insert(topic.target_name);
  }
  std::set<Acl> kept;
  Principals readers;
  for (const Acl& acl : std::views::keys(copied)) {
    if (acl.resource != Resource::topic || !mirrors.contains(acl.name)) continue;
    kept.insert(acl);
    if (acl.allows()) readers.insert(acl.principal);
  }
  const bool all_settled = !mirrors.empty() && mirrors.size() == subjects.topics.size();
  for (const Acl& acl : std::views::keys(copied)) {
    if (acl.resource == Resource::group && (all_settled || is_for_any_of(acl, readers))) kept.insert(acl);
  }
  return kept;
}

void plan_holding(const AclSubjects& subjects, const Wishes& wishes, const offsets::HeldAcls& held, AclPlan& plan) {
  for (const auto& [id, acls] : wishes.at_promotion) {
    const std::vector<Acl>* stored = held.get(id);
    if (stored == nullptr || *stored != acls) plan.intents.push_back(offsets::HeldAcls::put(id, acls));
  }
  std::set<Uuid> settled;
  for (const AclSubjects::Topic& topic : subjects.topics) {
    if (topic.settled) settled.insert(topic.id);
  }
  for (const Uuid id : std::views::keys(held)) {
    if (!wishes.at_promotion.contains(id) && !settled.contains(id)) {
      plan.intents.push_back(offsets::HeldAcls::remove(id));
    }
  }
}

}  // namespace

AclPlan plan_acls(const AclSubjects& subjects, const AclSet& source, const AclSet& target,
                  const offsets::CopiedAcls& copied, const offsets::HeldAcls& held) {
  const Wishes wishes(subjects, source);
  AclPlan plan;
  plan_holding(subjects, wishes, held, plan);

  // Only what others made can stand in for a copy: ours may be about to go.
  AclSet theirs = target;
  for (const Acl& acl : std::views::keys(copied)) theirs.erase(acl);
  for (const Acl& acl : wishes.now) {
    if (target.contains(acl) || covered(acl, theirs)) continue;
    if (!copied.contains(acl)) plan.intents.push_back(offsets::CopiedAcls::put(acl, true));
    (acl.allows() ? plan.allow : plan.deny).push_back(acl);
  }
  const std::set<Acl> kept = settled_copies(subjects, copied);
  for (const Acl& acl : std::views::keys(copied)) {
    if (wishes.now.contains(acl) || kept.contains(acl)) continue;
    (acl.allows() ? plan.revoke : plan.lift).push_back(acl);
    plan.receipts.push_back(offsets::CopiedAcls::remove(acl));
  }
  return plan;
}

AclPlan plan_grants(const std::set<Uuid>& topics, const AclSet& target, const offsets::HeldAcls& held) {
  AclPlan plan;
  std::set<Acl> grants;
  for (const Uuid id : topics) {
    const std::vector<Acl>* acls = held.get(id);
    if (acls == nullptr) continue;
    grants.insert_range(*acls);
    plan.receipts.push_back(offsets::HeldAcls::remove(id));
  }
  for (const Acl& acl : grants) {
    if (!covered(acl, target)) (acl.allows() ? plan.allow : plan.deny).push_back(acl);
  }
  return plan;
}

}  // namespace antipode::mirror
