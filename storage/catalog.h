#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "storage/disk.h"
#include "storage/settings.h"

// The files that say which store this is and which topics it has. All of this blocks, and throws DiskFailure.
namespace antipode::storage {

struct TopicRecord {
  std::string name;
  Uuid id;
  std::int32_t partitions = 0;
  Settings settings;

  static void describe(auto& self, auto& field) { field(self.name, self.id, self.partitions, self.settings); }
};

struct Catalog {
  std::string cluster_id;
  std::vector<TopicRecord> topics;
  std::set<std::string> log_folders;
};

// Makes a new store with the id `fresh` if there is none, and finishes any deletion that a crash interrupted.
Catalog load_catalog(Disk& disk, const Uuid& fresh);
void save_topic(Disk& disk, const TopicRecord& topic);
// Deletes the topic durably, without needing space. Does nothing if it has no file.
void mark_topic_deleted(Disk& disk, const Uuid& id);
// Removes the files of a topic that is marked as deleted.
void purge_topic(Disk& disk, const Uuid& id);

}  // namespace antipode::storage
