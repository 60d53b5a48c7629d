#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/acl.h"
#include "protocol/error_code.h"
#include "protocol/message.h"

// Messages that list, add and remove ACLs.
namespace antipode::protocol {

// An ACL as it travels.
struct AclBinding {
  std::int8_t resource_type = 0;
  std::string resource_name;
  std::int8_t pattern_type = 3;
  std::string principal;
  std::string host;
  std::int8_t operation = 0;
  std::int8_t permission_type = 0;

  [[nodiscard]] static AclBinding of(const Acl& acl);
  [[nodiscard]] Acl acl() const;

  static void describe(auto& self, auto& field) {
    field("resource_type", self.resource_type);
    field("resource_name", self.resource_name);
    field("resource_pattern_type", self.pattern_type);
    field("principal", self.principal);
    field("host", self.host);
    field("operation", self.operation);
    field("permission_type", self.permission_type);
  }
};

// A null field matches every value.
struct AclFilter {
  std::int8_t resource_type = 0;
  std::optional<std::string> resource_name;
  std::int8_t pattern_type = 3;
  std::optional<std::string> principal;
  std::optional<std::string> host;
  std::int8_t operation = 0;
  std::int8_t permission_type = 0;

  [[nodiscard]] static AclFilter every();
  [[nodiscard]] static AclFilter only(const Acl& acl);

  static void describe(auto& self, auto& field) {
    field("resource_type_filter", self.resource_type);
    field("resource_name_filter", self.resource_name);
    field("pattern_type_filter", self.pattern_type);
    field("principal_filter", self.principal);
    field("host_filter", self.host);
    field("operation", self.operation);
    field("permission_type", self.permission_type);
  }
};

struct DescribeAclsResponse {
  struct Entry {
    std::string principal;
    std::string host;
    std::int8_t operation = 0;
    std::int8_t permission_type = 0;

    static void describe(auto& self, auto& field) {
      field("principal", self.principal);
      field("host", self.host);
      field("operation", self.operation);
      field("permission_type", self.permission_type);
    }
  };

  struct Resource {
    std::int8_t resource_type = 0;
    std::string resource_name;
    std::int8_t pattern_type = 3;
    std::vector<Entry> acls;

    static void describe(auto& self, auto& field) {
      field("resource_type", self.resource_type);
      field("resource_name", self.resource_name);
      field("pattern_type", self.pattern_type);
      field("acls", self.acls);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::none;
  std::optional<std::string> error_message;
  std::vector<Resource> resources;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("error_code", self.error_code);
    field("error_message", self.error_message);
    field("resources", self.resources);
  }
};

struct DescribeAclsRequest {
  using Response = DescribeAclsResponse;
  static constexpr Api api{.key = 29, .name = "DescribeAcls", .versions = between(1, 3), .flexible = since(2)};

  AclFilter filter;

  static void describe(auto& self, auto& field) { AclFilter::describe(self.filter, field); }
};

struct CreateAclsResponse {
  struct Creation {
    ErrorCode error_code = ErrorCode::none;
    std::optional<std::string> error_message;

    static void describe(auto& self, auto& field) {
      field("error_code", self.error_code);
      field("error_message", self.error_message);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Creation> results;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("results", self.results);
  }
};

struct CreateAclsRequest {
  using Response = CreateAclsResponse;
  static constexpr Api api{.key = 30, .name = "CreateAcls", .versions = between(1, 3), .flexible = since(2)};

  std::vector<AclBinding> creations;

  static void describe(auto& self, auto& field) { field("creations", self.creations); }
};

struct DeleteAclsResponse {
  struct Match {
    ErrorCode error_code = ErrorCode::none;
    std::optional<std::string> error_message;
    AclBinding binding;

    static void describe(auto& self, auto& field) {
      field("error_code", self.error_code);
      field("error_message", self.error_message);
      field("resource_type", self.binding.resource_type);
      field("resource_name", self.binding.resource_name);
      field("pattern_type", self.binding.pattern_type);
      field("principal", self.binding.principal);
      field("host", self.binding.host);
      field("operation", self.binding.operation);
      field("permission_type", self.binding.permission_type);
    }
  };

  struct Deletion {
    ErrorCode error_code = ErrorCode::none;
    std::optional<std::string> error_message;
    std::vector<Match> matching_acls;

    static void describe(auto& self, auto& field) {
      field("error_code", self.error_code);
      field("error_message", self.error_message);
      field("matching_acls", self.matching_acls);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Deletion> results;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("filter_results", self.results);
  }
};

struct DeleteAclsRequest {
  using Response = DeleteAclsResponse;
  static constexpr Api api{.key = 31, .name = "DeleteAcls", .versions = between(1, 3), .flexible = since(2)};

  std::vector<AclFilter> filters;

  static void describe(auto& self, auto& field) { field("filters", self.filters); }
};

}  // namespace antipode::protocol
