#include "integration-tests/traffic.h"

#include <fmt/format.h>

#include "integration-tests/harness/wait.h"

namespace antipode::harness {

Traffic::Traffic(std::string bootstrap, std::string topic, const Shape& shape, std::uint32_t seed)
    : bootstrap_(std::move(bootstrap)),
      topic_(std::move(topic)),
      shape_(shape),
      plain_([this, seed](const std::stop_token& stop) { keep_writing(stop, false, seed); }),
      transactional_([this, seed](const std::stop_token& stop) { keep_writing(stop, true, seed + 1); }) {}

void Traffic::finish() {
  wait_until("the traffic has been of every kind", [&] { return plain_writes_ > 0 && commits_ > 0 && aborts_ > 0; });
  plain_ = {};
  transactional_ = {};
  // Taking over the id aborts a transaction that an error left open.
  const Producer successor(bootstrap_, {{"transactional.id", topic_}});
}

void Traffic::keep_writing(const std::stop_token& stop, bool transactional, std::uint32_t seed) {
  std::mt19937 random(seed);
  Properties settings{{"linger.ms", "1"}, {"compression.type", transactional ? "lz4" : "none"}};
  if (transactional) settings["transactional.id"] = topic_;
  while (!stop.stop_requested()) {
    try {
      Producer producer(bootstrap_, settings);
      while (!stop.stop_requested()) write_once(producer, transactional, random);
    } catch (const Failure& failure) {
      fmt::print("a writer starts afresh after: {}\n", failure.what());
      std::this_thread::sleep_for(100ms);
    }
  }
}

void Traffic::write_once(Producer& producer, bool transactional, std::mt19937& random) {
  std::this_thread::sleep_for(Duration(random() % 20));
  if (transactional) producer.begin();
  producer.write(topic_, distinct_records(1 + static_cast<int>(random() % 60), shape_));
  if (!transactional) {
    ++plain_writes_;
  } else if (random() % 3 == 0) {
    producer.abort();
    ++aborts_;
  } else {
    producer.commit();
    ++commits_;
  }
}

}  // namespace antipode::harness
