#include "mirror/origin_reader.h"

#include "mirror/flow.h"
#include "protocol/error_code.h"

namespace antipode::mirror {

Task<Result<Origins>> OriginReader::read() {
  std::vector<std::string> topics;
  for (const auto& [name, info] : cluster_.metadata().topics) {
    if (is_journal_topic(name)) topics.push_back(name);
  }
  std::erase_if(journals_, [&](const auto& journal) { return cluster_.metadata().topic(journal.first) == nullptr; });

  // Topics that we may not see are simply not listed, so ask for such a name outright.
  const std::string probe = "antipode.probe.journal";
  const Result<Uuid> seen = (co_await look_up_topics(cluster_, {probe})).at(probe);
  if (!seen && seen.error().code == 0) co_return fail(seen.error());
  Origins origins{.complete = seen || !protocol::is_denial(static_cast<protocol::ErrorCode>(seen.error().code))};

  std::map<std::string, Result<>> outcomes;
  TaskGroup reading(cluster_.loop());
  for (const std::string& topic : topics) reading.spawn(catch_up(topic), outcomes[topic]);
  co_await reading.join();
  for (const auto& [topic, caught_up] : outcomes) {
    if (!caught_up) {
      journals_.erase(topic);
      if (caught_up.error().outcome != Outcome::refused) co_return fail(caught_up.error());
      origins.complete = false;
      continue;
    }
    const offsets::FlowState& state = journals_.at(topic)->state();
    for (const auto& [id, record] : state.topics) {
      origins.mirrors.emplace(record.target_name, record);
      if (state.is_cut(id)) origins.promoted.insert(record.target_id);
    }
  }
  co_return origins;
}

Task<Result<>> OriginReader::catch_up(const std::string& topic) {
  if (const auto known = journals_.find(topic); known != journals_.end() && !known->second->broken()) {
    co_return co_await known->second->catch_up();
  }
  auto opened = co_await cluster::Journal::open(cluster_, topic, {.glance = true});
  if (!opened) co_return fail(opened.error());
  journals_[topic] = std::move(*opened);
  co_return {};
}

}  // namespace antipode::mirror
