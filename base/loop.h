#pragma once

#include <algorithm>
#include <boost/intrusive/list.hpp>
#include <chrono>
#include <coroutine>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "base/task.h"

// Single-threaded scheduling of coroutines. The clock and the I/O come from a subclass of Loop, so the same code runs
// on real sockets and in a seeded simulation.
namespace antipode {

using namespace std::chrono_literals;
using Duration = std::chrono::nanoseconds;
using Time = std::chrono::steady_clock::time_point;

[[nodiscard]] constexpr std::int64_t to_ms(Duration span) { return span / 1ms; }

namespace detail {
using Linked = boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
template <class T>
using List = boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>;
}  // namespace detail

class Loop;

// One suspension, which ends at a deadline or when the list that holds it is notified.
class [[nodiscard]] Wait : public detail::Linked {
 public:
  Wait(Loop& loop, detail::List<Wait>* list, Time deadline) : loop_(loop), list_(list), deadline_(deadline) {}
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait() { cancel_timer(); }

  bool await_ready() { return false; }
  void await_suspend(std::coroutine_handle<> waiter);
  void await_resume() {}

 private:
  friend Loop;
  void cancel_timer();

  Loop& loop_;
  detail::List<Wait>* list_;
  Time deadline_;
  std::coroutine_handle<> waiter_;
  std::optional<std::multimap<Time, Wait*>::iterator> timer_;
};

class Loop {
 public:
  virtual ~Loop() = default;

  // Never goes back, and counts time for which the host was suspended: leases rest on that.
  [[nodiscard]] virtual Time now() const = 0;
  [[nodiscard]] virtual std::int64_t wall_ms() const = 0;
  virtual std::uint64_t random() = 0;
  // Runs blocking work off this thread, one piece at a time. It may outlive a cancelled caller, so it must own its
  // data.
  virtual Task<> offload(std::function<void()> work) = 0;
  // The same, but beside other such work and in no order.
  virtual Task<> offload_parallel(std::function<void()> work) = 0;

  Wait sleep(Duration span) { return {*this, nullptr, now() + span}; }
  // Lets all that is ready now run first.
  Wait yield() { return {*this, &ready_, Time::max()}; }

  // Runs everything until `task` ends.
  template <class T>
  T run(Task<T> task) {
    if (!task.await_ready()) run_until([&] { return task.done(); });
    return task.await_resume();
  }

 protected:
  // Handles I/O that is ready, waiting for some until `deadline` at most.
  virtual void poll(Time deadline) = 0;

 private:
  friend Wait;
  friend class Signal;
  void run_until(const std::function<bool()>& done);
  void resume_ready();

  detail::List<Wait> ready_;
  std::multimap<Time, Wait*> timers_;
};

// A condition variable for coroutines. Waiters resume from the loop, never inside `notify`.
class Signal {
 public:
  explicit Signal(Loop& loop) : loop_(loop) {}

  void notify() {
    if (!waiters_.empty()) loop_.ready_.splice(loop_.ready_.end(), waiters_);
  }
  Wait wait() { return wait_until(Time::max()); }
  Wait wait_until(Time deadline) { return {loop_, &waiters_, deadline}; }
  Wait wait_for(Duration span) { return wait_until(loop_.now() + span); }

  // Waits until `holds` is true, for `limit` at most, and gives its last value.
  template <class Condition>
  Task<bool> wait_for(Duration limit, Condition holds) {
    const Time deadline = loop_.now() + limit;
    while (!holds() && loop_.now() < deadline) co_await wait_until(deadline);
    co_return holds();
  }

 private:
  Loop& loop_;
  detail::List<Wait> waiters_;
};

// Owns running coroutines, and cancels them when it goes. Declare it after all that they use.
class TaskGroup {
 public:
  explicit TaskGroup(Loop& loop) : ended_(loop) {}
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  ~TaskGroup();

  // Runs `task` now, as far as its first wait.
  void spawn(Task<> task) { drive(std::move(task)); }
  // The same, keeping its value in `out`.
  template <class T, class Out>
  void spawn(Task<T> task, Out& out) {
    spawn(store(std::move(task), out));
  }
  Task<> join();
  // False if some are still running after `limit`.
  Task<bool> join_for(Duration limit);

 private:
  struct Driver {
    struct promise_type : detail::Linked {
      promise_type(TaskGroup& group, const Task<>& /*task*/) { group.running_.push_back(*this); }
      Driver get_return_object() { return {}; }
      std::suspend_never initial_suspend() { return {}; }
      std::suspend_never final_suspend() noexcept { return {}; }
      void return_void() {}
      void unhandled_exception() { std::terminate(); }
    };
  };
  Driver drive(Task<> task);
  template <class T, class Out>
  static Task<> store(Task<T> task, Out& out) {
    out = co_await task;
  }

  Signal ended_;
  detail::List<Driver::promise_type> running_;
};

// The task's value, or nothing if it had to be cancelled at `limit`.
template <class T>
Task<std::optional<T>> within(Loop& loop, Duration limit, Task<T> task) {
  std::optional<T> value;
  TaskGroup group(loop);
  group.spawn(std::move(task), value);
  co_await group.join_for(limit);
  co_return std::move(value);
}

// Delays that double from 10 ms to 1 s while failures keep coming, and start small again after a quiet spell.
class Backoff {
 public:
  Duration next(Time now) {
    delay_ = now - last_ > 5s ? Duration(10ms) : std::min<Duration>(delay_ * 2, 1s);
    last_ = now;
    return delay_;
  }
  Wait wait(Loop& loop) { return loop.sleep(next(loop.now())); }

 private:
  Duration delay_ = 5ms;
  Time last_;
};

}  // namespace antipode
