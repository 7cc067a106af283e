// Reads a fuzzer's input as choices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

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

}  // namespace tensormeta
