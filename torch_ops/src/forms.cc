// In-place and out= forms: the plain op, then a checked write of its result.
#include "forms.h"

#include <algorithm>
#include <utility>

#include "family.h"
#include "overlap.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"
#include "tensormeta/torch_ops/arithmetic.h"

namespace tensormeta::torch {
namespace {

Value CallPlain(const OpBase& op, Values args) {
  Arguments copied(args.begin(), args.end());
  return op.Call(absl::MakeSpan(copied));
}

void CheckTarget(const OpBase& op, Values operands, const Tensor& target, const Tensor& result,
                 bool is_exact) {
  TM_CHECK_TYPE(!op.Has(kOutTypeError) || CanCast(result.dtype(), target.dtype()), "the result is ",
                result.dtype(), ", which cannot be stored in a tensor of ", target.dtype());
  TM_CHECK(is_exact ? result.dtype() == target.dtype() : CanCast(result.dtype(), target.dtype()),
           "the result is ", result.dtype(), ", which cannot be stored in a tensor of ",
           target.dtype());
  TM_CHECK(result.device() == target.device() || (result.rank() == 0 && result.device().is_cpu()),
           "the result is on ", result.device(), ", and the tensor written to on ",
           target.device());
  for (const Value& operand : operands) {
    const bool updated = op.Has(kInPlace) && &operand == operands.data();
    const auto check = op.Has(kNoOverlap) && !updated ? CheckNoOverlap : CheckNoPartialOverlap;
    ForEachTensor(operand, [&](const Tensor& a) { check(target, a); });
  }
}

// Sums and products accumulate in the dtype of `out`.
void TakeDTypeFrom(const Value& out, const OpBase& op, Arguments& operands) {
  if (op.Has(kExactOut) || !out.is_tensor() || op.schema().params.back().name != "dtype") return;
  Value& dtype = operands.back();
  TM_CHECK(dtype.is_none() || dtype.dtype() == out.tensor().dtype(), "dtype (", dtype,
           ") must be that of out, ", out.tensor().dtype());
  dtype = out.tensor().dtype();
}

Value RunWithOut(const OpBase& op, Values args) {
  const Value& out = args.back();
  Arguments operands(args.begin(), args.end() - 1);
  // A factory takes its dtype and device from `out`.
  bool makes_leaf = false;
  for (Value& operand : operands) {
    if (operand.kind() != Value::Kind::kOptions || !out.is_tensor()) continue;
    const Options asked = operand.options();
    makes_leaf = asked.requires_grad;
    TM_CHECK(DTypeOr(asked, out.tensor().dtype()) == out.tensor().dtype(), "dtype (", asked.dtype,
             ") must be that of out, ", out.tensor().dtype());
    operand = Options{out.tensor().dtype(), DeviceOf(asked, out.tensor())};
  }
  TakeDTypeFrom(out, op, operands);
  const Value result = CallPlain(op, operands);
  TM_CHECK_TYPE(result.is_tensor() == out.is_tensor(), "out must be ",
                result.is_tensor() ? "a tensor" : "a tuple of tensors");
  if (result.is_tensor()) {
    if (makes_leaf) CheckCanRequireGrad(out.tensor().dtype());
    const Tensor written = WriteOut(op, operands, out.tensor(), result.tensor());
    return makes_leaf ? prims::detach(written, true) : written;
  }

  const Tensors results = result.tensors();
  TM_CHECK_TYPE(out.tensors().size() == results.size(), "out must be a tuple of ", results.size(),
                " tensors");
  TensorList written;
  for (size_t i = 0; i < results.size(); ++i) {
    written.push_back(WriteOut(op, operands, out.tensors()[i], results[i]));
  }
  return written;
}

const OpBase* InPlaceForm(const OpBase& op) {
  Schema schema = op.schema();
  schema.name += '_';
  schema.params[0].type = {ParamType::kTensor};
  const auto kept = static_cast<Trait>(op.traits() & (kView | kRandom | kMethod | kFunctional));
  return new BoxedOp(op, std::move(schema), kept | kMutates,
                     [&op](Values args) { return RunInPlace(op, args); });
}

const OpBase* OutForm(const OpBase& op) {
  Schema schema = op.schema();
  schema.overload = schema.overload.empty() ? "out" : schema.overload + "_out";
  // One tensor or several, as the results are.
  schema.params.push_back({"out", {ParamType::kAny}, {}, true});
  const auto kept = static_cast<Trait>(op.traits() & (kRandom | kFunctional));
  return new BoxedOp(op, std::move(schema), kept | kWritesOut,
                     [&op](Values args) { return RunWithOut(op, args); });
}

}  // namespace

const OpFamily& DeriveForms(absl::Span<const OpFamily* const> families) {
  auto* const forms = new OpFamily{"forms", Layer::kTorch};
  for (const OpFamily* family : families) {
    for (const OpBase* op : family->ops) {
      if (op->Has(kInPlace)) forms->ops.push_back(InPlaceForm(*op));
      if (op->Has(kOut)) forms->ops.push_back(OutForm(*op));
    }
  }
  return *forms;
}

Value RunInPlace(const OpBase& op, Values args) {
  const Tensor& self = args[0].tensor();
  CheckWritable(self);
  const Tensor result = CallPlain(op, args).tensor();
  // A view made in place changes the tensor's layout, and no element.
  if (op.Has(kView)) return result;
  TM_CHECK(Equal(result.shape(), self.shape()), "the result has shape ", result.shape(),
           ", and an in-place op cannot change the shape of its input, ", self.shape());
  // A 0-d weight may widen the result of lerp, which eager narrows again only in place.
  CheckTarget(op, args, self, result, op.Has(kExactOut) && &op != &lerp_tensor);
  return clang::copy_(self, result);
}

Tensor WriteOut(const OpBase& op, Values operands, const Tensor& out, const Tensor& result) {
  TM_CHECK(!context.grad_enabled || !(result.requires_grad() || out.requires_grad()),
           "out= does not support autograd, and an operand requires grad");
  if (op.Has(kNoOverlap)) CheckNoInternalOverlap(out);
  // Resizing an empty `out` is right even if the result is empty too, so that needs no guard.
  const SymBool same_shape = Equal(out.shape(), result.shape());
  const bool fits = out.numel().Is(0) ? Provable(same_shape) : Guard(same_shape);
  for (const Value& operand : operands) {
    TM_CHECK(fits || !(operand.is_tensor() && operand.tensor().Is(out) &&
                       op.Has(kElementwise | kOwnLayout)),
             "out is also an operand, so it cannot be resized to ", result.shape());
  }
  // Fourier transforms compute elsewhere, and copy.
  const Shape strides =
      op.schema().scope == "fft" ? ContiguousStrides(result.shape()) : PreservedStrides(result);
  const Tensor target = fits ? out : prims::resize_(out, result.shape(), strides);
  CheckTarget(op, operands, target, result, op.Has(kExactOut));
  return clang::copy_(target, result);
}

void CheckWritable(const Tensor& target) {
  if (!context.grad_enabled || !target.Has(Tensor::kRequiresGrad)) return;
  TM_CHECK(target.Has(Tensor::kHasGradFn) && !target.Has(Tensor::kViewOfLeaf),
           "a leaf that requires grad, or a view of one, cannot be changed in place: do it under "
           "no_grad(), or on a .clone()");
}

Tensor WriteInPlace(const Tensor& target, const Operand& source) {
  CheckWritable(target);
  return clang::copy_(target, source);
}

}  // namespace tensormeta::torch
