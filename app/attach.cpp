#include "app/attach.h"

#include <fmt/format.h>

#include <algorithm>

namespace antipode::app {

using mirror::Directions;
using mirror::Flow;

// What the index holds is confirmed, so it translates as exactly as the journal, as far as it goes.
Task<Result<>> attach_for_reading(Directions& directions) {
  Flow& flow = directions.forward();
  auto attached = co_await directions.attach(flow, Flow::Access::read);
  if (attached && !flow.has_journal() && flow.source_away()) co_return fail(*flow.source_away());
  if (attached || attached.error().outcome == Outcome::refused) co_return attached;
  if (co_await flow.fall_back_on_index() && directions.in_use().front() == &flow) {
    fmt::println(stderr, "warning: {}; answering from this host's index", attached.error().what);
    co_return {};
  }
  co_return directions.in_use().front() == &flow ? attached : Result<>();
}

Task<Result<>> attach_for_changing(Directions& directions, Flow::Access access) {
  auto attached = co_await directions.attach(directions.forward(), access);
  co_return directions.in_use().front()->config().backward ? Result<>() : attached;
}

Flow& announce(Flow& flow) {
  if (flow.config().backward)
    fmt::println(stderr, "note: the source is now '{}', and the target '{}'", flow.source().name(),
                 flow.target().name());
  return flow;
}

Flow& direction_of(Directions& directions, const std::string& group) {
  for (Flow* flow : directions.in_use()) {
    const offsets::GroupRecord* record = flow->state().groups.get(group);
    const auto in_force = [&](const auto& position) { return directions.in_force(*flow, position.first.topic); };
    if (record != nullptr && record->gone_since_ms == 0 && std::ranges::any_of(record->positions, in_force))
      return announce(*flow);
  }
  return announce(*directions.in_use().front());
}

}  // namespace antipode::app
