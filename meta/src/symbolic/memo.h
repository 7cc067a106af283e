// Remembers recent answers on each thread. A model asks the same few questions in every layer.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "tensormeta/meta/sym_int.h"

namespace tensormeta::algebra {

enum class Question : uint8_t {
  kAdd = 1,
  kSub,
  kMul,
  kFloorDiv,
  kMod,
  kMin,
  kMax,
  kEqual,
  kLess,
  kNot,
  kAnd,
  kOr,
  kProvable,
  kRewrite,
};

// The epoch of answers that rest on declarations alone. See Facts::epoch.
inline constexpr uint64_t kNoFacts = 0;

// A cache of fixed size in which a new answer displaces an old one.
template <class Result>
class Memo {
 public:
  template <class Compute>
  static Result Get(Question question, uint64_t epoch, int64_t a, int64_t b, Compute compute) {
    const uint64_t tag = epoch << 8 | static_cast<uint64_t>(question);
    const uint64_t hash = ((a * kMixer ^ b) * kMixer ^ tag) * kMixer;
    Entry& entry = Entries()[hash >> (64 - kIndexBits)];
    if (entry.tag == tag && entry.a == a && entry.b == b) return entry.result;
    const Result result = compute();
    entry = {tag, a, b, result};
    return result;
  }

  // An answer may be an expression that is about to be freed. A key needs no such care, since no
  // other expression will have its address.
  static void Forget() { std::fill_n(Entries(), 1 << kIndexBits, Entry()); }

 private:
  static constexpr int kIndexBits = 12;
  static constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;

  struct Entry {
    uint64_t tag = 0;
    int64_t a = 0;
    int64_t b = 0;
    Result result{};
  };

  static Entry* Entries() {
    // On the heap, so that threads that never see a symbol pay nothing.
    thread_local const auto entries = std::make_unique<std::array<Entry, 1 << kIndexBits>>();
    return entries->data();
  }
};

inline int64_t KeyOf(const Expr* expr) { return reinterpret_cast<intptr_t>(expr); }

}  // namespace tensormeta::algebra
