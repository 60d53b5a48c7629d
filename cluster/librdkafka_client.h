#pragma once

#include <librdkafka/rdkafka.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/loop.h"
#include "base/result.h"
#include "cluster/librdkafka_security.h"
#include "config/config.h"

namespace antipode::cluster {

template <class T, auto Destroy>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Destroy), Destroy>>;
using TopicHandle = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using Properties = std::map<std::string, std::string>;

// What one member of a pool is made from.
struct ClientSettings {
  config::Cluster cluster;
  std::shared_ptr<net::Credentials> credentials;
  std::string name;  // Such as "antipode-consumer-0".
};

// One librdkafka handle. Its calls block, and all must come from one thread.
class Client {
 public:
  using Adjust = std::function<void(rd_kafka_conf_t*)>;

  // The cluster's own properties override `defaults`, and `adjust` has the last word. With no addresses in the
  // settings, it connects to nothing.
  static Result<std::unique_ptr<Client>> make(rd_kafka_type_t type, const ClientSettings& settings,
                                              const Properties& defaults, const Adjust& adjust = {});

  [[nodiscard]] rd_kafka_t* handle() const { return handle_.get(); }
  // Whether a password, key or certificate has been replaced since it was made.
  [[nodiscard]] bool outdated();
  // Waits for a broker to describe the topics in use.
  Result<> reach(Duration limit);
  // Serves callbacks, and tells whether a connection has failed since `reach` last succeeded.
  [[nodiscard]] bool troubled();
  // With the latest failure of a connection, where that says more than `detail`.
  [[nodiscard]] Error error(rd_kafka_resp_err_t code, std::string_view doing, std::string_view detail = {});

 private:
  std::string cluster_name_;
  std::shared_ptr<net::Credentials> credentials_;
  std::string stamp_;
  Time stamped_at_;
  Owned<rd_kafka_t, rd_kafka_destroy> handle_;
};

}  // namespace antipode::cluster
