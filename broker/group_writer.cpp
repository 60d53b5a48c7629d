#include "broker/group_writer.h"

#include "base/log.h"

namespace antipode::broker {

void GroupWriter::start() {
  if (unsaved_.empty()) return;
  if (!next_) next_ = std::make_shared<Outcome::element_type>();
  if (!running_) tasks_.spawn(write_while_wanted());
}

Task<Result<>> GroupWriter::flush() {
  if (!unsaved_.empty() && !next_) next_ = std::make_shared<Outcome::element_type>();
  const Outcome outcome = next_ ? next_ : running_;
  if (!outcome) co_return {};
  start();
  while (!*outcome) co_await written_.wait();
  co_return **outcome;
}

Task<> GroupWriter::write_while_wanted() {
  while ((running_ = std::exchange(next_, {}))) {
    GroupTable::Changes changes = std::exchange(unsaved_, {});
    Result<> result = co_await table_.write(changes);
    if (!result) {
      unsaved_.merge(changes);  // Newer changes win.
      if (!failing_) log::error("cannot store groups, so commits are refused: {}", result.error().what);
    }
    failing_ = !result;
    *running_ = std::move(result);
    written_.notify();
  }
}

}  // namespace antipode::broker
