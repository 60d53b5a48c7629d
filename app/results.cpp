#include "app/results.h"

#include <algorithm>

#include "app/json_parts.h"
#include "app/rights_output.h"
#include "cluster/transport_choice.h"

namespace antipode::app {
namespace {

Json partition_json(const mirror::PartitionStatus& partition) {
  return {{"topic", partition.at.topic},
          {"partition", partition.at.partition},
          {"state", partition.state},
          {"source_position", or_null(partition.source_position)},
          {"source_end", or_null(partition.source_end)},
          {"lag_records", or_null(partition.lag_records)},
          {"lag_seconds", or_null(partition.lag_seconds)},
          {"problem", partition.problem ? to_json(*partition.problem) : Json()}};
}

Json group_json(const mirror::GroupStatus& group) {
  return {{"name", group.name},
          {"state", group.state},
          {"reason", group.reason.empty() ? Json() : Json(group.reason)},
          {"synced_seconds_ago", or_null(group.synced_seconds_ago)},
          {"missed", list_of(group.missed, [](const mirror::GroupStatus::Missed& missed) {
             return Json{{"topic", missed.at.topic},
                         {"partition", missed.at.partition},
                         {"from", missed.range.from.value},
                         {"to", missed.range.to.value}};
           })}};
}

Json incident_json(const mirror::IncidentStatus& entry) {
  return {{"topic", entry.at.topic},
          {"partition", entry.at.partition},
          {"cause", entry.incident.cause},
          {"message", entry.incident.message}};
}

}  // namespace

std::string dump(const Json& json, int indent) { return json.dump(indent, ' ', false, Json::error_handler_t::replace); }

Json to_json(const offsets::Notice& notice) {
  return {{"cause", notice.cause}, {"message", notice.message}, {"fix", notice.fix}};
}

offsets::Notice to_notice(const Json& json) {
  return {json.value("cause", ""), json.value("message", ""), json.value("fix", "")};
}

Json to_json(const config::Flow& flow, const mirror::FlowStatus& status, bool partitions, bool groups) {
  const bool backward = !status.topics.empty() && std::ranges::all_of(status.topics, &mirror::TopicStatus::backward);
  Json json{{"name", flow.name},
            {"source", (backward ? flow.target : flow.source).name},
            {"target", (backward ? flow.source : flow.target).name},
            {"healthy", status.healthy},
            {"worker_alive", status.worker_alive},
            {"lag_records", or_null(status.lag_records)},
            {"lag_seconds", or_null(status.lag_seconds)},
            {"records_per_second", or_null(status.records_per_second)},
            {"catch_up_seconds", or_null(status.catch_up_seconds)},
            {"problems", list_of(status.problems)},
            {"partition_problems", Json::array()},
            {"warnings", status.warnings},
            {"incidents", list_of(status.incidents, incident_json)},
            {"topics", list_of(status.topics, [&](const mirror::TopicStatus& topic) {
               return Json{{"name", topic.name},
                           {"target_topic", topic.target_name},
                           {"source", (topic.backward ? flow.target : flow.source).name},
                           {"target", (topic.backward ? flow.source : flow.target).name},
                           {"phase", topic.phase},
                           {"source_deleted", topic.source_deleted}};
             })}};
  for (const mirror::PartitionStatus& partition : status.partitions) {
    if (partition.problem) json["partition_problems"].push_back(partition_json(partition));
  }
  if (partitions) json["partitions"] = list_of(status.partitions, partition_json);
  if (groups) json["groups"] = list_of(status.groups, group_json);
  return json;
}

Json to_json(const config::Flow& flow, const mirror::CheckReport& report) {
  using Item = mirror::CheckReport::Item;
  return {{"name", flow.name},
          {"source", flow.source.name},
          {"target", flow.target.name},
          {"guarantee", cluster::guarantee(flow)},
          {"problems", list_of(report.problems)},
          {"warnings", report.warnings},
          {"rights", rights_json(report.rights)},
          {"topics", list_of(report.topics,
                             [](const Item& topic) {
                               return Json{{"name", topic.name},
                                           {"mirrored", topic.chosen},
                                           {"target_topic", topic.chosen ? Json(topic.target_name) : Json()},
                                           {"reason", topic.reason}};
                             })},
          {"groups", list_of(report.groups, [](const Item& group) {
             return Json{{"name", group.name}, {"synced", group.chosen}, {"reason", group.reason}};
           })}};
}

Json to_json(const mirror::Translated& translated) {
  return {{"topic", translated.at.topic},
          {"partition", translated.at.partition},
          {"offset", translated.offset},
          {"exact", translated.exact}};
}

Json to_json(const std::string& group, const mirror::GroupTranslation& translation, bool committed) {
  return {{"group", group},
          {"committed", committed},
          {"positions", list_of(translation.positions, [](const mirror::GroupTranslation::Position& position) {
             Json json = to_json(position.target);
             json["source_offset"] = position.source.offset.value;
             return json;
           })}};
}

}  // namespace antipode::app
