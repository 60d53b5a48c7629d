#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "offsets/entry.h"

namespace antipode::cluster {

// The journal's entries whose transactions have not ended yet. Readers put them aside rather than wait, so a dead
// worker holds up nobody. Of two entries with one key the later offset wins, as it does in compaction. No I/O.
class OpenTransactions {
 public:
  void hold(std::int64_t producer_id, std::int64_t offset, offsets::Entry entry);
  // An entry outside any transaction has taken effect. It is later than all that are held.
  void overtake(const std::string& key);
  // The entries that take effect now, in order.
  [[nodiscard]] offsets::Entries commit(std::int64_t producer_id);
  void abort(std::int64_t producer_id) { open_.erase(producer_id); }
  [[nodiscard]] bool empty() const { return open_.empty(); }

 private:
  struct Held {
    std::int64_t offset = 0;
    std::optional<std::string> value;
  };

  std::map<std::int64_t, std::map<std::string, Held>> open_;
};

}  // namespace antipode::cluster
