#include "cluster/local_mirrors.h"

#include <list>
#include <ranges>

#include "cluster/topic_admin.h"
#include "config/topic_keys.h"

namespace antipode::cluster {
namespace {

using protocol::MirrorResponse;

Task<Result<MirrorResponse>> advance(net::Connection& logs, std::string writer, Release release) {
  auto log = co_await call_mirror(logs, writer, release.place, protocol::OpenMirrorRequest{});
  if (!log || !log->reserved || log->end_offset >= release.next.value) co_return log;
  co_return co_await call_mirror(
      logs, writer, release.place,
      protocol::AppendMirrorRequest{.from_offset = log->end_offset, .to_offset = release.next.value});
}

Result<> first_failure(const auto& results) {
  for (const auto& result : results) {
    if (!result) return fail(result.error());
  }
  return {};
}

}  // namespace

Task<Result<>> reserve_mirrors(Cluster& logs, std::string flow_id, std::vector<Place> places) {
  std::list<Result<MirrorResponse>> answers;
  TaskGroup calls(logs.loop());
  for (const Place& place : places) {
    calls.spawn(
        call_mirror(logs.any_broker(Purpose::takeover), flow_id, place, protocol::OpenMirrorRequest{.seize = true}),
        answers.emplace_back());
  }
  co_await calls.join();
  co_return first_failure(answers);
}

Task<Result<>> release_mirrors(Cluster& logs, std::string flow_id, std::vector<Release> releases) {
  std::list<Result<MirrorResponse>> answers;
  std::map<std::string, SettingChanges> opened;
  TaskGroup calls(logs.loop());
  for (const Release& release : releases) {
    calls.spawn(advance(logs.any_broker(Purpose::takeover), ending_writer(flow_id), release), answers.emplace_back());
    opened[release.place.topic] = {{std::string(config::writer_key), std::string(config::any_writer)}};
  }
  co_await calls.join();
  if (auto advanced = first_failure(answers); !advanced) co_return advanced;
  const auto altered = co_await alter_topics(logs, std::move(opened));
  co_return first_failure(std::views::values(altered));
}

}  // namespace antipode::cluster
