// Reads a fuzzer's input as choices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>

#include "tensormeta/meta/error.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
// How many seeded inputs an unoptimized build of the fuzzer tries, by default.
extern const uint64_t kSeededInputs;

namespace tensormeta {

class Bytes {
 public:
  Bytes(const uint8_t* data, size_t size) : next_(data), end_(data + size) {}

  bool empty() const { return next_ == end_; }
  // From 0 to count - 1. Always 0 once the bytes are used up.
  size_t Below(size_t count) {
    size_t number = 0;
    for (size_t reach = 1; reach < count && !empty(); reach *= 256)
      number = number * 256 + *next_++;
    return number % count;
  }
  bool OneIn(size_t count) { return Below(count) == count - 1; }
  template <class T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

 private:
  const uint8_t* next_;
  const uint8_t* end_;
};

[[noreturn]] inline void Found(const std::string& fault) {
  std::fprintf(stderr, "%s\n", fault.c_str());
  std::abort();
}

// Runs one input and gives libFuzzer its result. An Error is a fair answer to any input.
inline int Fuzz(void (*attempt)(Bytes&), Bytes bytes) {
  try {
    attempt(bytes);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

}  // namespace tensormeta
