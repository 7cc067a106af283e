#include "tensormeta/meta/op.h"

#include <algorithm>
#include <memory>

#include "paths.h"
#include "tensormeta/meta/known_values.h"
#include "tensormeta/meta/recorder.h"

namespace tensormeta {
namespace {

template <class Predicate>
bool AnyTensor(Values values, Predicate holds) {
  bool found = false;
  for (const Value& value : values) {
    if (value.is_tensor()) {
      if (holds(value.tensor())) return true;
    } else if (value.kind() >= Value::Kind::kTensors) {
      ForEachTensor(value, [&](const Tensor& tensor) { found = found || holds(tensor); });
    }
  }
  return found;
}

bool HasKnownValues(Values args) {
  return value_folder != nullptr &&
         AnyTensor(args, [](const Tensor& a) { return a.storage().known_values != nullptr; });
}

// Marks the results that `args` did not already hold.
void SetRequiresGrad(const Value& result, Values args, bool on) {
  ForEachTensor(result, [&](const Tensor& made) {
    if (AnyTensor(args, [&](const Tensor& operand) { return operand.Is(made); })) return;
    // A meta function marks the results that have no derivative, such as a permutation, as
    // detached.
    if (on && made.Has(Tensor::kDetached)) return;
    // A leaf that a factory was asked for stays as it is.
    if (!IsInexact(made.dtype()) || (!on && !made.Has(Tensor::kIsView))) return;
    made.SetFlag(Tensor::kRequiresGrad, on).SetFlag(Tensor::kHasGradFn, on);
  });
}

// A node holds what its handles stood for when it ran.
void Pin(Value& value) {
  const auto is_behind = [](const Tensor& a) {
    return !a.Has(Tensor::kRequiresGrad) && a.requires_grad();
  };
  if (AnyTensor({&value, 1}, is_behind)) value = MapTensors(value, &Tensor::Current);
}

// Keeps a message short when a call has a long list.
std::string Abridged(const Value& value) {
  constexpr size_t kShown = 12;
  const std::vector<Value> items = value.Items();
  if (items.size() <= kShown) return Text(value);
  std::string text = Text(Values(items).first(kShown));
  text.pop_back();
  return Text(text, ", and ", items.size() - kShown, " more]");
}

}  // namespace

std::string_view Name(Layer layer) {
  constexpr std::array<std::string_view, 5> kNames = {"custom", "onnx", "torch", "clang", "prims"};
  return kNames[static_cast<size_t>(layer)];
}

OpFamily::Alias::Alias(OpFamily& family, std::string_view name, std::string_view target) {
  family.aliases.emplace_back(name, target);
}

OpFamily::Refusal::Refusal(OpFamily& family, std::string_view path, std::string_view reason) {
  family.refusals.emplace_back(path, reason);
}

OpBase::OpBase(OpFamily& family, std::string_view schema, absl::Span<const ParamType> types,
               Trait traits, DTypeSet dtypes)
    : family_(&family),
      text_(schema),
      types_(types),
      traits_(family.layer == Layer::kPrims ? traits | kLeaf : traits),
      dtypes_(dtypes) {
  family.ops.push_back(this);
}

OpBase::OpBase(const OpFamily& family, Schema schema, Trait traits, const OpBase* plain)
    : family_(&family), plain_(plain != nullptr ? plain : this), traits_(traits), schema_(nullptr) {
  TM_CHECK_VALUE(schema.params.size() <= kMaxParams, "an op may have up to ", kMaxParams,
                 " parameters");
  schema_ = new Schema(std::move(schema));
}

OpBase::~OpBase() { delete schema_.load(); }

const Schema& OpBase::ParseSchema() const {
  auto parsed = std::make_unique<const Schema>(Schema::Parse(text_, types_));
  const Schema* first = nullptr;
  return schema_.compare_exchange_strong(first, parsed.get()) ? *parsed.release() : *first;
}

std::string OpBase::name() const {
  const Schema& own = schema();
  return AtenName(own.scope, own.name);
}

std::string OpBase::path() const {
  const Schema& own = schema();
  if (layer() == Layer::kTorch) return TorchPath(own.scope, own.name);
  const bool scoped = layer() == Layer::kCustom && !own.scope.empty();
  return Text(scoped ? own.scope : Name(layer()), ".", own.name);
}

void OpBase::FailMissing(size_t position) const {
  TM_FAIL(kType, path(), "() is missing its argument ", schema().params[position].name);
}

void OpBase::CheckDTypeOf(Values args) const {
  for (size_t i = 0; i < args.size(); ++i) {
    const Tensors tensors = args[i].is_tensor() ? Tensors(&args[i].tensor(), 1) : args[i].tensors();
    if (tensors.empty()) continue;
    if (dtypes_.Has(tensors[0].dtype())) return;
    const std::string& name = schema().params[i].name;
    CheckDType(tensors[0].dtype(), dtypes_, name == "self" ? "input" : name);
  }
}

// Only leaves pass requires_grad on, so a composite's results get it from what they were computed
// from. Views take it from their base.
Value OpBase::Run(Values args) const {
  const auto run = [&] {
    if (family_->wrapper != nullptr) return family_->wrapper(*this, args);
    CheckDTypeOf(args);
    return RunBody(args);
  };
  if (!Has(kLeaf | kNoGrad) ||
      !AnyTensor(args, [](const Tensor& a) { return a.requires_grad(); })) {
    return run();
  }
  if (Has(kNoGrad)) {
    const Scoped no_grad(context.grad_enabled, false);
    Value result = run();
    SetRequiresGrad(result, args, false);
    return result;
  }
  Value result = run();
  if (context.grad_enabled && !Has(kView | kMutates)) SetRequiresGrad(result, args, true);
  return result;
}

Value OpBase::Call(absl::Span<Value> args) const {
  Recorder* const recorder = context.recorder;
  const Recorder::Checkpoint start =
      recorder != nullptr ? recorder->BeginCall() : Recorder::Checkpoint();
  try {
    if (recorder != nullptr && recorder->has_histories()) std::ranges::for_each(args, Pin);
    Value result = Run(args);
    if (recorder != nullptr && recorder->has_histories()) Pin(result);
    if (layer() == Layer::kPrims && result.is_tensor() && HasKnownValues(args)) {
      value_folder(*this, args, result.tensor());
    }
    if (recorder != nullptr) recorder->EndCall(start, *this, args, result);
    return result;
  } catch (Error& error) {
    if (recorder != nullptr) recorder->AbandonCall(start);
    error.Blame(*this, Describe(args));
    throw;
  } catch (...) {
    if (recorder != nullptr) recorder->AbandonCall(start);
    throw;
  }
}

std::string OpBase::Describe(Values args) const {
  std::string operands;
  bool by_position = true;
  for (size_t i = 0; i < args.size(); ++i) {
    const Param& param = schema().params[i];
    const bool defaulted = param.default_value && Identical(args[i], *param.default_value);
    // Names say more than positions, except of tensors and of what must be given.
    by_position =
        by_position && !param.keyword_only && (!param.default_value || args[i].is_tensor());
    if (defaulted) continue;
    if (!operands.empty()) operands += ", ";
    if (!by_position && param.type.base != ParamType::kOptions) operands += param.name + "=";
    operands += Abridged(args[i]);
  }
  return Text(path(), "(", operands, ")");
}

}  // namespace tensormeta
