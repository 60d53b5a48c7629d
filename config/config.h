#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/result.h"
#include "base/secret.h"
#include "config/name_filter.h"

namespace antipode::config {

struct Tls;  // These two are in config/security.h.
struct Sasl;

enum class Transport : std::uint8_t { direct, librdkafka };

struct Cluster {
  std::string name;
  // An error if any of the cluster's keys refers to an unset variable or a missing file: that matters only once the
  // cluster is needed. The other members may then be incomplete.
  Result<std::vector<Address>> bootstrap;
  // The daemon's own logs. `name` is then local.name, and `bootstrap` is the advertised address.
  bool local = false;
  std::shared_ptr<const Tls> tls;  // Null if off.
  std::shared_ptr<const Sasl> sasl;
  Transport transport = Transport::direct;
  std::size_t pool_size = 1;
  std::map<std::string, std::string> librdkafka;  // Its properties.
};

struct Local {
  std::string name;
  Address listen;
  Address advertise;
  std::map<std::string, std::string> topic_config;  // Under Kafka's names.
  std::shared_ptr<const Tls> tls;                   // Null if off. Its `ca` is the key `client_ca`.
  std::map<std::string, Secret> users;
  std::filesystem::path keytab;          // Absolute, or empty.
  std::vector<std::string> super_users;  // Each starts with "User:".
  bool allow_anonymous = false;

  // Whether clients have a way to say who they are: `users`, `keytab` or `tls.client_ca`.
  [[nodiscard]] bool authenticates() const;
};

struct Start {
  enum class Kind : std::uint8_t { earliest, latest, time };
  Kind kind = Kind::earliest;
  std::int64_t time_ms = 0;  // Since the Unix epoch, for Kind::time.
};

enum class OnExpired : std::uint8_t { park, skip };

// Records leave only if their last header of this name has a value that matches.
struct Only {
  std::string header;
  NameRule matches;
};

// Every default is filled in by `load`.
struct Flow {
  std::string name;
  Cluster source;
  Cluster target;
  NameFilter topics;
  NameFilter groups;
  bool forward_mirrors = false;
  std::string rename = "{topic}";
  bool commit_groups = true;
  Start start;
  OnExpired on_expired = OnExpired::park;
  std::optional<std::int16_t> replication_factor;
  std::map<std::string, std::string> topic_config;
  std::vector<NameRule> exclude_topic_config;
  std::optional<std::string> id;
  bool acls = false;
  bool allow_duplicates = false;
  std::optional<Only> only;
  bool backward = false;  // From the file's target to its source.

  // The way back, for `reverse`. What the file says about its target stays there.
  [[nodiscard]] Flow reversed() const;
  // What `topics` says of a topic on the source. Backward, it judges the name that the topic has on the file's source.
  [[nodiscard]] Choice choose_topic(std::string_view topic) const;

  // The name of the mirror of `topic`.
  [[nodiscard]] std::string target_topic(std::string_view topic) const;
  // Whether `rename` would give this name to a mirror made in the opposite direction. Never so if it keeps names.
  [[nodiscard]] bool named_like_a_mirror_of_target(std::string_view topic) const;
};

struct Config {
  std::filesystem::path data_dir;  // Absolute.
  std::vector<Flow> flows;         // In order of name.
  std::optional<Local> local;
};

// Reads and checks a TOML file. An error is located in the file and says how to mend it.
Result<Config> load(const std::filesystem::path& file);

}  // namespace antipode::config
