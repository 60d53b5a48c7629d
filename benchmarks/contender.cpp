#include "benchmarks/contender.h"

#include <fmt/format.h>

#include "integration-tests/harness/antipode.h"

namespace antipode::benchmarks {
namespace {

harness::Properties mm2_cluster(const Job& job, const harness::SecureKafka& kafka) {
  if (!job.backlog.workload.secured) return {{"bootstrap.servers", kafka.cluster()->bootstrap()}};
  return {{"bootstrap.servers", kafka.address(harness::SecureKafka::Listener::sasl_tls)},
          {"security.protocol", "SASL_SSL"},
          {"ssl.truststore.type", "PEM"},
          {"ssl.truststore.location", kafka.authority().cert()},
          {"sasl.mechanism", "SCRAM-SHA-512"},
          {"sasl.jaas.config",
           fmt::format("org.apache.kafka.common.security.scram.ScramLoginModule required username=admin password={:?};",
                       harness::SecureKafka::password_of("admin"))}};
}

// MirrorMaker 2 names a mirror after the source's alias, which is therefore the job's name.
harness::Arguments mm2_command(const Job& job, harness::Properties properties, const harness::Arguments& jvm_flags) {
  properties.insert({{"clusters", job.name + ",west"},
                     {job.name + "->west.enabled", "true"},
                     {job.name + "->west.topics", job.backlog.topic}});
  for (const auto& [key, value] : mm2_cluster(job, job.testbed.secure_source))
    properties[fmt::format("{}.{}", job.name, key)] = value;
  for (const auto& [key, value] : mm2_cluster(job, job.testbed.secure_target)) properties["west." + key] = value;
  for (const std::string prefix : {"", "checkpoints.topic.", "heartbeats.topic.", "offset-syncs.topic.",
                                   "offset.storage.", "status.storage.", "config.storage."}) {
    properties[prefix + "replication.factor"] = "1";
  }
  const harness::Path file = job.folder / "mm2.properties";
  harness::write_properties(file, properties);
  return harness::java_command(job.testbed.target.version(), jvm_flags,
                               {"org.apache.kafka.connect.mirror.MirrorMaker", file, "--clusters", "west"});
}

harness::Properties tuned_mm2_properties(const Job& job, harness::Properties producer) {
  producer.insert({{"compression.type", job.backlog.workload.codec},
                   {"batch.size", "524288"},
                   {"linger.ms", "10"},
                   {"max.request.size", "8388608"},
                   {"buffer.memory", "134217728"},
                   {"send.buffer.bytes", "-1"},
                   {"enable.idempotence", "true"},
                   {"max.in.flight.requests.per.connection", "5"}});
  harness::Properties properties{{"tasks.max", "2"},
                                 {"offset.lag.max", "100000"},
                                 {job.name + ".consumer.max.poll.records", "5000"},
                                 {job.name + ".consumer.receive.buffer.bytes", "-1"},
                                 {job.name + ".consumer.isolation.level", "read_committed"},
                                 {"west.scheduled.rebalance.max.delay.ms", "0"}};
  for (const auto& [key, value] : producer) properties["west.producer." + key] = value;
  return properties;
}

harness::Arguments antipode_command(const Job& job, const harness::Path& binary, const std::string& transport) {
  const harness::Path file = job.folder / "antipode.toml";
  const harness::FlowConfig flow{
      .name = job.name, .topics = {job.backlog.topic}, .extra = "rename = \"" + job.name + ".{topic}\""};
  const auto table = [&](const std::string& name, const harness::SecureKafka& kafka) {
    return fmt::format("[clusters.{}]\ntransport = {:?}\n{}", name, transport,
                       job.backlog.workload.secured ? kafka.cluster_keys("admin")
                                                    : fmt::format("bootstrap = {:?}\n", kafka.cluster()->bootstrap()));
  };
  harness::write_file(file, harness::config_text({}, {flow}) + table(flow.source, job.testbed.secure_source) +
                                table(flow.target, job.testbed.secure_target));
  return {binary, "run", "-c", file};
}

}  // namespace

Contender antipode_contender(const harness::Path& binary, const std::string& transport, const std::string& wrapper,
                             int repeats) {
  return {.name = transport == "direct" ? "Antipode" : "Antipode, " + transport,
          .prepare = [binary, transport](const Job& job) { return antipode_command(job, binary, transport); },
          .wrapper = wrapper,
          .repeats = repeats,
          .markers_per_partition = 1};
}

Contender stock_mm2_contender() {
  return {.name = "MM2 stock",
          .prepare = [](const Job& job) { return mm2_command(job, {}, kafka_jvm_flags("256m", "2g")); },
          .is_baseline = true};
}

Contender tuned_mm2_contender(const harness::Properties& producer_overrides) {
  const auto prepare = [producer_overrides](const Job& job) {
    return mm2_command(job, tuned_mm2_properties(job, producer_overrides), {"-Xmx2g", "-XX:+UseParallelGC"});
  };
  return {.name = "MM2 tuned", .prepare = prepare, .is_baseline = true};
}

}  // namespace antipode::benchmarks
