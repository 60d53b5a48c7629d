#include "mirror/source_groups.h"

#include "cluster/topic_admin.h"
#include "mirror/two_way_groups.h"

namespace antipode::mirror {

Task<SourceGroups::Reading> SourceGroups::read(std::set<Uuid> topics, std::optional<std::string> only) {
  Reading reading;
  // Asking for a coordinator could make the source create its offsets topic, so only listed groups are read.
  const auto listing = co_await admin_.list();
  if (listing.gap) reading = {.complete = false, .outcome = fail(*listing.gap)};
  std::vector<std::string> names;
  for (const auto& [group, has_members] : listing.has_members) {
    if (only ? group == *only : flow_.config().groups.choose(group).chosen()) names.push_back(group);
    if (has_members) reading.with_members.insert(group);
  }
  if (names.empty()) co_return reading;

  Result<> known = co_await counterflows_.discover();
  const auto opposites = counterflows_.states();
  std::map<std::string, offsets::OwnPositions> before;
  for (const std::string& group : names) before[group] = committed_by(opposites, group);
  const auto fetched = co_await admin_.fetch(std::move(names));
  if (known) known = co_await counterflows_.catch_up();
  if (!known) co_return Reading{.complete = false, .outcome = known};

  const cluster::Metadata& metadata = flow_.source().metadata();
  const auto homeward = homeward_topics(flow_.config(), metadata, opposites);
  TopicIds ids;
  for (const Uuid id : topics) {
    const offsets::TopicRecord* record = flow_.state().topics.get(id);
    const cluster::TopicInfo* info = record != nullptr ? metadata.topic(record->name) : nullptr;
    if (info != nullptr && info->id == id) ids[record->name] = id;
  }
  ids = co_await confirm_ids(std::move(ids), fetched, reading);
  for (const auto& [name, id] : ids) reading.readable.insert(id);
  for (const auto& [id, mirror] : homeward) {
    const offsets::TopicRecord& record = mirror.opposite->topics.at(mirror.home);
    ids[record.target_name] = id;
    reading.homes[mirror.home] = record.name;
    reading.readable.insert(mirror.home);
  }

  for (const auto& [group, commits] : fetched) {
    if (!commits) {
      reading.outcome = fail(commits.error());
      reading.groups[group] = fail(commits.error());
      continue;
    }
    Positions positions = by_id(*commits, ids);
    if (!opposites.empty()) drop_received(positions, before[group], committed_by(opposites, group));
    reading.groups[group] = to_journal(positions, homeward);
  }
  co_return reading;
}

Task<SourceGroups::Reading> SourceGroups::read_patiently(std::set<Uuid> topics, std::optional<std::string> only) {
  Loop& loop = flow_.loop();
  Backoff backoff;
  for (const Time deadline = loop.now() + cluster::GroupAdmin::patience;; co_await backoff.wait(loop)) {
    Reading reading = co_await read(topics, only);
    if (!reading.outcome && reading.outcome.error().outcome != Outcome::refused && loop.now() < deadline) continue;
    flow_.state().homes.insert(reading.homes.begin(), reading.homes.end());
    co_return reading;
  }
}

// Positions come by topic name. One that has changed could be in a new topic of that name, so the id is asked again.
Task<TopicIds> SourceGroups::confirm_ids(TopicIds ids, const cluster::ByGroup<cluster::Commits>& fetched,
                                         Reading& reading) {
  std::set<std::string> changed;
  for (const auto& [group, commits] : fetched) {
    if (!commits) continue;
    const offsets::GroupRecord* stored = flow_.state().groups.get(group);
    for (const auto& [at, commit] : *commits) {
      const auto topic = ids.find(at.topic);
      if (topic == ids.end()) continue;
      const PartitionId id{topic->second, at.partition};
      const bool same =
          stored != nullptr && stored->positions.contains(id) && stored->positions.at(id).offset.value == commit.offset;
      if (!same) changed.insert(at.topic);
    }
  }
  for (const auto& [name, id] : co_await look_up_topics(flow_.source(), {changed.begin(), changed.end()})) {
    if (!id) reading.outcome = fail(id.error());
    if (!id || *id != ids[name]) ids.erase(name);
  }
  co_return ids;
}

}  // namespace antipode::mirror
