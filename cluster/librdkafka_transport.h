#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cluster/transport.h"

// The transport that moves records with pools of librdkafka's consumers and producers. It needs the real runtime.
namespace antipode::cluster {

// librdkafka unpacks every batch. A source packs them again with their codec, unless its reader would only unpack them.
enum class Packing : std::uint8_t { compressed, plain };

std::unique_ptr<Source> make_librdkafka_source(Cluster& source, Packing packing, Source::Listener& listener);
// One producer for each of `transactional_ids`. With none, the pool writes without transactions, and may repeat
// records.
std::unique_ptr<Sink> make_librdkafka_sink(Cluster& target, Journal& journal, Lease& lease, std::string fence_id,
                                           std::vector<std::string> transactional_ids, Sink::Listener& listener);

// Whether librdkafka takes the properties of the flow's clusters. It connects to nothing, but starts and ends threads.
Result<> check_librdkafka_properties(const config::Flow& flow);
// Whether librdkafka can connect and log in, if the cluster uses it.
Task<Result<>> try_librdkafka(Cluster& cluster);

// Which consumer or producer has a partition. Those of one topic are spread evenly.
[[nodiscard]] std::size_t pool_member(PartitionId id, std::size_t pool_size);
// The first codec that any of the records had on the source.
[[nodiscard]] protocol::Codec codec_of(const protocol::Committed& records);

}  // namespace antipode::cluster
