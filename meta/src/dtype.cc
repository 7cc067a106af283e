#include "tensormeta/meta/dtype.h"

#include <array>
#include <cfloat>
#include <cmath>
#include <utility>

#include "meta/internal/settings.h"
#include "tensormeta/meta/context.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {
namespace {

struct Facts {
  std::string_view name;
  int64_t bytes;
  // Of the floating types.
  double highest = 0;
  double epsilon = 0;
  double tiny = 0;
};

constexpr std::array<Facts, kDTypeCount> kFacts = {{
    {"bool", 1},
    {"uint8", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2, 65504, 0x1p-10, 0x1p-14},
    {"bfloat16", 2, 0x1.fep127, 0x1p-7, 0x1p-126},
    {"float32", 4, FLT_MAX, FLT_EPSILON, FLT_MIN},
    {"float64", 8, DBL_MAX, DBL_EPSILON, DBL_MIN},
    {"float8_e4m3fn", 1, 448, 0x1p-3, 0x1p-6},
    {"float8_e5m2", 1, 57344, 0x1p-2, 0x1p-14},
    {"float8_e4m3fnuz", 1, 240, 0x1p-3, 0x1p-7},
    {"float8_e5m2fnuz", 1, 57344, 0x1p-3, 0x1p-15},
    {"float8_e8m0fnu", 1, 0x1p127, 1, 0x1p-127},
    {"float4_e2m1fn_x2", 1, 6, 0x1p-1, 1},
    {"complex32", 4},
    {"complex64", 8},
    {"complex128", 16},
}};

constexpr std::array<std::pair<std::string_view, DType>, 9> kAliases = {{
    {"short", kInt16},
    {"int", kInt32},
    {"long", kInt64},
    {"half", kFloat16},
    {"float", kFloat32},
    {"double", kFloat64},
    {"chalf", kComplex32},
    {"cfloat", kComplex64},
    {"cdouble", kComplex128},
}};

constexpr DTypeSet kNarrowFloats = kFloat8s | kFloat4E2M1FNX2;

bool Fits(double part, DType dtype) {
  if (!std::isfinite(part)) {
    const bool has_infinity = kFloats.Has(dtype) || dtype == kFloat8E5M2;
    return std::isnan(part) ? IsFloating(dtype) : has_infinity;
  }
  return part >= Lowest(dtype).real() && part <= Highest(dtype).real();
}

bool Fits(const Scalar& value, DType dtype) {
  if (dtype == kBool || value.is_bool()) return true;
  if (value.is_int() && IsInteger(dtype)) {
    if (dtype == kUInt64) return true;
    const int64_t highest = Highest(dtype).integer();
    // An unsigned type takes negative numbers too, and wraps them.
    const int64_t lowest = IsSigned(dtype) ? Lowest(dtype).integer() : -highest;
    return !value.is_above_int64() && value.integer() >= lowest && value.integer() <= highest;
  }
  const DType part = RealType(dtype);
  return Fits(value.real(), part) &&
         (IsComplex(dtype) ? Fits(value.imag(), part) : value.imag() == 0);
}

// The stronger operands decide, unless the weaker are of a higher kind.
std::optional<DType> Combine(std::optional<DType> stronger, std::optional<DType> weaker) {
  if (!stronger || !weaker) return stronger ? stronger : weaker;
  if (KindOf(*weaker) <= KindOf(*stronger)) return stronger;
  if (IsComplex(*weaker)) return IsFloating(*stronger) ? ComplexType(*stronger) : *weaker;
  return PromoteTypes(*stronger, *weaker);
}

// DefaultType, for a choice that may not matter in the end.
DType TypeOfNumbers(NumberKind kind) {
  if (kind == NumberKind::kBool) return kBool;
  if (kind == NumberKind::kInt) return kInt64;
  return kind == NumberKind::kFloat ? context.default_dtype : ComplexType(context.default_dtype);
}

void Join(std::optional<DType>& so_far, DType dtype) {
  so_far = so_far ? PromoteTypes(*so_far, dtype) : dtype;
}

}  // namespace

std::vector<DType> DTypeSet::ToVector() const {
  std::vector<DType> dtypes;
  for (int i = 0; i < kDTypeCount; ++i) {
    if (Has(static_cast<DType>(i))) dtypes.push_back(static_cast<DType>(i));
  }
  return dtypes;
}

bool IsSigned(DType dtype) { return !(kBool | kUInt8 | kWideUnsigned | kFloat8E8M0FNU).Has(dtype); }

int64_t ItemSize(DType dtype) { return kFacts[dtype].bytes; }

Scalar Lowest(DType dtype) {
  if (dtype == kBool) return false;
  if (dtype == kFloat8E8M0FNU) return Tiny(dtype);
  if (IsInexact(dtype)) return -Highest(dtype).real();
  return IsSigned(dtype) ? -Highest(dtype).integer() - 1 : 0;
}

Scalar Highest(DType dtype) {
  if (dtype == kBool) return true;
  if (IsInexact(dtype)) return kFacts[RealType(dtype)].highest;
  return Scalar::Unsigned(UINT64_MAX >> (64 - 8 * ItemSize(dtype) + (IsSigned(dtype) ? 1 : 0)));
}

double Epsilon(DType dtype) { return kFacts[RealType(dtype)].epsilon; }

double Tiny(DType dtype) { return kFacts[RealType(dtype)].tiny; }

DType RealType(DType dtype) {
  if (dtype == kComplex32) return kFloat16;
  if (dtype == kComplex64) return kFloat32;
  return dtype == kComplex128 ? kFloat64 : dtype;
}

DType ComplexType(DType dtype) {
  if (IsComplex(dtype)) return dtype;
  TM_CHECK(kFloats.Has(dtype), dtype, " has no complex counterpart");
  if (dtype == kFloat16) return kComplex32;
  return dtype == kFloat64 ? kComplex128 : kComplex64;
}

DType ComputeType(DType dtype) {
  if (dtype == kComplex32) return kComplex64;
  return IsFloating(dtype) && dtype != kFloat64 ? kFloat32 : dtype;
}

DType InexactType(DType dtype) {
  return IsInexact(dtype) ? dtype : DefaultType(NumberKind::kFloat);
}

DType DefaultType(NumberKind kind) {
  if (kind >= NumberKind::kFloat && context.default_dtype != kFloat32) NoteSettingRead();
  return TypeOfNumbers(kind);
}

DType PromoteTypes(DType a, DType b) {
  if (a == b) return a;
  if (a > b) std::swap(a, b);
  const bool wide_unsigned = kWideUnsigned.Has(a) || kWideUnsigned.Has(b);
  TM_CHECK(!kNarrowFloats.Has(a) && !kNarrowFloats.Has(b) && (!wide_unsigned || IsFloating(b)), a,
           " and ", b, " have no common dtype: convert one of them with .to()");
  if (a == kUInt8 && b == kInt8) return kInt16;
  if (a == kFloat16 && b == kBFloat16) return kFloat32;
  if (IsFloating(a) && IsComplex(b)) return ComplexType(PromoteTypes(a, RealType(b)));
  return b;
}

void Promotion::AddTensor(DType dtype, int64_t rank) {
  Join(rank > 0 ? dimensioned_ : zero_dim_, dtype);
}

void Promotion::AddNumber(NumberKind kind) { Join(number_, TypeOfNumbers(kind)); }

DType Promotion::Result() const {
  if (context.default_dtype != kFloat32 && number_ && IsInexact(*number_)) [[unlikely]] {
    // A number decides only where no tensor is inexact.
    if (!IsInexact(Combine(dimensioned_, zero_dim_).value_or(kBool))) NoteSettingRead();
  }
  return Combine(dimensioned_, Combine(zero_dim_, number_)).value_or(context.default_dtype);
}

void FailDType(DType dtype, DTypeSet allowed, std::string_view operand) {
  TM_FAIL(kNotImplemented, operand, " must be ", allowed, ", not ", dtype);
}

void CheckFits(const Scalar& value, DType dtype, std::string_view operand) {
  TM_CHECK(!value.is_constant() || Fits(value, dtype), operand, " (", value, ") does not fit in ",
           dtype, " without overflow");
}

std::string_view Name(DType dtype) { return kFacts[dtype].name; }

std::optional<DType> ParseDType(std::string_view name) {
  for (const std::string_view prefix : {"torch.", "tensormeta."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  for (int i = 0; i < kDTypeCount; ++i) {
    if (kFacts[i].name == name) return static_cast<DType>(i);
  }
  for (const auto& [alias, dtype] : kAliases) {
    if (alias == name) return dtype;
  }
  return std::nullopt;
}

void AppendTo(std::string& out, DType dtype) { out += Name(dtype); }

void AppendTo(std::string& out, DTypeSet dtypes) {
  constexpr std::array<std::pair<std::string_view, DTypeSet>, 4> kGroups = {{
      {"an integer", kInts},
      {"floating point", kFloats},
      {"float8", kFloat8s},
      {"complex", kComplexes},
  }};
  std::vector<std::string_view> names;
  for (const auto& [name, group] : kGroups) {
    if (!(group - dtypes).ToVector().empty()) continue;
    names.push_back(name);
    dtypes = dtypes - group;
  }
  for (const DType dtype : dtypes.ToVector()) names.push_back(Name(dtype));
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) out += i + 1 < names.size() ? ", " : " or ";
    out += names[i];
  }
}

}  // namespace tensormeta
