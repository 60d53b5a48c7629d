// librdkafka's transactions.
#include "integration-tests/clients/served.h"

namespace antipode::harness {
namespace {

using testing::IsEmpty;

struct ClientTransactions : Served {
  ClientTransactions() { admin.create_topic(topic, {.partitions = 2}); }

  // Gives the records that it wrote, and leaves the transaction open.
  Records begin_and_write(Producer& producer) const {
    const Records records = distinct_records(10, {.partitions = 2});
    producer.begin();
    producer.write(topic, records);
    return records;
  }
  void expect_committed(const Records& records) const {
    wait_until("no transaction is open", [&] { return !admin.has_open_transaction(topic); });
    EXPECT_EQ(committed_values(topic), values_of(records));
  }

  const Properties writer{{"transactional.id", "writer"}};
};

TEST_F(ClientTransactions, ReadCommittedSkipsAbortedRecordsAndStopsAtOpenOnes) {
  Producer first(bootstrap, writer);
  Producer second(bootstrap, {{"transactional.id", "other"}});
  const Records kept = begin_and_write(first);
  const Records aborted = begin_and_write(second);
  EXPECT_THAT(committed_values(topic), IsEmpty());
  second.abort();
  first.commit();
  expect_committed(kept);
  node.crash();
  expect_committed(kept);
  EXPECT_EQ(values_of(read_topic(bootstrap, topic)), values_of(kept + aborted));
}

TEST_F(ClientTransactions, AnOpenOneCanStillEndAfterAKill) {
  Producer producer(bootstrap, writer);
  const Records kept = begin_and_write(producer);
  node.crash();
  EXPECT_THAT(committed_values(topic), IsEmpty());
  producer.commit();
  node.crash();
  begin_and_write(producer);
  node.crash();
  producer.abort();
  expect_committed(kept);
}

TEST_F(ClientTransactions, ASuccessorFencesItsPredecessorEvenAcrossAKill) {
  Producer zombie(bootstrap, writer);
  begin_and_write(zombie);
  Producer successor(bootstrap, writer);
  node.crash();
  EXPECT_THAT([&] { zombie.commit(); }, fails_with("fenced"));
  const Records kept = begin_and_write(successor);
  successor.commit();
  expect_committed(kept);
}

TEST_F(ClientTransactions, OneThatOutlastsItsTimeoutIsAborted) {
  Producer slow(bootstrap, {{"transactional.id", "slow"}, {"transaction.timeout.ms", "2000"}});
  begin_and_write(slow);
  const Records later = distinct_records(4, {.partitions = 2});
  Producer(bootstrap).write(topic, later);
  node.crash();
  expect_committed(later);
  EXPECT_THROW(slow.commit(), Failure);
  expect_committed(later);
}

TEST_F(ClientTransactions, AGroupsPositionMovesWithTheOutputOrNotAtAll) {
  admin.create_topic("input");
  Producer(bootstrap).write("input", distinct_records(10));
  GroupMember member(bootstrap, group, "input");
  Producer producer(bootstrap, writer);
  const auto copy = [&](std::size_t count) {
    const Records records = member.consume(count);
    producer.begin();
    producer.write(topic, records);
    producer.send_position(member);
    return records;
  };
  const Records kept = copy(4);
  node.crash();
  producer.commit();
  EXPECT_EQ(admin.committed(group, "input").value_or(Commit{}).offset, 4);
  copy(3);
  producer.abort();
  node.crash();
  EXPECT_EQ(admin.committed(group, "input").value_or(Commit{}).offset, 4);
  expect_committed(kept);
}

}  // namespace
}  // namespace antipode::harness
