#include "app/local_node.h"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "base/log.h"
#include "net/connection.h"
#include "net/socket_network.h"
#include "protocol/cluster_messages.h"

namespace antipode::app {
namespace {

// Raises the limit as far as this user may.
std::size_t open_file_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace

Task<Result<std::unique_ptr<broker::Node>>> start_node(net::Runtime& runtime, config::Local local,
                                                       std::filesystem::path data_dir,
                                                       std::function<void(const storage::Store&)> before_cleaning) {
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files then acts as a full disk does.
  broker::NodeOptions options{.local = local, .data_dir = std::move(data_dir)};
  options.store.before_cleaning = std::move(before_cleaning);
  // Half for clients and a quarter for segments. The rest is for segments pinned by replies, and for flows.
  const std::size_t files = open_file_limit();
  options.limits.connections = std::min(options.limits.connections, files / 2);
  options.store.max_open_files = std::min<std::size_t>(files / 4, 16'384);
  const std::size_t connections = options.limits.connections;

  auto node = co_await broker::Node::open(runtime, std::move(options));
  if (!node) co_return node;
  if (const auto listening = (*node)->listen(runtime); !listening) co_return fail(listening.error());
  log::info("local logs '{}' are serving on {}, for up to {} connections", local.name, local.listen, connections);
  co_return node;
}

Task<Json> describe_node(net::Runtime& runtime, config::Local local, std::filesystem::path data_dir) {
  net::SocketNetwork network(runtime, broker::node_socket(data_dir));
  net::Connection connection(runtime, network, local.advertise);
  const auto metadata = co_await connection.call(protocol::MetadataRequest{});
  Json node{{"name", local.name},
            {"address", fmt::to_string(local.advertise)},
            {"serving", metadata.has_value()},
            {"cluster_id", nullptr},
            {"topics", nullptr},
            {"partitions", nullptr}};
  if (metadata) {
    std::size_t partitions = 0;
    for (const auto& topic : metadata->topics) partitions += topic.partitions.size();
    node.update({{"cluster_id", metadata->cluster_id.value_or("")},
                 {"topics", metadata->topics.size()},
                 {"partitions", partitions}});
  }
  co_return node;
}

}  // namespace antipode::app
