// The _foreach ops: a plain op, applied to each item of some lists.
#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "autocast_tables.h"
#include "family.h"
#include "forms.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/torch_ops/arithmetic.h"
#include "tensormeta/torch_ops/comparisons.h"
#include "tensormeta/torch_ops/complex.h"
#include "tensormeta/torch_ops/conversions.h"
#include "tensormeta/torch_ops/fills.h"
#include "tensormeta/torch_ops/matmul.h"
#include "tensormeta/torch_ops/norms.h"
#include "tensormeta/torch_ops/special.h"
#include "tensormeta/torch_ops/unary.h"

namespace tensormeta::torch {

TM_TORCH_FAMILY(foreach);

namespace {

constexpr ParamType kList = {ParamType::kTensors};
constexpr ParamType kNumber = {ParamType::kScalar};
constexpr ParamType kNumberList = {ParamType::kScalars};
constexpr ParamType kOneTensor = {ParamType::kTensor};

// What follows the name in a schema, and the types of those parameters.
struct Overload {
  std::string text;
  std::vector<ParamType> types;
  void (*check)(Values args) = nullptr;
};

// A vector on the CPU that stands for a list of numbers.
Value ReadPacked(const Tensor& scalars, size_t count) {
  TM_CHECK(scalars.device().is_cpu() && scalars.rank() == 1,
           "scalars must be a vector on the CPU, not ", scalars);
  TM_CHECK(scalars.size(0) == count, "scalars must have an element for each of the ", count,
           " tensors, and has ", scalars.size(0));
  std::vector<Scalar> numbers;
  numbers.reserve(count);
  for (size_t i = 0; i < count; ++i) numbers.push_back(ReadScalar(clang::select(scalars, 0, i)));
  return numbers;
}

bool IsConjugateView(const Tensor& a) { return a.Has(Tensor::kConj); }

// Without alpha, torch._foreach_add reads a 0-d tensor as a number, and torch.ops.aten does not.
void CheckReadingsAgree(Values args) {
  const Tensor& other = args[1].tensor();
  if (other.rank() > 0 || other.requires_grad()) return;
  for (const Tensor& item : args[0].tensors()) {
    Promotion with_number;
    with_number.AddTensor(item.dtype(), item.rank());
    with_number.AddNumber(KindOf(other.dtype()));
    TM_CHECK_AS(kUnsupported, ResultType(item, other) == with_number.Result(),
                "the dtype of the sum with ", item,
                " depends on whether other counts as a number: pass other.item(), or a list");
  }
}

class ForEachOp final : public OpBase {
 public:
  ForEachOp(const Overload& schema, const OpBase& item_op, Trait traits)
      : OpBase(this_family, schema.text, schema.types, traits, kAllDTypes),
        item_op_(item_op),
        check_(schema.check) {}

  Value RunBody(Values given) const override {
    const size_t count = given[given[0].is_list() ? 0 : 1].tensors().size();
    TM_CHECK(count > 0, "the list must have at least one tensor");
    TM_CHECK(!Has(kMutates) || std::ranges::none_of(given[0].tensors(), IsConjugateView),
             "a list that is written to must hold no conjugate view: call .resolve_conj()");
    if (check_ != nullptr) check_(given);
    std::vector<Column> columns;
    columns.reserve(given.size());
    for (size_t i = 0; i < given.size(); ++i) columns.push_back(ReadColumn(i, given[i], count));
    Arguments common;
    for (const Param& param : item_op_.schema().params) {
      common.push_back(param.default_value.value_or(Value()));
    }
    TensorList results;
    for (size_t i = 0; i < count; ++i) {
      Arguments args = common;
      for (const auto& [position, items] : columns) args[position] = items[i % items.size()];
      const bool derived = Has(kMutates) && !item_op_.Has(kMutates);
      results.push_back(
          (derived ? RunInPlace(item_op_, args) : item_op_.Call(absl::MakeSpan(args))).tensor());
    }
    return results;
  }

 private:
  // An argument of the item op: one for each item, or one for all.
  struct Column {
    size_t position;
    std::vector<Value> items;
  };

  Column ReadColumn(size_t own, const Value& argument, size_t count) const {
    const std::string& name = schema().params[own].name;
    const std::vector<Param>& params = item_op_.schema().params;
    const size_t position = name == "dtype" ? params.size() - 1 : own;
    if (argument.is_tensor() && name == "scalars") {
      return {position, ReadPacked(argument.tensor(), count).Items()};
    }
    TM_CHECK(!argument.is_tensor() || argument.tensor().rank() == 0, name,
             " must be a list or a 0-d tensor, not ", argument);
    if (!argument.is_list()) return {position, {argument}};
    std::vector<Value> items = argument.Items();
    TM_CHECK(items.size() == count, name, " must have an item for each of the ", count,
             " tensors, and has ", items.size());
    return {position, std::move(items)};
  }

  const OpBase& item_op_;
  void (*check_)(Values args);
};

// Ops refer to their schemas, and both live for ever.
struct Definitions {
  std::deque<Overload> schemas;
  std::deque<ForEachOp> ops;
};

class Definer {
 public:
  // Overloads are tried in order, and a 0-d tensor also passes for a number, so tensors come first.
  void Plain(std::string_view name, const OpBase& op, absl::Span<const Overload> overloads) const {
    Add(Text("_foreach_", name), op, overloads, kOwnLayout);
  }
  void WithInPlace(std::string_view name, const OpBase& op,
                   absl::Span<const Overload> overloads) const {
    Plain(name, op, overloads);
    Add(Text("_foreach_", name, "_"), op, overloads, kMutates);
  }
  void Add(std::string_view name, const OpBase& op, absl::Span<const Overload> overloads,
           Trait traits) const {
    for (const auto& [text, types, check] : overloads) {
      all_->schemas.push_back({Text(name, text), types, check});
      all_->ops.emplace_back(all_->schemas.back(), op, traits);
    }
  }

 private:
  Definitions* all_ = new Definitions;
};

void DefineUnary(const Definer& define) {
  const std::initializer_list<std::pair<std::string_view, const OpBase*>> ops = {
      {"abs", &abs},     {"acos", &acos},     {"asin", &asin},       {"atan", &atan},
      {"ceil", &ceil},   {"cos", &cos},       {"cosh", &cosh},       {"erf", &erf},
      {"erfc", &erfc},   {"exp", &exp},       {"expm1", &expm1},     {"floor", &floor},
      {"frac", &frac},   {"lgamma", &lgamma}, {"log", &log},         {"log10", &log10},
      {"log1p", &log1p}, {"log2", &log2},     {"neg", &neg},         {"reciprocal", &reciprocal},
      {"round", &round}, {"rsqrt", &rsqrt},   {"sigmoid", &sigmoid}, {"sign", &sign},
      {"sin", &sin},     {"sinh", &sinh},     {"sqrt", &sqrt},       {"tan", &tan},
      {"tanh", &tanh},   {"trunc", &trunc}};
  const Overload only = {"(self)", {kList}};
  for (const auto& [name, op] : ops) define.WithInPlace(name, *op, {only});
  define.Plain("max", max, {only});
  define.Add("aten::_foreach_zero", zero, {only}, kOwnLayout);
  define.Add("_foreach_zero_", zero_, {only}, kMutates);

  const Overload of_order = {".Scalar(self, ord=2, dtype=None)",
                             {kList, kNumber, {ParamType::kDType, true}}};
  define.Plain("norm", linalg_vector_norm, {of_order});
  define.Plain("powsum", linalg_powsum, {of_order});
  define.Plain("clone", clone,
               {{"(self, *, memory_format=None)", {kList, {ParamType::kMemoryFormat, true}}}});
}

void DefineBinary(const Definer& define) {
  const Overload tensor = {".Tensor(self, other)", {kList, kOneTensor}};
  const Overload list = {".List(self, other)", {kList, kList}};
  const Overload scalar = {".Scalar(self, scalar)", {kList, kNumber}};
  const Overload scalars = {".ScalarList(self, scalars)", {kList, kNumberList}};
  const Overload scaled_tensor = {".Tensor(self, other, *, alpha=1)", {kList, kOneTensor, kNumber}};
  const Overload scaled_list = {".List(self, other, *, alpha=1)", {kList, kList, kNumber}};
  define.Plain("add", add, {{".Unscaled(self, other)", {kList, kOneTensor}, CheckReadingsAgree}});
  define.WithInPlace("add", add, {scaled_tensor, scaled_list, scalar, scalars});
  define.WithInPlace("sub", sub, {scaled_list, scalar, scalars});
  define.WithInPlace("mul", mul, {tensor, list, scalar, scalars});
  define.WithInPlace("div", div, {tensor, list, scalar, scalars});
  define.WithInPlace("clamp_min", clamp_min, {list, scalar, scalars});
  define.WithInPlace("clamp_max", clamp_max, {list, scalar, scalars});
  define.WithInPlace("maximum", maximum, {list});
  define.WithInPlace("maximum", clamp_min, {scalar, scalars});
  define.WithInPlace("minimum", minimum, {list});
  define.WithInPlace("minimum", clamp_max, {scalar, scalars});
  define.WithInPlace("pow", pow,
                     {{".List(self, exponent)", {kList, kList}},
                      {".Scalar(self, exponent)", {kList, kNumber}},
                      {".ScalarList(self, exponent)", {kList, kNumberList}}});
  define.Plain("pow", pow, {{".ScalarAndTensor(self, exponent)", {kNumber, kList}}});
  define.Plain("mm", mm, {{"(self, mat2)", {kList, kList}}});

  const Overload copied = {"(self, src, non_blocking=False)", {kList, kList, {ParamType::kBool}}};
  define.Add("aten::_foreach_copy", copy, {copied}, kOwnLayout);
  define.Add("_foreach_copy_", copy_, {copied}, kMutates);
}

void DefineTernary(const Definer& define) {
  const std::vector<Overload> combined = {
      {".Tensor(self, tensor1, tensor2, scalars)", {kList, kList, kList, kOneTensor}},
      {".Scalar(self, tensor1, tensor2, value=1)", {kList, kList, kList, kNumber}},
      {".ScalarList(self, tensor1, tensor2, scalars)", {kList, kList, kList, kNumberList}}};
  define.WithInPlace("addcmul", addcmul, combined);
  define.WithInPlace("addcdiv", addcdiv, combined);
  define.WithInPlace("lerp", lerp_tensor,
                     {{".List(self, tensors1, weights)", {kList, kList, kList}}});
  define.WithInPlace("lerp", lerp,
                     {{".Scalar(self, tensors1, weight)", {kList, kList, kNumber}},
                      {".ScalarList(self, tensors1, weight)", {kList, kList, kNumberList}}});
}

[[maybe_unused]] const Definer kDefinitions = [] {
  const Definer define;
  DefineUnary(define);
  DefineBinary(define);
  DefineTernary(define);
  return define;
}();

}  // namespace

// Eager's kernels for lists call no op that autocast could see.
TM_RULE(AutocastRules, {.accelerator = Cast::kNever}, this_family);

}  // namespace tensormeta::torch
