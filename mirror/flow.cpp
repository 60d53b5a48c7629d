#include "mirror/flow.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cluster/lease.h"
#include "cluster/librdkafka_transport.h"
#include "cluster/read_index.h"
#include "cluster/transport_choice.h"
#include "protocol/error_code.h"

namespace antipode::mirror {
namespace {

constexpr std::string_view journal_start = "antipode.";
constexpr std::string_view journal_end = ".journal";

}  // namespace

std::vector<std::string> default_ids(const cluster::Metadata& target, std::string_view flow_name) {
  std::vector<std::string> ids;
  for (const auto& [topic, info] : target.topics) {
    if (!is_journal_topic(topic)) continue;
    const std::string id = topic.substr(journal_start.size(), topic.size() - journal_start.size() - journal_end.size());
    // One that starts with the target's own id is the way back of a flow from there.
    if (id.ends_with(fmt::format(".{}", flow_name)) && !id.starts_with(target.cluster_id + '.')) ids.push_back(id);
  }
  return ids;
}

bool is_journal_topic(std::string_view topic) {
  return topic.starts_with(journal_start) && topic.substr(journal_start.size()).ends_with(journal_end);
}

Flow::Flow(cluster::Environment environment, config::Flow config, const std::filesystem::path& data_dir)
    : environment_(environment),
      config_(std::move(config)),
      index_(data_dir.empty() ? data_dir : data_dir / (config_.name + (config_.backward ? "~back.sqlite" : ".sqlite"))),
      source_(environment, config_.source),
      target_(environment, config_.target) {}

std::string Flow::id() const { return prefix_.substr(journal_start.size()); }

std::string Flow::journal_topic() const { return prefix_ + std::string(journal_end); }

Task<Result<>> Flow::attach(Access access, Duration patience) {
  if (auto reached = co_await reach_clusters(patience); !reached) co_return reached;
  if (auto found = find_prefix(access); !found) co_return found;
  if (prefix_.empty() && access == Access::work && !index_.empty()) {
    // This host has run the flow before, so it can tell its journal from another site's.
    const auto loaded = co_await cluster::read_index(loop(), index_);
    if (const offsets::FlowRecord* known = loaded ? loaded->state.flow.get(true) : nullptr)
      prefix_ = fmt::format("{}{}.{}", journal_start, known->source_cluster_id, config_.name);
  }
  if (prefix_.empty() || target_.metadata().topic(journal_topic()) == nullptr) {
    if (access == Access::read || (access == Access::work && config_.backward)) co_return {};
    if (source_away_) co_return fail(*source_away_);
    if (auto created = co_await create_journal(); !created) co_return created;
  }
  auto journal = co_await cluster::Journal::open(
      target_, journal_topic(), {.index = index_, .keep_index = access == Access::work && !index_.empty()});
  if (!journal) co_return fail(journal.error());
  journal_ = std::move(*journal);

  const offsets::FlowRecord* record = state().flow.get(true);
  if (record == nullptr) co_return {};
  const std::string answering = source_.metadata().cluster_id;
  source_.expect_id(record->source_cluster_id);
  if (source_away_ || answering == record->source_cluster_id) co_return {};
  // The journal's own source is not there, which is no obstacle to a failover.
  source_away_ = {.what = fmt::format("'{}' belongs to source cluster {}, but '{}' is cluster {}", journal_topic(),
                                      record->source_cluster_id, source_.name(), answering),
                  .fix = "give this flow an `id` of its own"};
  co_return fail(*source_away_);
}

Task<Result<>> Flow::reach_clusters(Duration patience) {
  std::optional<Result<>> source_reached;
  TaskGroup asking(loop());
  asking.spawn(within(loop(), patience, source_.refresh()), source_reached);
  const auto target_reached = co_await target_.refresh();
  co_await asking.join();
  if (!source_reached || !*source_reached) {
    source_away_ = source_reached ? source_reached->error()
                                  : Error{.what = fmt::format("cannot reach cluster '{}': no answer", source_.name())};
  }
  if (!target_reached) co_return target_reached;

  const std::string& target_id = target_.metadata().cluster_id;
  if (target_id == source_.metadata().cluster_id) {
    co_return fail(fmt::format("'{}' and '{}' are the same cluster, {}", source_.name(), target_.name(), target_id),
                   "check their `bootstrap` addresses");
  }
  co_return co_await check_fitness(target_, config_.allow_duplicates);
}

Result<> Flow::find_prefix(Access access) {
  std::vector<std::string> ids;
  if (config_.id) {
    ids = {*config_.id};
  } else if (config_.backward) {
    ids = {fmt::format("{}.{}", target_.metadata().cluster_id, config_.name)};
  } else if (!source_away_) {
    ids = {fmt::format("{}.{}", source_.metadata().cluster_id, config_.name)};
  } else if (access != Access::work) {  // A worker could take over another site's flow of the same name.
    ids = default_ids(target_.metadata(), config_.name);
  }
  if (ids.size() > 1) {
    return fail(fmt::format("with '{}' away, several journals on '{}' could be this flow's: {}", source_.name(),
                            target_.name(), fmt::join(ids, ", ")),
                fmt::format("set `id` in [flows.{}] to one of them", config_.name));
  }
  if (!ids.empty()) prefix_ = std::string(journal_start) + ids.front();
  return {};
}

Task<Result<>> Flow::create_journal() {
  const std::string topic = journal_topic();
  const Result<> created =
      (co_await create_topics(target_, {{topic, cluster::Journal::topic_for(target_.metadata())}})).at(topic);
  if (!created && created.error().code != std::to_underlying(protocol::ErrorCode::topic_already_exists))
    co_return created;
  co_await refresh_until(target_, [&] { return target_.metadata().topic(topic) != nullptr; });
  co_return {};
}

Task<bool> Flow::fall_back_on_index() {
  auto loaded = co_await cluster::read_index(loop(), index_);
  journal_.reset();
  const offsets::FlowRecord* record = loaded ? loaded->state.flow.get(true) : nullptr;
  if (record == nullptr || (!source_away_ && record->source_cluster_id != source_.metadata().cluster_id))
    co_return false;
  detached_state_ = std::move(loaded->state);
  co_return true;
}

bool Flow::has_way_back() {
  return (!prefix_.empty() && source_.metadata().topic(journal_topic()) != nullptr) ||
         std::ranges::any_of(std::views::values(state().standings), &offsets::Standing::reversed);
}

std::unique_ptr<cluster::Source> Flow::make_source(cluster::Source::Listener& listener) {
  if (!cluster::pooled(config_.source)) return cluster::make_direct_source(source_, listener);
  const auto packing = cluster::pooled(config_.target) ? cluster::Packing::plain : cluster::Packing::compressed;
  return cluster::make_librdkafka_source(source_, packing, listener);
}

std::unique_ptr<cluster::Sink> Flow::make_sink(cluster::Lease& lease, cluster::Sink::Listener& listener) {
  if (config_.target.local) return cluster::make_local_sink(target_, *journal_, id(), listener);
  if (!cluster::pooled(config_.target))
    return cluster::make_direct_sink(target_, *journal_, lease, transactional_id(), listener);
  return cluster::make_librdkafka_sink(target_, *journal_, lease, transactional_id(),
                                       cluster::pool_transactional_ids(config_, prefix_), listener);
}

Task<bool> Flow::worker_alive() {
  const auto* leader = state().leader();
  if (!journal_ || leader == nullptr || leader->second.stopped) co_return false;
  // Waiting for the next heartbeat trusts no other host's clock.
  const std::int64_t last_ms = leader->second.at_ms;
  co_return co_await journal_->changed().wait_for(3 * cluster::Lease::heartbeat_period, [&] {
    const auto* now = state().leader();
    return now != nullptr && now->second.at_ms != last_ms && !now->second.stopped;
  });
}

}  // namespace antipode::mirror
