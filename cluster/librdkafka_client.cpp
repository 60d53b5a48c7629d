#include "cluster/librdkafka_client.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/log.h"
#include "protocol/error_code.h"

namespace antipode::cluster {
namespace {

using Conf = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Message = std::array<char, 512>;

// Callbacks run on the thread that polls, which has one client at a time.
thread_local std::string connection_failure;

void on_error(rd_kafka_t* /*handle*/, int code, const char* reason, void* /*opaque*/) {
  if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || connection_failure.empty()) connection_failure = reason;
}

int on_statistics(rd_kafka_t* /*handle*/, char* json, std::size_t size, void* /*opaque*/) {
  log::info("librdkafka statistics: {}", std::string_view(json, size));
  return 0;
}

void on_log(const rd_kafka_t* handle, int /*level*/, const char* facility, const char* text) {
  log::info("{} {}: {}", rd_kafka_name(handle), facility, text);
}

// Failures reach the user as errors, with their next step.
void drop_log(const rd_kafka_t* /*handle*/, int /*level*/, const char* /*facility*/, const char* /*text*/) {}

Error bad_property(const config::Cluster& cluster, const Message& message) {
  return {.what = fmt::format("librdkafka refuses [clusters.{}.librdkafka]: {}", cluster.name, message.data()),
          .fix = fmt::format("mend or remove the property; CONFIGURATION.md of librdkafka {} lists them",
                             rd_kafka_version_str())};
}

Result<Conf> configure(const ClientSettings& settings, const Properties& defaults) {
  const config::Cluster& cluster = settings.cluster;
  if (!cluster.bootstrap) return fail(cluster.bootstrap.error());
  const Properties common{{"bootstrap.servers", fmt::to_string(fmt::join(*cluster.bootstrap, ","))},
                          {"client.id", settings.name},
                          {"allow.auto.create.topics", "false"},
                          {"socket.nagle.disable", "true"},
                          {"socket.keepalive.enable", "true"},
                          {"reconnect.backoff.ms", "20"},
                          {"reconnect.backoff.max.ms", "1000"},
                          {"retry.backoff.ms", "20"},
                          {"enable.metrics.push", "false"}};
  Conf conf(rd_kafka_conf_new());
  for (const Properties* layer : {&common, &defaults, &cluster.librdkafka}) {
    for (const auto& [key, value] : *layer) {
      Message message{};
      if (rd_kafka_conf_set(conf.get(), key.c_str(), value.c_str(), message.data(), message.size()) != RD_KAFKA_CONF_OK)
        return fail(bad_property(cluster, message));
    }
  }
  rd_kafka_conf_set_log_cb(conf.get(), cluster.librdkafka.contains("debug") ? on_log : drop_log);
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  rd_kafka_conf_set_stats_cb(conf.get(), on_statistics);
  if (auto secured = apply_security(settings.credentials.get(), conf.get()); !secured) return fail(secured.error());
  return conf;
}

}  // namespace

Result<std::unique_ptr<Client>> Client::make(rd_kafka_type_t type, const ClientSettings& settings,
                                             const Properties& defaults, const Adjust& adjust) {
  auto client = std::make_unique<Client>();
  client->cluster_name_ = settings.cluster.name;
  client->credentials_ = settings.credentials;
  client->stamp_ = security_stamp(settings.credentials.get());
  auto conf = configure(settings, defaults);
  if (!conf) return fail(conf.error());
  if (adjust) adjust(conf->get());
  Message message{};
  client->handle_.reset(rd_kafka_new(type, conf->get(), message.data(), message.size()));
  if (!client->handle_) return fail(bad_property(settings.cluster, message));
  std::ignore = conf->release();  // The handle has taken it.
  start_security(settings.credentials.get(), client->handle());
  connection_failure.clear();
  return client;
}

bool Client::outdated() {
  const Time now = std::chrono::steady_clock::now();
  if (now - stamped_at_ < 1s) return false;
  stamped_at_ = now;
  return security_stamp(credentials_.get()) != stamp_;
}

Result<> Client::reach(Duration limit) {
  const rd_kafka_metadata_t* metadata = nullptr;
  const auto code = rd_kafka_metadata(handle(), 0, nullptr, &metadata, static_cast<int>(to_ms(limit)));
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return fail(error(code, "connecting to"));
  rd_kafka_metadata_destroy(metadata);
  connection_failure.clear();
  return {};
}

bool Client::troubled() {
  rd_kafka_poll(handle(), 0);
  return !connection_failure.empty();
}

Error Client::error(rd_kafka_resp_err_t code, std::string_view doing, std::string_view detail) {
  const bool from_broker = code > 0;
  const bool about_link = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
                          code == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT;
  if (about_link && troubled()) detail = connection_failure;
  const std::string subject = fmt::format("librdkafka, {} '{}'", doing, cluster_name_);
  Error error = from_broker ? to_error(static_cast<protocol::ErrorCode>(code), subject)
                            : Error{.what = fmt::format("{}: {}", subject, rd_kafka_err2str(code)),
                                    .outcome = Outcome::retryable};
  if (!detail.empty()) error.what += fmt::format(" ({})", detail);
  return error;
}

}  // namespace antipode::cluster
