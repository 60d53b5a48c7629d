#include "mirror/rights.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "cluster/acl_admin.h"
#include "cluster/right_probes.h"
#include "cluster/transport_choice.h"
#include "mirror/acl_scope.h"
#include "mirror/least_acls.h"

namespace antipode::mirror {
namespace {

using Names = std::vector<std::string>;
using Operation = Acl::Operation;
using Resource = Acl::Resource;

constexpr std::size_t names_shown = 5;

std::string some_of(const Names& names) {
  const std::string shown = fmt::format("{:?}", fmt::join(names | std::views::take(names_shown), ", "));
  return names.size() > names_shown ? fmt::format("{} and {} more", shown, names.size() - names_shown) : shown;
}

// The principals that the ACLs let write to a topic, from some host.
std::set<std::string> writers_of(const protocol::AclSet& acls, const std::string& topic) {
  std::set<std::string> writers;
  for (const Acl& acl : acls.applying_to(Resource::topic, topic)) {
    const bool grants = acl.allows() && protocol::reach_of(acl).has(Operation::write);
    if (grants && acls.allowed({acl.principal, acl.host}, Resource::topic, topic).has(Operation::write)) {
      writers.insert(acl.principal);
    }
  }
  return writers;
}

class Inquiry {
 public:
  Inquiry(Flow& flow, RightsScope scope) : flow_(flow), config_(flow.config()), scope_(std::move(scope)) {
    for (const Acl& names : topic_names(config_, Side::source)) {
      if (is_one_name(names) && config_.choose_topic(names.name).chosen()) {
        scope_.topics.emplace(names.name, config_.target_topic(names.name));
      }
    }
    for (const Acl& names : group_names(config_)) {
      if (is_one_name(names) && config_.groups.choose(names.name).chosen()) scope_.groups.insert(names.name);
    }
  }

  Task<RightsReport> run() {
    if (!config_.source.local) {
      report_.source_acls = commands(Side::source);
      co_await check_source();
    }
    if (config_.target.local) {
      report_.other_writers = {.possible = false, .reason = "local logs reserve a mirror for its flow"};
    } else {
      report_.target_acls = commands(Side::target);
      co_await check_target();
      report_.other_writers = co_await find_other_writers();
    }
    if (config_.acls) {
      co_await check_acl_access(Side::source);
      co_await check_acl_access(Side::target);
    }
    co_return std::move(report_);
  }

 private:
  [[nodiscard]] cluster::Cluster& cluster_on(Side side) {
    return side == Side::source ? flow_.source() : flow_.target();
  }
  [[nodiscard]] const config::Cluster& config_on(Side side) const {
    return side == Side::source ? config_.source : config_.target;
  }
  [[nodiscard]] Names groups() const { return {scope_.groups.begin(), scope_.groups.end()}; }
  [[nodiscard]] Names mirrors() const { return std::ranges::to<Names>(std::views::values(scope_.topics)); }

  [[nodiscard]] Names commands(Side side) const {
    Names lines;
    for (const Need& need : least_acls(config_, flow_.id(), side))
      lines.push_back(grant_command(config_on(side), need));
    return lines;
  }

  void note(const Error& error, Side side) {
    offsets::Notice notice = notice_of(error, side);
    if (!std::ranges::contains(report_.missing, notice)) report_.missing.push_back(std::move(notice));
  }

  void note(const cluster::Lacking& lacking, Side side, Operation operation, Resource resource) {
    if (!lacking) note(lacking.error(), side);
    if (!lacking || lacking->empty()) return;
    const std::string what =
        resource == Resource::cluster
            ? "the cluster"
            : fmt::format("{}{} {}", protocol::name_of(resource), lacking->size() > 1 ? "s" : "", some_of(*lacking));
    const std::string& cluster = config_on(side).name;
    report_.missing.push_back(
        {.cause = "not_authorized",
         .message = fmt::format("on '{}', the flow lacks {} on {}", cluster, protocol::name_of(operation), what),
         .fix = fmt::format("grant the ACLs that `antipode check` prints for '{}'", cluster)});
  }

  Task<> check_topics(Side side, Names topics, std::vector<Operation> operations) {
    const auto rights = co_await probe_topics(cluster_on(side), topics);
    if (!rights) co_return note(rights.error(), side);
    for (const Operation operation : operations) {
      cluster::Lacking lacking;
      if (operation == Operation::create) {  // A right on the cluster gives it too.
        std::erase_if(topics, [&](const auto& name) { return cluster_on(side).metadata().topic(name) != nullptr; });
        lacking = co_await probe_creating(cluster_on(side), topics);
      } else {
        for (const auto& [name, allowed] : *rights) {
          if (!allowed.has(operation)) lacking->push_back(name);
        }
      }
      note(lacking, side, operation, Resource::topic);
    }
  }

  Task<> check_source() {
    constexpr Side side = Side::source;
    co_await check_topics(side, std::ranges::to<Names>(std::views::keys(scope_.topics)), operations_on_topics(side));
    note(co_await probe_describing_groups(flow_.source(), groups()), side, Operation::describe, Resource::group);
    co_await check_sight(topic_names(config_, side), std::ranges::to<Names>(std::views::keys(scope_.topics)));
    co_await check_sight(group_names(config_), groups());
  }

  // A broker leaves what we may not describe out of its lists, so a pattern would miss it without a word.
  Task<> check_sight(std::set<Acl> chosen, Names seen) {
    for (const Acl& names : chosen) {
      if (is_one_name(names)) continue;
      const Resource resource = names.resource;
      const std::string prefix = prefix_of(names);
      if (!co_await is_hidden(resource, prefix + "antipode-probe")) continue;
      if (std::ranges::none_of(seen, [&](const std::string& name) { return name.starts_with(prefix); })) {
        note(Names{prefix + '*'}, Side::source, Operation::describe, resource);
      } else {
        report_.warnings.push_back(
            fmt::format("on '{}', the flow may not describe every {} {:?}; those that it cannot see do not follow",
                        config_.source.name, protocol::name_of(resource), prefix + '*'));
      }
    }
  }

  Task<bool> is_hidden(Resource resource, std::string name) {
    const Names names{std::move(name)};
    if (resource == Resource::group) {
      const auto lacking = co_await probe_describing_groups(flow_.source(), names);
      co_return lacking && !lacking->empty();
    }
    const auto rights = co_await probe_topics(flow_.source(), names);
    co_return rights && !rights->empty() && rights->begin()->second.bits == 0;
  }

  Task<> check_target() {
    constexpr Side side = Side::target;
    cluster::Cluster& target = flow_.target();
    co_await check_topics(side, mirrors(), operations_on_topics(side));
    co_await check_topics(side, Names(1, flow_.journal_topic()), operations_on_journal());
    if (!cluster::pooled(config_.target) || !config_.allow_duplicates) {
      note(co_await probe_transacting(target, flow_.transactional_id()), side, Operation::write,
           Resource::transactional_id);
    }
    note(co_await probe_committing(target, groups()), side, Operation::read, Resource::group);
    const auto settings = co_await probe_cluster(target, Operation::describe_configs);
    if (settings && !settings->empty()) {
      report_.warnings.push_back(
          fmt::format("on '{}', the flow lacks DescribeConfigs on the cluster, and so assumes that "
                      "producer.id.expiration.ms is a day "
                      "or more",
                      target.name()));
    }
  }

  Task<> check_acl_access(Side side) {
    if (!config_on(side).local) {
      const Operation operation = side == Side::source ? Operation::describe : Operation::alter;
      const auto lacking = co_await probe_cluster(cluster_on(side), operation);
      note(lacking, side, operation, Resource::cluster);
      if (!lacking || !lacking->empty()) co_return;
    }
    if (const auto acls = co_await list_acls(cluster_on(side)); !acls) note(acls.error(), side);
  }

  Task<RightsReport::OtherWriters> find_other_writers() {
    const std::string& target = config_.target.name;
    const auto acls = co_await list_acls(flow_.target());
    if (!acls && acls.error().code == std::to_underlying(protocol::ErrorCode::security_disabled)) {
      co_return {.possible = true, .reason = fmt::format("'{}' has no ACLs, so anyone who can connect may", target)};
    }
    if (!acls) co_return {.reason = fmt::format("telling takes Describe on the cluster: {}", acls.error().what)};

    std::set<std::string> others;
    for (const std::string& mirror : mirrors()) others.merge(writers_of(*acls, mirror));
    if (const auto own = principal_on(config_.target)) {
      others.erase(*own);
    } else {
      // Whoever is granted this flow's own names in particular is the flow.
      for (const Acl& acl : acls->applying_to(Resource::topic, flow_.journal_topic())) {
        if (acl.name.starts_with("antipode.") && acl.principal != protocol::every_user) others.erase(acl.principal);
      }
    }
    const Names principals(others.begin(), others.end());
    co_return {.possible = !principals.empty(),
               .principals = principals,
               .reason = principals.empty() ? fmt::format("no ACL on '{}' lets them, super users aside", target)
                                            : fmt::format("ACLs on '{}' let {}", target, some_of(principals))};
  }

  Flow& flow_;
  const config::Flow& config_;
  RightsScope scope_;
  RightsReport report_;
};

}  // namespace

RightsScope scope_of(Flow& flow) {
  RightsScope scope;
  for (const auto& [id, record] : flow.state().topics) {
    if (flow.config().choose_topic(record.name).chosen()) scope.topics[record.name] = record.target_name;
  }
  for (const auto& [name, info] : flow.source().metadata().topics) {
    if (flow.config().choose_topic(name).chosen()) scope.topics.emplace(name, flow.config().target_topic(name));
  }
  for (const auto& [group, record] : flow.state().groups) {
    if (record.gone_since_ms == 0 && flow.config().groups.choose(group).chosen()) scope.groups.insert(group);
  }
  return scope;
}

Task<RightsReport> check_rights(Flow& flow, RightsScope scope) {
  co_return co_await Inquiry(flow, std::move(scope)).run();
}

}  // namespace antipode::mirror
