#include <fmt/format.h>

#include <utility>

#include "config/addresses.h"
#include "config/read.h"

namespace antipode::config {
namespace {

constexpr std::size_t max_addresses = 1000;

// Goes on past an unresolved item, so that a mistake in another is still reported at once.
Result<std::vector<Address>> read_bootstrap(const Setting& setting) {
  std::vector<Address> addresses;
  std::optional<Error> unresolved;
  for (const Setting& item : setting.items()) {
    const auto text = item.resolve();
    if (text) addresses.append_range(item.checked(parse_addresses(*text)));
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

Result<> check_transport(const Setting& setting) {
  return setting.resolve().transform([&](const std::string& transport) {
    if (transport == "librdkafka") setting.refuse_as_planned(R"(transport = "librdkafka")", R"(write "direct")");
    std::ignore = setting.one_of({"direct"});
  });
}

}  // namespace

Cluster read_cluster(const Setting& table) {
  const std::string title = fmt::format("[clusters.{}]", table.name());
  if (table.name() == "local") table.refuse_key("the name 'local' is kept for local logs", "rename the cluster");
  if (!table.node().is_table())
    table.refuse_key(fmt::format("'{}' is not a cluster", table.name()), "put it under [clusters.NAME]");
  table.check_keys(title, {"bootstrap", "transport"}, {"tls", "sasl", "rack", "pool_size", "librdkafka"});

  Cluster cluster{.name = std::string{table.name()},
                  .bootstrap = read_bootstrap(table.require("bootstrap", title, R"(bootstrap = "HOST:9092")"))};
  if (const auto transport = table.find("transport")) {
    if (const auto checked = check_transport(*transport); !checked) cluster.bootstrap = fail(checked.error());
  }
  return cluster;
}

}  // namespace antipode::config
