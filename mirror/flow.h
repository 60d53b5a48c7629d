#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/cluster.h"
#include "cluster/journal.h"
#include "cluster/transport.h"
#include "config/config.h"
#include "mirror/notices.h"

namespace antipode::mirror {

[[nodiscard]] bool is_journal_topic(std::string_view topic);
// The ids of the journals that a flow of this name has by default, whatever its source.
[[nodiscard]] std::vector<std::string> default_ids(const cluster::Metadata& target, std::string_view flow_name);

// One flow's two clusters and its journal: what a worker and every command start from.
class Flow {
 public:
  enum class Access : std::uint8_t {
    read,     // The source may be away, and the journal missing.
    command,  // The source may be away. Creates the journal if it is missing.
    work,     // Creates the journal, and keeps the index. Never guesses the journal from the flow's name.
  };

  Flow(cluster::Environment environment, config::Flow config, const std::filesystem::path& data_dir);

  // A dead region may drop packets rather than refuse them, and commands must not hang on it.
  static constexpr Duration source_patience = 4s;

  // Reaches both clusters and reads the journal. Only a command creates the journal of a backward flow.
  Task<Result<>> attach(Access access, Duration patience = source_patience);
  // For when `attach` has failed: makes the state what this host's index last saw. False if there is none.
  Task<bool> fall_back_on_index();

  [[nodiscard]] const config::Flow& config() const { return config_; }
  [[nodiscard]] cluster::Environment environment() const { return environment_; }
  [[nodiscard]] Loop& loop() const { return source_.loop(); }
  [[nodiscard]] cluster::Cluster& source() { return source_; }
  [[nodiscard]] cluster::Cluster& target() { return target_; }
  // Why `attach` went on without the source.
  [[nodiscard]] const std::optional<Error>& source_away() const { return source_away_; }

  // Which cluster a failure of `attach` is about.
  [[nodiscard]] Side side_of(const Error& error) const {
    return source_away_ && source_away_->what == error.what ? Side::source : Side::target;
  }

  [[nodiscard]] std::string id() const;
  [[nodiscard]] std::string transactional_id() const { return prefix_ + ".fence"; }
  [[nodiscard]] std::string journal_topic() const;
  [[nodiscard]] bool has_journal() const { return journal_ != nullptr; }
  [[nodiscard]] cluster::Journal& journal() { return *journal_; }
  // Empty if the flow has never run.
  [[nodiscard]] offsets::FlowState& state() { return journal_ ? journal_->state() : detached_state_; }

  // Whether the opposite direction has a journal.
  [[nodiscard]] bool has_way_back();

  [[nodiscard]] std::unique_ptr<cluster::Source> make_source(cluster::Source::Listener& listener);
  [[nodiscard]] std::unique_ptr<cluster::Sink> make_sink(cluster::Lease& lease, cluster::Sink::Listener& listener);

  // Whether a worker, here or elsewhere, writes a heartbeat within a few seconds.
  Task<bool> worker_alive();

 private:
  Task<Result<>> reach_clusters(Duration patience);
  Result<> find_prefix(Access access);
  Task<Result<>> create_journal();

  cluster::Environment environment_;
  config::Flow config_;
  std::filesystem::path index_;
  cluster::Cluster source_;
  cluster::Cluster target_;
  std::optional<Error> source_away_;
  std::string prefix_;  // Of the journal topic and the transactional id. Empty if `attach` could not tell.
  offsets::FlowState detached_state_;
  std::unique_ptr<cluster::Journal> journal_;
};

}  // namespace antipode::mirror
