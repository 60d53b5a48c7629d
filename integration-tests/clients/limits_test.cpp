// What a node does with too much, and with bytes that are not Kafka's protocol.
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <deque>
#include <optional>
#include <random>

#include "integration-tests/clients/served.h"

namespace antipode::harness {
namespace {

using namespace std::string_literals;

std::string big_endian(std::uint64_t number, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8U * bytes));
  return text;
}

// With correlation id 7 and no client id.
std::string request(int key, int version, const std::string& body) {
  const std::string rest = big_endian(key, 2) + big_endian(version, 2) + "\0\0\0\7\0\0"s + body;
  return big_endian(rest.size(), 4) + rest;
}

class Socket {
 public:
  explicit Socket(const Port& port) : socket_(port.connect()) {
    const timeval limit{.tv_sec = patience / 1s};
    if (socket_ < 0 || setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) != 0) {
      throw Failure("cannot connect to " + port.address());
    }
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(socket_); }

  // The reply without its length, or nothing if the node closes the connection. Throws if it does neither.
  [[nodiscard]] std::optional<std::string> exchange(const std::string& bytes) const {
    tell(bytes);
    const std::optional<std::string> length = receive(4);
    if (!length) return std::nullopt;
    std::size_t size = 0;
    for (const unsigned char byte : *length) size = (size << 8U) | byte;
    return receive(size);
  }
  void tell(const std::string& bytes) const { send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

 private:
  [[nodiscard]] std::optional<std::string> receive(std::size_t size) const {
    std::string bytes(size, '\0');
    const ssize_t got = recv(socket_, bytes.data(), size, MSG_WAITALL);
    if (got < 0 && errno == EAGAIN) throw Failure("the node neither answers nor closes the connection");
    return std::cmp_equal(got, size) ? std::optional(bytes) : std::nullopt;
  }

  int socket_;
};

struct ClientLimits : Served {
  static constexpr int api_versions = 18;

  ClientLimits() : Served({.open_files = 1024}) {}

  void expect_serving() const {
    const Records records = distinct_records(3);
    admin.create_topic("afterwards");
    Producer(bootstrap).write("afterwards", records);
    EXPECT_EQ(committed_values("afterwards"), values_of(records));
  }
};

TEST_F(ClientLimits, WhatIsNotKafkasProtocolClosesOnlyItsOwnConnection) {
  const Socket bystander(node.port());
  for (const std::string& bytes : {"GET / HTTP/1.1\r\n\r\n"s, "\x7f\xff\xff\xff"s, "\xff\xff\xff\xff"s, "\0\0\0\0"s,
                                   request(999, 0, ""), request(3, 99, ""), request(3, 1, "\x7f\xff\xff\xff")}) {
    EXPECT_EQ(Socket(node.port()).exchange(bytes), std::nullopt) << testing::PrintToString(bytes);
  }
  EXPECT_NE(bystander.exchange(request(api_versions, 0, "")), std::nullopt);
  EXPECT_THAT(node.antipode().log(), HasSubstr("over the limit"));
}

TEST_F(ClientLimits, AClientFromTheFutureIsToldWhichVersionsToUse) {
  const Socket socket(node.port());
  EXPECT_THAT(socket.exchange(request(api_versions, 99, "")),
              testing::Optional(testing::StartsWith("\0\0\0\7\0\x23"s)));
  EXPECT_THAT(socket.exchange(request(api_versions, 0, "")), testing::Optional(testing::StartsWith("\0\0\0\7\0\0"s)));
}

TEST_F(ClientLimits, RandomRequestsDoNoHarm) {
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  // Small numbers make lengths that a decoder gets past.
  constexpr std::array<char, 8> alphabet{0, 0, 0, 0, 1, 1, 2, '\xff'};
  for (int round = 0; round < 5000; ++round) {
    std::string body(random() % 40, '\0');
    for (char& byte : body) byte = alphabet.at(random() % alphabet.size());
    const auto key = static_cast<int>(random() % 48);
    const Socket socket(node.port());
    socket.tell(request(key, static_cast<int>(random() % 13), body));
    // Now and then, let the node catch up.
    if (round % 50 == 0) std::ignore = Socket(node.port()).exchange(request(api_versions, 0, ""));
  }
  expect_serving();
}

TEST_F(ClientLimits, ClaimsOfLargeRequestsCostNoMemoryUntilTheBytesCome) {
  std::deque<Socket> sockets;
  while (sockets.size() < 50) sockets.emplace_back(node.port()).tell(big_endian(50'000'000, 4) + "\0\0"s);
  expect_serving();
  EXPECT_LT(node.broker().peak_resident_bytes(), 100'000'000);
}

TEST_F(ClientLimits, ConnectionsPastTheLimitAreClosedAndLeaveFilesForTheLogs) {
  admin.create_topic(topic, {.partitions = 300});
  Producer early(bootstrap);
  early.write(topic, distinct_records(1));
  std::deque<Socket> sockets;
  while (sockets.emplace_back(node.port()).exchange(request(api_versions, 0, ""))) ASSERT_LT(sockets.size(), 1024);
  EXPECT_GT(sockets.size(), 200);
  EXPECT_THAT(node.antipode().log(), HasSubstr("connections, which is the limit"));
  early.write(topic, distinct_records(300, {.partitions = 300}));
  sockets.clear();
  expect_serving();
}

TEST_F(ClientLimits, ABatchOverTheTopicsLimitIsRefused) {
  admin.create_topic(topic);
  EXPECT_THAT([&] { Producer(bootstrap).write(topic, distinct_records(1, {.value_bytes = 1'100'000})); },
              fails_with("too large"));
  EXPECT_EQ(admin.end_offset(topic), 0);
}

TEST_F(ClientLimits, ASmallBatchThatDecompressesToTooMuchIsRefused) {
  admin.create_topic(topic);
  Producer producer(
      bootstrap,
      {{"compression.type", "zstd"}, {"message.max.bytes", "400000000"}, {"queue.buffering.max.kbytes", "400000"}});
  constexpr std::size_t past_the_limit = std::size_t{257} << 20U;
  producer.send(topic, {.value = std::string(past_the_limit, 'x')});
  EXPECT_THAT([&] { producer.flush(); }, fails_with("Broker:"));
  EXPECT_EQ(admin.end_offset(topic), 0);
  expect_serving();
}

TEST_F(ClientLimits, FiveThousandPartitionsWorkWithAThousandOpenFiles) {
  const Records records = distinct_records(10'000, {.partitions = 5000});
  create_with(records, {.partitions = 5000});
  node.crash();
  EXPECT_EQ(values_of(read_topic(bootstrap, topic)), values_of(records));
}

}  // namespace
}  // namespace antipode::harness
