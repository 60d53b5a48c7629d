#include "integration-tests/examples/cassandra.h"

#include <fmt/format.h>

namespace antipode::harness {
namespace {

constexpr std::string_view settings = R"(
listen_address: 127.0.0.1
rpc_address: 127.0.0.1
native_transport_port: {port}
storage_port: {peer_port}
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters: [seeds: "127.0.0.1:{peer_port}"]
endpoint_snitch: SimpleSnitch
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
num_tokens: 1
commitlog_sync: periodic
commitlog_sync_period: 10s
read_request_timeout: 60s
range_request_timeout: 60s
write_request_timeout: 60s
)";

}  // namespace

Cassandra::Cassandra() {
  server_.await("Cassandra serves", [&] { return port_.accepts_connections(); });
}

Arguments Cassandra::command() const {
  const Path file = scratch_.path() / "cassandra.yaml";
  write_file(file, fmt::format(settings, fmt::arg("port", port_.number()), fmt::arg("peer_port", peer_port_.number())));
  return project_.command(
      {"@" + (folder_ / "jvm.options").string(), "-javaagent:" + (project_.jars() / "jamm-0.4.0.jar").string(),
       "-Dlogback.configurationFile=" + (folder_ / "logback.xml").string(),
       "-Dcassandra.config=file://" + file.string(), "-Dcassandra.storagedir=" + scratch_.path().string(),
       "org.apache.cassandra.service.CassandraDaemon"});
}

}  // namespace antipode::harness
