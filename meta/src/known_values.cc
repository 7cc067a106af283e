#include "tensormeta/meta/known_values.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

namespace tensormeta {
namespace {

bool AllConstant(SymInts values) {
  return std::ranges::all_of(values, [](SymInt value) { return value.is_constant(); });
}

bool IsSmall(const Tensor& a) {
  return AllConstant(a.shape()) && a.numel().word() <= kMaxKnownValues &&
         a.offset().is_constant() && AllConstant(a.strides());
}

size_t Address(const Tensor& a, Ints position) {
  int64_t address = a.offset().word();
  for (int64_t dim = 0; dim < a.rank(); ++dim) address += position[dim] * a.stride(dim).word();
  return address;
}

bool IsInRange(const Scalar& value, DType dtype) {
  return dtype == kInt64 || (Provable(value >= Lowest(dtype)) && Provable(value <= Highest(dtype)));
}

// `value` as a tensor of `dtype` holds it. What would wrap around is left unknown.
std::optional<Scalar> AsElement(const Scalar& value, DType dtype) {
  if (value.is_complex() || value.is_above_int64()) return std::nullopt;
  if (dtype == kBool) return ToSymBool(value);
  if (dtype == kFloat64) return ToFloat(value);
  if (dtype == kFloat32) {
    // A large integer would be rounded twice on its way through a double.
    const double limit = value.is_float() ? Highest(kFloat32).real() : 0x1p53;
    if (!value.is_constant() || std::abs(value.real()) > limit) return std::nullopt;
    return static_cast<double>(static_cast<float>(value.real()));
  }
  const Scalar integer = value.is_int() ? value : ToSymInt(value);
  return IsInRange(integer, dtype) ? std::optional(integer) : std::nullopt;
}

}  // namespace

constinit ValueFolder value_folder = nullptr;

void ForEachPosition(SymInts shape, absl::FunctionRef<void(Ints position)> visit) {
  Dims position(shape.size(), 0);
  for (int64_t left = Product(shape).word(); left > 0; --left) {
    visit(position);
    for (size_t dim = shape.size(); dim-- > 0;) {
      if (++position[dim] < shape[dim].word()) break;
      position[dim] = 0;
    }
  }
}

void SetKnownValues(const Tensor& result, ElementAt element) {
  constexpr DTypeSet kCarried = kInts | kBool | kFullFloats;
  if (!kCarried.Has(result.dtype()) || !IsSmall(result) || !result.offset().Is(0)) return;
  if (!result.Has(Tensor::kRowMajor) && !IsDense(result)) return;
  std::vector<Scalar> stored(result.numel().word());
  bool known = !stored.empty();
  try {
    ForEachPosition(result.shape(), [&](Ints position) {
      std::optional<Scalar> value = known ? element(position) : std::nullopt;
      if (value) value = AsElement(*value, result.dtype());
      known = value.has_value();
      if (known) stored[Address(result, position)] = *value;
    });
  } catch (const Error&) {
    return;  // An overflow, say, which in a tensor is no error.
  }
  if (known) result.storage().known_values = new std::vector<Scalar>(std::move(stored));
}

void ForgetKnownValues(const Tensor& a) {
  // Other threads may be reading them, so they are made stale and not freed.
  if (a.storage().known_values != nullptr) ++a.storage().version;
}

std::optional<std::vector<Scalar>> KnownValues(const Tensor& a) {
  if (std::ranges::any_of(a.shape(), [](SymInt size) { return size.Is(0); })) {
    return std::vector<Scalar>();
  }
  const Storage& storage = a.storage();
  if (storage.known_values == nullptr || storage.version != 0) return std::nullopt;
  if (a.Has(Tensor::kNeg) || !IsSmall(a)) return std::nullopt;
  const std::vector<Scalar>& stored = *storage.known_values;
  // A view as another dtype reads other values from the same bytes.
  bool known = stored[0].kind() == KindOf(a.dtype()) &&
               a.storage_bytes().Is(std::ssize(stored) * ItemSize(a.dtype()));
  std::vector<Scalar> values;
  ForEachPosition(a.shape(), [&](Ints position) {
    const size_t address = Address(a, position);
    known = known && address < stored.size() &&
            (!IsInteger(a.dtype()) || IsInRange(stored[address], a.dtype()));
    if (known) values.push_back(stored[address]);
  });
  return known ? std::optional(std::move(values)) : std::nullopt;
}

}  // namespace tensormeta
