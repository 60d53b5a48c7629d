#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cluster/metadata.h"
#include "config/config.h"
#include "offsets/flow_state.h"

// Decides which topics a flow mirrors, and what each needs next. No I/O.
namespace antipode::mirror {

// What the journals on a cluster say of the topics there that are mirrors.
struct Origins {
  std::multimap<std::string, offsets::TopicRecord> mirrors;  // By their name on that cluster.
  bool complete = true;                                      // False if there may be journals that we cannot read.
  std::set<Uuid> promoted;                                   // The mirrors that have ended.
};

struct TopicPlan {
  enum class Step : std::uint8_t {
    leave,     // Not mirrored.
    ended,     // A command has stopped its mirror, and its record stays as it is.
    announce,  // Journal the intent, then look at the origins again: of two opposite flows, one sees the other.
    withdraw,  // Announced, but no longer wanted.
    create,
    adopt,  // The target has a topic of that name.
    copy,
    source_gone,
    source_recreated,
    target_gone,
    target_recreated,
  };
  Step step = Step::leave;
  std::string reason;           // The rule that chose it, or did not.
  Uuid id;                      // The key of its record.
  offsets::TopicRecord record;  // As it should be.
  bool refused = false;         // The file names it outright, and an opposite flow mirrors into the same name.

  [[nodiscard]] bool mirrored() const { return step != Step::leave && step != Step::ended && step != Step::withdraw; }
};

// A plan for every topic on the source or in the journal, by name.
[[nodiscard]] std::map<std::string, TopicPlan> plan_topics(const config::Flow& flow, const offsets::FlowState& state,
                                                           const cluster::Metadata& source,
                                                           const cluster::Metadata& target, const Origins& origins);

[[nodiscard]] offsets::Notice both_ways_refusal(const std::string& topic);

// Why `choice` is as it is, where the filter's keys are `key` and `exclude_` + `key`.
[[nodiscard]] std::string explain(const config::Choice& choice, std::string_view key);

// A warning for each entry of `topics` that matches nothing on the source.
[[nodiscard]] std::vector<std::string> unmatched_entries(const config::Flow& flow, const cluster::Metadata& source);

}  // namespace antipode::mirror
