// The values that prims give to small results. No rule may guard or require: where one would have
// to, the result has no values.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "meta/internal/rule_table.h"

namespace tensormeta::prims {

// Each returns `result`, with values if it is small. Other prims pass such values on by their rule.
Tensor WithFillValue(Tensor result, const Scalar& value);
Tensor WithPositions(Tensor result);
Tensor WithElements(Tensor result, Scalars values);

namespace folding {

using Element = std::optional<Scalar>;

// A call whose tensors all have values.
class Call {
 public:
  static std::optional<Call> Of(Values args);

  const Value& operator[](size_t i) const { return args_[i]; }

  // Nothing if `position` is outside `a`.
  Element At(const Tensor& a, Ints position) const;
  // Of argument `i`, which may be a number.
  Element At(size_t i, Ints position) const;
  // An element that is an index. A symbolic one gives a position that no tensor has.
  int64_t IndexAt(const Tensor& a, Ints position) const;

 private:
  explicit Call(Values args) : args_(args) {}

  Values args_;
  std::unordered_map<const void*, std::vector<Scalar>> values_;
};

// One element of the result.
using Rule = std::function<Element(const Call& call, Ints position)>;
using Combine = Element (*)(const Scalar& a, const Scalar& b);

inline Dims ToDims(Ints position) { return {position.begin(), position.end()}; }

Element Choose(SymBool condition, const Scalar& a, const Scalar& b);
Element Either(const Scalar& a, const Scalar& b);
Element Both(const Scalar& a, const Scalar& b);
Element Plus(const Scalar& a, const Scalar& b);
Element Times(const Scalar& a, const Scalar& b);
Element Greater(const Scalar& a, const Scalar& b);
Element Lesser(const Scalar& a, const Scalar& b);

// For integers and bools.
Rule Pairwise(Combine combine);
// The same, and `floats` for finite constants of a floating dtype. It must give nothing where eager
// might fuse this step with the next, and so round otherwise.
using FloatCombine = std::optional<double> (*)(double a, double b, DType dtype);
Rule Pairwise(Combine combine, FloatCombine floats);
// Combines the elements of operand 0 at the positions that `takes_part` accepts.
Element Accumulate(const Call& call, Combine combine, absl::FunctionRef<bool(Ints)> takes_part);

// A view shares its operand's values, and a write makes them stale.
inline bool MakesValues(const OpBase& op) {
  return op.layer() == Layer::kPrims && !op.Has(kView | kMutates | kEffect | kRandom);
}

}  // namespace folding

TM_RULE_TABLE(FoldingRules, folding::Rule, folding::MakesValues);

inline constexpr std::string_view kNotForSizes = "programs do not compute sizes with it";

}  // namespace tensormeta::prims
