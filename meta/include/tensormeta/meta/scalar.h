// Python's numbers: bool, int, float and complex, each constant or known only at run time.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>

#include "tensormeta/meta/sym_int.h"

namespace tensormeta {

// In order of promotion.
enum class NumberKind : uint8_t { kBool, kInt, kFloat, kComplex };

class Scalar {
 public:
  constexpr Scalar() = default;
  template <std::integral T>
  constexpr Scalar(T value)
      : kind_(std::same_as<T, bool> ? NumberKind::kBool : NumberKind::kInt),
        int_(static_cast<int64_t>(value)) {}
  constexpr Scalar(double value) : kind_(NumberKind::kFloat), real_(value) {}
  Scalar(SymInt value)
      : Scalar(value.is_constant() ? Scalar(value.word()) : Of(NumberKind::kInt, value.expr())) {}
  Scalar(SymBool value)
      : Scalar(value.is_constant() ? Scalar(value.is_true())
                                   : Of(NumberKind::kBool, value.expr())) {}

  static Scalar Complex(double real, double imag) {
    Scalar scalar(real);
    scalar.kind_ = NumberKind::kComplex;
    scalar.imag_ = imag;
    return scalar;
  }
  // For uint64 values, which may lie above the range of int64.
  static Scalar Unsigned(uint64_t value) {
    Scalar scalar(value);
    scalar.above_int64_ = scalar.int_ < 0;
    return scalar;
  }
  static Scalar Of(NumberKind kind, const Expr* expr) {
    Scalar scalar;
    scalar.kind_ = kind;
    scalar.symbolic_ = true;
    scalar.expr_ = expr;
    return scalar;
  }

  NumberKind kind() const { return kind_; }
  bool is_bool() const { return kind_ == NumberKind::kBool; }
  bool is_int() const { return kind_ == NumberKind::kInt; }
  bool is_float() const { return kind_ == NumberKind::kFloat; }
  bool is_complex() const { return kind_ == NumberKind::kComplex; }
  bool is_integral() const { return kind_ <= NumberKind::kInt; }
  bool is_constant() const { return !symbolic_; }
  bool is_above_int64() const { return above_int64_; }
  // Whether this is a constant equal to `value`.
  bool Is(double value) const { return is_constant() && real() == value && imag_ == 0; }

  // Of a constant bool or int.
  int64_t integer() const { return int_; }
  // Of a constant.
  double real() const {
    if (!is_integral()) return real_;
    return above_int64_ ? static_cast<double>(static_cast<uint64_t>(int_))
                        : static_cast<double>(int_);
  }
  double imag() const { return imag_; }
  // Of a run-time value.
  const Expr* expr() const { return expr_; }

 private:
  NumberKind kind_ = NumberKind::kInt;
  bool symbolic_ = false;
  bool above_int64_ = false;
  union {
    int64_t int_ = 0;
    double real_;
    const Expr* expr_;
  };
  double imag_ = 0;
};

// Python's int(), bool() and float(), without a guard.
SymInt ToSymInt(const Scalar& value);
SymBool ToSymBool(const Scalar& value);
Scalar ToFloat(const Scalar& value);

// The constant, guarded to be what it is on the examples.
Scalar GuardScalar(const Scalar& value);

// Python's arithmetic: ints stay exact, and division gives a float. Floats follow IEEE 754, so
// dividing by zero gives an infinity.
Scalar operator+(const Scalar& a, const Scalar& b);
Scalar operator-(const Scalar& a, const Scalar& b);
Scalar operator*(const Scalar& a, const Scalar& b);
Scalar operator/(const Scalar& a, const Scalar& b);
Scalar operator-(const Scalar& a);
Scalar Power(const Scalar& base, const Scalar& exponent);
Scalar SquareRoot(const Scalar& value);
SymInt FloorToInt(const Scalar& value);
SymInt CeilToInt(const Scalar& value);

SymBool operator==(const Scalar& a, const Scalar& b);
SymBool operator!=(const Scalar& a, const Scalar& b);
SymBool operator<(const Scalar& a, const Scalar& b);
SymBool operator<=(const Scalar& a, const Scalar& b);
inline SymBool operator>(const Scalar& a, const Scalar& b) { return b < a; }
inline SymBool operator>=(const Scalar& a, const Scalar& b) { return b <= a; }

// Whether they have the same kind, and the same bits or expression.
bool Identical(const Scalar& a, const Scalar& b);

void AppendTo(std::string& out, const Scalar& value);

}  // namespace tensormeta
