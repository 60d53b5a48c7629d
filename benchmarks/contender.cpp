#include "benchmarks/contender.h"

#include "integration-tests/harness/antipode.h"

namespace antipode::benchmarks {
namespace {

// MirrorMaker 2 names a mirror after the source's alias, which is therefore the job's name.
harness::Arguments mm2_command(const Job& job, harness::Properties properties, const harness::Arguments& jvm_flags) {
  properties.insert({{"clusters", job.name + ",west"},
                     {job.name + ".bootstrap.servers", job.testbed.source.bootstrap()},
                     {"west.bootstrap.servers", job.testbed.target.bootstrap()},
                     {job.name + "->west.enabled", "true"},
                     {job.name + "->west.topics", job.backlog.topic}});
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

harness::Arguments antipode_command(const Job& job, const harness::Path& binary) {
  const harness::Path file = job.folder / "antipode.toml";
  const harness::FlowConfig flow{
      .name = job.name, .topics = {job.backlog.topic}, .extra = "rename = \"" + job.name + ".{topic}\""};
  harness::write_file(file, harness::config_text({{flow.source, job.testbed.source.bootstrap()},
                                                  {flow.target, job.testbed.target.bootstrap()}},
                                                 {flow}));
  return {binary, "run", "-c", file};
}

}  // namespace

Contender antipode_contender(const harness::Path& binary, const std::string& wrapper, int repeats) {
  return {.name = "Antipode",
          .prepare = [binary](const Job& job) { return antipode_command(job, binary); },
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
