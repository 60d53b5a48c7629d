#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "net/runtime.h"

namespace antipode::cluster {

// Keeps an object whose calls block on a thread of its own, where it is also destroyed. librdkafka has real threads
// and sockets, so `loop` must be the real runtime.
template <class T>
class Threaded {
 public:
  // T is made from a stop token and `arguments`. The token tells its calls to give up.
  explicit Threaded(Loop& loop, auto... arguments)
      : loop_(loop),
        offload_(dynamic_cast<net::Runtime&>(loop).new_thread()),
        object_(std::make_shared<std::optional<T>>(std::in_place, stop_.get_token(), std::move(arguments)...)) {}
  Threaded(const Threaded&) = delete;
  Threaded& operator=(const Threaded&) = delete;
  ~Threaded() {
    stop_.request_stop();
    TaskGroup(loop_).spawn(offload_([object = object_] { object->reset(); }));
  }

  // Runs `work` with the object. It may outlive a cancelled caller, so it must own its data.
  template <class Work, class Value = std::invoke_result_t<Work, T&>>
  Task<Value> call(Work work) {
    const auto value = std::make_shared<std::optional<Value>>();
    std::function<void()> job = [value, object = object_, work = std::move(work)] { value->emplace(work(**object)); };
    co_await offload_(std::move(job));
    co_return std::move(**value);
  }

 private:
  Loop& loop_;
  net::Runtime::Offload offload_;
  std::stop_source stop_;
  std::shared_ptr<std::optional<T>> object_;
};

}  // namespace antipode::cluster
