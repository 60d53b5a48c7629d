#include "broker/topic_rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "broker/catalog.h"
#include "broker/refusal.h"
#include "config/text.h"
#include "config/topic_keys.h"

namespace antipode::broker {
namespace {

using enum ErrorCode;
using storage::Settings;
using Edit = protocol::IncrementalAlterConfigsRequest::Config;

enum class Operation : std::uint8_t { set, remove, append, subtract };

// Longer ones could not be described in every version of the protocol.
constexpr std::size_t max_value_bytes = 32'767;

Result<> set(Settings& settings, const std::string& key, const std::optional<std::string>& value) {
  if (!value) return refuse(invalid_config, fmt::format("{:?} has no value", key));
  if (const auto present = settings.find(key); present != settings.end() && present->second == *value) return {};
  if (value->size() > max_value_bytes) return refuse(invalid_config, fmt::format("the value of {:?} is too long", key));
  if (const auto fine = config::check_topic_setting(key, *value); !fine) {
    return refuse(invalid_config, fine.error().what, fine.error().fix);
  }
  settings[key] = config::trim(*value);
  return {};
}

Result<> apply(Settings& own, const Settings& defaults, const Edit& edit) {
  const auto operation = static_cast<Operation>(edit.config_operation);
  const config::TopicKey* key = config::find_topic_key(edit.name);
  if (operation > Operation::subtract) return refuse(invalid_request, "unknown operation on a setting");
  if (key == nullptr) return set(own, edit.name, "");  // Fails, naming the nearest key.
  if (operation == Operation::set) return set(own, edit.name, edit.value);
  if (operation == Operation::remove) {
    own.erase(edit.name);
    return {};
  }
  if (key->type != config::TopicKey::Type::list) {
    return refuse(invalid_config, fmt::format("{} is not a list", edit.name), "set it instead");
  }
  auto items = config::list_items(setting_in_force(own, defaults, edit.name));
  for (const std::string& item : config::list_items(edit.value.value_or(""))) {
    if (operation == Operation::subtract) {
      std::erase(items, item);
    } else if (!std::ranges::contains(items, item)) {
      items.push_back(item);
    }
  }
  return set(own, edit.name, fmt::to_string(fmt::join(items, ",")));
}

Result<> check_replicas(const std::vector<std::int32_t>& brokers) {
  if (brokers.size() == 1 && brokers.front() == node_id) return {};
  return refuse(invalid_replica_assignment, fmt::format("local logs are one node, whose id is {}", node_id));
}

Result<std::int32_t> count_assigned(const protocol::CreateTopicsRequest::Topic& asked) {
  if (asked.num_partitions != -1 || asked.replication_factor != -1) {
    return refuse(invalid_request, "a replica assignment excludes a partition count and a replication factor");
  }
  std::set<std::int32_t> indexes;
  for (const auto& [index, brokers] : asked.assignments) {
    if (const auto fine = check_replicas(brokers); !fine) return fail(fine.error());
    if (index < 0 || index >= std::ssize(asked.assignments) || !indexes.insert(index).second) {
      return refuse(invalid_replica_assignment, "partitions must be numbered from 0, each once");
    }
  }
  return static_cast<std::int32_t>(indexes.size());
}

Result<std::int32_t> count_partitions(const protocol::CreateTopicsRequest::Topic& asked) {
  if (!asked.assignments.empty()) return count_assigned(asked);
  if (asked.replication_factor != -1 && asked.replication_factor != 1) {
    return refuse(
        invalid_replication_factor,
        fmt::format("local logs are one node, so the replication factor cannot be {}", asked.replication_factor),
        "use 1, or mirror the topic to a Kafka cluster");
  }
  if (asked.num_partitions == -1) return 1;
  if (asked.num_partitions < 1) return refuse(invalid_partitions, "a topic needs at least one partition");
  return asked.num_partitions;
}

}  // namespace

Result<NewTopic> plan_topic(const protocol::CreateTopicsRequest::Topic& asked) {
  if (asked.name.starts_with(private_prefix)) {
    return refuse(invalid_topic_exception, fmt::format("names that start with {} are reserved", private_prefix));
  }
  return count_partitions(asked).and_then([&](std::int32_t partitions) {
    return replace_settings({}, asked.configs).transform([&](Settings settings) {
      return NewTopic{.partitions = partitions, .settings = std::move(settings)};
    });
  });
}

Result<> check_growth(const protocol::CreatePartitionsRequest::Topic& asked, std::int32_t present) {
  if (asked.count <= present) {
    return refuse(invalid_partitions, fmt::format("the topic already has {} partitions", present), "ask for more");
  }
  if (!asked.assignments) return {};
  if (std::ssize(*asked.assignments) != asked.count - present) {
    return refuse(invalid_replica_assignment, "each new partition needs one assignment");
  }
  for (const auto& assignment : *asked.assignments) {
    if (auto fine = check_replicas(assignment.broker_ids); !fine) return fine;
  }
  return {};
}

Result<Settings> replace_settings(Settings own, std::span<const protocol::CreateTopicsRequest::Config> wanted) {
  // A tool that lists only the settings it manages must not end the mirroring by accident.
  std::erase_if(own, [](const auto& setting) { return setting.first != config::writer_key; });
  for (const auto& [key, value] : wanted) {
    if (const auto fine = set(own, key, value); !fine) return fail(fine.error());
  }
  return own;
}

Result<Settings> edit_settings(Settings own, const Settings& defaults, std::span<const Edit> edits) {
  std::set<std::string_view> seen;
  for (const Edit& edit : edits) {
    if (!seen.insert(edit.name).second) return refuse(invalid_request, fmt::format("{} is changed twice", edit.name));
    if (const auto fine = apply(own, defaults, edit); !fine) return fail(fine.error());
  }
  return own;
}

}  // namespace antipode::broker
