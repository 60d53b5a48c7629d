#include "broker/node.h"

#include "base/log.h"
#include "broker/acl_store.h"
#include "broker/configs_api.h"
#include "broker/fetch_api.h"
#include "broker/mirror_api.h"
#include "broker/offsets_api.h"
#include "broker/produce_api.h"
#include "broker/router.h"
#include "broker/topics_api.h"
#include "broker/transaction_api.h"
#include "net/in_process.h"

namespace antipode::broker {
namespace {

// All that answers requests. It goes before the store closes.
class Services {
 public:
  Services(Loop& loop, const NodeOptions& options, const Catalog& catalog, Table& transactions,
           std::unique_ptr<GroupService> groups, Table* acls)
      : groups_(std::move(groups)),
        coordinator_(loop, catalog.store(), transactions, *groups_),
        produce_(loop, catalog, coordinator_),
        mirror_(catalog),
        fetch_(loop, catalog),
        offsets_(catalog),
        topics_(loop, catalog, *groups_, options.local.advertise),
        configs_(loop, catalog),
        transactions_(catalog, coordinator_, *groups_),
        acls_(loop, acls),
        authoriser_(loop, acls_, options.local.super_users),
        logins_(loop, {options.local.users, options.local.keytab}, options.login_session),
        router_(options.local.authenticates() ? std::optional(Guard{logins_, authoriser_, catalog}) : std::nullopt),
        server_(loop, router_, options.limits) {
    add_routes();
  }

  Result<> recover() {
    return acls_.load().and_then([this] { return coordinator_.recover(); });
  }
  [[nodiscard]] const Logins& logins() const { return logins_; }
  [[nodiscard]] bool has_acls() const { return acls_.acls().size() > 0; }
  net::Server& server() { return server_; }

 private:
  void add_routes() {
    using namespace protocol;
    constexpr RouteOptions waiting{.manner = net::Manner::waiting};
    // Older librdkafka turns compression off unless Produce is listed from version 0, so Kafka does the same.
    router_.add_all<ProduceRequest>(
        produce_, {.manner = net::Manner::overlapping, .max_bytes = max_request_bytes, .advertise_from = 0});
    router_.add_for<Audience::trusted, OpenMirrorRequest>(mirror_);
    router_.add_for<Audience::trusted, AppendMirrorRequest>(
        mirror_, {.manner = net::Manner::overlapping, .max_bytes = net::max_frame_bytes});
    router_.add_all<FetchRequest>(fetch_, waiting);
    router_.add_all<ListOffsetsRequest, OffsetForLeaderEpochRequest, DeleteRecordsRequest>(offsets_);
    router_.add_all<MetadataRequest, FindCoordinatorRequest>(topics_);
    router_.add_all<CreateTopicsRequest, CreatePartitionsRequest, DeleteTopicsRequest>(topics_);
    router_.add_all<DescribeConfigsRequest, AlterConfigsRequest, IncrementalAlterConfigsRequest>(configs_);
    router_.add_all<InitProducerIdRequest, AddPartitionsToTxnRequest, EndTxnRequest>(transactions_);
    router_.add_all<AddOffsetsToTxnRequest, TxnOffsetCommitRequest>(transactions_);
    router_.add_all<DescribeAclsRequest, CreateAclsRequest, DeleteAclsRequest>(acls_);
    add_group_routes<JoinGroupRequest, SyncGroupRequest>({.manner = waiting.manner, .max_bytes = max_request_bytes});
    add_group_routes<HeartbeatRequest, LeaveGroupRequest, ListGroupsRequest, DescribeGroupsRequest>({});
    add_group_routes<OffsetCommitRequest, OffsetFetchRequest, OffsetDeleteRequest, DeleteGroupsRequest>({});
  }

  template <class... Requests>
  void add_group_routes(RouteOptions options) {
    const auto handler = [this](auto request, const Call& call) {
      return groups_->handle(std::move(request), group_caller(call));
    };
    (router_.add<Requests>(handler, options), ...);
  }

  std::unique_ptr<GroupService> groups_;
  Coordinator coordinator_;
  ProduceApi produce_;
  MirrorApi mirror_;
  FetchApi fetch_;
  OffsetsApi offsets_;
  TopicsApi topics_;
  ConfigsApi configs_;
  TransactionApi transactions_;
  AclStore acls_;
  Authoriser authoriser_;
  Logins logins_;
  Router router_;
  net::Server server_;
};

class LocalNode final : public Node {
 public:
  LocalNode(Loop& loop, NodeOptions options, std::unique_ptr<storage::Store> store)
      : loop_(loop),
        options_(std::move(options)),
        store_(std::move(store)),
        catalog_(*store_, options_.store.defaults),
        network_(loop, [this](const net::Accept& accept) { serve(accept, true); }) {}

  Task<Result<>> recover() {
    std::vector tables{std::pair("groups", &groups_), std::pair("transactions", &transactions_)};
    if (options_.local.authenticates()) tables.emplace_back("acls", &acls_);
    for (const auto& [name, table] : tables) {
      auto opened = co_await Table::open(loop_, *store_, name);
      if (!opened) co_return fail(opened.error());
      *table = std::move(*opened);
    }
    auto groups = open_group_service(loop_, *groups_, catalog_);
    if (!groups) co_return fail(groups.error());
    services_ = std::make_unique<Services>(loop_, options_, catalog_, *transactions_, std::move(*groups), acls_.get());
    co_return services_->recover();
  }

  Result<> listen(net::Runtime& runtime) override {
    if (auto usable = services_->logins().check(); !usable) return usable;
    if (options_.local.authenticates() && options_.local.super_users.empty() && !services_->has_acls()) {
      log::warning("local logs have no ACLs and no super_users to add any, so clients can log in but do nothing");
    }
    auto open = runtime.listen(options_.local.listen, options_.local.tls, max_request_bytes,
                               [this](const net::Accept& accept) { serve(accept, false); });
    if (!open) return fail(open.error().what, "stop whatever uses that port, or set another under [local] as 'listen'");
    auto own = runtime.listen_local(node_socket(options_.data_dir),
                                    [this](const net::Accept& accept) { serve(accept, true); });
    if (!own) return fail(own.error());
    listeners_ = {std::move(*open), std::move(*own)};
    return {};
  }

  net::Network& network() override { return network_; }

  void serve(const net::Accept& accept, bool trusted) override {
    if (services_) services_->server().serve(accept, trusted);
  }

  Task<Result<>> stop() override {
    listeners_.clear();
    services_.reset();
    return store_->close();
  }

 private:
  Loop& loop_;
  NodeOptions options_;
  std::unique_ptr<storage::Store> store_;
  Catalog catalog_;
  std::unique_ptr<Table> groups_;
  std::unique_ptr<Table> transactions_;
  std::unique_ptr<Table> acls_;  // Null while authentication is off.
  net::InProcessNetwork network_;
  std::unique_ptr<Services> services_;
  std::vector<std::shared_ptr<void>> listeners_;
};

}  // namespace

Task<Result<std::unique_ptr<Node>>> Node::open(Loop& loop, NodeOptions options) {
  options.limits.frame_bytes = max_request_bytes;
  options.store.folder = options.data_dir / "logs";
  options.store.defaults.insert(options.local.topic_config.begin(), options.local.topic_config.end());
  auto store = co_await storage::Store::open(loop, options.store);
  if (!store) co_return fail(store.error());
  auto node = std::make_unique<LocalNode>(loop, std::move(options), std::move(*store));
  if (const auto recovered = co_await node->recover(); !recovered) co_return fail(recovered.error());
  co_return std::move(node);
}

}  // namespace antipode::broker
