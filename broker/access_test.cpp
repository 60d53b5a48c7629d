#include <gmock/gmock.h>

#include "broker/testing/batches.h"
#include "broker/testing/secured_node.h"
#include "protocol/acl_set.h"
#include "protocol/group_messages.h"
#include "protocol/log_messages.h"
#include "protocol/transaction_messages.h"

namespace antipode::broker {
namespace {

using namespace protocol;
using enum ErrorCode;
using Operation = Acl::Operation;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::SizeIs;

Acl alice_may(Operation operation, std::string name, Acl::Resource resource = Acl::Resource::topic) {
  return {.resource = resource, .name = std::move(name), .principal = "User:alice", .operation = operation};
}

class Access : public SecuredNode {
 protected:
  [[nodiscard]] ProduceRequest produce(std::int16_t acks = -1) const {
    const RecordSet records{.body = batch_of({{.timestamp = loop.wall_ms(), .value = "v"}}, {})};
    return {.acks = acks, .topic_data = {{"mine", mine, {{0, records}}}, {"theirs", theirs, {{0, records}}}}};
  }
  std::int64_t end_of(const std::string& topic) {
    const ListOffsetsRequest request{.topics = {{topic, {{.timestamp = -1}}}}};
    return owner()->ask(request).topics.at(0).partitions.at(0).offset;
  }
  [[nodiscard]] static FetchRequest::Topic from_start(Uuid id) {
    return {.topic_id = id, .partitions = {{.partition_max_bytes = 1 << 20}}};
  }

  Uuid mine = create_topic("mine");
  Uuid theirs = create_topic("theirs");
};

TEST_F(Access, OnlyTheAllowedPartOfARequestTakesEffect) {
  grant(alice_may(Operation::write, "mine"));
  const auto response = as("alice")->ask(produce());

  EXPECT_EQ(response.responses.at(0).partition_responses.at(0).error_code, none);
  EXPECT_EQ(response.responses.at(1).partition_responses.at(0).error_code, topic_authorization_failed);
  EXPECT_EQ(end_of("mine"), 1);
  EXPECT_EQ(end_of("theirs"), 0);
}

TEST_F(Access, ADeniedProducerThatWantsNoAnswerIsHungUpOn) {
  const auto alice = as("alice");
  EXPECT_FALSE(alice->try_ask(produce(0)));
  EXPECT_TRUE(alice->closed());
}

TEST_F(Access, ADeniedRequestIsBoundByTheLimitsOfAnAllowedOne) {
  ProduceRequest request = produce();
  request.topic_data.at(0).partition_data.resize(storage::max_partitions + 1);
  EXPECT_FALSE(as("alice")->try_ask(request));
  EXPECT_EQ(end_of("theirs"), 0);
}

TEST_F(Access, ATopicIsJudgedByItsIdWhateverNameComesWithIt) {
  grant(alice_may(Operation::all, "mine"));
  const auto alice = as("alice");

  EXPECT_EQ(alice->ask(DeleteTopicsRequest{.topics = {{"mine", theirs}}}).responses.at(0).error_code,
            topic_authorization_failed);
  const auto described = alice->ask(MetadataRequest{.topics = {{{theirs, "mine"}}}}).topics.at(0);
  EXPECT_EQ(described.error_code, topic_authorization_failed);
  EXPECT_NE(described.name, "theirs");
}

TEST_F(Access, AFetchSessionDoesNotOutliveItsRight) {
  grant(alice_may(Operation::read, "mine"));
  const auto alice = as("alice");
  const auto session = alice->ask(FetchRequest{.session_epoch = 0, .topics = {from_start(mine)}}).session_id;
  ASSERT_EQ(alice->ask(FetchRequest{.session_id = session, .session_epoch = 1}).error_code, none);

  revoke(AclFilter::every());
  owner()->ask(produce());

  const auto next = alice->ask(FetchRequest{.session_id = session, .session_epoch = 2});
  EXPECT_EQ(next.error_code, fetch_session_id_not_found);
  EXPECT_THAT(next.responses, IsEmpty());
}

TEST_F(Access, AFetchWithADeniedTopicGetsTheRestAndNoSession) {
  grant(alice_may(Operation::read, "mine"));
  owner()->ask(produce());
  const auto response =
      as("alice")->ask(FetchRequest{.session_epoch = 0, .topics = {from_start(theirs), from_start(mine)}});

  EXPECT_EQ(response.session_id, 0);
  EXPECT_FALSE(response.responses.at(0).partitions.at(0).records.body.empty());
  EXPECT_EQ(response.responses.at(1).topic_id, theirs);
  EXPECT_EQ(response.responses.at(1).partitions.at(0).error_code, topic_authorization_failed);
}

TEST_F(Access, ListsShowOnlyWhatMayBeDescribed) {
  for (const char* group : {"ours", "others"}) {
    owner()->ask(OffsetCommitRequest{.group_id = group, .topics = {{"mine", {{}}}, {"theirs", {{}}}}});
  }
  grant(alice_may(Operation::read, "mine"));
  grant(alice_may(Operation::read, "ours", Acl::Resource::group));
  const auto alice = as("alice");

  const auto topics = alice->ask(MetadataRequest{.include_topic_authorized_operations = true}).topics;
  ASSERT_THAT(topics, ElementsAre(Field(&MetadataResponse::Topic::name, "mine")));
  EXPECT_EQ(topics[0].topic_authorized_operations, Operations::of({Operation::read, Operation::describe}).bits);
  EXPECT_THAT(alice->ask(MetadataRequest{.topics = {{{.name = "theirs"}}}}, 0).topics, SizeIs(1));
  EXPECT_THAT(alice->ask(ListGroupsRequest{}).groups, ElementsAre(Field(&ListGroupsResponse::Group::group_id, "ours")));
  const auto only_mine = ElementsAre(Field(&OffsetFetchResponse::Topic::name, "mine"));
  EXPECT_THAT(alice->ask(OffsetFetchRequest{.groups = {{"ours"}}}).groups.at(0).topics, only_mine);
  EXPECT_THAT(alice->ask(OffsetFetchRequest{.group_id = "ours"}, 7).topics, only_mine);
}

TEST_F(Access, AskingForAMissingTopicCreatesItOnlyWithTheRightTo) {
  const MetadataRequest request{.topics = {{{.name = "new"}}}};
  grant(alice_may(Operation::write, "new"));
  EXPECT_EQ(as("alice")->ask(request).topics.at(0).error_code, topic_authorization_failed);
  EXPECT_THAT(owner()->ask(MetadataRequest{}).topics, SizeIs(2));

  grant(alice_may(Operation::create, std::string(cluster_name), Acl::Resource::cluster));
  EXPECT_EQ(as("alice")->ask(request).topics.at(0).error_code, none);
}

TEST_F(Access, WritingToAnyTopicGivesAProducerId) {
  grant(alice_may(Operation::write, "mine"));
  EXPECT_EQ(as("alice")->ask(InitProducerIdRequest{}).error_code, none);
  EXPECT_EQ(as("bob")->ask(InitProducerIdRequest{}).error_code, cluster_authorization_failed);
}

TEST_F(Access, AclsAndTheirRemovalSurviveAKill) {
  grant(alice_may(Operation::write, "mine"));
  grant(alice_may(Operation::write, "theirs"));
  revoke(AclFilter::only(alice_may(Operation::write, "theirs")));
  restart();

  as("alice")->ask(produce());
  EXPECT_EQ(end_of("mine"), 1);
  EXPECT_EQ(end_of("theirs"), 0);
}

TEST_F(Access, ABadAclIsRefusedAndTheOthersAreStored) {
  const Acl untyped{.name = "mine", .principal = "alice"};
  const auto results =
      as("root")
          ->ask(CreateAclsRequest{{AclBinding::of(untyped), AclBinding::of(alice_may(Operation::read, "mine"))}})
          .results;

  EXPECT_EQ(results.at(0).error_code, invalid_request);
  EXPECT_EQ(results.at(1).error_code, none);
  EXPECT_THAT(owner()->ask(DescribeAclsRequest{AclFilter::every()}).resources.at(0).acls, SizeIs(1));
}

TEST_F(Access, WithAuthenticationOffThereAreNoAclsAndAnyoneMayWrite) {
  options.local.users.clear();
  restart();
  EXPECT_EQ(stranger()->ask(DescribeAclsRequest{AclFilter::every()}).error_code, security_disabled);
  stranger()->ask(produce());
  EXPECT_EQ(end_of("theirs"), 1);
}

using LoggingIn = SecuredNode;

TEST_F(LoggingIn, AnUnknownUserIsToldTheSameAsOneWithAWrongPassword) {
  const auto unknown = stranger()->log_in("mallory", "alice-secret");
  EXPECT_EQ(unknown.error_code, sasl_authentication_failed);
  EXPECT_EQ(unknown.error_message, stranger()->log_in("alice", "wrong").error_message);
}

TEST_F(LoggingIn, ALoginEndsUnlessItIsRenewed) {
  const auto renewing = stranger();
  const auto lapsing = as("alice");
  EXPECT_EQ(renewing->log_in("alice", "alice-secret").session_lifetime_ms, to_ms(1h));
  for (int round = 0; round < 11; ++round) {
    loop.run_for(5min);
    ASSERT_TRUE(lapsing->try_ask(MetadataRequest{}) && renewing->try_ask(MetadataRequest{}));
  }
  EXPECT_EQ(renewing->log_in("alice", "alice-secret").error_code, none);
  loop.run_for(6min);

  EXPECT_TRUE(renewing->try_ask(MetadataRequest{}));
  EXPECT_FALSE(lapsing->try_ask(MetadataRequest{}));
}

TEST_F(LoggingIn, RenewingAsAnotherUserOrWronglyEndsTheLogin) {
  for (const auto& [user, password] : {std::pair("root", "root-secret"), std::pair("alice", "wrong")}) {
    const auto alice = as("alice");
    EXPECT_EQ(alice->log_in(user, password).error_code, sasl_authentication_failed);
    EXPECT_FALSE(alice->try_ask(MetadataRequest{}));
  }
}

TEST_F(LoggingIn, AHandshakeAloneGivesNothing) {
  const auto client = stranger();
  client->ask(SaslHandshakeRequest{"SCRAM-SHA-256"});
  client->ask(SaslAuthenticateRequest{Slice("n,,n=root,r=abc")});
  EXPECT_FALSE(client->try_ask(MetadataRequest{}));
}

TEST_F(LoggingIn, AnUnknownMechanismGetsTheListOfOurs) {
  const auto response = stranger()->ask(SaslHandshakeRequest{"GSSAPI"});
  EXPECT_EQ(response.error_code, unsupported_sasl_mechanism);
  EXPECT_THAT(response.mechanisms, ElementsAre("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"));
}

TEST_F(LoggingIn, OldClientsSendBareTokens) {
  using namespace std::string_literals;
  const auto client = stranger();
  client->ask(SaslHandshakeRequest{"PLAIN"}, 0);
  EXPECT_EQ(client->exchange({Slice("\0\0\0\x0F\0bob\0bob-secret"s)}), Slice(""s));
  EXPECT_TRUE(client->try_ask(MetadataRequest{}));
}

TEST_F(LoggingIn, AStrangerHasTenSecondsHoweverBusyItIs) {
  const auto client = stranger();
  const auto alice = as("alice");
  for (int second = 0; second < 9; ++second) {
    loop.run_for(1s);
    ASSERT_TRUE(client->try_ask(ApiVersionsRequest{}));
  }
  loop.run_for(2s);
  EXPECT_TRUE(client->closed());
  EXPECT_FALSE(alice->closed());
}

TEST_F(LoggingIn, ACrowdOfStrangersPushesOutItsOldestAndNoUser) {
  options.limits.strangers = 2;
  restart();
  const auto alice = as("alice");
  const std::array crowd{stranger(), stranger()};

  EXPECT_TRUE(as("bob")->try_ask(MetadataRequest{}));
  EXPECT_TRUE(crowd[0]->closed());
  EXPECT_FALSE(crowd[1]->closed());
  EXPECT_FALSE(alice->closed());
}

}  // namespace
}  // namespace antipode::broker
