#include "mirror/settings_sync.h"

#include <ranges>

#include "mirror/notices.h"
#include "mirror/topic_settings.h"

namespace antipode::mirror {
namespace {

constexpr Duration period = 3s;
constexpr Duration time_per_topic = 5ms;

}  // namespace

const SettingsSync::Known* SettingsSync::known(Uuid target_id) const {
  const auto found = known_.find(target_id);
  return found == known_.end() ? nullptr : &found->second;
}

Task<> SettingsSync::sync(std::vector<TopicPlan*> plans) {
  if (flow_.loop().now() >= due_) {
    due_ = flow_.loop().now() + period + time_per_topic * static_cast<std::int64_t>(plans.size());
    notices_.clear();
  } else {
    std::erase_if(plans, [this](const TopicPlan* plan) { return known_.contains(plan->record.target_id); });
  }
  std::vector<std::string> source_names;
  std::vector<std::string> target_names;
  for (const TopicPlan* plan : plans) {
    source_names.push_back(plan->record.name);
    target_names.push_back(plan->record.target_name);
  }
  const config::Flow& config = flow_.config();
  const auto on_source = co_await describe_topics(flow_.source(), std::move(source_names), setting_keys(config));
  const auto on_target = co_await describe_topics(flow_.target(), std::move(target_names), setting_keys(config));

  std::map<std::string, cluster::SettingChanges> changes;
  for (const TopicPlan* plan : plans) {
    const offsets::TopicRecord& record = plan->record;
    const auto& source = on_source.at(record.name);
    const auto& target = on_target.at(record.target_name);
    if (!source || !target) {
      notices_[record.target_id] =
          source ? notice_of(target.error(), Side::target) : notice_of(source.error(), Side::source);
      continue;
    }
    notices_.erase(record.target_id);
    known_[record.target_id] = {*source, *target};
    cluster::Settings followed = *source;
    if (const auto* own = flow_.state().own_settings.get(plan->id))
      std::erase_if(followed, [&](const auto& setting) { return own->contains(setting.first); });
    auto needed = setting_changes(config, wanted_settings(config, followed, *target), *target, record.overrides);
    if (!needed.empty()) changes[record.target_name] = std::move(needed);
  }

  const auto altered = co_await alter_topics(flow_.target(), changes);
  for (TopicPlan* plan : plans) {
    offsets::TopicRecord& record = plan->record;
    if (const auto result = altered.find(record.target_name); result != altered.end() && !result->second) {
      notices_[record.target_id] = notice_of(result->second.error(), Side::target);
    }
    if (notices_.contains(record.target_id)) continue;
    record.overrides = std::ranges::to<std::vector>(std::views::keys(config.topic_config));
    for (const auto& [key, value] : changes[record.target_name]) {
      if (value) known_.at(record.target_id).target[key] = *value;
    }
  }
}

}  // namespace antipode::mirror
