// Memory whose addresses are never given out twice.
#pragma once

#include <cstddef>

#include "absl/container/flat_hash_map.h"

namespace tensormeta::algebra {

// A freed block reads as zeros for ever. Its page goes back to the system once all of that is free.
class FreshMemory {
 public:
  FreshMemory();

  // For blocks far smaller than a page.
  void* Allocate(size_t bytes);
  void Free(void* block, size_t bytes);

 private:
  struct Page {
    std::byte* chunk = nullptr;
    size_t blocks = 0;
  };

  void StartPage();
  void DropFromPage(std::byte* page);
  void DropFromChunk(std::byte* chunk);

  const size_t page_bytes_;
  // What is being filled. Each counts as a use, so that it is not given back meanwhile.
  std::byte* chunk_ = nullptr;
  std::byte* page_ = nullptr;
  size_t used_ = 0;
  absl::flat_hash_map<std::byte*, Page> pages_;
  absl::flat_hash_map<std::byte*, size_t> pages_in_chunk_;
};

}  // namespace tensormeta::algebra
