#include "integration-tests/failover/regions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <ranges>

namespace antipode::harness {

void PrintTo(Layout layout, std::ostream* out) {
  constexpr std::array names{"Kafka to Kafka", "Kafka to local", "local to Kafka"};
  *out << names.at(std::to_underlying(layout));
}

Regions::Regions(Layout layout)
    : east(layout == Layout::local_to_kafka ? nullptr : shared_source()),
      west(layout == Layout::kafka_to_local ? nullptr : shared_target()),
      host(east.node()   ? east.node()->antipode()
           : west.node() ? west.node()->antipode()
                         : standalone) {
  east.revive();
  west.revive();
}

void Regions::TearDown() {
  if (HasFailure()) fmt::print("{}{}", host.report(), survivor.report());
  if (east.kafka()) east.process().thaw();
  if (west.kafka()) west.process().thaw();
}

std::string Regions::file(const std::string& east_address, const std::string& west_address) const {
  std::map<std::string, std::string> clusters;
  FlowConfig config{.name = flow, .source = "local", .target = "local", .topics = {flow + "\\..*"}, .extra = flow_keys};
  if (!east_address.empty()) clusters[config.source = "east"] = east_address;
  if (!west_address.empty()) clusters[config.target = "west"] = west_address;
  std::string text;
  for (const auto& cluster : clusters) text += config_text({cluster}, {}) + transport_keys(default_transport());
  return text + config_text({}, {config});
}

void Regions::write_files() const {
  survivor.configure(file(nobody.address(), west.bootstrap()));
  const auto far = [&](const Site& site) { return severed_ ? nobody.address() : site.bootstrap(); };
  if (east.node()) {
    node_->configure("name = \"east\"\n" + file("", far(west)));
  } else if (west.node()) {
    node_->configure("name = \"west\"\n" + file(far(east), ""));
  } else {
    host.configure(file(far(east), west.bootstrap()));
  }
}

void Regions::start_daemon() {
  stop_daemon();
  write_files();
  node_ ? node_->revive() : host.start();
  started_ = true;
}

void Regions::stop_daemon() {
  if (started_ && host.daemon().running()) {
    EXPECT_EQ(host.daemon().stop(), 0);
  }
}

void Regions::let_the_daemon_copy() {
  stop_daemon();
  EXPECT_THAT(host.run({"run", "--until-caught-up"}).status, testing::AnyOf(0, 1));
  start_daemon();
}

void Regions::seed(const Properties& topic_config) {
  on_east.create(topic_config);
  done = on_east.write(6);
  pending = on_east.write(4);
  on_east.commit_past(group, done);
  start_daemon();
}

void Regions::mirror(const Properties& topic_config) {
  seed(topic_config);
  on_west.await(done + pending);
  await_fallback_to_west(on_east, group);
}

void Regions::await_fallback_to_west(const TopicAt& source, const std::string& reader) const {
  await_fallback(in_the_west(), flow, "west", source, reader);
}

void Regions::sever() {
  severed_ = true;
  node_ ? start_daemon() : host.daemon().kill();
}

void Regions::rejoin() {
  severed_ = false;
  start_daemon();
}

void Regions::rejoin_with_no_daemon() {
  severed_ = false;
  stop_daemon();
  write_files();
}

Arguments Regions::failover(const std::string& to, const Arguments& flags) const {
  return Arguments{"failover", flow, "--to", to, "--yes"} + flags;
}

Arguments Regions::promote(const std::string& to, const Arguments& flags) const {
  const Arguments idle = std::ranges::contains(flags, "--idle") ? Arguments{} : Arguments{"--idle", "100ms"};
  const Arguments limit = std::ranges::contains(flags, "--timeout") ? Arguments{} : Arguments{"--timeout", "60s"};
  return Arguments{"promote", flow, "--to", to, "--yes"} + idle + limit + flags;
}

Arguments Regions::reverse(const std::string& to, const Arguments& flags) const {
  return Arguments{"reverse", flow, "--to", to, "--yes", "--timeout", "60s"} + flags;
}

Json Regions::status() const {
  return entry(console().json({"status", flow, "--partitions", "--groups"}).at("flows"), "name", flow);
}

std::string Regions::standing(const std::string& name) const {
  const Json found = entry(status().at("topics"), "name", name);
  const auto side = [&](const char* key) -> std::string {
    if (found.at(key) != "local") return found.at(key);
    return east.node() ? "east" : "west";
  };
  return fmt::format("{}>{} {}", side("source"), side("target"), found.at("phase").get<std::string>());
}

void Regions::await_healthy() const {
  wait_until("the flow is healthy", [&] { return console().run({"status", flow}).status == 0; });
}

void Regions::await_past_cut() const {
  wait_until("status names records past the cut", [&] {
    return std::ranges::any_of(of_partitions(status(), topic, "problem"), [](const Json& problem) {
      return !problem.is_null() && problem["cause"] == "past_cut";
    });
  });
  EXPECT_EQ(console().run({"status", flow}).status, 1);
}

std::string Regions::all_that_shows() const {
  std::string text = standing(topic);
  for (const Site* site : {&east, &west}) {
    text += site == &east ? "\neast" : "\nwest";
    for (const std::string& name : site->admin().topics() | std::views::keys) {
      if (!name.contains(flow + ".")) continue;
      text += "\n" + name;
      // A running daemon keeps writing to its journal.
      if (name.starts_with("antipode.")) continue;
      const TopicAt each = site->topic(name);
      text += fmt::format(" {}\n{}\n{}", each.held(), each.positions(group), each.config());
    }
  }
  return text;
}

}  // namespace antipode::harness
