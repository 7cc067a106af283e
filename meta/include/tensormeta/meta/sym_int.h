// Sizes that may be symbolic, and the three questions that one can ask about them.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "tensormeta/meta/builtins.h"

namespace tensormeta {

// An interned, immutable expression in normal form. Handles copy freely: a C++ program never frees
// one, and the Python module frees only those that it no longer holds.
class Expr;

// A truth value that may depend on symbols. It does not convert to bool: ask Provable, Require or
// Guard. It combines with & and |, which evaluate both sides.
class SymBool {
 public:
  constexpr SymBool() = default;
  template <std::same_as<bool> T>
  constexpr SymBool(T value) : word_(value ? 1 : 0) {}
  explicit SymBool(const Expr* expr) : word_(reinterpret_cast<uintptr_t>(expr)) {}

  constexpr bool is_constant() const { return word_ <= 1; }
  constexpr bool is_true() const { return word_ == 1; }
  constexpr bool is_false() const { return word_ == 0; }
  const Expr* expr() const { return reinterpret_cast<const Expr*>(word_); }

 private:
  uintptr_t word_ = 0;
};

// One word: an integer, or a handle to an expression. Arithmetic on integers is overflow-checked
// and allocates nothing.
class SymInt {
 public:
  constexpr SymInt() = default;
  template <std::integral T>
  SymInt(T value) : word_(static_cast<int64_t>(value)) {
    if (!is_constant()) [[unlikely]] {
      *this = Boxed(word_);
    }
  }
  explicit SymInt(const Expr* expr)
      : word_(static_cast<int64_t>(kHandleTag << kTagShift | reinterpret_cast<uintptr_t>(expr))) {}

  constexpr bool is_constant() const {
    return static_cast<uint64_t>(word_) >> kTagShift != kHandleTag;
  }
  // The integer of a constant. Of any SymInt, a word that is equal only for identical values.
  constexpr int64_t word() const { return word_; }
  // Whether this is the constant `value`.
  constexpr bool Is(int64_t value) const { return word_ == value; }
  const Expr* expr() const {
    return reinterpret_cast<const Expr*>(static_cast<uint64_t>(word_) & kPointerMask);
  }

 private:
  static constexpr int kTagShift = 48;
  static constexpr uint64_t kHandleTag = 0x8001;
  static constexpr uint64_t kPointerMask = (uint64_t{1} << kTagShift) - 1;

  // The few integers that look like handles become expressions with one possible value.
  static SymInt Boxed(int64_t value);

  int64_t word_ = 0;
};

using SymInts = absl::Span<const SymInt>;
using Ints = absl::Span<const int64_t>;
using Shape = absl::InlinedVector<SymInt, 6>;
using Dims = absl::InlinedVector<int64_t, 6>;

// What the inline functions below do when an operand is symbolic or the result overflows.
namespace symbolic {
SymInt Add(SymInt a, SymInt b);
SymInt Sub(SymInt a, SymInt b);
SymInt Mul(SymInt a, SymInt b);
SymInt FloorDiv(SymInt a, SymInt b);
SymInt Mod(SymInt a, SymInt b);
SymInt Min(SymInt a, SymInt b);
SymInt Max(SymInt a, SymInt b);
SymBool Equal(SymInt a, SymInt b);
SymBool Less(SymInt a, SymInt b);
SymBool Not(SymBool a);
SymBool And(SymBool a, SymBool b);
SymBool Or(SymBool a, SymBool b);
bool Provable(SymBool condition);
bool Require(SymBool condition);
bool Guard(SymBool condition);
int64_t GuardInt(SymInt value);
double Typical(SymInt value);

inline bool BothConstant(SymInt a, SymInt b) { return a.is_constant() && b.is_constant(); }
}  // namespace symbolic

inline SymInt operator+(SymInt a, SymInt b) {
  int64_t sum = 0;
  if (symbolic::BothConstant(a, b) && !internal::AddOverflows(a.word(), b.word(), sum)) return sum;
  return symbolic::Add(a, b);
}
inline SymInt operator-(SymInt a, SymInt b) {
  int64_t rest = 0;
  if (symbolic::BothConstant(a, b) && !internal::SubOverflows(a.word(), b.word(), rest)) {
    return rest;
  }
  return symbolic::Sub(a, b);
}
inline SymInt operator*(SymInt a, SymInt b) {
  int64_t product = 0;
  if (symbolic::BothConstant(a, b) && !internal::MulOverflows(a.word(), b.word(), product)) {
    return product;
  }
  return symbolic::Mul(a, b);
}
inline SymInt operator-(SymInt a) { return 0 - a; }
inline SymInt& operator+=(SymInt& a, SymInt b) { return a = a + b; }
inline SymInt& operator-=(SymInt& a, SymInt b) { return a = a - b; }
inline SymInt& operator*=(SymInt& a, SymInt b) { return a = a * b; }

// Python's // and %. There is no operator/, whose rounding in C++ would surprise.
inline SymInt FloorDiv(SymInt a, SymInt b) {
  if (a.word() >= 0 && b.word() > 0) return a.word() / b.word();  // Handles are negative words.
  return symbolic::FloorDiv(a, b);
}
inline SymInt Mod(SymInt a, SymInt b) {
  if (a.word() >= 0 && b.word() > 0) return a.word() % b.word();
  return symbolic::Mod(a, b);
}
// For a positive `b`.
inline SymInt CeilDiv(SymInt a, SymInt b) { return FloorDiv(a - 1, b) + 1; }

inline SymInt Min(SymInt a, SymInt b) {
  if (symbolic::BothConstant(a, b)) return a.word() < b.word() ? a : b;
  return symbolic::Min(a, b);
}
inline SymInt Max(SymInt a, SymInt b) {
  if (symbolic::BothConstant(a, b)) return a.word() < b.word() ? b : a;
  return symbolic::Max(a, b);
}

// `condition ? if_true : if_false`, without a guard.
SymInt Select(SymBool condition, SymInt if_true, SymInt if_false);
// Linear in the number of terms, where repeated + is quadratic on distinct symbols.
SymInt Sum(SymInts terms);
inline SymInt Product(SymInts factors) {
  SymInt product = 1;
  for (const SymInt factor : factors) product *= factor;
  return product;
}

inline SymBool operator!(SymBool a) { return a.is_constant() ? a.is_false() : symbolic::Not(a); }
inline SymBool operator&(SymBool a, SymBool b) {
  if (a.is_constant()) return a.is_true() ? b : a;
  return symbolic::And(a, b);
}
inline SymBool operator|(SymBool a, SymBool b) {
  if (a.is_constant()) return a.is_true() ? a : b;
  return symbolic::Or(a, b);
}

inline SymBool operator==(SymInt a, SymInt b) {
  if (a.word() == b.word()) return true;
  return symbolic::BothConstant(a, b) ? false : symbolic::Equal(a, b);
}
inline SymBool operator<(SymInt a, SymInt b) {
  return symbolic::BothConstant(a, b) ? a.word() < b.word() : symbolic::Less(a, b);
}
inline SymBool operator!=(SymInt a, SymInt b) { return !(a == b); }
inline SymBool operator>(SymInt a, SymInt b) { return b < a; }
inline SymBool operator<=(SymInt a, SymInt b) { return !(b < a); }
inline SymBool operator>=(SymInt a, SymInt b) { return !(a < b); }

// Whether the lists have the same length and equal entries.
SymBool Equal(SymInts a, SymInts b);
// Whether they are the same expressions. Equal lists need not be identical.
inline bool Identical(SymInts a, SymInts b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i].word() != b[i].word()) return false;
  }
  return true;
}

// Whether `condition` holds for every input. False means "not known". Records nothing, so both
// branches must be right: use it to take a short cut.
inline bool Provable(SymBool condition) {
  return condition.is_constant() ? condition.is_true() : symbolic::Provable(condition);
}

// For validity. False if `condition` is refuted, or fails on the examples. Otherwise the trace
// assumes it, learns from it and records a run-time assertion. TM_CHECK calls this.
inline bool Require(SymBool condition) {
  return condition.is_constant() ? condition.is_true() : symbolic::Require(condition);
}

// For a branch. Follows the examples and records a guard; raises if there are none.
inline bool Guard(SymBool condition) {
  return condition.is_constant() ? condition.is_true() : symbolic::Guard(condition);
}

// The integer, guarded to be what it is on the examples. For counts of outputs and of loop steps.
inline int64_t GuardInt(SymInt value) {
  return value.is_constant() ? value.word() : symbolic::GuardInt(value);
}

// The value with every symbol at a large, ordinary size. It orders strides without a guard.
inline double Typical(SymInt value) {
  return value.is_constant() ? static_cast<double>(value.word()) : symbolic::Typical(value);
}

// The value on the examples, if all its symbols have one at hand. It may choose between things to
// Require, and never decides an answer alone.
std::optional<int64_t> Example(SymInt value);

// `value`, rewritten with what the current trace has learned.
SymInt Simplify(SymInt value);

void AppendTo(std::string& out, SymInt value);
void AppendTo(std::string& out, SymBool value);

}  // namespace tensormeta
