// These need no Kafka.

#include <gmock/gmock.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "integration-tests/harness/antipode.h"
#include "integration-tests/harness/port.h"

namespace antipode::harness {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;

std::string config_for(const std::string& address, const std::string& extra = "") {
  return config_text({{"east", address}, {"west", address}}, {{.name = "dr", .topics = {"orders"}, .extra = extra}});
}

class Usage : public testing::Test {
 protected:
  // Gives the error's text.
  [[nodiscard]] std::string refusal(const Arguments& arguments) const {
    const Finished finished = antipode.run(arguments);
    EXPECT_EQ(finished.status, 2) << antipode.report();
    EXPECT_EQ(finished.out, "");
    return finished.err;
  }

  Port nobody;
  Antipode antipode;
};

TEST_F(Usage, WrongArgumentsExitWith2) {
  antipode.configure(config_for(nobody.address()));
  const std::vector<Arguments> wrong{{"frobnicate"},
                                     {"run", "--frobnicate"},
                                     {"pause"},
                                     {"pause", "dr", "--partition", "0"},
                                     {"translate", "dr"},
                                     {"translate", "dr", "--topic", "orders", "--partition", "0"},
                                     {"translate", "dr", "--topic", "orders", "--partition", "0", "--offset", "ten"},
                                     {"translate", "dr", "--group", "billing", "--as", "copy"}};
  for (const Arguments& arguments : wrong) EXPECT_NE(refusal(arguments), "");
  EXPECT_THAT(refusal({"status", "no-such-flow"}), HasSubstr("no-such-flow"));
}

TEST_F(Usage, AMissingOrInvalidFileExitsWith2AndIsLocated) {
  EXPECT_THAT(refusal({"run"}), HasSubstr("antipode.toml"));
  antipode.configure(config_for(nobody.address(), R"(renmae = "x.{topic}")"));
  for (const char* command : {"run", "check", "status"}) {
    EXPECT_THAT(refusal({command}), AllOf(HasSubstr("antipode.toml:9:1"), HasSubstr("renmae"), HasSubstr("rename")));
  }
  antipode.configure("[flows.dr\n");
  EXPECT_THAT(refusal({"check", "--offline"}), HasSubstr("antipode.toml:1:"));
}

// Answers the first request of every connection with the same bytes, and hangs up.
class CannedServer {
 public:
  explicit CannedServer(std::string reply) : reply_(std::move(reply)) {
    if (listen(port_.descriptor(), SOMAXCONN) != 0) throw Failure("cannot listen on " + address());
    thread_ = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) answer_one();
    });
  }

  [[nodiscard]] std::string address() const { return port_.address(); }
  [[nodiscard]] int answered() const { return answered_; }

 private:
  static bool readable(int socket, int wait_ms) {
    pollfd watched{.fd = socket, .events = POLLIN};
    return poll(&watched, 1, wait_ms) == 1;
  }

  void answer_one() {
    if (!readable(port_.descriptor(), 20)) return;
    const int connection = accept4(port_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC);
    std::array<char, 4096> request{};
    if (readable(connection, 1000) && recv(connection, request.data(), request.size(), 0) > 0) {
      send(connection, reply_.data(), reply_.size(), MSG_NOSIGNAL);
      ++answered_;
    }
    close(connection);
  }

  Port port_;
  std::string reply_;
  std::atomic<int> answered_ = 0;
  std::jthread thread_;
};

const std::string oversized_frame = "\x7f\xff\xff\xff" + std::string(1000, 'x');

TEST(BadServer, GivesAnErrorThatNamesIt) {
  const std::map<std::string, std::string> replies{{"a web server", "HTTP/1.1 400 Bad Request\r\n\r\n"},
                                                   {"an oversized frame", oversized_frame},
                                                   {"a negative size", "\xff\xff\xff\xf0"},
                                                   {"a frame of garbage", "\0\0\0\x20"s + std::string(32, '\xff')},
                                                   {"half a frame", "\0\0\1\0half"s}};
  for (const auto& [what, reply] : replies) {
    const CannedServer server(reply);
    const Antipode antipode;
    antipode.configure(config_for(server.address()));
    const Finished finished = antipode.run({"check"});
    EXPECT_EQ(finished.status, 1) << what;
    EXPECT_GT(server.answered(), 0) << what;
    EXPECT_THAT(finished.out + finished.err, HasSubstr(server.address())) << what;
  }
}

TEST(BadServer, CostsTheDaemonNeitherMemoryNorItsLife) {
  const CannedServer server(oversized_frame);
  Antipode antipode;
  antipode.configure(config_for(server.address()));
  antipode.start();
  wait_until("it has tried again", [&] { return server.answered() >= 4; });
  wait_until("it has logged the address", [&] { return antipode.log().contains(server.address()); });
  EXPECT_LT(antipode.daemon().peak_resident_bytes(), 100'000'000);
  EXPECT_EQ(antipode.daemon().stop(), 0) << antipode.report();
}

}  // namespace
}  // namespace antipode::harness
