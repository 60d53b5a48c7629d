#pragma once

#include <functional>
#include <string>
#include <vector>

#include "broker/call.h"
#include "broker/catalog.h"
#include "protocol/cluster_messages.h"

namespace antipode::broker {

// Every key's value in force, with each layer that has one as a synonym.
[[nodiscard]] std::vector<protocol::DescribeConfigsResponse::Config> describe_settings(
    const storage::Settings& own, const storage::Settings& defaults);

// Shows and changes the settings of topics, and shows the node's.
class ConfigsApi {
 public:
  using Revise = std::function<Result<storage::Settings>(const storage::Settings&)>;

  ConfigsApi(Loop& loop, const Catalog& catalog) : catalog_(catalog), revised_(loop) {}

  protocol::DescribeConfigsResponse handle(const protocol::DescribeConfigsRequest& request, Call& call);
  Task<protocol::IncrementalAlterConfigsResponse> handle(protocol::IncrementalAlterConfigsRequest request, Call& call);
  Task<protocol::IncrementalAlterConfigsResponse> handle(protocol::AlterConfigsRequest request, Call& call);

  // Changes one topic's settings. Calls take turns, so that none undoes another.
  Task<Result<>> revise(std::string topic, Revise revision, bool rehearse);

 private:
  [[nodiscard]] Result<std::vector<protocol::DescribeConfigsResponse::Config>> describe(std::int8_t type,
                                                                                        const std::string& name) const;
  template <class Request>
  Task<protocol::IncrementalAlterConfigsResponse> alter(Request request, auto revision);

  const Catalog& catalog_;
  bool revising_ = false;
  Signal revised_;
};

}  // namespace antipode::broker
