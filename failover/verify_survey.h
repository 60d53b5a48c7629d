#pragma once

#include <vector>

#include "failover/comparison_plan.h"
#include "failover/verify.h"

namespace antipode::failover {

// One partition, ready to be read.
struct Assignment {
  PartitionVerdict verdict;
  std::vector<ComparisonPlan> plans;  // None if it is unreadable.
};

// Fixes what is to be compared in one direction, by topic and partition. Both directions must be attached.
Task<Result<std::vector<Assignment>>> survey_for_verify(mirror::Directions& directions, mirror::Flow& flow,
                                                        const VerifyRequest& request,
                                                        std::vector<std::string>& warnings);

}  // namespace antipode::failover
