#include "integration-tests/harness/client.h"

#include <fmt/format.h>

#include <array>

namespace antipode::harness {

Client make_client(rd_kafka_type_t type, const std::string& bootstrap, Properties properties, int events) {
  // Brokers come and go in tests: reconnect soon, and do not log it.
  properties.insert({{"bootstrap.servers", bootstrap},
                     {"log_level", "0"},
                     {"reconnect.backoff.ms", "20"},
                     {"reconnect.backoff.max.ms", "300"},
                     {"retry.backoff.ms", "20"},
                     {"retry.backoff.max.ms", "300"},
                     {"socket.nagle.disable", "true"},
                     {"enable.metrics.push", "false"}});
  std::array<char, 512> problem{};
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> settings(rd_kafka_conf_new());
  for (const auto& [name, value] : properties) {
    if (rd_kafka_conf_set(settings.get(), name.c_str(), value.c_str(), problem.data(), problem.size()) !=
        RD_KAFKA_CONF_OK) {
      throw Failure(problem.data());
    }
  }
  rd_kafka_conf_set_events(settings.get(), events);
  Client client(rd_kafka_new(type, rd_kafka_conf_dup(settings.get()), problem.data(), problem.size()));
  if (!client) throw Failure(problem.data());
  return client;
}

void check(rd_kafka_resp_err_t code, std::string_view doing) {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw Failure(fmt::format("{}: {}", doing, rd_kafka_err2str(code)));
}

void check(rd_kafka_error_t* error, std::string_view doing) {
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> owned(error);
  if (owned) throw Failure(fmt::format("{}: {}", doing, rd_kafka_error_string(error)));
}

}  // namespace antipode::harness
