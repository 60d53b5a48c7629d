#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/acl.h"
#include "config/config.h"
#include "mirror/notices.h"

// The rights that a flow needs, and the commands that grant them. No I/O.
namespace antipode::mirror {

struct Need {
  Acl names;  // Only its resource, pattern and name count.
  std::vector<Acl::Operation> operations;
};

// What the flow does with each kind of resource on one side. Create is needed only until a topic exists.
[[nodiscard]] std::vector<Acl::Operation> operations_on_topics(Side side);
[[nodiscard]] std::vector<Acl::Operation> operations_on_journal();

// The names and prefixes that span what the flow chooses.
[[nodiscard]] std::set<Acl> topic_names(const config::Flow& flow, Side side);
[[nodiscard]] std::set<Acl> group_names(const config::Flow& flow);

// For the topics and groups that the flow chooses today, and those that its patterns will. `id` is the flow's.
[[nodiscard]] std::vector<Need> least_acls(const config::Flow& flow, std::string_view id, Side side);

// Who the cluster takes us for by Kafka's default rules, such as "User:mirror". Nothing if only the cluster knows.
[[nodiscard]] std::optional<std::string> principal_on(const config::Cluster& cluster);

// One line for a POSIX shell.
[[nodiscard]] std::string grant_command(const config::Cluster& cluster, const Need& need);

}  // namespace antipode::mirror
