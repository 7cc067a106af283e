#include "tensormeta/passes/evaluate.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace tensormeta {
namespace {

// Finds where a monotonic function of one integer takes a value.
class Inverse {
 public:
  Inverse(const Scalar& expression, int64_t target) : expression_(expression), target_(target) {}

  // The only solution, or the nearest miss if there is none.
  std::optional<int64_t> Find(const DimOptions& range) {
    constexpr int64_t kFar = int64_t{1} << 40;
    int64_t low = range.min.value_or(-kFar);
    int64_t high = range.max.value_or(std::max(low, kFar));
    const int64_t last = high;
    while (!At(high) && high > low) high = std::midpoint(low, high);
    const bool rises = At(low) <= At(high);
    while (low < high) {
      const int64_t middle = std::midpoint(low, high);
      const std::optional<int64_t> value = At(middle);
      if (!value || (rises ? *value >= target_ : *value <= target_)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    if (low < last && At(low) == target_ && At(low + 1) == target_) return std::nullopt;
    return low;
  }

 private:
  // Nothing where the arithmetic overflows or divides by zero.
  std::optional<int64_t> At(int64_t point) const {
    try {
      const Scalar value = Substitute(expression_, [&](const Symbol&) { return Scalar(point); });
      return value.is_constant() ? std::optional(value.integer()) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  const Scalar& expression_;
  int64_t target_;
};

std::optional<Shape> EvaluateAll(SymInts sizes, const SymbolTable& symbols) {
  Shape values;
  for (const SymInt size : sizes) values.push_back(ToSymInt(symbols.Evaluate(size)));
  if (!std::ranges::all_of(values, &SymInt::is_constant)) return std::nullopt;
  return values;
}

}  // namespace

Scalar SymbolTable::Evaluate(const Scalar& expression) const {
  if (expression.is_constant()) return expression;
  return Substitute(expression, [&](const Symbol& symbol) -> std::optional<Scalar> {
    const auto found = values_.find(&symbol);
    if (found == values_.end()) return std::nullopt;
    return found->second;
  });
}

void SymbolTable::Solve(const Scalar& expression, const Scalar& actual) {
  const Scalar rest = Evaluate(expression);
  if (rest.is_constant()) return;
  if (const Symbol* symbol = AsSymbol(rest)) return Assign(*symbol, actual);

  const std::vector<const Symbol*> unknowns = FreeSymbols(rest);
  if (unknowns.size() != 1 || !rest.is_int() || !unknowns.front()->value.is_int()) return;
  const Symbol& symbol = *unknowns.front();
  if (const auto solution = Inverse(rest, actual.integer()).Find(symbol.range)) {
    Assign(symbol, *solution);
  }
}

void SymbolTable::Assign(const Symbol& symbol, const Scalar& value) {
  if (value.is_int()) {
    const auto& [min, max, example] = symbol.range;
    TM_CHECK_AS(kGuard, value >= Scalar(min.value_or(INT64_MIN)), symbol.name, " is ", value,
                ", but was declared with min=", min);
    TM_CHECK_AS(kGuard, value <= Scalar(max.value_or(INT64_MAX)), symbol.name, " is ", value,
                ", but was declared with max=", max);
  }
  values_.emplace(&symbol, value);
}

std::optional<bool> StillCopies(const LayoutGuard& guard, const SymbolTable& symbols) {
  const std::optional<Shape> shape = EvaluateAll(guard.tensor.shape(), symbols);
  const std::optional<Shape> strides = EvaluateAll(guard.tensor.strides(), symbols);
  const std::optional<Shape> new_shape = EvaluateAll(guard.other.shape(), symbols);
  const std::optional<Shape> new_strides = EvaluateAll(guard.other.strides(), symbols);
  if (!shape || !strides || !new_shape || !new_strides) return std::nullopt;
  if (Product(*shape).Is(0)) return true;

  if (!Identical(guard.tensor.shape(), guard.other.shape())) {
    const Tensor source = Tensor::Strided(*shape, *strides, guard.tensor.dtype(), kCpu);
    return !ViewStrides(source, *new_shape);
  }
  // A copy of the same shape was made for the sake of its strides.
  for (size_t dim = 0; dim < shape->size(); ++dim) {
    if (!(*shape)[dim].Is(1) && !(*strides)[dim].Is((*new_strides)[dim].word())) return true;
  }
  return false;
}

}  // namespace tensormeta
