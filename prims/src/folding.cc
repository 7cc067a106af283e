#include "folding.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "tensormeta/meta/known_values.h"

namespace tensormeta::prims {
namespace {

// Nothing if `position` is outside `shape`.
std::optional<size_t> RowMajorIndex(SymInts shape, Ints position) {
  size_t index = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (position[dim] < 0 || position[dim] >= shape[dim].word()) return std::nullopt;
    index = index * shape[dim].word() + position[dim];
  }
  return index;
}

void Fold(const OpBase& prim, Values args, const Tensor& result) {
  const folding::Rule* rule = FoldingRules().Find(prim);
  if (rule == nullptr) return;
  if (const std::optional<folding::Call> call = folding::Call::Of(args)) {
    SetKnownValues(result, [&](Ints position) { return (*rule)(*call, position); });
  }
}

// This file is linked wherever the prims are that make the first values.
[[maybe_unused]] const ValueFolder kInstalled = value_folder = Fold;

}  // namespace

Tensor WithFillValue(Tensor result, const Scalar& value) {
  // Sizes go through floats one at a time, so only a 0-d one is worth its cost.
  if (context.recorder != nullptr && (!IsInexact(result.dtype()) || result.rank() == 0)) {
    SetKnownValues(result, [&](Ints /*position*/) { return value; });
  }
  return result;
}

Tensor WithPositions(Tensor result) {
  if (context.recorder != nullptr) {
    SetKnownValues(result, [](Ints position) { return Scalar(position[0]); });
  }
  return result;
}

Tensor WithElements(Tensor result, Scalars values) {
  SetKnownValues(result,
                 [&](Ints position) { return values[*RowMajorIndex(result.shape(), position)]; });
  return result;
}

namespace folding {

std::optional<Call> Call::Of(Values args) {
  Call call(args);
  bool known = true;
  for (const Value& arg : args) {
    ForEachTensor(arg, [&](const Tensor& a) {
      std::optional<std::vector<Scalar>> values = known ? KnownValues(a) : std::nullopt;
      known = values && std::ranges::all_of(a.shape(), &SymInt::is_constant);
      if (known) call.values_.emplace(a.id(), *std::move(values));
    });
  }
  return known ? std::optional(std::move(call)) : std::nullopt;
}

Element Call::At(const Tensor& a, Ints position) const {
  const std::optional<size_t> index = RowMajorIndex(a.shape(), position);
  return index ? Element(values_.at(a.id())[*index]) : std::nullopt;
}

Element Call::At(size_t i, Ints position) const {
  return args_[i].is_tensor() ? At(args_[i].tensor(), position) : args_[i].number();
}

int64_t Call::IndexAt(const Tensor& a, Ints position) const {
  const Scalar index = *At(a, position);
  return index.is_constant() ? index.integer() : -kMaxKnownValues - 1;
}

Element Choose(SymBool condition, const Scalar& a, const Scalar& b) {
  if (condition.is_constant()) return condition.is_true() ? a : b;
  if (a.is_bool() && b.is_bool()) return (condition & ToSymBool(a)) | (!condition & ToSymBool(b));
  if (!a.is_integral() || !b.is_integral()) return std::nullopt;
  return Select(condition, ToSymInt(a), ToSymInt(b));
}

Element Either(const Scalar& a, const Scalar& b) {
  if (a.is_bool() && b.is_bool()) return ToSymBool(a) | ToSymBool(b);
  return a.is_constant() && b.is_constant() ? Element(a.integer() | b.integer()) : std::nullopt;
}

Element Both(const Scalar& a, const Scalar& b) {
  if (a.is_bool() && b.is_bool()) return ToSymBool(a) & ToSymBool(b);
  return a.is_constant() && b.is_constant() ? Element(a.integer() & b.integer()) : std::nullopt;
}

Element Plus(const Scalar& a, const Scalar& b) {
  return a.is_bool() && b.is_bool() ? Either(a, b) : a + b;
}

Element Times(const Scalar& a, const Scalar& b) {
  return a.is_bool() && b.is_bool() ? Both(a, b) : a * b;
}

Element Greater(const Scalar& a, const Scalar& b) { return Choose(a < b, b, a); }
Element Lesser(const Scalar& a, const Scalar& b) { return Choose(b < a, b, a); }

Rule Pairwise(Combine combine) {
  return [combine](const Call& call, Ints position) -> Element {
    const Tensor& like = call[call[0].is_tensor() ? 0 : 1].tensor();
    if (IsInexact(like.dtype())) return std::nullopt;
    const Scalar a = *call.At(0, position);
    const Scalar b = *call.At(1, position);
    // A number that the dtype cannot hold wraps around before it is used.
    for (const Scalar& operand : {a, b}) {
      if (like.dtype() == kBool) continue;
      if (!Provable((operand >= Lowest(like.dtype())) & (operand <= Highest(like.dtype())))) {
        return std::nullopt;
      }
    }
    return combine(a, b);
  };
}

Rule Pairwise(Combine combine, FloatCombine floats) {
  return [floats, integers = Pairwise(combine)](const Call& call, Ints position) -> Element {
    const Tensor& like = call[call[0].is_tensor() ? 0 : 1].tensor();
    if (!IsInexact(like.dtype())) return integers(call, position);
    // An accelerator divides by a number through its reciprocal.
    if (!like.device().is_cpu()) return std::nullopt;
    const Scalar a = *call.At(0, position);
    const Scalar b = *call.At(1, position);
    for (const Scalar& operand : {a, b}) {
      // Some kernels round a number to the dtype before they use it, and some do not.
      if (!operand.is_constant() || !(std::abs(operand.real()) < 0x1p53)) return std::nullopt;
      if (like.dtype() == kFloat32 && static_cast<float>(operand.real()) != operand.real()) {
        return std::nullopt;
      }
    }
    const std::optional<double> result = floats(a.real(), b.real(), like.dtype());
    return result && std::isfinite(*result) ? Element(*result) : std::nullopt;
  };
}

Element Accumulate(const Call& call, Combine combine, absl::FunctionRef<bool(Ints)> takes_part) {
  if (IsInexact(call[0].tensor().dtype())) return std::nullopt;
  Element total;
  bool first = true;
  ForEachPosition(call[0].tensor().shape(), [&](Ints source) {
    if (!takes_part(source)) return;
    const Scalar next = *call.At(0, source);
    if (std::exchange(first, false)) {
      total = next;
    } else if (total) {
      total = combine(*total, next);
    }
  });
  return total;
}

}  // namespace folding
}  // namespace tensormeta::prims
