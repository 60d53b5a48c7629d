#include "integration-tests/failover/applications.h"

#include <fmt/format.h>

#include "integration-tests/harness/client.h"

namespace antipode::harness {
namespace {

void produce(const std::stop_token& stop, const TopicAt& topic, ClientLogs& logs) {
  while (!stop.stop_requested()) {
    try {
      Producer producer(topic.bootstrap(), {{"message.timeout.ms", "3000"}, {"linger.ms", "0"}});
      for (int sent = 0; !stop.stop_requested(); ++sent) {
        Records one = distinct_records(1);
        one.front().partition = sent % TopicAt::partitions;
        producer.write(topic.name(), one);
        logs.acknowledged.add(label(one.front()));
        std::this_thread::sleep_for(20ms);
      }
    } catch (const Failure& failure) {
      fmt::print("a producer has no acknowledgement: {}\n", failure.what());
    }
  }
}

// It commits each record before it polls again, so a rebalance repeats at most the one in hand.
void consume(const std::stop_token& stop, const TopicAt& topic, const std::string& group, ClientLogs& logs) {
  const GroupMember member(topic.bootstrap(), group, topic.name(),
                           {{"session.timeout.ms", "6000"}, {"heartbeat.interval.ms", "300"}});
  while (!stop.stop_requested()) {
    const Owned<rd_kafka_message_t, rd_kafka_message_destroy> message(rd_kafka_consumer_poll(member.client(), 50));
    if (!message || message->err != RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    const std::string value(static_cast<const char*>(message->payload), message->len);
    const std::string line = label({.partition = message->partition, .value = value});
    logs.processed.add(line);
    if (rd_kafka_commit_message(member.client(), message.get(), 0) == RD_KAFKA_RESP_ERR_NO_ERROR) {
      logs.committed.add(line);
    }
  }
}

}  // namespace

void ClientLog::add(std::string line) {
  const std::scoped_lock lock(mutex_);
  lines_.push_back(std::move(line));
}

Labels ClientLog::lines() const {
  const std::scoped_lock lock(mutex_);
  return lines_;
}

Applications::Applications(const TopicAt& topic, const std::string& group, ClientLogs& logs) {
  for (int count = 0; count < 2; ++count) {
    producers_.emplace_back(produce, topic, std::ref(logs));
    consumers_.emplace_back(consume, topic, group, std::ref(logs));
  }
}

void Applications::ask_to_stop() {
  for (std::jthread& thread : producers_) thread.request_stop();
  for (std::jthread& thread : consumers_) thread.request_stop();
}

}  // namespace antipode::harness
