#include "storage/catalog.h"

#include <fmt/format.h>

#include "storage/encoding.h"
#include "storage/errors.h"

namespace antipode::storage {
namespace {

constexpr const char* restore_it = "restore the file from a backup";

std::string base64_url(const Uuid& id) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string text;
  for (std::size_t bit = 0; bit < 8 * id.bytes.size(); bit += 6) {
    const std::size_t byte = bit / 8;
    const unsigned pair = (id.bytes.at(byte) * 256U) + (byte + 1 < id.bytes.size() ? id.bytes.at(byte + 1) : 0U);
    text += digits[(pair >> (10 - (bit % 8))) % digits.size()];
  }
  return text;
}

std::string topic_path(const Disk& disk, std::string_view hex_id, std::string_view extension) {
  return disk.path(fmt::format("topics/{}.{}", hex_id, extension));
}

void purge(Disk& disk, std::string_view hex_id) {
  for (const auto& [name, size] : disk.files().list(disk.path("logs"))) {
    if (name.starts_with(hex_id)) disk.remove_folder(disk.path("logs/" + name));
  }
  disk.files().sync_folder(disk.path("logs"));
  disk.files().remove(topic_path(disk, hex_id, "deleted"));
}

std::string load_cluster_id(Disk& disk, const Uuid& fresh) {
  const std::string path = disk.path("store");
  if (std::optional<std::string> saved = disk.load(path, restore_it)) return std::move(*saved);
  if (!disk.files().list(disk.path("topics")).empty()) throw_damage(path, "the file is missing", restore_it);
  std::string id = base64_url(fresh);
  disk.save(path, id);
  return id;
}

}  // namespace

Catalog load_catalog(Disk& disk, const Uuid& fresh) {
  Catalog catalog{.cluster_id = load_cluster_id(disk, fresh)};
  // After a crash of the process alone, names may be only in the page cache.
  for (const char* folder : {"topics", "logs", "journal"}) {
    disk.files().make_folder(disk.path(folder));
    disk.files().sync_folder(disk.path(folder));
  }
  disk.files().sync_folder(disk.root());

  for (const auto& [name, size] : disk.files().list(disk.path("topics"))) {
    const std::string path = disk.path("topics/" + name);
    if (name.ends_with(".deleted")) purge(disk, name.substr(0, name.find('.')));
    if (name.ends_with(".new")) disk.files().remove(path);
    if (name.ends_with(".topic") && !decode(disk.load(path, restore_it).value_or(""), catalog.topics.emplace_back())) {
      throw_damage(path, "the file is malformed", restore_it);
    }
  }
  for (const auto& [name, size] : disk.files().list(disk.path("logs"))) {
    catalog.log_folders.insert(disk.path("logs/" + name));
  }
  return catalog;
}

void save_topic(Disk& disk, const TopicRecord& topic) {
  disk.save(topic_path(disk, to_hex(topic.id), "topic"), encode(topic));
}

void mark_topic_deleted(Disk& disk, const Uuid& id) {
  const std::string path = topic_path(disk, to_hex(id), "topic");
  if (disk.files().open(path)) disk.files().rename(path, topic_path(disk, to_hex(id), "deleted"));
  disk.files().sync_folder(disk.path("topics"));
}

void purge_topic(Disk& disk, const Uuid& id) { purge(disk, to_hex(id)); }

}  // namespace antipode::storage
