// Reference counts and small allocations, which are most of what an op costs. Both take a short cut
// while only one thread can be using the library.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>

#include "tensormeta/meta/builtins.h"

namespace tensormeta {

// A promise that a lock, such as Python's, lets one thread at a time use tensors and values.
void AssumeExternalLock();

namespace internal {

// Points to a flag that is set under such a lock, or while the process has one thread.
extern constinit const char* exclusive;

class ReferenceCount {
 public:
  void Add() {
    if (*exclusive != 0) {
      count_.store(count_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    } else {
      count_.fetch_add(1, std::memory_order_relaxed);
    }
  }

  // Whether that was the last reference.
  bool Drop() {
    const uint32_t count = count_.load(std::memory_order_acquire);
    if (count == 1) return true;
    if (*exclusive == 0) return count_.fetch_sub(1, std::memory_order_acq_rel) == 1;
    count_.store(count - 1, std::memory_order_relaxed);
    return false;
  }

 private:
  std::atomic<uint32_t> count_ = 1;
};

// Freed blocks of one size, kept for reuse.
struct FreeList {
  struct Block {
    Block* next;
  };

  static constexpr size_t kStep = 16;
#ifdef __SANITIZE_ADDRESS__
  static constexpr size_t kLongest = 0;
#else
  static constexpr size_t kLongest = 8192;
#endif

  Block* first = nullptr;
  size_t length = 0;
};

// By size, in steps.
extern constinit std::array<FreeList, 20> free_lists;

inline void* Allocate(size_t bytes) {
  const size_t steps = (bytes + FreeList::kStep - 1) / FreeList::kStep;
  if (*exclusive == 0 || steps >= free_lists.size() || free_lists[steps].first == nullptr) {
    return ::operator new(steps * FreeList::kStep);
  }
  FreeList& list = free_lists[steps];
  FreeList::Block* block = list.first;
  list.first = block->next;
  // The blocks of a trace that has been freed lie far apart.
  TM_PREFETCH(list.first);
  TM_PREFETCH(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(list.first) + bytes - 1));
  --list.length;
  return block;
}

inline void Free(void* memory, size_t bytes) noexcept {
  const size_t steps = (bytes + FreeList::kStep - 1) / FreeList::kStep;
  if (*exclusive == 0 || steps >= free_lists.size() ||
      free_lists[steps].length == FreeList::kLongest) {
    ::operator delete(memory);
    return;
  }
  FreeList& list = free_lists[steps];
  list.first = new (memory) FreeList::Block{list.first};
  ++list.length;
}

}  // namespace internal
}  // namespace tensormeta
