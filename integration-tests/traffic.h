#pragma once

#include <atomic>
#include <cstdint>
#include <random>
#include <string>
#include <thread>

#include "integration-tests/harness/producer.h"
#include "integration-tests/samples.h"

namespace antipode::harness {

// Writes to a topic in the background: a plain producer, and a transactional one that aborts every third time or so.
// Either starts afresh after an error. What they really wrote is for the topic to say.
class Traffic {
 public:
  Traffic(std::string bootstrap, std::string topic, const Shape& shape, std::uint32_t seed);

  // Ends the last transaction. Throws unless there were plain writes, commits and aborts.
  void finish();

 private:
  void keep_writing(const std::stop_token& stop, bool transactional, std::uint32_t seed);
  void write_once(Producer& producer, bool transactional, std::mt19937& random);

  std::string bootstrap_;
  std::string topic_;
  Shape shape_;
  std::atomic<int> plain_writes_ = 0;
  std::atomic<int> commits_ = 0;
  std::atomic<int> aborts_ = 0;
  std::jthread plain_;
  std::jthread transactional_;
};

}  // namespace antipode::harness
