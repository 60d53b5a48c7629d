#pragma once

#include <string>
#include <utility>

#include "broker/call.h"
#include "broker/catalog.h"
#include "protocol/cluster_messages.h"

namespace antipode::broker {

// Says where things are, and creates, grows and deletes topics.
class TopicsApi {
 public:
  TopicsApi(Loop& loop, const Catalog& catalog, GroupService& groups, Address advertised)
      : loop_(loop), catalog_(catalog), groups_(groups), advertised_(std::move(advertised)) {}

  Task<protocol::MetadataResponse> handle(protocol::MetadataRequest request, Call& call);
  protocol::FindCoordinatorResponse handle(const protocol::FindCoordinatorRequest& request, Call& call);
  Task<protocol::CreateTopicsResponse> handle(protocol::CreateTopicsRequest request, Call& call);
  Task<protocol::CreatePartitionsResponse> handle(protocol::CreatePartitionsRequest request, Call& call);
  Task<protocol::DeleteTopicsResponse> handle(protocol::DeleteTopicsRequest request, Call& call);

 private:
  Task<protocol::MetadataResponse::Topic> look_up(protocol::MetadataRequest::Topic asked, bool may_create);
  Task<protocol::CreateTopicsResponse::Topic> create(protocol::CreateTopicsRequest::Topic asked, bool rehearse);

  Loop& loop_;
  const Catalog& catalog_;
  GroupService& groups_;
  Address advertised_;
};

}  // namespace antipode::broker
