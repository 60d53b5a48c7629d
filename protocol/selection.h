#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "base/result.h"
#include "protocol/records.h"
#include "protocol/reshape.h"

// Looks into committed records one by one.
namespace antipode::protocol {

// Visits them in order, each with its source offset. The views last for the one call.
Result<> for_each_record(const Committed& records, const std::function<void(const Record&)>& visit);

// Drops the records that `wanted` refuses, as if they had been aborted. A batch that loses none stays as it is.
Result<Committed> select(Committed records, const std::function<bool(const Record&)>& wanted);

// The value of the record's last header of that name. Nothing if there is none, or its value is null.
[[nodiscard]] std::optional<std::string_view> last_header(const Record& record, std::string_view name);

}  // namespace antipode::protocol
