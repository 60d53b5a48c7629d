#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "base/loop.h"
#include "storage/errors.h"

// The coroutine tools that storage needs beyond base/loop.h.
namespace antipode::storage {

// Runs blocking `work`, which must own its data, on another thread.
template <class Work>
auto off_loop(Loop& loop, Work work) -> Task<Result<decltype(work())>> {
  struct Job {
    Work work;
    std::optional<Result<decltype(std::declval<Work&>()())>> result;
  };
  const auto job = std::make_shared<Job>(std::move(work));
  co_await loop.offload_parallel([job] { job->result.emplace(attempt(job->work)); });
  co_return std::move(*job->result);
}

// Runs `task` in `owner`, so that it goes on if the caller is cancelled.
template <class T>
Task<T> uncancelled(Loop& loop, TaskGroup& owner, Task<T> task) {
  struct Ending {
    Signal ended;
    std::optional<T> value;

    static Task<> await(Task<T> task, std::shared_ptr<Ending> ending) {
      ending->value.emplace(co_await task);
      ending->ended.notify();
    }
  };
  const auto ending = std::make_shared<Ending>(Signal(loop));
  owner.spawn(Ending::await(std::move(task), ending));
  while (!ending->value) co_await ending->ended.wait();
  co_return std::move(*ending->value);
}

// Lets one coroutine at a time through.
class Turnstile {
  struct Leave {
    void operator()(Turnstile* turnstile) const {
      turnstile->taken_ = false;
      turnstile->left_.notify();
    }
  };

 public:
  using Turn = std::unique_ptr<Turnstile, Leave>;

  explicit Turnstile(Loop& loop) : left_(loop) {}

  [[nodiscard]] bool taken() const { return taken_; }
  Task<Turn> enter() {
    while (taken_) co_await left_.wait();
    taken_ = true;
    co_return Turn(this);
  }

 private:
  Signal left_;
  bool taken_ = false;
};

}  // namespace antipode::storage
