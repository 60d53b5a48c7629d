#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/loop.h"
#include "cluster/metadata.h"
#include "config/config.h"
#include "net/connection.h"

namespace antipode::cluster {

// Where time and connections come from: the real runtime, or a simulation.
struct Environment {
  Loop& loop;
  net::Network& network;
  net::Network* local = nullptr;  // Leads to the local logs, if there are any.
};

// A broker serves one request of a connection at a time, so work that must not wait for other work has its own.
enum class Purpose : std::uint8_t { metadata, offsets, topics, groups, takeover, journal_read, journal_write };

// One Kafka cluster: its latest metadata, and connections to its brokers.
class Cluster {
 public:
  Cluster(Environment environment, config::Cluster config);

  [[nodiscard]] Loop& loop() const { return environment_.loop; }
  [[nodiscard]] const std::string& name() const { return config_.name; }
  [[nodiscard]] const config::Cluster& config() const { return config_; }
  // What our connections and librdkafka's both log in with. Null if the cluster has neither TLS nor SASL.
  [[nodiscard]] const std::shared_ptr<net::Credentials>& credentials() const { return credentials_; }
  // Empty before the first refresh. Do not hold parts of it across a wait.
  [[nodiscard]] const Metadata& metadata() const { return metadata_; }

  // Reads metadata that is newer than this call. Callers share requests.
  Task<Result<>> refresh();
  // From now on, a cluster with another id at these addresses is an error. The first refresh does this too.
  void expect_id(std::string id) { metadata_.cluster_id = std::move(id); }
  [[nodiscard]] bool replaced() const { return replaced_; }

  net::Connection& connection(const Address& address, Purpose purpose);
  // The broker that last gave metadata. Requires a successful refresh.
  net::Connection& any_broker(Purpose purpose) { return connection(informant_, purpose); }
  [[nodiscard]] std::unique_ptr<net::Connection> new_connection(const Address& address) const;

  // Sends each broker its request, all at once.
  template <class Request>
  Task<std::map<Address, Result<typename Request::Response>>> call_each(std::map<Address, Request> requests,
                                                                        Purpose purpose, Duration hold = {}) {
    std::map<Address, Result<typename Request::Response>> responses;
    TaskGroup calls(loop());
    for (auto& [address, request] : requests) {
      calls.spawn(connection(address, purpose).call(std::move(request), hold), responses[address]);
    }
    co_await calls.join();
    co_return std::move(responses);
  }

 private:
  Task<> serve_refreshes();
  Task<Result<>> read_metadata();
  Task<> ask(Address address, std::optional<Result<>>& outcome, Signal& ended);

  Environment environment_;
  config::Cluster config_;
  std::shared_ptr<net::Credentials> credentials_;
  Metadata metadata_;
  Address informant_;
  bool replaced_ = false;
  std::map<std::pair<Address, Purpose>, std::unique_ptr<net::Connection>> connections_;
  std::uint64_t refreshes_wanted_ = 0;
  std::uint64_t refreshes_started_ = 0;
  std::uint64_t refreshes_ended_ = 0;
  Result<> last_refresh_;
  Signal refreshed_;
  TaskGroup tasks_;
};

}  // namespace antipode::cluster
