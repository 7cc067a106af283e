#include "opinfo/internal/functions.h"

#include <algorithm>

#include "tensormeta/clang_ops/core.h"
#include "tensormeta/clang_ops/flex_attention.h"
#include "tensormeta/prims/control_flow.h"

namespace tensormeta::opinfo {
namespace {

template <Tensor (*kFunction)(const Tensor&)>
TensorList Each(Tensors tensors) {
  TensorList results;
  for (const Tensor& a : tensors) results.push_back(kFunction(a));
  return results;
}

Tensor Doubled(const Tensor& a) { return a + a; }
Tensor Squared(const Tensor& a) { return a * a; }
Tensor Repeated(const Tensor& a) { return clang::cat({a, a}, 0); }
Tensor Compared(const Tensor& a) { return clang::eq(a, a); }
Tensor Overwritten(const Tensor& a) { return clang::copy_(a, a + a); }

Tensors AtLeast(size_t count, Tensors tensors) {
  TM_CHECK(tensors.size() >= count, "the function takes ", count, " tensors or more");
  return tensors;
}

TensorList First(Tensors tensors) { return {AtLeast(1, tensors)[0]}; }

// A carry, and an output to stack.
TensorList Accumulate(Tensors tensors) {
  Tensor total = AtLeast(2, tensors)[0];
  for (const Tensor& a : tensors.subspan(1)) total = total + a;
  return {total, total * tensors[1]};
}

// With Count, a loop ends within three trips from any start.
TensorList BelowThree(Tensors tensors) {
  const Tensor started = clang::ge(AtLeast(1, tensors)[0], 0);
  return {started & clang::lt(tensors[0], 3)};
}

template <Tensor (*kFunction)(const Tensor&)>
TensorList Count(Tensors tensors) {
  TensorList results = {AtLeast(1, tensors)[0] + 1};
  for (const Tensor& a : tensors.subspan(1)) results.push_back(kFunction(a));
  return results;
}

TensorList Distance(Tensors tensors) {
  const Tensor gap = AtLeast(5, tensors)[3] - tensors[4];
  return {tensors[0] - gap * tensors[2]};
}

TensorList Causal(Tensors tensors) { return {clang::ge(AtLeast(4, tensors)[2], tensors[3])}; }

extern const Op<TensorList(Tensors)> doubled, squared, repeated, compared, overwritten, first,
    accumulate, below_three, count, count_and_repeat, distance, causal;

TM_FAMILY(functions, Layer::kCustom);
TM_OP(doubled, Each<Doubled>, "doubled(*tensors)", kInlined);
TM_OP(squared, Each<Squared>, "squared(*tensors)", kInlined);
TM_OP(repeated, Each<Repeated>, "repeated(*tensors)", kInlined);
TM_OP(compared, Each<Compared>, "compared(*tensors)", kInlined);
TM_OP(overwritten, Each<Overwritten>, "overwritten(*tensors)", kInlined);
TM_OP(first, First, "first(*tensors)", kInlined);
TM_OP(accumulate, Accumulate, "accumulate(*tensors)", kInlined);
TM_OP(below_three, BelowThree, "below_three(*tensors)", kInlined);
TM_OP(count, Count<Doubled>, "count(*tensors)", kInlined);
TM_OP(count_and_repeat, Count<Repeated>, "count_and_repeat(*tensors)", kInlined);
TM_OP(distance, Distance, "distance(*tensors)", kInlined);
TM_OP(causal, Causal, "causal(*tensors)", kInlined);

// A function with the captured tensors bound to it.
class Body {
 public:
  Body(const Value& function, Tensors captured)
      : function_(function.object<SampleFunction>()), captured_(captured) {
    TM_CHECK_TYPE(function_ != nullptr, "expected a function, not ", function);
  }

  TensorList operator()(Tensors carries = {}, Tensors slices = {}) const {
    TensorList inputs;
    for (const Tensors group : {carries, slices, captured_}) {
      inputs.insert(inputs.end(), group.begin(), group.end());
    }
    Value arg = inputs;
    return ReadResult<TensorList>(function_->op().Call({&arg, 1}));
  }

 private:
  const SampleFunction* function_;
  Tensors captured_;
};

}  // namespace

SampleFunction::SampleFunction(std::string_view name) {
  const auto found = std::ranges::find(functions_family.ops, name, &OpBase::name);
  TM_CHECK_VALUE(found != functions_family.ops.end(), "there is no function named ", Quoted(name));
  op_ = *found;
}

void SampleFunction::Describe(std::string& out) const { out += Text("fn(", op_->name(), ")"); }

std::optional<Value> CallWithFunctions(const OpBase& op, Values args) {
  const auto body = [&](size_t position) { return Body(args[position], args.back().tensors()); };
  if (&op == &prims::cond) return Cond(args[0].operand(), body(1), body(2), args[3].tensors());
  if (&op == &prims::map) return Map(body(0), args[1].tensors());
  if (&op == &prims::scan) {
    return Scan(body(0), args[1].tensors(), args[2].tensors(), args[3].integer() != 0);
  }
  if (&op == &prims::while_loop) {
    const auto condition = [&](Tensors carries) {
      const TensorList answers = body(0)(carries);
      TM_CHECK(answers.size() == 1, "the condition must give one tensor, not ", answers.size());
      return answers[0];
    };
    return WhileLoop(condition, body(1), args[2].tensors(), CarrySizes::kMayChange);
  }
  if (&op != &clang::flex_attention) return std::nullopt;
  return clang::FlexAttention(args[0].tensor(), args[1].tensor(), args[2].tensor(), body(3),
                              body(4), args[5].number(), args[6].tensors(), args[7].sym_ints());
}

}  // namespace tensormeta::opinfo
