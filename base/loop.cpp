#include "base/loop.h"

namespace antipode {

void Wait::await_suspend(std::coroutine_handle<> waiter) {
  waiter_ = waiter;
  if (list_ != nullptr) list_->push_back(*this);
  if (deadline_ != Time::max()) timer_ = loop_.timers_.emplace(deadline_, this);
}

void Wait::cancel_timer() {
  if (timer_) loop_.timers_.erase(*timer_);
  timer_.reset();
}

void Loop::run_until(const std::function<bool()>& done) {
  for (;;) {
    resume_ready();
    if (done()) return;
    const Time next_timer = timers_.empty() ? Time::max() : timers_.begin()->first;
    poll(ready_.empty() ? next_timer : Time::min());
    resume_ready();  // Before the timers, so that what I/O has woken keeps its order.
    for (const Time present = now(); !timers_.empty() && timers_.begin()->first <= present;) {
      Wait& due = *timers_.begin()->second;
      due.cancel_timer();
      due.unlink();
      ready_.push_back(due);
    }
  }
}

void Loop::resume_ready() {
  // Bounded, so that coroutines which keep waking each other cannot starve I/O.
  for (int resumed = 0; resumed < 1024 && !ready_.empty(); ++resumed) {
    Wait& wait = ready_.front();
    ready_.pop_front();
    wait.cancel_timer();
    wait.waiter_.resume();
  }
}

TaskGroup::~TaskGroup() {
  while (!running_.empty()) std::coroutine_handle<Driver::promise_type>::from_promise(running_.back()).destroy();
}

TaskGroup::Driver TaskGroup::drive(Task<> task) {
  co_await task;
  ended_.notify();
}

Task<> TaskGroup::join() {
  while (!running_.empty()) co_await ended_.wait();
}

Task<bool> TaskGroup::join_for(Duration limit) {
  return ended_.wait_for(limit, [this] { return running_.empty(); });
}

}  // namespace antipode
