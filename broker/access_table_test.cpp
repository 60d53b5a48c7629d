// Every API, in every version, against no credentials, wrong ones, a user without each right, and one with them all.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "base/log.h"
#include "broker/testing/batches.h"
#include "broker/testing/secured_node.h"
#include "protocol/acl_set.h"
#include "protocol/group_messages.h"
#include "protocol/log_messages.h"
#include "protocol/mirror_messages.h"
#include "protocol/transaction_messages.h"

namespace antipode::broker {
namespace {

using namespace protocol;
using Operation = Acl::Operation;
using Resource = Acl::Resource;
using Codes = std::set<ErrorCode>;

// Gathers the denials anywhere in a response.
struct Denials {
  Codes codes;

  template <class T>
  void operator()(std::string_view name, const T& value, const auto&... /*rule*/) {
    if constexpr (std::same_as<T, ErrorCode>) {
      if (is_denial(value) && name != "topic_config_error_code") codes.insert(value);
    } else if constexpr (requires { T::describe(value, *this); }) {
      T::describe(value, *this);
    } else if constexpr (std::ranges::range<T> && !std::same_as<T, std::string>) {
      for (const auto& element : value) (*this)(name, element);
    }
  }
};

struct Right {
  Operation operation;
  Resource resource;
  std::string name;

  [[nodiscard]] Acl acl(Acl::Permission permission = Acl::Permission::allow) const {
    return {.resource = resource,
            .name = name,
            .principal = "User:alice",
            .operation = operation,
            .permission = permission};
  }
  [[nodiscard]] ErrorCode denial() const {
    if (resource == Resource::topic) return ErrorCode::topic_authorization_failed;
    if (resource == Resource::group) return ErrorCode::group_authorization_failed;
    return resource == Resource::cluster ? ErrorCode::cluster_authorization_failed
                                         : ErrorCode::transactional_id_authorization_failed;
  }
};

Right topic(Operation operation, std::string name = "t") { return {operation, Resource::topic, std::move(name)}; }
Right group(Operation operation) { return {operation, Resource::group, "g"}; }
Right cluster(Operation operation) { return {operation, Resource::cluster, std::string(cluster_name)}; }
Right transaction(Operation operation) { return {operation, Resource::transactional_id, "x"}; }

struct Row {
  Api api;
  // The denials in the answer, or nothing if the node hangs up.
  std::function<std::optional<Codes>(BareClient&, std::int16_t version)> send;
  std::vector<Right> needs;
};

template <class Request>
Row row(const Request& request, const std::vector<Right>& needs = {}) {
  const auto send = [request](BareClient& client, std::int16_t version) {
    return client.try_ask(request, version).transform([](const auto& response) {
      Denials denials;
      denials("", response);
      return denials.codes;
    });
  };
  return {.api = Request::api, .send = send, .needs = needs};
}

class AccessTable : public SecuredNode {
 protected:
  AccessTable() { log::set_level(log::Level::error); }
  ~AccessTable() override { log::set_level(log::Level::info); }

  static std::vector<Row> open_rows() {
    return {row(ApiVersionsRequest{}), row(SaslHandshakeRequest{"PLAIN"}), row(SaslAuthenticateRequest{})};
  }
  static std::vector<Row> trusted_rows() { return {row(OpenMirrorRequest{}), row(AppendMirrorRequest{})}; }

  [[nodiscard]] std::vector<Row> log_rows() const {
    using enum Operation;
    const RecordSet records{.body = batch_of({{.timestamp = loop.wall_ms(), .value = "v"}}, {})};
    const std::vector<ProduceRequest::Topic> data{{"t", id_, {{0, records}}}};
    return {
        row(ProduceRequest{.acks = 1, .topic_data = data}, {topic(write)}),
        row(ProduceRequest{.transactional_id = "x", .acks = 1, .topic_data = data}, {transaction(write), topic(write)}),
        row(FetchRequest{.topics = {{"t", id_, {{}}}}}, {topic(read)}),
        row(ListOffsetsRequest{.topics = {{"t", {{}}}}}, {topic(describe)}),
        row(OffsetForLeaderEpochRequest{.topics = {{"t", {{}}}}}, {topic(describe)}),
        row(DeleteRecordsRequest{.topics = {{"t", {{}}}}}, {topic(remove)}),
    };
  }

  [[nodiscard]] static std::vector<Row> admin_rows() {
    using enum Operation;
    const Acl sample{.name = "other", .principal = "User:bob"};
    return {
        row(MetadataRequest{.topics = {{{.name = "t"}}}}, {topic(describe)}),
        row(CreateTopicsRequest{.topics = {{"new", 1, 1}}, .validate_only = true}, {topic(create, "new")}),
        row(CreatePartitionsRequest{.topics = {{"t", 2}}, .validate_only = true}, {topic(alter)}),
        row(DeleteTopicsRequest{.topics = {{.name = "old"}}, .topic_names = {"old"}}, {topic(remove, "old")}),
        row(DescribeConfigsRequest{.resources = {{2, "t"}}}, {topic(describe_configs)}),
        row(DescribeConfigsRequest{.resources = {{4, "1"}}}, {cluster(describe_configs)}),
        row(AlterConfigsRequest{.resources = {{2, "t"}}}, {topic(alter_configs)}),
        row(AlterConfigsRequest{.resources = {{4, "1"}}}, {cluster(alter_configs)}),
        row(IncrementalAlterConfigsRequest{.resources = {{2, "t"}}}, {topic(alter_configs)}),
        row(DescribeAclsRequest{AclFilter::every()}, {cluster(describe)}),
        row(CreateAclsRequest{{AclBinding::of(sample)}}, {cluster(alter)}),
        row(DeleteAclsRequest{{AclFilter::only(sample)}}, {cluster(alter)}),
    };
  }

  [[nodiscard]] static std::vector<Row> group_rows() {
    using enum Operation;
    const std::vector<OffsetFetchRequest::Topic> asked{{"t", {0}}};
    return {
        row(FindCoordinatorRequest{.key = "g", .coordinator_keys = {"g"}}, {group(describe)}),
        row(JoinGroupRequest{.group_id = "g"}, {group(read)}),
        row(SyncGroupRequest{.group_id = "g"}, {group(read)}),
        row(HeartbeatRequest{.group_id = "g"}, {group(read)}),
        row(LeaveGroupRequest{.group_id = "g"}, {group(read)}),
        row(ListGroupsRequest{}),  // It leaves out what the user may not describe.
        row(DescribeGroupsRequest{.groups = {"g"}}, {group(describe)}),
        row(DeleteGroupsRequest{{"g"}}, {group(remove)}),
        row(OffsetCommitRequest{.group_id = "g", .topics = {{"t", {{}}}}}, {group(read), topic(read)}),
        row(OffsetFetchRequest{.group_id = "g", .topics = asked, .groups = {{"g", asked}}},
            {group(describe), topic(describe)}),
        row(OffsetDeleteRequest{.group_id = "g", .topics = {{"t", {{}}}}}, {group(remove), topic(read)}),
    };
  }

  [[nodiscard]] static std::vector<Row> transaction_rows() {
    using enum Operation;
    Row coordinator = row(FindCoordinatorRequest{"x", 1, {"x"}}, {transaction(describe)});
    coordinator.api.versions.min = 1;  // Version 0 knows only groups.
    return {
        coordinator,
        row(InitProducerIdRequest{}, {cluster(idempotent_write)}),
        row(InitProducerIdRequest{.transactional_id = "x"}, {transaction(write)}),
        row(AddPartitionsToTxnRequest{.transactional_id = "x", .topics = {{"t", {0}}}},
            {transaction(write), topic(write)}),
        row(AddOffsetsToTxnRequest{.transactional_id = "x", .group_id = "g"}, {transaction(write), group(read)}),
        row(TxnOffsetCommitRequest{.transactional_id = "x", .group_id = "g", .topics = {{"t", {{}}}}},
            {transaction(write), group(read), topic(read)}),
        row(EndTxnRequest{.transactional_id = "x"}, {transaction(write)}),
    };
  }

  [[nodiscard]] std::vector<Row> guarded_rows() const {
    std::vector<Row> rows = log_rows();
    for (const auto& more : {admin_rows(), group_rows(), transaction_rows()}) rows.append_range(more);
    return rows;
  }

  // Each version is sent on a new connection.
  void expect(const Row& row, const std::function<std::unique_ptr<BareClient>()>& connect,
              const std::optional<Codes>& wanted) {
    for (std::int16_t version = row.api.versions.min; version <= row.api.versions.max; ++version) {
      create_topic("old");  // A row deletes it.
      EXPECT_EQ(row.send(*connect(), version), wanted) << row.api.name << " version " << version;
    }
  }
  void expect_of_alice(const Row& row, const Codes& wanted) {
    expect(row, [this] { return as("alice"); }, wanted);
  }

 private:
  Uuid id_ = create_topic("t");
};

TEST_F(AccessTable, HasARowForEveryRoute) {
  std::set<std::int16_t> routed;
  for (const auto& api : owner()->ask(ApiVersionsRequest{}).api_keys) routed.insert(api.api_key);
  std::set<std::int16_t> listed;
  for (const auto& rows : {open_rows(), trusted_rows(), guarded_rows()}) {
    for (const Row& row : rows) listed.insert(row.api.key);
  }
  EXPECT_EQ(routed, listed);
}

TEST_F(AccessTable, WithoutCredentialsOnlyLoggingInIsServed) {
  for (const Row& row : guarded_rows()) expect(row, [this] { return stranger(); }, std::nullopt);
  for (const Row& row : open_rows()) expect(row, [this] { return stranger(); }, Codes{});
}

TEST_F(AccessTable, AfterWrongCredentialsNothingIsServed) {
  const auto impostor = [this] {
    auto client = stranger();
    EXPECT_EQ(client->log_in("root", "alice-secret").error_code, ErrorCode::sasl_authentication_failed);
    return client;
  };
  for (const auto& rows : {open_rows(), trusted_rows(), guarded_rows()}) {
    for (const Row& row : rows) expect(row, impostor, std::nullopt);
  }
}

TEST_F(AccessTable, EachListedRightIsNeededAndTogetherTheySuffice) {
  for (const Row& row : guarded_rows()) {
    for (const Right& right : row.needs) grant(right.acl());
    expect_of_alice(row, {});
    for (const Right& right : row.needs) {
      revoke(AclFilter::only(right.acl()));
      expect_of_alice(row, {right.denial()});
      grant(right.acl());
    }
    revoke(AclFilter::every());
  }
}

TEST_F(AccessTable, DenyingOneRightBeatsAllowingEverything) {
  for (const Right& everything : {topic(Operation::all, "*"), group(Operation::all), transaction(Operation::all)}) {
    grant(everything.acl());
  }
  for (const Row& row : guarded_rows()) {
    for (const Right& right : row.needs) {
      if (right.resource == Resource::cluster) continue;
      grant(right.acl(Acl::Permission::deny));
      expect_of_alice(row, {right.denial()});
      revoke(AclFilter::only(right.acl(Acl::Permission::deny)));
    }
  }
}

TEST_F(AccessTable, SuperUsersAndTheOwnerNeedNoAcls) {
  for (const Row& row : guarded_rows()) {
    expect(row, [this] { return as("root"); }, Codes{});
    expect(row, [this] { return owner(); }, Codes{});
  }
}

TEST_F(AccessTable, TheDaemonsOwnRequestsAreClosedEvenToSuperUsers) {
  for (const Row& row : trusted_rows()) {
    expect(row, [this] { return stranger(); }, std::nullopt);
    expect(row, [this] { return as("root"); }, std::nullopt);
    expect(row, [this] { return owner(); }, Codes{});
  }
}

}  // namespace
}  // namespace antipode::broker
