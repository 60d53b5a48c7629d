#include "offsets/records.h"

namespace antipode::offsets {

std::string_view Problem::cause() const {
  switch (kind) {
    case Kind::source_expired:
    case Kind::hidden_tombstone:
      return "source_expired";
    case Kind::source_truncated:
      return "source_truncated";
    case Kind::source_recreated:
      return "source_recreated";
    case Kind::source_corrupt:
      return "source_corrupt";
    case Kind::record_refused:
      return "record_refused";
    case Kind::foreign_data:
      return "foreign_data";
    case Kind::target_lost:
    case Kind::tail_gone:
      return "target_changed";
  }
  return "unknown";
}

}  // namespace antipode::offsets
