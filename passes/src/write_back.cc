#include "write_back.h"

#include <algorithm>
#include <utility>

#include "prims/internal/view_inverses.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/creation.h"
#include "tensormeta/prims/indexing.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {
namespace {

using prims::Reshaped;

const Tensor& OperandOf(const ViewStep& step) { return step.args.front().tensor(); }

bool Reinterprets(const ViewStep& step) {
  const prims::ViewInverse* inverse = prims::ViewInverses().Find(*step.op);
  return inverse != nullptr && inverse->reinterprets;
}

bool HasInverse(const ViewStep& step) {
  const prims::ViewInverse* inverse = prims::ViewInverses().Find(*step.op);
  return inverse != nullptr && (inverse->applies == nullptr || inverse->applies(step.args));
}

Tensor Invert(const ViewStep& step, const Tensor& value) {
  return prims::ViewInverses().Find(*step.op)->invert(step.args, value);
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
