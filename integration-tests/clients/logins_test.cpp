// Real clients against local logs that make them log in.
#include <fmt/format.h>

#include <atomic>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "broker/node.h"
#include "integration-tests/clients/served.h"
#include "integration-tests/harness/acls.h"
#include "integration-tests/harness/kdc.h"
#include "integration-tests/harness/secure_kafka.h"
#include "net/cyrus.h"

namespace antipode::harness {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Not;

Properties operator|(Properties first, Properties second) {
  second.merge(first);
  return second;
}

std::string password_of(const std::string& user) { return SecureKafka::password_of(user); }

Properties java_password(const std::string& mechanism, const std::string& user, const std::string& password) {
  const char* module = mechanism == "PLAIN" ? "plain.Plain" : "scram.Scram";
  return {{"sasl.mechanism", mechanism},
          {"sasl.jaas.config",
           fmt::format("org.apache.kafka.common.security.{}LoginModule required username={:?} password={:?};", module,
                       user, password)}};
}

Arguments java(const Arguments& class_and_arguments) {
  Arguments flags = frugal_jvm_flags();
  flags.push_back("-Djava.security.krb5.conf=" + Kdc::shared().client_config().string());
  return java_command(default_kafka_version, flags, class_and_arguments);
}

// A node that offers every way in. User:admin is its super user, and alice may use the topic under each of her names.
class SecuredLogs : public testing::Test {
 protected:
  SecuredLogs() {
    const Identity own = authority.issue();
    write_file(alices_password, password_of("alice") + '\n');
    antipode.configure(fmt::format(
        "[local]\nlisten = {:?}\nadvertise = {:?}\ntls = {{ cert = {:?}, key = {:?}, client_ca = {:?} }}\n"
        "keytab = {:?}\nsuper_users = ['admin']\nusers = {{ admin = {:?}, bob = {:?}, alice = '${{file:{}}}' }}\n",
        port.address(), bootstrap, own.cert.string(), own.key.string(), authority.cert().string(),
        Kdc::shared().broker_keytab().string(), password_of("admin"), password_of("bob"), alices_password.string()));
    start();
  }

  void TearDown() override {
    EXPECT_EQ(antipode.daemon().stop(), 0);
    // Every password here starts so, the wrong ones too.
    const std::string secret = password_of("");
    EXPECT_THAT(antipode.log() + antipode.run({"status", "--json"}).out + antipode.run({"check"}).out,
                Not(HasSubstr(secret)));
    for (const auto& file : std::filesystem::recursive_directory_iterator(antipode.data_dir())) {
      EXPECT_FALSE(file.is_regular_file() && read_file(file).contains(secret)) << file;
    }
    if (HasFailure()) std::cerr << antipode.report();
  }

  void start() {
    antipode.start();
    wait_until("the node serves", [&] { return !antipode.daemon().running() || port.accepts_connections(); });
  }
  void let_alice_in() const {
    acls.add({"ALLOW alice ALL TOPIC orders", "ALLOW CN=alice ALL TOPIC orders", "ALLOW alice READ GROUP g"});
  }

  [[nodiscard]] Properties scram(const std::string& user) const {
    return scram_login(authority.cert(), user, password_of(user));
  }
  void write(const Properties& login, const std::string& topic = "orders") const {
    Producer(bootstrap, login | Properties{{"enable.idempotence", "false"}}).write(topic, distinct_records(1));
  }
  void expect_refused(const Properties& login, const std::string& logged) const {
    Producer producer(bootstrap, login);
    producer.send("orders", distinct_records(1).front());
    wait_until("the log says " + logged, [&] { return antipode.log().contains(logged); });
  }

  [[nodiscard]] std::string java_settings(const std::string& name, const Properties& more,
                                          const Authority& trusted) const {
    write_properties(scratch.path() / name, Properties{{"security.protocol", "SASL_SSL"},
                                                       {"ssl.truststore.type", "PEM"},
                                                       {"ssl.truststore.location", trusted.cert()}} |
                                                more);
    return scratch.path() / name;
  }
  [[nodiscard]] std::string java_settings(const std::string& name, const Properties& more) const {
    return java_settings(name, more, authority);
  }

  ScratchDir scratch{"logins"};
  Path alices_password = scratch.path() / "password";
  Authority authority;
  Port port;
  std::string bootstrap = fmt::format("localhost:{}", port.number());
  Antipode antipode;
  Acls acls{bootstrap, scram("admin")};
};

TEST_F(SecuredLogs, LibrdkafkaWritesAndReadsByEveryMechanism) {
  let_alice_in();
  net::locate_cyrus_plugins();
  const std::string cache = scratch.path() / "tickets";
  output_of({"kinit", "-c", cache, "-k", "-t", Kdc::shared().new_keytab("alice/app"), "alice/app"});
  ::setenv("KRB5CCNAME", cache.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no client is running.
  const Identity alice = authority.issue({.subject = "/CN=alice"});

  for (const char* mechanism : {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "GSSAPI"}) {
    write(scram("alice") | Properties{{"sasl.mechanism", mechanism}, {"sasl.kerberos.min.time.before.relogin", "0"}});
  }
  write({{"security.protocol", "ssl"},
         {"ssl.ca.location", authority.cert()},
         {"ssl.certificate.location", alice.cert},
         {"ssl.key.location", alice.key}});
  // Far above what a stranger may send.
  Producer(bootstrap, scram("alice")).write("orders", distinct_records(1, {.value_bytes = 900'000}));

  EXPECT_EQ(GroupMember(bootstrap, "g", "orders", scram("alice")).consume(6).size(), 6);
}

TEST_F(SecuredLogs, RefusalsAreLoggedOnceAndNamesStayText) {
  let_alice_in();
  expect_refused(scram("alice") | Properties{{"sasl.password", password_of("nobody")}},
                 R"(wrong password for user "alice")");
  expect_refused(scram("alice") | Properties{{"sasl.username", password_of("alice")}, {"sasl.mechanism", "PLAIN"}},
                 "no such user");
  expect_refused({{"security.protocol", "ssl"}, {"ssl.ca.location", authority.cert()}}, "without logging in");
  for (int round = 0; round < 3; ++round) {
    EXPECT_THAT([&] { write(scram("bob"), "a\nb"); }, fails_with("Topic authorization failed"));
  }

  const std::string log = antipode.log();
  const std::string denial = R"(denied Describe on topic "a\nb" to "User:bob" from 127.0.0.1)";
  EXPECT_THAT(log, HasSubstr(denial));
  EXPECT_EQ(log.find(denial), log.rfind(denial));
}

TEST_F(SecuredLogs, AReplacedPasswordFileTakesEffectWithoutARestart) {
  let_alice_in();
  write(scram("alice"));
  write_file(alices_password, password_of("the-future"));
  write(scram("alice") | Properties{{"sasl.password", password_of("the-future")}});
  expect_refused(scram("alice"), "wrong password");
}

TEST_F(SecuredLogs, TheJavaClientWritesAndReadsByEveryMechanism) {
  let_alice_in();
  const auto with_certificate = [](const Identity& identity) {
    return Properties{
        {"security.protocol", "SSL"}, {"ssl.keystore.type", "PEM"}, {"ssl.keystore.location", identity.both}};
  };
  const std::string ticket = fmt::format(
      R"(com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true keyTab={:?} principal="alice@{}";)",
      Kdc::shared().new_keytab("alice").string(), Kdc::realm);
  Arguments command{client_file("java/Logins.java"), bootstrap, "0"};
  for (const char* mechanism : {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}) {
    command.push_back(java_settings(mechanism, java_password(mechanism, "alice", password_of("alice"))));
  }
  command.append_range(
      Arguments{java_settings("GSSAPI", {{"sasl.kerberos.service.name", "kafka"}, {"sasl.jaas.config", ticket}}),
                java_settings("certificate", with_certificate(authority.issue({.subject = "/CN=alice"}))),
                java_settings("other-certificate", with_certificate(authority.issue({.subject = "/CN=bob"}))),
                java_settings("wrong-password", java_password("SCRAM-SHA-256", "alice", password_of("bob")))});

  EXPECT_THAT(sorted_lines(output_of(java(command), 4 * patience)),
              ElementsAre("GSSAPI: ok", "PLAIN: ok", "SCRAM-SHA-256: ok", "SCRAM-SHA-512: ok", "certificate: ok",
                          testing::MatchesRegex("other-certificate: .*AuthorizationException"),
                          "wrong-password: SaslAuthenticationException"));
}

TEST_F(SecuredLogs, KafkasToolManagesAclsThatSurviveAKill) {
  const auto tool = [&](const Arguments& arguments) {
    Arguments whole{"org.apache.kafka.tools.AclCommand", "--bootstrap-server", bootstrap, "--command-config",
                    java_settings("admin", java_password("PLAIN", "admin", password_of("admin")))};
    whole.append_range(arguments);
    return output_of(java(whole));
  };
  const Arguments producer{"--allow-principal",       "User:bob", "--producer", "--topic", "ord",
                           "--resource-pattern-type", "prefixed"};
  const auto with = [&](Arguments arguments) {
    arguments.append_range(producer);
    return arguments;
  };
  tool(with({"--add"}));
  antipode.daemon().kill();
  start();

  write(scram("bob"));
  EXPECT_THAT(
      tool({"--list", "--topic", "orders", "--resource-pattern-type", "match"}),
      AllOf(HasSubstr("name=ord, patternType=PREFIXED"), HasSubstr("principal=User:bob, host=*, operation=WRITE")));
  tool(with({"--remove", "--force"}));
  EXPECT_THAT([&] { write(scram("bob")); }, fails_with("Topic authorization failed"));
}

using SecuredLikeKafka = SecuredLogs;

TEST_F(SecuredLikeKafka, EachRightGivesTheSameAnswersAsOnApacheKafka) {
  SecureKafka kafka;
  const auto answers = [&](const std::string& address, const Authority& trusted) {
    Arguments command{client_file("java/Rights.java"), address};
    for (const char* user : {"admin", "alice"}) {
      command.push_back(java_settings(user, java_password("PLAIN", user, password_of(user)), trusted));
    }
    return output_of(java(command), 8 * patience);
  };
  const std::string ours = answers(bootstrap, authority);
  kafka.wait_until_ready();
  EXPECT_EQ(ours, answers(kafka.address(SecureKafka::Listener::sasl_tls), kafka.authority()));
  EXPECT_THAT(ours,
              AllOf(HasSubstr("read: records"), HasSubstr("read: TopicAuthorizationException"), HasSubstr("done")));
}

// A node within this process, since no key of the file makes a login last only two seconds.
class BriefLogins : public testing::Test {
 protected:
  BriefLogins() {
    wait_until("the node serves", [&] { return port.accepts_connections(); });
  }

  Task<> serve(net::Runtime& runtime, std::stop_token stop) {
    broker::NodeOptions options{.data_dir = scratch.path(), .login_session = 2s};
    options.local = {.advertise = {"127.0.0.1", port.number()}, .super_users = {"User:alice"}};
    options.local.users.emplace("alice", Secret(password_of("alice")));
    const auto node = (co_await broker::Node::open(runtime, options)).value();
    const auto listener =
        runtime.listen(options.local.advertise, nullptr, net::max_frame_bytes, [&](const net::Accept& accept) {
          ++connections;
          node->serve(accept, false);
        });
    while (!stop.stop_requested()) co_await runtime.sleep(20ms);
  }

  ScratchDir scratch{"brief"};
  Port port;
  std::atomic<int> connections = 0;
  std::jthread thread{[this](const std::stop_token& stop) {
    const auto runtime = net::Runtime::make();
    runtime->run(serve(*runtime, stop));
  }};
};

TEST_F(BriefLogins, LibrdkafkaLogsInAgainOnTheSameConnection) {
  Producer producer(port.address(), scram_login("", "alice", password_of("alice")) |
                                        Properties{{"security.protocol", "sasl_plaintext"}});
  producer.write("orders", distinct_records(1));
  const int before = connections;
  for (const std::int64_t end = now_ms() + 4500; now_ms() < end;) producer.write("orders", distinct_records(1));
  EXPECT_EQ(connections, before);
}

TEST_F(BriefLogins, TheJavaClientLogsInAgain) {
  const Path settings = scratch.path() / "scram";
  write_properties(settings, java_password("SCRAM-SHA-256", "alice", password_of("alice")) |
                                 Properties{{"security.protocol", "SASL_PLAINTEXT"}});
  EXPECT_EQ(output_of(java({client_file("java/Logins.java"), port.address(), "4500", settings})), "scram: renewed\n");
}

}  // namespace
}  // namespace antipode::harness
