// The rules that every torch op's call passes through.
#include <algorithm>

#include "autocast.h"
#include "cuda_rules.h"
#include "family.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::torch {
namespace {

bool IsPlain(const Tensor& a) {
  return a.offset().Is(0) && !a.Has(Tensor::kConj) && !a.Has(Tensor::kNeg);
}

[[gnu::always_inline]] inline const Tensor* FirstTensor(Values args) {
  for (const Value& arg : args) {
    if (arg.is_tensor()) return &arg.tensor();
    if (!arg.tensors().empty()) return arg.tensors().data();
  }
  return nullptr;
}

bool SharesStorageWith(Values values, const Tensor& a) {
  bool shares = false;
  for (const Value& value : values) {
    if (value.is_tensor()) {
      if (value.tensor().SharesStorage(a)) return true;
    } else if (value.kind() >= Value::Kind::kTensors) {
      ForEachTensor(value, [&](const Tensor& other) { shares = shares || other.SharesStorage(a); });
    }
  }
  return shares;
}

Shape ElementwiseResultStrides(const OpBase& op, Values args, const Tensor& result) {
  absl::InlinedVector<const Tensor*, 4> operands;
  for (size_t i = 0; i < args.size(); ++i) {
    if (args[i].is_tensor() && args[i].tensor().rank() <= result.rank()) {
      operands.push_back(&args[i].tensor());
    } else if (args[i].is_number() && op.schema().params[i].type.base == ParamType::kOperand) {
      operands.push_back(nullptr);
    }
  }
  return ElementwiseStrides(result.shape(), operands);
}

// Nothing means contiguous.
std::optional<Shape> DeclaredStrides(const OpBase& op, Values args, const Tensor& result) {
  if (op.Has(kElementwise)) return ElementwiseResultStrides(op, args, result);
  const Tensor* input = op.Has(kLikeInput | kKeepsFormat) ? FirstTensor(args) : nullptr;
  if (input == nullptr || input->rank() != result.rank()) return std::nullopt;
  if (std::optional<Shape> own = StridesOnDevice(op, result)) return own;
  if (op.Has(kKeepsFormat)) return FormatStrides(result.shape(), SuggestedFormat(*input));
  if (Identical(input->shape(), result.shape())) return PreservedStrides(*input);
  return DenseStrides(result.shape(), DimOrder(*input));
}

// `result` as a tensor of its own, unless the op returns views, in the layout that it declares.
Tensor Settle(const OpBase& op, Values args, Values earlier_results, const Tensor& result) {
  const bool shared = SharesStorageWith(args, result) || SharesStorageWith(earlier_results, result);
  if (op.Has(kOwnLayout)) return shared ? prims::copy(result, PreservedStrides(result)) : result;
  const std::optional<Shape> declared = DeclaredStrides(op, args, result);
  if (shared) return prims::copy(result, declared ? *declared : ContiguousStrides(result.shape()));
  return declared ? WithStrides(result, *declared) : WithFormat(result, MemoryFormat::kContiguous);
}

bool WantsGrad(Values args) {
  return std::any_of(args.begin(), args.end(), [](const Value& arg) {
    return arg.kind() == Value::Kind::kOptions && arg.options().requires_grad;
  });
}

// The commonest case, in which Settle would change nothing.
bool IsSettled(const OpBase& op, Values args, const Tensor& result) {
  const bool laid_out = op.Has(kOwnLayout) || (!op.Has(kElementwise | kLikeInput | kKeepsFormat) &&
                                               result.Has(Tensor::kRowMajor) && IsPlain(result));
  return laid_out && !SharesStorageWith(args, result) && !WantsGrad(args);
}

Value RunAndSettle(const OpBase& op, Values args) {
  const Tensor* input = FirstTensor(args);
  Value result = IsAsDeclared(op, input) ? op.RunBody(args) : RunOnDevice(op, args, *input);
  // A leaf has no children, so it sets its layout itself.
  if (op.Has(kView | kMutates | kWritesOut | kLeaf)) return result;
  if (result.is_tensor()) {
    if (IsSettled(op, args, result.tensor())) return result;
    Tensor settled = Settle(op, args, {}, result.tensor());
    if (!WantsGrad(args)) return settled;
    CheckCanRequireGrad(settled.dtype());
    return prims::detach(settled, true);
  }
  if (!result.is_list()) return result;
  std::vector<Value> items = result.Items();
  for (size_t i = 0; i < items.size(); ++i) {
    // Only short tuples can repeat a tensor, and long lists must not take quadratic time.
    const Values earlier = Values(items).first(std::min<size_t>(i, 4));
    if (items[i].is_tensor()) items[i] = Settle(op, args, earlier, items[i].tensor());
  }
  return Value::List(items);
}

Value RunLeaf(const OpBase& op, Values args) {
  return context.default_dtype == kFloat32 ? RunAndSettle(op, args)
                                           : RunLeafUnderDefaultDType(op, args, RunAndSettle);
}

}  // namespace

Value ApplyLayerRules(const OpBase& op, Values args) {
  if (op.Has(kLeaf))
    return AutocastIsOn() ? RunUnderAutocast(op, args, RunLeaf) : RunLeaf(op, args);
  return AutocastIsOn() ? RunUnderAutocast(op, args, RunAndSettle) : RunAndSettle(op, args);
}

Tensor WithStrides(const Tensor& a, SymInts strides) {
  const bool same = Identical(a.strides(), strides) || Provable(Equal(a.strides(), strides));
  return same && IsPlain(a) ? a : prims::copy(a, strides);
}

Tensor WithFormat(const Tensor& a, MemoryFormat format) {
  if (format == MemoryFormat::kContiguous && a.Has(Tensor::kRowMajor) && IsPlain(a)) return a;
  return WithStrides(a, FormatStrides(a.shape(), format));
}

Tensor WithDimOrder(const Tensor& a, Ints order) {
  return WithStrides(a, DenseStrides(a.shape(), order));
}

}  // namespace tensormeta::torch
