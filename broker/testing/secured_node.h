#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <deque>

#include "base/testing/virtual_loop.h"
#include "broker/node.h"
#include "net/in_process.h"
#include "protocol/acl_messages.h"
#include "protocol/cluster_messages.h"
#include "protocol/sasl_messages.h"

namespace antipode::broker {

// Sends exactly what it is told to, one request at a time.
class BareClient final : private net::Channel::Listener {
 public:
  BareClient(Loop& loop, net::Network& network) : loop_(loop), news_(loop), channel_(network.connect({}, *this)) {}

  // Nothing if the node hangs up instead.
  std::optional<Slice> exchange(protocol::Frame frame) {
    channel_->send(std::move(frame));
    loop_.run(news_.wait_for(1min, [this] { return closed_ || reply_; }));
    return std::exchange(reply_, std::nullopt);
  }

  template <class Request>
  std::optional<typename Request::Response> try_ask(const Request& request,
                                                    std::int16_t version = Request::api.versions.max) {
    return exchange(protocol::encode_request(request, version, 1)).transform([&](const Slice& reply) {
      return protocol::decode_response<Request>(reply, version).value();
    });
  }
  template <class Request>
  Request::Response ask(const Request& request, std::int16_t version = Request::api.versions.max) {
    return try_ask(request, version).value();  // NOLINT(bugprone-unchecked-optional-access): throwing fails the test.
  }

  protocol::SaslAuthenticateResponse log_in(const std::string& user, const std::string& password) {
    ask(protocol::SaslHandshakeRequest{"PLAIN"});
    return ask(protocol::SaslAuthenticateRequest{Slice('\0' + user + '\0' + password)});
  }

  [[nodiscard]] bool closed() const { return closed_; }

 private:
  void on_frame(Slice frame) override {
    reply_ = std::move(frame);
    news_.notify();
  }
  void on_close(Error /*error*/) override {
    closed_ = true;
    news_.notify();
  }

  Loop& loop_;
  Signal news_;
  std::optional<Slice> reply_;
  bool closed_ = false;
  std::unique_ptr<net::Channel> channel_;
};

// A node on a virtual clock with the users alice, bob and root, of whom the last is a super user. Each one's password
// is "NAME-secret".
class SecuredNode : public ::testing::Test {
 protected:
  SecuredNode() {
    std::string name = std::filesystem::temp_directory_path() / "antipode-access-XXXXXX";
    options.data_dir = ::mkdtemp(name.data());
    for (const std::string user : {"alice", "bob", "root"}) options.local.users.emplace(user, Secret(user + "-secret"));
    options.local.super_users = {"User:root"};
    restart();
  }
  ~SecuredNode() override {
    node.reset();
    std::filesystem::remove_all(options.data_dir);
  }

  // As after a kill.
  void restart() {
    node.reset();
    node = loop.run(Node::open(loop, options)).value();
  }

  std::unique_ptr<BareClient> stranger() { return std::make_unique<BareClient>(loop, outside_); }
  std::unique_ptr<BareClient> owner() { return std::make_unique<BareClient>(loop, node->network()); }
  std::unique_ptr<BareClient> as(const std::string& user) {
    auto client = stranger();
    EXPECT_EQ(client->log_in(user, user + "-secret").error_code, protocol::ErrorCode::none);
    return client;
  }

  Uuid create_topic(const std::string& name) {
    return owner()->ask(protocol::CreateTopicsRequest{.topics = {{name, 1, 1}}}).topics.at(0).topic_id;
  }
  void grant(const Acl& acl) {
    EXPECT_EQ(as("root")->ask(protocol::CreateAclsRequest{{protocol::AclBinding::of(acl)}}).results.at(0).error_code,
              protocol::ErrorCode::none);
  }
  void revoke(const protocol::AclFilter& filter) { as("root")->ask(protocol::DeleteAclsRequest{{filter}}); }

  testing::VirtualLoop loop;
  NodeOptions options;
  std::unique_ptr<Node> node;

 private:
  net::InProcessNetwork outside_{loop, [this](const net::Accept& accept) { node->serve(accept, false); }};
};

}  // namespace antipode::broker
