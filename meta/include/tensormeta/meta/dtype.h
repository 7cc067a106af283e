// Element types, sets of them, and PyTorch's promotion rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensormeta/meta/scalar.h"

namespace tensormeta {

enum DType : uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kFloat8E4M3FN,
  kFloat8E5M2,
  kFloat8E4M3FNUZ,
  kFloat8E5M2FNUZ,
  kFloat8E8M0FNU,
  kFloat4E2M1FNX2,
  kComplex32,
  kComplex64,
  kComplex128,
};
inline constexpr int kDTypeCount = kComplex128 + 1;

class DTypeSet {
 public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(DType dtype) : bits_(uint32_t{1} << static_cast<int>(dtype)) {}

  constexpr bool Has(DType dtype) const { return (bits_ >> static_cast<int>(dtype) & 1) != 0; }
  constexpr DTypeSet With(DTypeSet other) const { return FromBits(bits_ | other.bits_); }
  constexpr DTypeSet Without(DTypeSet other) const { return FromBits(bits_ & ~other.bits_); }
  std::vector<DType> ToVector() const;

 private:
  static constexpr DTypeSet FromBits(uint32_t bits) {
    DTypeSet set;
    set.bits_ = bits;
    return set;
  }

  uint32_t bits_ = 0;
};

constexpr DTypeSet operator|(DTypeSet a, DTypeSet b) { return a.With(b); }
constexpr DTypeSet operator|(DType a, DType b) { return DTypeSet(a).With(b); }
constexpr DTypeSet operator-(DTypeSet a, DTypeSet b) { return a.Without(b); }

// The groups in which eager has kernels. Few ops take the wide unsigned types, the narrow floats
// or complex32, so the broad groups leave them out.
inline constexpr DTypeSet kSignedInts = kInt8 | kInt16 | kInt32 | kInt64;
inline constexpr DTypeSet kInts = kSignedInts | kUInt8;
inline constexpr DTypeSet kWideUnsigned = kUInt16 | kUInt32 | kUInt64;
inline constexpr DTypeSet kHalves = kFloat16 | kBFloat16;
inline constexpr DTypeSet kFullFloats = kFloat32 | kFloat64;
inline constexpr DTypeSet kFloats = kHalves | kFullFloats;
inline constexpr DTypeSet kFloat8s =
    kFloat8E4M3FN | kFloat8E5M2 | kFloat8E4M3FNUZ | kFloat8E5M2FNUZ | kFloat8E8M0FNU;
inline constexpr DTypeSet kComplexes = kComplex64 | kComplex128;
inline constexpr DTypeSet kInexacts = kFloats | kComplexes;
inline constexpr DTypeSet kReals = kInts | kFloats;
inline constexpr DTypeSet kNumbers = kReals | kComplexes;
inline constexpr DTypeSet kCommonDTypes = kNumbers | kBool;
inline constexpr DTypeSet kAllDTypes =
    kCommonDTypes | kWideUnsigned | kFloat8s | kFloat4E2M1FNX2 | kComplex32;

constexpr NumberKind KindOf(DType dtype) {
  if (dtype >= kComplex32) return NumberKind::kComplex;
  if (dtype >= kFloat16) return NumberKind::kFloat;
  return dtype == kBool ? NumberKind::kBool : NumberKind::kInt;
}
constexpr bool IsInteger(DType dtype) { return KindOf(dtype) == NumberKind::kInt; }
constexpr bool IsFloating(DType dtype) { return KindOf(dtype) == NumberKind::kFloat; }
constexpr bool IsComplex(DType dtype) { return KindOf(dtype) == NumberKind::kComplex; }
// Floating or complex: the types that can require grad. The rest are bool and the integers.
constexpr bool IsInexact(DType dtype) { return dtype >= kFloat16; }
bool IsSigned(DType dtype);
int64_t ItemSize(DType dtype);

// The finite range, as torch.finfo and torch.iinfo give it. Of a complex type, its parts'.
Scalar Lowest(DType dtype);
Scalar Highest(DType dtype);
// Of an inexact type: the gap above 1, and the least positive normal number.
double Epsilon(DType dtype);
double Tiny(DType dtype);

// complex64 gives float32, and a real type itself.
DType RealType(DType dtype);
// float32 gives complex64, and a complex type itself.
DType ComplexType(DType dtype);
// The type in which eager does arithmetic: float32 for the narrower floats.
DType ComputeType(DType dtype);
// The default floating type for bool and the integers, and otherwise `dtype`.
DType InexactType(DType dtype);
// The type that a Python number of this kind becomes.
DType DefaultType(NumberKind kind);

// torch.promote_types and torch.can_cast.
DType PromoteTypes(DType a, DType b);
constexpr bool CanCast(DType from, DType to) { return KindOf(from) <= KindOf(to); }

// torch.result_type over any number of operands. Tensors with dimensions outrank 0-d tensors,
// which outrank numbers, unless the weaker operand is of a higher kind.
class Promotion {
 public:
  void AddTensor(DType dtype, int64_t rank);
  void AddNumber(NumberKind kind);
  DType Result() const;

 private:
  std::optional<DType> dimensioned_;
  std::optional<DType> zero_dim_;
  std::optional<DType> number_;
};

[[noreturn]] void FailDType(DType dtype, DTypeSet allowed, std::string_view operand);
// Raises, as eager does when it has no kernel, unless `dtype` is in `allowed`.
inline void CheckDType(DType dtype, DTypeSet allowed, std::string_view operand = "input") {
  if (!allowed.Has(dtype)) FailDType(dtype, allowed, operand);
}
// Raises unless `value` converts to `dtype` without overflow, as fill values must.
void CheckFits(const Scalar& value, DType dtype, std::string_view operand = "value");

std::string_view Name(DType dtype);
// Accepts torch's names and aliases, such as "float32", "float" and "torch.long".
std::optional<DType> ParseDType(std::string_view name);

void AppendTo(std::string& out, DType dtype);
void AppendTo(std::string& out, DTypeSet dtypes);

}  // namespace tensormeta
