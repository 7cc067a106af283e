#include "write_back.h"

#include <algorithm>
#include <utility>

#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/creation.h"
#include "tensormeta/prims/dynamic.h"
#include "tensormeta/prims/indexing.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {
namespace {

const Tensor& OperandOf(const ViewStep& step) { return step.args.front().tensor(); }

// Whether it reads the same bytes as other values, so that it cannot carry positions.
bool Reinterprets(const ViewStep& step) {
  const OpBase* const kOps[] = {&prims::bitcast, &prims::view_as_real, &prims::view_as_complex,
                                &prims::conj_view, &prims::neg_view};
  return std::ranges::find(kOps, step.op) != std::end(kOps);
}

bool HasInverse(const ViewStep& step) {
  if (step.op == &prims::slice) return step.args[4].number().Is(1);
  if (step.op == &prims::broadcast_in_dim) {
    return Provable(Product(step.args[1].sym_ints()) == OperandOf(step).numel());
  }
  return step.op == &prims::reshape || step.op == &prims::squeeze || step.op == &prims::transpose ||
         step.op == &prims::detach || step.op == &prims::dynamic_slice || Reinterprets(step);
}

Tensor Packed(const Tensor& a) { return prims::copy(a, ContiguousStrides(a.shape())); }

// Copies if it must, and unlike clang::reshape asks for no guard on that choice.
Tensor Reshaped(const Tensor& a, SymInts shape) {
  if (Identical(a.shape(), shape)) return a;
  return prims::reshape(ViewStrides(a, shape) ? a : Packed(a), shape);
}

Tensor Splice(const ViewStep& slice, const Tensor& value) {
  const Tensor& whole = OperandOf(slice);
  const int64_t dim = slice.args[1].integer();
  const SymInt start = ToSymInt(slice.args[2].number());
  const SymInt stop = ToSymInt(slice.args[3].number());
  TensorList parts;
  if (!start.Is(0)) parts.push_back(prims::slice(whole, dim, 0, start));
  parts.push_back(value);
  if (!Provable(stop == whole.size(dim))) {
    parts.push_back(prims::slice(whole, dim, stop, whole.size(dim)));
  }
  return prims::cat(parts, dim);
}

Tensor Invert(const ViewStep& step, const Tensor& value) {
  if (step.op == &prims::slice) return Splice(step, value);
  if (step.op == &prims::dynamic_slice) {
    return prims::dynamic_update_slice(OperandOf(step), value, step.args[1].sym_ints());
  }
  if (step.op == &prims::conj_view) return prims::conj_view(value);
  if (step.op == &prims::neg_view) return prims::neg_view(value);
  if (step.op == &prims::view_as_real) return prims::view_as_complex(Packed(value));
  if (step.op == &prims::view_as_complex) return prims::view_as_real(Packed(value));
  if (step.op == &prims::bitcast) return prims::bitcast(Packed(value), OperandOf(step).dtype());
  if (step.op != &prims::transpose) return Reshaped(value, OperandOf(step).shape());
  const Ints permutation = step.args[1].ints();
  Dims inverse(permutation.size());
  for (int64_t dim = 0; dim < value.rank(); ++dim) inverse[permutation[dim]] = dim;
  return prims::transpose(value, inverse);
}

// Passes the elements' positions through the views, to learn where each value belongs.
Tensor Scatter(absl::Span<const ViewStep> steps, const Tensor& value) {
  const Tensor& base = OperandOf(steps.front());
  const Tensor numbered = Reshaped(prims::iota(base.numel(), base.device()), base.shape());
  const bool overlaps = !Provable(!HasInternalOverlap(base));
  Tensor positions = overlaps ? numbered : prims::copy(numbered, base.strides());
  for (const ViewStep& step : steps) {
    TM_CHECK_AS(kUnsupported, !Reinterprets(step), "cannot functionalize a write through ",
                step.op->path(), " between views such as ", steps.front().op->path());
    if (step.op == &prims::detach) continue;
    std::vector<Value> args = step.args;
    args.front() = positions;
    positions = step.op->Call(absl::MakeSpan(args)).tensor();
  }
  const Tensor flat = Reshaped(base, {base.numel()});
  return Reshaped(prims::index_put(flat, {positions}, value, false), base.shape());
}

}  // namespace

Tensor WriteBack(absl::Span<const ViewStep> steps, Tensor value) {
  for (; !steps.empty() && Reinterprets(steps.back()); steps.remove_suffix(1)) {
    value = Invert(steps.back(), value);
  }
  // Below a view that may repeat elements, a step's inverse would bring back stale ones. And
  // as_strided may reach outside its operand.
  const auto is_strided = [](const ViewStep& step) { return step.op == &prims::as_strided; };
  const size_t invertible = std::ranges::any_of(steps, is_strided)
                                ? 0
                                : std::ranges::find_if_not(steps, HasInverse) - steps.begin();
  if (invertible < steps.size()) value = Scatter(steps.subspan(invertible), value);
  for (size_t i = invertible; i-- > 0;) value = Invert(steps[i], value);
  return value;
}

}  // namespace tensormeta
