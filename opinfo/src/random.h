// Random numbers that are the same on every platform, which the standard distributions are not.
#pragma once

#include <cstdint>
#include <iterator>
#include <utility>

namespace tensormeta::opinfo {

// The SplitMix64 generator.
class Random {
 public:
  // Each `stream` of a seed is unrelated to the others.
  explicit Random(uint64_t seed, uint64_t stream = 0) : state_(seed) {
    state_ = Next() ^ stream;
    state_ = Next();
  }

  uint64_t Next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
  // From 0 to `count` - 1.
  int64_t Below(int64_t count) {
    return static_cast<int64_t>(Next() % static_cast<uint64_t>(count));
  }
  bool OneIn(int64_t count) { return Below(count) == 0; }

  template <class Items>
  const auto& Pick(const Items& items) {
    return items[Below(std::ssize(items))];
  }
  template <class Items>
  void Shuffle(Items& items) {
    for (int64_t i = std::ssize(items); i > 1; --i) std::swap(items[i - 1], items[Below(i)]);
  }

 private:
  uint64_t state_;
};

}  // namespace tensormeta::opinfo
