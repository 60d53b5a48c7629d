#pragma once

#include <cstddef>
#include <memory>

#include "base/bytes.h"
#include "base/loop.h"

namespace antipode::cluster {

// Bounds the bytes that are fetched and not yet written. A buffer counts in full for as long as any slice of it lives.
class Budget {
  struct Account {
    std::size_t used = 0;
    Signal released;
  };

 public:
  // Counts some bytes until it is destroyed. It may outlive the budget.
  class Charge {
   public:
    Charge(std::shared_ptr<Account> account, std::size_t bytes, Slice kept = {})
        : account_(std::move(account)), bytes_(bytes), kept_(std::move(kept)) {
      account_->used += bytes_;
    }
    void add(std::size_t bytes) {
      bytes_ += bytes;
      account_->used += bytes;
    }
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;
    ~Charge() {
      account_->used -= bytes_;
      account_->released.notify();
    }

   private:
    std::shared_ptr<Account> account_;
    std::size_t bytes_;
    Slice kept_;
  };

  Budget(Loop& loop, std::size_t limit)
      : loop_(loop), limit_(limit), account_(std::make_shared<Account>(0, Signal(loop))) {}

  // Waits for room. `bytes` must not pass the limit.
  Task<std::shared_ptr<Charge>> reserve(std::size_t bytes) {
    co_await loop_.yield();  // Those who were already waiting go first.
    while (account_->used + bytes > limit_) co_await account_->released.wait();
    co_return std::make_shared<Charge>(account_, bytes);
  }

  // Counts memory that is already taken, even past the limit, and keeps `buffer` alive meanwhile.
  [[nodiscard]] std::shared_ptr<Charge> charge(std::size_t bytes, Slice buffer) const {
    return std::make_shared<Charge>(account_, bytes, std::move(buffer));
  }

 private:
  Loop& loop_;
  std::size_t limit_;
  std::shared_ptr<Account> account_;
};

}  // namespace antipode::cluster
