// Both of our ends of TLS, against each other: a daemon's local logs, and a flow of another daemon.
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "integration-tests/harness/certificates.h"
#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

class LocalTls : public testing::Test {
 protected:
  void TearDown() override {
    if (HasFailure()) fmt::print("{}{}", node.report(), client.report());
  }

  void start_node(bool tls) {
    node.configure(fmt::format(
        "[local]\nlisten = {:?}\n{}", port.address(),
        tls ? fmt::format("tls = {{ cert = {:?}, key = {:?} }}", served.cert.string(), served.key.string()) : ""));
    node.start();
    wait_until("the node listens", [&] { return port.accepts_connections(); });
  }
  // The flow's own logs are not running, so `check` always fails. What matters is what it says of the node.
  std::string check(const Authority* trusted) const {
    client.configure(config_text({}, {{.name = "copy", .target = "local", .topics = {".*"}}}) +
                     fmt::format("[local]\nlisten = {:?}\n[clusters.east]\nbootstrap = {:?}\n{}",
                                 clients_port.address(), port.address(),
                                 trusted != nullptr ? fmt::format("tls.ca = {:?}", trusted->cert().string()) : ""));
    const Finished finished = client.run({"check"});
    return finished.out + finished.err;
  }
  bool reaches(const Authority& trusted) const { return !check(&trusted).contains("cluster 'east'"); }

  Authority authority;
  Identity served = authority.issue();
  Port port;
  Port clients_port;
  Antipode node;
  Antipode client;
};

TEST_F(LocalTls, IsNamedWhenOnlyTheNodeSpeaksIt) {
  start_node(/*tls=*/true);
  EXPECT_THAT(check(nullptr), HasSubstr("the port speaks TLS"));
}

TEST_F(LocalTls, IsNamedWhenOnlyTheClientSpeaksIt) {
  start_node(/*tls=*/false);
  EXPECT_THAT(check(&authority), HasSubstr("does not seem to speak TLS"));
}

TEST_F(LocalTls, ServesANewCertificateOnceItsKeyHasArrivedToo) {
  start_node(/*tls=*/true);
  const Authority next;
  const Identity renewed = next.issue();
  write_file(served.cert, read_file(renewed.cert));
  EXPECT_TRUE(reaches(authority));
  EXPECT_THAT(node.log(), HasSubstr("is not that of the certificate"));

  write_file(served.key, read_file(renewed.key));
  EXPECT_TRUE(reaches(next));
  EXPECT_THAT(check(&authority), HasSubstr("is not trusted"));
}

TEST_F(LocalTls, DoesNotStartWithoutItsKey) {
  node.configure(fmt::format("[local]\nlisten = {:?}\ntls.cert = {:?}", port.address(), served.cert.string()));
  const Finished finished = node.run({"run"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("holds no private key"));
}

TEST_F(LocalTls, SaysWhichHostItWants) {
  ASSERT_EQ(::listen(port.descriptor(), 1), 0);
  client.configure(config_text({{"west", clients_port.address()}}, {{.name = "copy", .topics = {".*"}}}) +
                   fmt::format("[clusters.east]\nbootstrap = 'localhost:{}'\ntls = true", port.number()));
  client.start();
  pollfd waiting{.fd = port.descriptor(), .events = POLLIN};
  ASSERT_EQ(::poll(&waiting, 1, static_cast<int>(patience.count())), 1);
  const int accepted = ::accept(port.descriptor(), nullptr, nullptr);
  std::string hello(4096, '\0');
  ASSERT_GT(::read(accepted, hello.data(), hello.size()), 0);
  ::close(accepted);
  EXPECT_TRUE(hello.contains("localhost"));
}

using SilentTls = LocalTls;

TEST_F(SilentTls, IsCutOffLongBeforeAnIdleConnection) {
  start_node(/*tls=*/true);
  pollfd silent{.fd = port.connect(), .events = POLLIN};
  ASSERT_EQ(::poll(&silent, 1, static_cast<int>(patience.count())), 1);
  char byte = 0;
  EXPECT_EQ(::read(silent.fd, &byte, 1), 0);
  ::close(silent.fd);
}

}  // namespace
}  // namespace antipode::harness
