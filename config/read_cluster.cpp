#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <thread>
#include <utility>

#include "config/addresses.h"
#include "config/read.h"
#include "config/security.h"

namespace antipode::config {
namespace {

constexpr std::size_t max_addresses = 1000;
constexpr unsigned max_pool_size = 256;

// librdkafka's properties that are ours to set, aliases included. Those that end in a dot are prefixes.
constexpr auto security_properties =
    std::to_array<std::string_view>({"security.", "ssl.", "sasl.", "https.", "enable.ssl.", "enable.sasl.", "plugin.",
                                     "test.", "bootstrap.servers", "metadata.broker.list"});
constexpr auto guarantee_properties = std::to_array<std::string_view>(
    {"transactional.id", "enable.idempotence", "enable.gapless.guarantee", "acks", "request.required.acks",
     "partitioner", "queuing.strategy", "delivery.report.only.error", "isolation.level", "auto.offset.reset",
     "group.id", "enable.auto.commit", "auto.commit.enable", "enable.auto.offset.store", "enable.partition.eof",
     "check.crcs", "allow.auto.create.topics"});

// Goes on past an unresolved item, so that a mistake in another is still reported at once.
Result<std::vector<Address>> read_bootstrap(const Setting& setting, bool tls, bool sasl) {
  std::vector<Address> addresses;
  std::optional<Error> unresolved;
  for (const Setting& item : setting.items()) {
    const auto text = item.resolve();
    if (text) addresses.append_range(item.checked(parse_addresses(*text, tls, sasl)));
    if (!text && !unresolved) unresolved = text.error();
    if (addresses.size() > max_addresses) {
      item.refuse(fmt::format("'bootstrap' has more than the limit of {} addresses", max_addresses),
                  "list a few brokers; the others are found through them");
    }
  }
  if (unresolved) return fail(std::move(*unresolved));
  if (addresses.empty()) setting.refuse("'bootstrap' is empty", R"(list a broker, such as "kafka-1:9092")");
  return addresses;
}

void check_property(const Setting& setting, const std::string& key, const std::string& /*value*/) {
  std::string_view name = key;
  if (constexpr std::string_view ignored = "topic."; name.starts_with(ignored)) name.remove_prefix(ignored.size());
  const auto covers = [&](std::string_view ours) {
    return ours.ends_with('.') ? name.starts_with(ours) : name == ours;
  };
  if (std::ranges::any_of(security_properties, covers)) {
    setting.refuse_key(fmt::format("{} cannot be set for librdkafka alone", key),
                       "remove it; the cluster's 'bootstrap', 'tls' and 'sasl' apply to librdkafka too");
  }
  if (std::ranges::any_of(guarantee_properties, covers)) {
    setting.refuse_key(fmt::format("{} cannot be set, because the guarantee rests on it", key), "remove it");
  }
}

void read_transport(const Setting& table, Cluster& cluster) {
  const auto transport = table.find("transport");
  const auto pool_size = table.find("pool_size");
  const auto properties = table.find("librdkafka");
  if (!transport || transport->one_of({"direct", "librdkafka"}) == "direct") {
    if (const auto stray = pool_size ? pool_size : properties) {
      stray->refuse_key(fmt::format("'{}' has no effect on the direct transport", stray->name()),
                        R"(remove it, or add transport = "librdkafka")");
    }
    return;
  }
  cluster.transport = Transport::librdkafka;
  cluster.pool_size = pool_size ? static_cast<std::size_t>(pool_size->integer(1, max_pool_size))
                                : std::clamp(std::thread::hardware_concurrency(), 1U, max_pool_size);
  if (properties) cluster.librdkafka = read_properties(*properties, check_property);
}

void read_login(const Setting& setting, Cluster& cluster) {
  cluster.sasl = read_sasl(setting);
  if (!cluster.sasl || cluster.tls || !cluster.bootstrap || !sends_its_secret(cluster.sasl->mechanism)) return;
  for (const Address& address : *cluster.bootstrap) {
    if (reach_of(address.host) == Reach::loopback) continue;
    setting.refuse_key(fmt::format("{} would send its secret to {} in clear", cluster.sasl->mechanism, address),
                       "add tls = true, or use SCRAM");
  }
}

// Keeps a reference that cannot be resolved as an error for whoever needs the cluster.
void read_when_needed(Cluster& cluster, const std::function<void()>& read) {
  try {
    read();
  } catch (const Invalid& invalid) {
    if (!invalid.unresolved) throw;
    if (cluster.bootstrap) cluster.bootstrap = fail(invalid.error);
  }
}

}  // namespace

Cluster read_cluster(const Setting& table) {
  const std::string title = fmt::format("[clusters.{}]", table.name());
  if (table.name() == "local") table.refuse_key("the name 'local' is kept for local logs", "rename the cluster");
  if (!table.node().is_table())
    table.refuse_key(fmt::format("'{}' is not a cluster", table.name()), "put it under [clusters.NAME]");
  table.check_keys(title, {"bootstrap", "tls", "sasl", "transport", "pool_size", "librdkafka"}, {"rack"});

  const auto tls = table.find("tls");
  const auto sasl = table.find("sasl");
  const Setting bootstrap = table.require("bootstrap", title, R"(bootstrap = "HOST:9092")");
  Cluster cluster{.name = std::string{table.name()},
                  .bootstrap = read_bootstrap(bootstrap, tls && !tls->is_false(), sasl && !sasl->is_false())};
  if (tls) read_when_needed(cluster, [&] { cluster.tls = read_client_tls(*tls); });
  if (sasl) read_when_needed(cluster, [&] { read_login(*sasl, cluster); });
  read_when_needed(cluster, [&] { read_transport(table, cluster); });
  return cluster;
}

}  // namespace antipode::config
