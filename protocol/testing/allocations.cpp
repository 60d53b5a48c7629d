#include "protocol/testing/allocations.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

namespace antipode::protocol {
namespace {

thread_local Allocations so_far;

void* allocate(std::size_t size) {
  ++so_far.count;
  so_far.largest = std::max(so_far.largest, size);
  void* memory = std::malloc(std::max<std::size_t>(size, 1));
  if (memory == nullptr) std::abort();
  return memory;
}

}  // namespace

Allocations take_allocations() { return std::exchange(so_far, {}); }

}  // namespace antipode::protocol

// Every form is replaced, because AddressSanitizer's own do not forward to one another.
void* operator new(std::size_t size) { return antipode::protocol::allocate(size); }
void* operator new[](std::size_t size) { return antipode::protocol::allocate(size); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return operator new(size); }
void* operator new[](std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return operator new[](size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
