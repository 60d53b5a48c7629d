#include "mirror/notices.h"

#include <fmt/format.h>

#include "protocol/error_code.h"

namespace antipode::mirror {
namespace {

using Kind = offsets::Problem::Kind;

std::string fix_for(const offsets::Problem& problem, const std::string& resume) {
  switch (problem.kind) {
    case Kind::source_expired:
    case Kind::source_corrupt:
      return fmt::format("`{} --accept` goes on without them", resume);
    case Kind::hidden_tombstone:
      return fmt::format(
          "`{} --accept` goes on, and deleted keys may live on in the mirror; for an exact copy, delete the "
          "mirror topic and resume with --restart",
          resume);
    case Kind::source_truncated:
      return fmt::format("`{} --accept` goes on from offset {}; the mirror keeps the records that the source lost",
                         resume, problem.from);
    case Kind::source_recreated:
      return fmt::format("`{} --restart` appends the new topic to the mirror, from its start", resume);
    case Kind::record_refused:
      return fmt::format("{}`{} --accept` goes on without the record",
                         problem.size > 0 ? "raise max.message.bytes in `topic_config`, or "
                                          : fmt::format("mend the target topic's settings and run `{}`; or ", resume),
                         resume);
    case Kind::foreign_data:
      return fmt::format(
          "{}. Or `{} --accept` appends after those records, which then stay on the target alone",
          problem.whole_topic
              ? R"(give the mirror another name, such as with rename = "{source}.{topic}"; or delete the target topic)"
              : "if clients have moved there, run `antipode promote` or `antipode failover`; otherwise stop the other "
                "writer",
          resume);
    case Kind::target_lost:
      return fmt::format("`{} --restart` copies again what the target lacks; --accept goes on without it", resume);
    case Kind::tail_gone:
      return fmt::format("`{} --accept` copies from the last checkpoint, which may repeat records", resume);
  }
  return "run the release of antipode that parked it";
}

}  // namespace

offsets::Notice notice_of(const offsets::Problem& problem, std::string_view flow, const TopicPartition& at) {
  std::string resume = fmt::format("antipode resume {} --topic {}", flow, at.topic);
  if (!problem.whole_topic) resume += fmt::format(" --partition {}", at.partition);
  return {.cause = std::string(problem.cause()), .message = problem.message, .fix = fix_for(problem, resume)};
}

offsets::Notice notice_of(const Error& error, Side side) {
  const std::string_view name = side == Side::source ? "source" : "target";
  const auto fix_or = [&](const std::string& usual) { return error.fix.empty() ? usual : error.fix; };
  const std::string message = error.where.empty() ? error.what : fmt::format("{}: {}", error.where, error.what);
  if (const auto code = static_cast<protocol::ErrorCode>(error.code);
      protocol::is_denial(code) || code == protocol::ErrorCode::sasl_authentication_failed) {
    return {"not_authorized", message, fix_or(fmt::format("grant that right on the {}", name))};
  }
  if (error.code != 0 && error.outcome == Outcome::refused) {
    return {fmt::format("{}_refused", name), message,
            fix_or(fmt::format("change the flow's settings or the {}'s", name))};
  }
  return {fmt::format("{}_unreachable", name), message,
          fix_or(fmt::format("check the {}'s brokers and the link to them", name))};
}

offsets::Incident incident_of(const offsets::Problem& problem) {
  offsets::Incident incident{.cause = std::string(problem.cause()), .message = problem.message};
  if (problem.kind != Kind::hidden_tombstone) {  // There, every record that exists is still copied.
    incident.from = problem.from;
    incident.to = problem.to;
  }
  return incident;
}

}  // namespace antipode::mirror
