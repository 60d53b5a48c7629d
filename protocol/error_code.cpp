#include "protocol/error_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace antipode::protocol {
namespace {

struct KnownError {
  ErrorCode code;
  std::string_view name;
  bool retriable = false;
};

using enum ErrorCode;
constexpr std::array known_errors{
    KnownError{.code = unknown_server_error, .name = "UNKNOWN_SERVER_ERROR"},
    KnownError{.code = none, .name = "NONE"},
    KnownError{.code = offset_out_of_range, .name = "OFFSET_OUT_OF_RANGE"},
    KnownError{.code = corrupt_message, .name = "CORRUPT_MESSAGE", .retriable = true},
    KnownError{.code = unknown_topic_or_partition, .name = "UNKNOWN_TOPIC_OR_PARTITION", .retriable = true},
    KnownError{.code = invalid_fetch_size, .name = "INVALID_FETCH_SIZE"},
    KnownError{.code = leader_not_available, .name = "LEADER_NOT_AVAILABLE", .retriable = true},
    KnownError{.code = not_leader_or_follower, .name = "NOT_LEADER_OR_FOLLOWER", .retriable = true},
    KnownError{.code = request_timed_out, .name = "REQUEST_TIMED_OUT", .retriable = true},
    KnownError{.code = broker_not_available, .name = "BROKER_NOT_AVAILABLE"},
    KnownError{.code = replica_not_available, .name = "REPLICA_NOT_AVAILABLE", .retriable = true},
    KnownError{.code = message_too_large, .name = "MESSAGE_TOO_LARGE"},
    KnownError{.code = offset_metadata_too_large, .name = "OFFSET_METADATA_TOO_LARGE"},
    KnownError{.code = network_exception, .name = "NETWORK_EXCEPTION", .retriable = true},
    KnownError{.code = coordinator_load_in_progress, .name = "COORDINATOR_LOAD_IN_PROGRESS", .retriable = true},
    KnownError{.code = coordinator_not_available, .name = "COORDINATOR_NOT_AVAILABLE", .retriable = true},
    KnownError{.code = not_coordinator, .name = "NOT_COORDINATOR", .retriable = true},
    KnownError{.code = invalid_topic_exception, .name = "INVALID_TOPIC_EXCEPTION"},
    KnownError{.code = record_list_too_large, .name = "RECORD_LIST_TOO_LARGE"},
    KnownError{.code = not_enough_replicas, .name = "NOT_ENOUGH_REPLICAS", .retriable = true},
    KnownError{.code = not_enough_replicas_after_append, .name = "NOT_ENOUGH_REPLICAS_AFTER_APPEND", .retriable = true},
    KnownError{.code = invalid_required_acks, .name = "INVALID_REQUIRED_ACKS"},
    KnownError{.code = illegal_generation, .name = "ILLEGAL_GENERATION"},
    KnownError{.code = inconsistent_group_protocol, .name = "INCONSISTENT_GROUP_PROTOCOL"},
    KnownError{.code = invalid_group_id, .name = "INVALID_GROUP_ID"},
    KnownError{.code = unknown_member_id, .name = "UNKNOWN_MEMBER_ID"},
    KnownError{.code = invalid_session_timeout, .name = "INVALID_SESSION_TIMEOUT"},
    KnownError{.code = rebalance_in_progress, .name = "REBALANCE_IN_PROGRESS"},
    KnownError{.code = invalid_commit_offset_size, .name = "INVALID_COMMIT_OFFSET_SIZE"},
    KnownError{.code = topic_authorization_failed, .name = "TOPIC_AUTHORIZATION_FAILED"},
    KnownError{.code = group_authorization_failed, .name = "GROUP_AUTHORIZATION_FAILED"},
    KnownError{.code = cluster_authorization_failed, .name = "CLUSTER_AUTHORIZATION_FAILED"},
    KnownError{.code = invalid_timestamp, .name = "INVALID_TIMESTAMP"},
    KnownError{.code = unsupported_sasl_mechanism, .name = "UNSUPPORTED_SASL_MECHANISM"},
    KnownError{.code = illegal_sasl_state, .name = "ILLEGAL_SASL_STATE"},
    KnownError{.code = unsupported_version, .name = "UNSUPPORTED_VERSION"},
    KnownError{.code = topic_already_exists, .name = "TOPIC_ALREADY_EXISTS"},
    KnownError{.code = invalid_partitions, .name = "INVALID_PARTITIONS"},
    KnownError{.code = invalid_replication_factor, .name = "INVALID_REPLICATION_FACTOR"},
    KnownError{.code = invalid_replica_assignment, .name = "INVALID_REPLICA_ASSIGNMENT"},
    KnownError{.code = invalid_config, .name = "INVALID_CONFIG"},
    KnownError{.code = not_controller, .name = "NOT_CONTROLLER", .retriable = true},
    KnownError{.code = invalid_request, .name = "INVALID_REQUEST"},
    KnownError{.code = unsupported_for_message_format, .name = "UNSUPPORTED_FOR_MESSAGE_FORMAT"},
    KnownError{.code = policy_violation, .name = "POLICY_VIOLATION"},
    KnownError{.code = out_of_order_sequence_number, .name = "OUT_OF_ORDER_SEQUENCE_NUMBER"},
    KnownError{.code = duplicate_sequence_number, .name = "DUPLICATE_SEQUENCE_NUMBER"},
    KnownError{.code = invalid_producer_epoch, .name = "INVALID_PRODUCER_EPOCH"},
    KnownError{.code = invalid_txn_state, .name = "INVALID_TXN_STATE"},
    KnownError{.code = invalid_producer_id_mapping, .name = "INVALID_PRODUCER_ID_MAPPING"},
    KnownError{.code = invalid_transaction_timeout, .name = "INVALID_TRANSACTION_TIMEOUT"},
    KnownError{.code = concurrent_transactions, .name = "CONCURRENT_TRANSACTIONS", .retriable = true},
    KnownError{.code = transaction_coordinator_fenced, .name = "TRANSACTION_COORDINATOR_FENCED"},
    KnownError{.code = transactional_id_authorization_failed, .name = "TRANSACTIONAL_ID_AUTHORIZATION_FAILED"},
    KnownError{.code = security_disabled, .name = "SECURITY_DISABLED"},
    KnownError{.code = operation_not_attempted, .name = "OPERATION_NOT_ATTEMPTED"},
    KnownError{.code = kafka_storage_error, .name = "KAFKA_STORAGE_ERROR", .retriable = true},
    KnownError{.code = log_dir_not_found, .name = "LOG_DIR_NOT_FOUND"},
    KnownError{.code = sasl_authentication_failed, .name = "SASL_AUTHENTICATION_FAILED"},
    KnownError{.code = unknown_producer_id, .name = "UNKNOWN_PRODUCER_ID"},
    KnownError{.code = reassignment_in_progress, .name = "REASSIGNMENT_IN_PROGRESS"},
    KnownError{.code = invalid_principal_type, .name = "INVALID_PRINCIPAL_TYPE"},
    KnownError{.code = non_empty_group, .name = "NON_EMPTY_GROUP"},
    KnownError{.code = group_id_not_found, .name = "GROUP_ID_NOT_FOUND"},
    KnownError{.code = fetch_session_id_not_found, .name = "FETCH_SESSION_ID_NOT_FOUND", .retriable = true},
    KnownError{.code = invalid_fetch_session_epoch, .name = "INVALID_FETCH_SESSION_EPOCH", .retriable = true},
    KnownError{.code = listener_not_found, .name = "LISTENER_NOT_FOUND", .retriable = true},
    KnownError{.code = topic_deletion_disabled, .name = "TOPIC_DELETION_DISABLED"},
    KnownError{.code = fenced_leader_epoch, .name = "FENCED_LEADER_EPOCH", .retriable = true},
    KnownError{.code = unknown_leader_epoch, .name = "UNKNOWN_LEADER_EPOCH", .retriable = true},
    KnownError{.code = unsupported_compression_type, .name = "UNSUPPORTED_COMPRESSION_TYPE"},
    KnownError{.code = stale_broker_epoch, .name = "STALE_BROKER_EPOCH"},
    KnownError{.code = offset_not_available, .name = "OFFSET_NOT_AVAILABLE", .retriable = true},
    KnownError{.code = member_id_required, .name = "MEMBER_ID_REQUIRED"},
    KnownError{.code = preferred_leader_not_available, .name = "PREFERRED_LEADER_NOT_AVAILABLE", .retriable = true},
    KnownError{.code = group_max_size_reached, .name = "GROUP_MAX_SIZE_REACHED"},
    KnownError{.code = fenced_instance_id, .name = "FENCED_INSTANCE_ID"},
    KnownError{.code = eligible_leaders_not_available, .name = "ELIGIBLE_LEADERS_NOT_AVAILABLE", .retriable = true},
    KnownError{.code = group_subscribed_to_topic, .name = "GROUP_SUBSCRIBED_TO_TOPIC"},
    KnownError{.code = invalid_record, .name = "INVALID_RECORD"},
    KnownError{.code = unstable_offset_commit, .name = "UNSTABLE_OFFSET_COMMIT", .retriable = true},
    KnownError{.code = throttling_quota_exceeded, .name = "THROTTLING_QUOTA_EXCEEDED", .retriable = true},
    KnownError{.code = producer_fenced, .name = "PRODUCER_FENCED"},
    KnownError{.code = resource_not_found, .name = "RESOURCE_NOT_FOUND"},
    KnownError{.code = feature_update_failed, .name = "FEATURE_UPDATE_FAILED"},
    KnownError{.code = principal_deserialization_failure, .name = "PRINCIPAL_DESERIALIZATION_FAILURE"},
    KnownError{.code = unknown_topic_id, .name = "UNKNOWN_TOPIC_ID", .retriable = true},
    KnownError{.code = inconsistent_topic_id, .name = "INCONSISTENT_TOPIC_ID", .retriable = true},
    KnownError{.code = transactional_id_not_found, .name = "TRANSACTIONAL_ID_NOT_FOUND"},
    KnownError{.code = fetch_session_topic_id_error, .name = "FETCH_SESSION_TOPIC_ID_ERROR", .retriable = true},
    KnownError{.code = offset_moved_to_tiered_storage, .name = "OFFSET_MOVED_TO_TIERED_STORAGE"},
    KnownError{.code = stale_member_epoch, .name = "STALE_MEMBER_EPOCH"},
    KnownError{.code = transaction_abortable, .name = "TRANSACTION_ABORTABLE"},
};

const KnownError* look_up(ErrorCode code) {
  const auto* found = std::ranges::find(known_errors, code, &KnownError::code);
  return found == known_errors.end() ? nullptr : found;
}

}  // namespace

bool is_retriable(ErrorCode code) {
  const KnownError* known = look_up(code);
  return known != nullptr && known->retriable;
}

bool is_denial(ErrorCode code) {
  const KnownError* known = look_up(code);
  return known != nullptr && known->name.ends_with("_AUTHORIZATION_FAILED");
}

std::string format_as(ErrorCode code) {
  const KnownError* known = look_up(code);
  return known != nullptr ? std::string(known->name) : fmt::format("error {}", std::to_underlying(code));
}

Error to_error(ErrorCode code, std::string_view doing) {
  return {.what = fmt::format("{}: {}", doing, code),
          .outcome = is_retriable(code) ? Outcome::retryable : Outcome::refused,
          .code = std::to_underlying(code)};
}

}  // namespace antipode::protocol
