// Computes the elements of a prim's result from those of its operands. No rule may guard or
// require: where one would have to, the result has no values.
#include "folding.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tensormeta/meta/known_values.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/elementwise.h"
#include "tensormeta/prims/indexing.h"
#include "tensormeta/prims/reductions.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta::prims {
namespace {

using Element = std::optional<Scalar>;

// Nothing if `position` is outside `shape`.
std::optional<size_t> RowMajorIndex(SymInts shape, Ints position) {
  size_t index = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (position[dim] < 0 || position[dim] >= shape[dim].word()) return std::nullopt;
    index = index * shape[dim].word() + position[dim];
  }
  return index;
}

// A call whose tensors all have values.
class Call {
 public:
  static std::optional<Call> Of(Values args) {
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

  const Value& operator[](size_t i) const { return args_[i]; }

  Element At(const Tensor& a, Ints position) const {
    const std::optional<size_t> index = RowMajorIndex(a.shape(), position);
    return index ? Element(values_.at(a.id())[*index]) : std::nullopt;
  }
  // Of argument `i`, which may be a number.
  Element At(size_t i, Ints position) const {
    return args_[i].is_tensor() ? At(args_[i].tensor(), position) : args_[i].number();
  }
  // An element that is an index. A symbolic one gives a position that no tensor has.
  int64_t IndexAt(const Tensor& a, Ints position) const {
    const Scalar index = *At(a, position);
    return index.is_constant() ? index.integer() : -kMaxKnownValues - 1;
  }

 private:
  explicit Call(Values args) : args_(args) {}

  Values args_;
  std::unordered_map<const void*, std::vector<Scalar>> values_;
};

using Rule = std::function<Element(const Call& call, Ints position)>;
using Combine = Element (*)(const Scalar& a, const Scalar& b);

Dims Copy(Ints position) { return {position.begin(), position.end()}; }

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

template <SymInt (*kDivide)(SymInt, SymInt)>
Element Divided(const Scalar& a, const Scalar& b) {
  return Provable(b != 0) ? Element(kDivide(ToSymInt(a), ToSymInt(b))) : std::nullopt;
}

// Floats keep their values through copies and conversions, and through no arithmetic.
Rule Binary(Combine combine) {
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

template <class Function>
Rule Operator() {
  return Binary([](const Scalar& a, const Scalar& b) { return Element(Function()(a, b)); });
}

Rule Unary(Element (*function)(const Scalar&)) {
  return [function](const Call& call, Ints position) { return function(*call.At(0, position)); };
}

Element Same(const Scalar& a) { return a; }

// Combines the elements of operand 0 at the positions that `takes_part` accepts.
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

Rule Reduction(Combine combine) {
  return [combine](const Call& call, Ints position) {
    const Dims kept = OtherDims(call[0].tensor().rank(), call[1].ints());
    return Accumulate(call, combine, [&](Ints source) {
      return std::ranges::equal(kept, position, {}, [&](int64_t dim) { return source[dim]; });
    });
  };
}

Element RunningSum(const Call& call, Ints position) {
  const int64_t dim = call[1].integer();
  return Accumulate(call, Plus, [&](Ints source) {
    Dims moved = Copy(source);
    moved[dim] = std::max(moved[dim], position[dim]);
    return std::ranges::equal(moved, position);
  });
}

Element Concatenated(const Call& call, Ints position) {
  const int64_t dim = call[1].integer();
  Dims source = Copy(position);
  for (const Tensor& part : call[0].tensors()) {
    if (const Element found = call.At(part, source)) return found;
    source[dim] -= part.size(dim).word();
  }
  return std::nullopt;
}

Element Padded(const Call& call, Ints position) {
  Dims source = Copy(position);
  for (size_t dim = 0; dim < source.size(); ++dim) {
    const SymInt low = call[1].sym_ints()[dim];
    if (!low.is_constant()) return std::nullopt;
    source[dim] -= low.word();
  }
  return call.At(0, source).value_or(call[3].number());
}

Element Flipped(const Call& call, Ints position) {
  Dims source = Copy(position);
  for (const int64_t dim : call[1].ints()) {
    source[dim] = call[0].tensor().size(dim).word() - 1 - source[dim];
  }
  return call.At(0, source);
}

Element Taken(const Call& call, Ints position) {
  const int64_t dim = call[1].integer();
  const Tensor& index = call[2].tensor();
  Dims source = Copy(position.first(dim));
  source.push_back(call.IndexAt(index, position.subspan(dim, index.rank())));
  source.insert(source.end(), position.begin() + dim + index.rank(), position.end());
  return call.At(0, source);
}

Element Gathered(const Call& call, Ints position) {
  Dims source = Copy(position);
  source[call[1].integer()] = call.IndexAt(call[2].tensor(), position);
  return call.At(0, source);
}

Element Indexed(const Call& call, Ints position) {
  const Tensors indices = call[1].tensors();
  const int64_t rank = indices[0].rank();
  Dims source;
  for (size_t dim = 0; dim < indices.size(); ++dim) {
    const int64_t index = call.IndexAt(indices[dim], position.first(rank));
    source.push_back(index < 0 ? index + call[0].tensor().shape()[dim].word() : index);
  }
  source.insert(source.end(), position.begin() + rank, position.end());
  return call.At(0, source);
}

std::unordered_map<const OpBase*, Rule> MakeRules() {
  return {
      {&copy, Unary(Same)},
      {&convert_element_type, Unary(Same)},
      {&device_put, Unary(Same)},
      {&neg, Unary([](const Scalar& a) { return Element(-a); })},
      {&abs, Unary([](const Scalar& a) { return a.is_float() ? Element() : Greater(a, -a); })},
      {&bitwise_not, Unary([](const Scalar& a) -> Element {
         return a.is_bool() ? Scalar(!ToSymBool(a)) : Scalar(-1) - a;
       })},
      {&add, Binary(Plus)},
      {&sub, Operator<std::minus<>>()},
      {&mul, Binary(Times)},
      {&floor_divide, Binary(Divided<FloorDiv>)},
      {&remainder, Binary(Divided<Mod>)},
      {&maximum, Binary(Greater)},
      {&minimum, Binary(Lesser)},
      {&bitwise_and, Binary(Both)},
      {&bitwise_or, Binary(Either)},
      {&eq, Operator<std::equal_to<>>()},
      {&ne, Operator<std::not_equal_to<>>()},
      {&lt, Operator<std::less<>>()},
      {&le, Operator<std::less_equal<>>()},
      {&gt, Operator<std::greater<>>()},
      {&ge, Operator<std::greater_equal<>>()},
      {&where,
       [](const Call& call, Ints at) {
         return Choose(ToSymBool(*call.At(0, at)), *call.At(1, at), *call.At(2, at));
       }},
      {&sum, Reduction(Plus)},
      {&prod, Reduction(Times)},
      {&amax, Reduction(Greater)},
      {&amin, Reduction(Lesser)},
      {&cumsum, RunningSum},
      {&cat, Concatenated},
      {&pad, Padded},
      {&flip, Flipped},
      {&take, Taken},
      {&gather, Gathered},
      {&index, Indexed},
  };
}

void Fold(const OpBase& prim, Values args, const Tensor& result) {
  static const auto* const rules = new auto(MakeRules());
  const auto found = rules->find(&prim);
  if (found == rules->end()) return;
  if (const std::optional<Call> call = Call::Of(args)) {
    SetKnownValues(result, [&](Ints position) { return found->second(*call, position); });
  }
}

// This file is linked wherever the prims are that make the first values.
[[maybe_unused]] const ValueFolder kInstalled = value_folder = Fold;

}  // namespace

Tensor WithFillValue(Tensor result, const Scalar& value) {
  // Nothing is computed from floats, so only one that may be read back is worth its cost.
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

}  // namespace tensormeta::prims
