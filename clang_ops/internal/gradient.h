// Gradient rules. A rule takes the op's own parameters, and gives a formula for each of those that
// are tensors. Only the formulas that are needed run, and only what they read is saved:
//
//   TM_GRADIENT(prims::sin, [](const Backward& out, const Tensor& a) {
//     return out.grad * Conj(cos(a));
//   });
//   TM_GRADIENT(prims::mul, [](const Backward& out, const Operand& a, const Operand& b) {
//     return out.Each([&] { return out.grad * Conj(b); }, [&] { return out.grad * Conj(a); });
//   });
//   TM_NO_RULE(GradientRules, "the result is bool", prims::eq, prims::ne);
//
// A formula calls ordinary ops, so it is recorded and can be differentiated again. Reading a shape
// or a dtype records nothing, and so saves nothing. A formula's result is summed to its operand's
// shape and converted to its dtype, and a real operand takes the real part.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "meta/internal/rule_table.h"
#include "tensormeta/meta/op.h"

namespace tensormeta {

// The gradient of one parameter, which may not have been computed yet. It refers to what it is made
// from, so it lasts only for the call to Backward::Each.
class Formula {
 public:
  // `[&] { return ...; }`, or for a list `[&](size_t item) { return ...; }`.
  template <class F>
    requires std::is_invocable_r_v<Tensor, const F&> ||
                 std::is_invocable_r_v<Tensor, const F&, size_t>
  Formula(const F& compute)
      : source_(&compute), run_([](const void* source, [[maybe_unused]] size_t item) -> Tensor {
          if constexpr (std::is_invocable_v<const F&>) {
            return (*static_cast<const F*>(source))();
          } else {
            return (*static_cast<const F*>(source))(item);
          }
        }) {}
  // What is already computed. An undefined tensor is no gradient.
  Formula(const Tensor& gradient);
  Formula(const TensorList& gradients);
  // kNoGradient.
  Formula(std::nullptr_t /*none*/) : source_(nullptr), run_(nullptr) {}

  Tensor operator()(size_t item) const { return run_ != nullptr ? run_(source_, item) : Tensor(); }

 private:
  const void* source_;
  Tensor (*run_)(const void* source, size_t item);
};

// For an index or a mask, and for an operand that eager gives no gradient.
inline constexpr std::nullptr_t kNoGradient = nullptr;

// One for each tensor among the arguments, in the order of ForEachTensor. Undefined where none is
// needed, or none flows.
struct Gradients {
  absl::InlinedVector<Tensor, 4> tensors;
};

// What a rule knows of the call's results, and of the gradients that are wanted.
class Backward {
 public:
  // `cotangents` has an entry for each tensor of `result`, undefined where none arrived, and
  // `needed` one for each tensor of `args`. Both are in the order of ForEachTensor.
  Backward(const OpBase& op, Values args, const Value& result, Tensors cotangents,
           absl::Span<const bool> needed);

  // The first result, and its cotangent, which is defined if there is no other result.
  Tensor value;
  Tensor grad;
  // All of them by position. A result that is None is undefined, and so is an absent cotangent.
  absl::InlinedVector<Tensor, 4> values;
  absl::InlinedVector<Tensor, 4> grads;

  Tensor GradOrZeros(size_t result) const;

  // Whether a gradient is wanted for a parameter, counting only those that can hold tensors.
  bool Needs(size_t parameter) const;
  // That for the first `count` of them: the output_mask of ATen's backward ops.
  std::vector<Scalar> Mask(size_t count) const;

  // A formula for each parameter that can hold tensors, in order. Those left off the end have no
  // derivative, and it is an error to need one.
  template <class... F>
  Gradients Each(const F&... formulas) const {
    return Evaluate({Formula(formulas)...});
  }
  // The same from the results of a backward op.
  template <class... T>
  Gradients Each(const std::tuple<T...>& gradients) const {
    return std::apply([this](const T&... each) { return Evaluate({Formula(each)...}); }, gradients);
  }

  // Raises NotImplementedError: `what` is as in "the derivative for `what` is not implemented".
  [[noreturn]] void NotImplemented(std::string_view what) const;

  Values args() const { return args_; }
  absl::Span<const bool> needed() const { return needed_; }

 private:
  // The tensors of one parameter, as positions among those of all the arguments.
  struct Slot {
    size_t parameter = 0;
    size_t begin = 0;
    size_t end = 0;
    bool takes_formula = false;
  };

  Gradients Evaluate(std::initializer_list<Formula> formulas) const;
  bool AnyNeeded(const Slot& slot) const;

  const OpBase& op_;
  Values args_;
  absl::Span<const bool> needed_;
  absl::InlinedVector<Slot, 6> slots_;
};

// A rule and its condition, with their types erased. TM_GRADIENT makes one.
struct GradientRule {
  using Erased = void (*)();

  Erased rule = nullptr;
  Gradients (*run)(Erased rule, const Backward& out) = nullptr;
  Erased condition = nullptr;
  bool (*holds)(Erased condition, Values args) = nullptr;
};

// Prims and torch's leaves that take a tensor. A composite needs a rule only where its
// decomposition would differ from eager, or would save more.
bool NeedsGradientRule(const OpBase& op);
TM_RULE_TABLE(GradientRules, GradientRule, NeedsGradientRule);

inline constexpr std::string_view kNoneInEager = "eager has none either";

// The rule for this call. If there is none, differentiate its children, or for a leaf call
// FailNoGradient. In-place and out= forms have none: their children are the plain op and a write.
const GradientRule* FindGradientRule(const OpBase& op, Values args);
[[noreturn]] void FailNoGradient(const OpBase& op);

// Runs a rule, with autocast off. The arguments are as for Backward: a cotangent has the shape and
// dtype of its result, and one at least is defined. Each gradient has the shape, dtype and device
// of its operand.
Gradients ApplyGradientRule(const GradientRule& rule, const OpBase& op, Values args,
                            const Value& result, Tensors cotangents, absl::Span<const bool> needed);

// `gradient`, summed, converted and moved to be that of `operand`.
Tensor AsGradientOf(const Tensor& gradient, const Tensor& operand);
// Undoes broadcasting, with no guard.
Tensor SumToShape(const Tensor& a, SymInts shape);

// These record nothing for a real operand.
Tensor Conj(const Tensor& a);
Operand Conj(const Operand& a);
Scalar Conj(const Scalar& a);

// Zeros with the shape, dtype and device of `a`, which is not read.
Tensor ZerosLike(const Tensor& a);

// Whether a gradient may come back to one of these. A composite then calls the op that keeps what
// its rule needs, as eager's does.
inline bool IsDifferentiated(const Tensor& a) { return context.grad_enabled && a.requires_grad(); }
inline bool IsDifferentiated(const MaybeTensor& a) { return a && IsDifferentiated(*a); }
template <class... T>
  requires(sizeof...(T) > 1)
bool IsDifferentiated(const T&... tensors) {
  return (IsDifferentiated(tensors) || ...);
}

// The rules of an op that keeps its operand's values, and of one that is flat between its steps.
Tensor PassGradient(const Backward& out);
Tensor ZeroGradient(const Backward& out);

namespace internal {

inline Gradients RunOnResult(GradientRule::Erased erased, const Backward& out) {
  return out.Each(reinterpret_cast<Tensor (*)(const Backward&)>(erased)(out));
}

// The forms of a rule, for an op with parameters A.
template <class... A>
struct GradientForms {
  template <class R>
  static R Unboxed(R (*function)(A...), Values args) {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return function(BoxingOf<A>::Read(args[I])...);
    }(std::index_sequence_for<A...>());
  }
  template <class R>
  static Gradients Run(GradientRule::Erased erased, const Backward& out) {
    const auto rule = reinterpret_cast<R (*)(const Backward&, A...)>(erased);
    R made = [&]<size_t... I>(std::index_sequence<I...>) {
      return rule(out, BoxingOf<A>::Read(out.args()[I])...);
    }(std::index_sequence_for<A...>());
    if constexpr (std::is_same_v<R, Gradients>) {
      return made;
    } else {
      return out.Each(made);
    }
  }

  static GradientRule Of(Gradients (*rule)(const Backward&, A...)) {
    return {reinterpret_cast<GradientRule::Erased>(rule), &Run<Gradients>};
  }
  // The gradient of the first tensor alone.
  static GradientRule Of(Tensor (*rule)(const Backward&, A...)) {
    return {reinterpret_cast<GradientRule::Erased>(rule), &Run<Tensor>};
  }
  // The same, from the result alone.
  static GradientRule Of(Tensor (*rule)(const Backward&)) {
    return {reinterpret_cast<GradientRule::Erased>(rule), &RunOnResult};
  }

  static GradientRule If(bool (*condition)(A...), GradientRule rule) {
    rule.condition = reinterpret_cast<GradientRule::Erased>(condition);
    rule.holds = [](GradientRule::Erased erased, Values args) {
      return Unboxed(reinterpret_cast<bool (*)(A...)>(erased), args);
    };
    return rule;
  }
};

template <class R, class... A>
GradientForms<A...> GradientFormsOf(const Op<R(A...)>& op);

}  // namespace internal
}  // namespace tensormeta

#define TM_GRADIENT_FORMS(op) decltype(::tensormeta::internal::GradientFormsOf(op))

// TM_GRADIENT(op, rule). It does not compile unless the rule has the op's parameters.
#define TM_GRADIENT(op, ...) TM_RULE(GradientRules, TM_GRADIENT_FORMS(op)::Of(__VA_ARGS__), op)

// TM_GRADIENT_IF(op, condition, rule), for a composite. The condition takes the op's parameters,
// and where it is false the decomposition is differentiated.
#define TM_GRADIENT_IF(op, condition, ...) \
  TM_RULE(GradientRules,                   \
          TM_GRADIENT_FORMS(op)::If(condition, TM_GRADIENT_FORMS(op)::Of(__VA_ARGS__)), op)
