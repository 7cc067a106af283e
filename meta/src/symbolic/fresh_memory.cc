#include "symbolic/fresh_memory.h"

#include <cstdint>
#include <cstring>
#include <new>
#include <utility>

#ifndef _WIN32
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace tensormeta::algebra {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 24;
constexpr size_t kAlignment = 16;

#ifdef _WIN32

// Only what a block points to is given back here.
size_t PageBytes() { return 4096; }
void* NewChunk() { return ::operator new(kChunkBytes, std::align_val_t(PageBytes())); }
void DiscardPage(void* /*page*/, size_t /*bytes*/) {}
void DiscardChunk(void* /*chunk*/) {}

#else

size_t PageBytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

void* NewChunk() {
  void* chunk = mmap(nullptr, kChunkBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (chunk == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_NOHUGEPAGE
  madvise(chunk, kChunkBytes, MADV_NOHUGEPAGE);  // One block in use would hold a whole huge page.
#endif
  return chunk;
}

void DiscardPage(void* page, size_t bytes) { madvise(page, bytes, MADV_DONTNEED); }

// This also frees its page tables, and the memory that the system had promised for it.
void DiscardChunk(void* chunk) {
  // NOLINTNEXTLINE(bugprone-unused-return-value): if it fails, the pages are empty all the same.
  mmap(chunk, kChunkBytes, PROT_READ, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0);
}

#endif

}  // namespace

FreshMemory::FreshMemory() : page_bytes_(PageBytes()) {}

void* FreshMemory::Allocate(size_t bytes) {
  bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  if (page_ == nullptr || used_ + bytes > page_bytes_) StartPage();
  ++pages_[page_].blocks;
  return page_ + std::exchange(used_, used_ + bytes);
}

void FreshMemory::Free(void* block, size_t bytes) {
  std::memset(block, 0, bytes);
  DropFromPage(static_cast<std::byte*>(block) - reinterpret_cast<uintptr_t>(block) % page_bytes_);
}

void FreshMemory::StartPage() {
  std::byte* const full = page_;
  if (page_ != nullptr && page_ + page_bytes_ != chunk_ + kChunkBytes) {
    page_ += page_bytes_;
  } else {
    page_ = static_cast<std::byte*>(NewChunk());
    pages_in_chunk_[page_] = 1;
    if (std::byte* const before = std::exchange(chunk_, page_)) DropFromChunk(before);
  }
  used_ = 0;
  pages_[page_] = {chunk_, 1};
  ++pages_in_chunk_[chunk_];
  if (full != nullptr) DropFromPage(full);
}

void FreshMemory::DropFromPage(std::byte* page) {
  const auto entry = pages_.find(page);
  if (--entry->second.blocks > 0) return;
  std::byte* const chunk = entry->second.chunk;
  pages_.erase(entry);
  DiscardPage(page, page_bytes_);
  DropFromChunk(chunk);
}

void FreshMemory::DropFromChunk(std::byte* chunk) {
  const auto entry = pages_in_chunk_.find(chunk);
  if (--entry->second > 0) return;
  pages_in_chunk_.erase(entry);
  DiscardChunk(chunk);
}

}  // namespace tensormeta::algebra
