#include "mirror/counterflows.h"

namespace antipode::mirror {

Task<Result<>> Counterflows::discover() {
  std::map<Uuid, std::string> listed;
  for (const auto& [name, info] : flow_.source().metadata().topics) {
    if (is_journal_topic(name) && !others_.contains(info.id)) listed[info.id] = name;
  }
  std::erase_if(journals_, [&](const auto& open) { return !listed.contains(open.first) || open.second->broken(); });
  for (const auto& [id, name] : listed) {
    if (journals_.contains(id)) continue;
    auto opened = co_await cluster::Journal::open(flow_.source(), name, {.glance = true, .whole = true});
    if (!opened && opened.error().outcome != Outcome::refused) co_return fail(opened.error());
    const offsets::FlowRecord* record = opened ? (*opened)->state().flow.get(true) : nullptr;
    if (record != nullptr && record->source_cluster_id == flow_.target().metadata().cluster_id) {
      journals_[id] = std::move(*opened);
    } else if (!opened || record != nullptr) {
      others_.insert(id);
    }
  }
  co_return {};
}

Task<Result<>> Counterflows::catch_up() {
  for (const auto& [id, journal] : journals_) {
    if (auto read = co_await journal->catch_up(); !read) co_return read;
  }
  co_return {};
}

std::vector<const offsets::FlowState*> Counterflows::states() const {
  std::vector<const offsets::FlowState*> states;
  states.reserve(journals_.size());
  for (const auto& [id, journal] : journals_) states.push_back(&journal->state());
  return states;
}

}  // namespace antipode::mirror
