#include "mirror/topic_setup.h"

#include <fmt/format.h>

#include "cluster/logs.h"
#include "mirror/group_plan.h"
#include "mirror/topic_settings.h"

namespace antipode::mirror {

using cluster::OffsetQuery;

std::vector<cluster::Place> places_of(const cluster::Cluster& cluster, const std::string& topic) {
  std::vector<cluster::Place> places;
  const cluster::TopicInfo* info = cluster.metadata().topic(topic);
  for (std::int32_t partition = 0; info != nullptr && std::cmp_less(partition, info->partitions.size()); ++partition) {
    places.push_back({topic, {info->id, partition}});
  }
  return places;
}

Task<cluster::ByTopic<>> create_mirrors(Flow& flow, std::vector<std::string> topics, std::string sample,
                                        bool rehearse) {
  cluster::ByTopic<> results;
  if (topics.empty()) co_return results;
  const config::Flow& config = flow.config();
  const auto known = (co_await describe_topics(flow.target(), {sample}, setting_keys(config))).at(sample);
  std::map<std::string, cluster::NewTopic> mirrors;
  for (const auto& [name, settings] :
       co_await describe_topics(flow.source(), std::move(topics), setting_keys(config))) {
    const cluster::TopicInfo* info = flow.source().metadata().topic(name);
    if (info == nullptr) continue;
    if (!settings || (!known && !rehearse)) {
      results[name] = fail((settings ? known : settings).error());
      continue;
    }
    results[name] = {};
    mirrors[config.target_topic(name)] =
        new_mirror(config, *info, flow.target().metadata().brokers.size(),
                   wanted_settings(config, *settings, known.value_or(cluster::Settings{})));
  }
  const auto created = co_await create_topics(flow.target(), std::move(mirrors), rehearse);
  for (auto& [name, result] : results) {
    if (result) result = created.at(config.target_topic(name));
  }
  co_return results;
}

Task<cluster::ByTopic<bool>> find_empty(cluster::Cluster& target, std::vector<std::string> topics) {
  std::vector<cluster::Place> places;
  for (const std::string& topic : topics) places.append_range(places_of(target, topic));
  const auto starts = co_await list_offsets(target, places, OffsetQuery::start());
  const auto ends = co_await list_offsets(target, places, OffsetQuery::end());
  cluster::ByTopic<bool> empty;
  for (std::size_t i = 0; i < places.size(); ++i) {
    Result<bool>& verdict = empty.try_emplace(places[i].topic, true).first->second;
    if (!verdict) continue;
    verdict = starts[i] && ends[i] ? Result<bool>(*verdict && *starts[i] == *ends[i])
                                   : fail((starts[i] ? ends[i] : starts[i]).error());
  }
  co_return empty;
}

offsets::Problem holds_foreign_data(const std::string& target_topic) {
  return {
      .kind = offsets::Problem::Kind::foreign_data,
      .message = fmt::format("the target topic '{}' already holds records that this flow did not write", target_topic),
      .whole_topic = true};
}

offsets::Notice filter_on_compacted(const std::string& topic) {
  return {.cause = "source_refused",
          .message = fmt::format("'{}' is compacted, and `only` would keep its deletions from the mirror", topic),
          .fix = "exclude the topic, or mirror it in a flow without `only`"};
}

Task<Result<offsets::Entries>> baseline_claims(Flow& flow, TopicIds mirrors) {
  offsets::Entries claims;
  if (mirrors.empty()) co_return claims;
  cluster::GroupAdmin groups(flow.target());
  const auto listing = co_await groups.list_patiently();
  if (listing.gap) co_return fail(*listing.gap);
  for (const auto& [group, commits] :
       co_await groups.fetch_patiently(std::ranges::to<std::vector>(std::views::keys(listing.has_members)))) {
    if (!commits && commits.error().outcome != Outcome::refused) co_return fail(commits.error());
    const offsets::OwnPositions positions = as_own(by_id(commits.value_or(cluster::Commits{}), mirrors));
    if (!positions.empty()) claims.push_back(offsets::Claims::put({group, flow.loop().wall_ms()}, positions));
  }
  co_return claims;
}

Task<Result<offsets::Entries>> first_start(Flow& flow) {
  const config::Start start = flow.config().start;
  std::vector<cluster::Place> places;
  for (const auto& [name, info] : flow.source().metadata().topics) {
    if (start.kind == config::Start::Kind::earliest || !flow.config().choose_topic(name).chosen()) continue;
    places.append_range(places_of(flow.source(), name));
  }
  // The ends come first, so that a record which arrives between the two questions is not passed over.
  const auto ends = co_await list_offsets(flow.source(), places, OffsetQuery::stable_end());
  cluster::Offsets found = ends;
  if (start.kind == config::Start::Kind::time)
    found = co_await list_offsets(flow.source(), places, OffsetQuery::at(start.time_ms));

  offsets::Entries entries;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (!ends[i] || !found[i]) co_return fail((ends[i] ? found[i] : ends[i]).error());
    entries.push_back(offsets::Starts::put(places[i].id, {*found[i] < 0 ? *ends[i] : *found[i]}));
  }
  entries.push_back(offsets::FlowRecords::put(true, {.source_cluster_id = flow.source().metadata().cluster_id}));
  co_return entries;
}

}  // namespace antipode::mirror
