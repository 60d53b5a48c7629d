#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "protocol/error_code.h"
#include "protocol/message.h"

// Messages about a cluster's brokers, topics and configs.
namespace antipode::protocol {

struct ApiVersionsResponse {
  struct ApiKey {
    std::int16_t api_key = 0;
    std::int16_t min_version = 0;
    std::int16_t max_version = 0;

    static void describe(auto& self, auto& field) {
      field("api_key", self.api_key);
      field("min_version", self.min_version);
      field("max_version", self.max_version);
    }
  };

  struct SupportedFeature {
    std::string name;
    std::int16_t min_version = 0;
    std::int16_t max_version = 0;

    bool operator==(const SupportedFeature&) const = default;
    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("min_version", self.min_version);
      field("max_version", self.max_version);
    }
  };

  struct FinalizedFeature {
    std::string name;
    std::int16_t max_version_level = 0;
    std::int16_t min_version_level = 0;

    bool operator==(const FinalizedFeature&) const = default;
    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("max_version_level", self.max_version_level);
      field("min_version_level", self.min_version_level);
    }
  };

  ErrorCode error_code = ErrorCode::none;
  std::vector<ApiKey> api_keys;
  std::int32_t throttle_time_ms = 0;
  std::vector<SupportedFeature> supported_features;
  std::int64_t finalized_features_epoch = -1;
  std::vector<FinalizedFeature> finalized_features;
  bool zk_migration_ready = false;

  static void describe(auto& self, auto& field) {
    field("error_code", self.error_code);
    field("api_keys", self.api_keys);
    field("throttle_time_ms", self.throttle_time_ms, since(1));
    field("supported_features", self.supported_features, FieldRule{.versions = since(3), .tag = 0});
    field("finalized_features_epoch", self.finalized_features_epoch,
          FieldRule{.versions = since(3), .tag = 1, .absent = -1});
    field("finalized_features", self.finalized_features, FieldRule{.versions = since(3), .tag = 2});
    field("zk_migration_ready", self.zk_migration_ready, FieldRule{.versions = since(3), .tag = 3});
  }
};

struct ApiVersionsRequest {
  using Response = ApiVersionsResponse;
  static constexpr Api api{.key = 18, .name = "ApiVersions", .versions = between(0, 4), .flexible = since(3)};

  std::string client_software_name;
  std::string client_software_version;

  static void describe(auto& self, auto& field) {
    field("client_software_name", self.client_software_name, since(3));
    field("client_software_version", self.client_software_version, since(3));
  }
};

struct MetadataResponse {
  struct Broker {
    std::int32_t node_id = 0;
    std::string host;
    std::int32_t port = 0;
    std::optional<std::string> rack;

    static void describe(auto& self, auto& field) {
      field("node_id", self.node_id);
      field("host", self.host);
      field("port", self.port);
      field("rack", self.rack, since(1));
    }
  };

  struct Partition {
    ErrorCode error_code = ErrorCode::none;
    std::int32_t partition_index = 0;
    std::int32_t leader_id = 0;
    std::int32_t leader_epoch = -1;
    std::vector<std::int32_t> replica_nodes;
    std::vector<std::int32_t> isr_nodes;
    std::vector<std::int32_t> offline_replicas;

    static void describe(auto& self, auto& field) {
      field("error_code", self.error_code);
      field("partition_index", self.partition_index);
      field("leader_id", self.leader_id);
      field("leader_epoch", self.leader_epoch, since(7));
      field("replica_nodes", self.replica_nodes);
      field("isr_nodes", self.isr_nodes);
      field("offline_replicas", self.offline_replicas, since(5));
    }
  };

  struct Topic {
    ErrorCode error_code = ErrorCode::none;
    std::optional<std::string> name;
    Uuid topic_id;
    bool is_internal = false;
    std::vector<Partition> partitions;
    std::int32_t topic_authorized_operations = std::numeric_limits<std::int32_t>::min();

    static void describe(auto& self, auto& field) {
      field("error_code", self.error_code);
      field("name", self.name, FieldRule{.nullable = since(12)});
      field("topic_id", self.topic_id, since(10));
      field("is_internal", self.is_internal, since(1));
      field("partitions", self.partitions);
      field("topic_authorized_operations", self.topic_authorized_operations, since(8));
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Broker> brokers;
  std::optional<std::string> cluster_id;
  std::int32_t controller_id = -1;
  std::vector<Topic> topics;
  std::int32_t cluster_authorized_operations = std::numeric_limits<std::int32_t>::min();

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms, since(3));
    field("brokers", self.brokers);
    field("cluster_id", self.cluster_id, since(2));
    field("controller_id", self.controller_id, since(1));
    field("topics", self.topics);
    field("cluster_authorized_operations", self.cluster_authorized_operations, between(8, 10));
  }
};

struct MetadataRequest {
  using Response = MetadataResponse;
  static constexpr Api api{
      .key = 3, .name = "Metadata", .versions = between(0, 12), .flexible = since(9), .client_floor = 10};

  struct Topic {
    Uuid topic_id;
    std::optional<std::string> name;

    bool operator==(const Topic&) const = default;
    static void describe(auto& self, auto& field) {
      field("topic_id", self.topic_id, since(10));
      field("name", self.name, FieldRule{.nullable = since(10)});
    }
  };

  std::optional<std::vector<Topic>> topics;
  bool allow_auto_topic_creation = true;
  bool include_cluster_authorized_operations = false;
  bool include_topic_authorized_operations = false;

  static void describe(auto& self, auto& field) {
    field("topics", self.topics, FieldRule{.nullable = since(1)});
    field("allow_auto_topic_creation", self.allow_auto_topic_creation, since(4));
    field("include_cluster_authorized_operations", self.include_cluster_authorized_operations, between(8, 10));
    field("include_topic_authorized_operations", self.include_topic_authorized_operations, since(8));
  }
};

struct CreateTopicsResponse {
  struct Config {
    std::string name;
    std::optional<std::string> value;
    bool read_only = false;
    std::int8_t config_source = -1;
    bool is_sensitive = false;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("value", self.value);
      field("read_only", self.read_only);
      field("config_source", self.config_source);
      field("is_sensitive", self.is_sensitive);
    }
  };

  struct Topic {
    std::string name;
    Uuid topic_id;
    ErrorCode error_code = ErrorCode::none;
    std::optional<std::string> error_message;
    ErrorCode topic_config_error_code = ErrorCode::none;
    std::int32_t num_partitions = -1;
    std::int16_t replication_factor = -1;
    std::optional<std::vector<Config>> configs;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("topic_id", self.topic_id, since(7));
      field("error_code", self.error_code);
      field("error_message", self.error_message);
      field("topic_config_error_code", self.topic_config_error_code, FieldRule{.versions = since(5), .tag = 0});
      field("num_partitions", self.num_partitions, since(5));
      field("replication_factor", self.replication_factor, since(5));
      field("configs", self.configs, since(5));
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("topics", self.topics);
  }
};

struct CreateTopicsRequest {
  using Response = CreateTopicsResponse;
  static constexpr Api api{
      .key = 19, .name = "CreateTopics", .versions = between(2, 7), .flexible = since(5), .client_floor = 5};

  struct Assignment {
    std::int32_t partition_index = 0;
    std::vector<std::int32_t> broker_ids;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("broker_ids", self.broker_ids);
    }
  };

  struct Config {
    std::string name;
    std::optional<std::string> value;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("value", self.value);
    }
  };

  struct Topic {
    std::string name;
    std::int32_t num_partitions = 0;
    std::int16_t replication_factor = 0;
    std::vector<Assignment> assignments;
    std::vector<Config> configs;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("num_partitions", self.num_partitions);
      field("replication_factor", self.replication_factor);
      field("assignments", self.assignments);
      field("configs", self.configs);
    }
  };

  std::vector<Topic> topics;
  std::int32_t timeout_ms = 60000;
  bool validate_only = false;

  static void describe(auto& self, auto& field) {
    field("topics", self.topics);
    field("timeout_ms", self.timeout_ms);
    field("validate_only", self.validate_only);
  }
};

struct CreatePartitionsResponse {
  struct Topic {
    std::string name;
    ErrorCode error_code = ErrorCode::none;
    std::optional<std::string> error_message;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("error_code", self.error_code);
      field("error_message", self.error_message);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> results;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("results", self.results);
  }
};

struct CreatePartitionsRequest {
  using Response = CreatePartitionsResponse;
  static constexpr Api api{
      .key = 37, .name = "CreatePartitions", .versions = between(0, 3), .flexible = since(2), .client_floor = 2};

  struct Assignment {
    std::vector<std::int32_t> broker_ids;

    static void describe(auto& self, auto& field) { field("broker_ids", self.broker_ids); }
  };

  struct Topic {
    std::string name;
    std::int32_t count = 0;
    std::optional<std::vector<Assignment>> assignments;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("count", self.count);
      field("assignments", self.assignments);
    }
  };

  std::vector<Topic> topics;
  std::int32_t timeout_ms = 0;
  bool validate_only = false;

  static void describe(auto& self, auto& field) {
    field("topics", self.topics);
    field("timeout_ms", self.timeout_ms);
    field("validate_only", self.validate_only);
  }
};

struct DescribeConfigsResponse {
  struct Synonym {
    std::string name;
    std::optional<std::string> value;
    std::int8_t source = 0;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("value", self.value);
      field("source", self.source);
    }
  };

  struct Config {
    std::string name;
    std::optional<std::string> value;
    bool read_only = false;
    std::int8_t config_source = -1;
    bool is_sensitive = false;
    std::vector<Synonym> synonyms;
    std::int8_t config_type = 0;
    std::optional<std::string> documentation;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("value", self.value);
      field("read_only", self.read_only);
      field("config_source", self.config_source);
      field("is_sensitive", self.is_sensitive);
      field("synonyms", self.synonyms);
      field("config_type", self.config_type, since(3));
      field("documentation", self.documentation, since(3));
    }
  };

  struct Resource {
    ErrorCode error_code = ErrorCode::none;
    std::optional<std::string> error_message;
    std::int8_t resource_type = 0;
    std::string resource_name;
    std::vector<Config> configs;

    static void describe(auto& self, auto& field) {
      field("error_code", self.error_code);
      field("error_message", self.error_message);
      field("resource_type", self.resource_type);
      field("resource_name", self.resource_name);
      field("configs", self.configs);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Resource> results;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("results", self.results);
  }
};

struct DescribeConfigsRequest {
  using Response = DescribeConfigsResponse;
  static constexpr Api api{
      .key = 32, .name = "DescribeConfigs", .versions = between(1, 4), .flexible = since(4), .client_floor = 4};

  struct Resource {
    std::int8_t resource_type = 0;
    std::string resource_name;
    std::optional<std::vector<std::string>> configuration_keys;

    static void describe(auto& self, auto& field) {
      field("resource_type", self.resource_type);
      field("resource_name", self.resource_name);
      field("configuration_keys", self.configuration_keys);
    }
  };

  std::vector<Resource> resources;
  bool include_synonyms = false;
  bool include_documentation = false;

  static void describe(auto& self, auto& field) {
    field("resources", self.resources);
    field("include_synonyms", self.include_synonyms);
    field("include_documentation", self.include_documentation, since(3));
  }
};

struct IncrementalAlterConfigsResponse {
  struct Resource {
    ErrorCode error_code = ErrorCode::none;
    std::optional<std::string> error_message;
    std::int8_t resource_type = 0;
    std::string resource_name;

    static void describe(auto& self, auto& field) {
      field("error_code", self.error_code);
      field("error_message", self.error_message);
      field("resource_type", self.resource_type);
      field("resource_name", self.resource_name);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Resource> responses;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("responses", self.responses);
  }
};

struct IncrementalAlterConfigsRequest {
  using Response = IncrementalAlterConfigsResponse;
  static constexpr Api api{
      .key = 44, .name = "IncrementalAlterConfigs", .versions = between(0, 1), .flexible = since(1), .client_floor = 1};

  struct Config {
    std::string name;
    std::int8_t config_operation = 0;
    std::optional<std::string> value;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("config_operation", self.config_operation);
      field("value", self.value);
    }
  };

  struct Resource {
    std::int8_t resource_type = 0;
    std::string resource_name;
    std::vector<Config> configs;

    static void describe(auto& self, auto& field) {
      field("resource_type", self.resource_type);
      field("resource_name", self.resource_name);
      field("configs", self.configs);
    }
  };

  std::vector<Resource> resources;
  bool validate_only = false;

  static void describe(auto& self, auto& field) {
    field("resources", self.resources);
    field("validate_only", self.validate_only);
  }
};

// Replaces all of a resource's settings.
struct AlterConfigsRequest {
  using Response = IncrementalAlterConfigsResponse;
  static constexpr Api api{.key = 33, .name = "AlterConfigs", .versions = between(0, 2), .flexible = since(2)};

  struct Resource {
    std::int8_t resource_type = 0;
    std::string resource_name;
    std::vector<CreateTopicsRequest::Config> configs;

    static void describe(auto& self, auto& field) {
      field("resource_type", self.resource_type);
      field("resource_name", self.resource_name);
      field("configs", self.configs);
    }
  };

  std::vector<Resource> resources;
  bool validate_only = false;

  static void describe(auto& self, auto& field) {
    field("resources", self.resources);
    field("validate_only", self.validate_only);
  }
};

struct DeleteTopicsResponse {
  struct Topic {
    std::optional<std::string> name;
    Uuid topic_id;
    ErrorCode error_code = ErrorCode::none;
    std::optional<std::string> error_message;

    static void describe(auto& self, auto& field) {
      field("name", self.name, FieldRule{.nullable = since(6)});
      field("topic_id", self.topic_id, since(6));
      field("error_code", self.error_code);
      field("error_message", self.error_message, since(5));
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> responses;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("responses", self.responses);
  }
};

struct DeleteTopicsRequest {
  using Response = DeleteTopicsResponse;
  static constexpr Api api{.key = 20, .name = "DeleteTopics", .versions = between(1, 6), .flexible = since(4)};

  struct Topic {
    std::optional<std::string> name;
    Uuid topic_id;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("topic_id", self.topic_id);
    }
  };

  std::vector<Topic> topics;
  std::vector<std::string> topic_names;
  std::int32_t timeout_ms = 0;

  static void describe(auto& self, auto& field) {
    field("topics", self.topics, since(6));
    field("topic_names", self.topic_names, until(5));
    field("timeout_ms", self.timeout_ms);
  }
};

struct FindCoordinatorResponse {
  struct Coordinator {
    std::string key;
    std::int32_t node_id = 0;
    std::string host;
    std::int32_t port = 0;
    ErrorCode error_code = ErrorCode::none;
    std::optional<std::string> error_message;

    static void describe(auto& self, auto& field) {
      field("key", self.key);
      field("node_id", self.node_id);
      field("host", self.host);
      field("port", self.port);
      field("error_code", self.error_code);
      field("error_message", self.error_message);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::none;
  std::optional<std::string> error_message;
  std::int32_t node_id = 0;
  std::string host;
  std::int32_t port = 0;
  std::vector<Coordinator> coordinators;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms, since(1));
    field("error_code", self.error_code, until(3));
    field("error_message", self.error_message, between(1, 3));
    field("node_id", self.node_id, until(3));
    field("host", self.host, until(3));
    field("port", self.port, until(3));
    field("coordinators", self.coordinators, since(4));
  }
};

struct FindCoordinatorRequest {
  using Response = FindCoordinatorResponse;
  static constexpr Api api{
      .key = 10, .name = "FindCoordinator", .versions = between(0, 4), .flexible = since(3), .client_floor = 3};

  std::string key;
  std::int8_t key_type = 0;
  std::vector<std::string> coordinator_keys;

  static void describe(auto& self, auto& field) {
    field("key", self.key, until(3));
    field("key_type", self.key_type, since(1));
    field("coordinator_keys", self.coordinator_keys, since(4));
  }
};

}  // namespace antipode::protocol
