#include "tensormeta/meta/runtime.h"

#include "tensormeta/meta/recorder.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta {
namespace {

SymbolScope& ScopeFor(std::string_view what) {
  TM_CHECK_AS(kDataDependent, context.symbols != nullptr, what,
              " depends on a tensor's values, which only a trace can stand for: call it inside "
              "tensormeta.trace()");
  return *context.symbols;
}

Value Check(SymBool condition) {
  TM_CHECK(condition, "the condition does not hold");
  return {};
}

Scalar Item(const Tensor& a) {
  TM_CHECK(a.numel() == 1, "a must have one element, not ", a.numel());
  SymbolScope& scope = ScopeFor("the result");
  if (!IsInteger(a.dtype())) return scope.NewNumber(KindOf(a.dtype()));
  if (ItemSize(a.dtype()) == sizeof(int64_t)) return scope.NewInt(std::nullopt, std::nullopt);
  return scope.NewInt(Lowest(a.dtype()).integer(), Highest(a.dtype()).integer());
}

}  // namespace

namespace prims {

TM_FAMILY(runtime, Layer::kPrims);
TM_OP(check, Check, "check(condition)", kEffect);
TM_OP(item, Item, "item(a)");

}  // namespace prims

Scalar ReadScalar(const Tensor& a) {
  CheckDType(a.dtype(), kAllDTypes - kFloat4E2M1FNX2);
  TM_CHECK(a.numel() == 1, "only a tensor with one element converts to a number, and ", a, " has ",
           a.numel());
  if (const auto known = KnownValues(a)) return known->front();
  ScopeFor("this number");
  return prims::item(a);
}

void CheckDataDependentShapesAllowed(std::string_view what) {
  TM_CHECK_AS(kDataDependent, context.data_dependent_shapes, what,
              " depends on a tensor's values: trace inside tensormeta.data_dependent_shapes() to "
              "get a symbolic size");
  ScopeFor(what);
}

SymInt NewDataDependentSize(std::string_view what, SymInt min, std::optional<SymInt> max) {
  CheckDataDependentShapesAllowed(what);
  return context.symbols->NewInt(min, max);
}

void NoteViewOrCopy(const Tensor& source, const Tensor& result) {
  if (context.recorder != nullptr) context.recorder->NoteLayoutUse(source, result);
}

void NoteLayoutRead(const Tensor& a) { NoteViewOrCopy(a, Tensor()); }

void NoteStridesRead(const Tensor& a) {
  if (context.recorder != nullptr) context.recorder->NoteLayoutUse(a, Tensor(), true);
}

}  // namespace tensormeta
