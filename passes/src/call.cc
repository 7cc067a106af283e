#include "passes/internal/call.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "meta/internal/translator.h"
#include "tensormeta/meta/layout.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/passes/dataflow.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/print.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {
namespace {

// What the trace declares, and what it is given.
using Equation = std::pair<Scalar, Scalar>;

// The `a` for which `value` is a * symbol plus terms without that symbol, if it is so by its form.
std::optional<SymInt> Slope(const Scalar& value, const Symbol& symbol) {
  const SymInt n = ToSymInt(symbol.value);
  const Scalar next = Substitute(value, [&](const Symbol& other) {
    return &other == &symbol ? std::optional<Scalar>(n + 1) : std::nullopt;
  });
  const SymInt slope = ToSymInt(next) - ToSymInt(value);
  return slope.is_constant() && !slope.Is(0) ? std::optional(slope) : std::nullopt;
}

class Caller final : public Translator {
 public:
  explicit Caller(const Trace& trace) : trace_(trace), waiting_(trace.value_guards()) {
    grad_allowed_ = context.grad_enabled;
    declared_ = trace.inputs();
    declared_.insert(declared_.end(), trace.captured().begin(), trace.captured().end());
  }

  std::vector<Value> Call(Values values) {
    TM_CHECK_AS(kGuard, values.size() == declared_.size(), "the trace takes ", declared_.size(),
                " values, and is given ", values.size());
    for (size_t i = 0; i < values.size(); ++i) BindInput(declared_[i], values[i]);
    Solve();
    for (size_t i = 0; i < values.size(); ++i) CheckSizes(declared_[i], values[i]);
    AfterLeaf();
    for (const LayoutGuard& guard : trace_.layout_guards()) {
      if (guard.kind != LayoutGuard::kCopies) CheckLayout(guard);
    }
    for (const Node* node : trace_.nodes()) Replay(*node);
    for (const LayoutGuard& guard : trace_.layout_guards()) {
      if (guard.kind == LayoutGuard::kCopies) CheckLayout(guard);
    }
    return TranslateAll(trace_.outputs());
  }

  void Replay(const Node& node) override {
    if (IsAssertion(node)) return Assume(ToSymBool(node.args[0].number()));
    if (node.op == &prims::reshape) return Reshape(node);
    if (IsLeaf(node) || HasGraphs(node) || node.op->layer() == Layer::kCustom) {
      return Translator::Replay(node);
    }
    if (node.children.empty() || TryAgain(node)) return;
    for (const Node* child : node.children) Replay(*child);
  }

 private:
  // At other sizes and strides a composite may choose another layout, so it is called afresh.
  bool TryAgain(const Node& node) {
    if (!SymbolsMade(node).empty() || HoldsParts(node.result) ||
        std::ranges::any_of(node.args, HoldsParts)) {
      return false;
    }
    Value made;
    try {
      made = CallAgain(node, TranslateAll(node.args));
    } catch (const Error&) {
      return false;  // Its children say which assumption fails, or copy where a view is impossible.
    }
    // It may accept more than it was traced for, such as a size that now broadcasts.
    ForEachLeaf(node, [&](const Node& leaf) {
      if (IsAssertion(leaf)) Replay(leaf);
    });
    Match(node, node.result, made, [&](const Tensor& old, const Tensor& now) {
      bool is_operand = false;
      ForEachOperand(node, [&](const Tensor& operand) { is_operand |= operand.Is(old); });
      return is_operand ? Lookup(old) : now;
    });
    return true;
  }

  // As in a run, an input need not have its traced strides.
  void Reshape(const Node& node) {
    const AtNode at_node(*this, node);
    Tensor a = Lookup(node.args[0].tensor());
    const Shape shape = TranslateSizes(node.args[1].sym_ints());
    if (!ViewStrides(a, shape)) {
      if (!dataflow_) dataflow_.emplace(trace_);
      TM_CHECK_AS(kGuard, !dataflow_->IsWritten(node.result.tensor()), node.op->Describe(node.args),
                  " must be a view, since the trace writes to its storage, but cannot be one for "
                  "the strides ",
                  a.strides());
      a = prims::copy(a, ContiguousStrides(a.shape()));
    }
    Bind(node.result.tensor(), prims::reshape(a, shape));
  }

  void BindInput(const Input& input, const Value& given) {
    const auto expect = [&](bool holds) {
      TM_CHECK_AS(kGuard, holds, input.name, " is ", given, ", but was traced as ", input.value);
    };
    if (input.value.is_number()) {
      expect(given.is_number() && given.number_kind() == input.value.number_kind());
      sizes_.emplace_back(input.value.number(), given.number());
      return;
    }
    expect(given.is_tensor());
    const Tensor& was = input.value.tensor();
    const Tensor& now = given.tensor();
    expect(was.rank() == now.rank() && was.dtype() == now.dtype() && was.device() == now.device());
    for (int64_t dim = 0; dim < was.rank(); ++dim) {
      sizes_.emplace_back(was.size(dim), now.size(dim));
      layouts_.emplace_back(was.stride(dim), now.stride(dim));
    }
    layouts_.emplace_back(was.offset(), now.offset());
    Bind(was, now);
  }

  // Whole symbols go first. Sizes never come from strides.
  void Solve() {
    for (const auto& [declared, given] : sizes_) {
      if (const Symbol* symbol = AsSymbol(declared)) Assign(*symbol, given);
    }
    for (const std::vector<Equation>* equations : {&sizes_, &layouts_}) {
      for (size_t known = SIZE_MAX; std::exchange(known, values_.size()) != values_.size();) {
        for (const Equation& equation : *equations) SolveLinear(equation);
      }
    }
  }

  void SolveLinear(const Equation& equation) {
    const auto& [declared, given] = equation;
    std::vector<const Symbol*> unknown = FreeSymbols(declared);
    std::erase_if(unknown, [&](const Symbol* symbol) { return values_.contains(symbol); });
    if (unknown.size() != 1 || !declared.is_int() || !unknown[0]->value.is_int()) return;
    const std::optional<SymInt> slope = Slope(declared, *unknown[0]);
    if (!slope) return;
    const Scalar rest = TranslateNumber(declared - *slope * ToSymInt(unknown[0]->value));
    Assign(*unknown[0], FloorDiv(ToSymInt(given - rest), *slope));
  }

  void Assign(const Symbol& symbol, const Scalar& value) {
    if (values_.contains(&symbol)) return;
    const auto& [min, max, example] = symbol.range;
    TM_CHECK_AS(kGuard, !min || Require(value >= Scalar(*min)), symbol.name, " is ", value,
                ", but was declared with min=", min);
    TM_CHECK_AS(kGuard, !max || Require(value <= Scalar(*max)), symbol.name, " is ", value,
                ", but was declared with max=", max);
    values_.emplace(&symbol, value);
  }

  void CheckSizes(const Input& input, const Value& given) {
    const SymBool same = given.is_tensor() ? Equal(TranslateSizes(input.value.tensor().shape()),
                                                   given.tensor().shape())
                                           : SameNumber(input.value.number(), given.number());
    TM_CHECK_AS(kGuard, same, input.name, " is ", given, ", but was traced as ", input.value);
  }

  SymBool SameNumber(const Scalar& declared, const Scalar& given) const {
    const Scalar value = TranslateNumber(declared);
    return Identical(value, given) ? true : value == given;
  }

  std::optional<Scalar> LookupSymbol(const Symbol& old) const override {
    const auto found = values_.find(&old);
    return found != values_.end() ? found->second : Translator::LookupSymbol(old);
  }

  void AfterLeaf() override {
    std::erase_if(waiting_, [&](const ValueGuard& guard) {
      if (!IsTranslatable(guard.condition)) return false;
      Assume(guard.condition);
      return true;
    });
  }

  void Assume(SymBool condition) const {
    TM_CHECK_AS(kGuard, ToSymBool(TranslateNumber(condition)), "the trace assumes that ", condition,
                ", which fails for these inputs");
  }

  void CheckLayout(const LayoutGuard& guard) {
    TM_CHECK_AS(kGuard, Holds(guard), "the trace assumes that ", Describe(guard, Names(trace_)),
                ", which fails for these inputs");
  }

  SymBool Holds(const LayoutGuard& guard) {
    const Tensor& old = guard.tensor;
    if (guard.kind == LayoutGuard::kCopies) {
      // The copy would be a view only where sizes are 0 or 1.
      SymBool holds = true;
      for (const SymInt size : old.shape()) {
        if (!size.is_constant()) holds = holds & TranslateNumber(size) > 1;
      }
      return holds;
    }
    const Tensor now = Lookup(old);
    if (guard.kind == LayoutGuard::kDisjoint) {
      return std::ranges::all_of(declared_, [&](const Input& other) {
        if (!other.value.is_tensor() || other.value.tensor().SharesStorage(old)) return true;
        const Tensor neighbour = Lookup(other.value.tensor());
        return !now.SharesStorage(neighbour) || OverlapOf(now, neighbour) == Overlap::kNone;
      });
    }
    if (guard.kind == LayoutGuard::kStrides) {
      NoteStridesRead(now);
      return HasLayoutOf(old, now);
    }
    NoteLayoutRead(now);
    if (guard.kind == LayoutGuard::kOffset) return Shift(old) == 0;
    NoteLayoutRead(Lookup(guard.other));
    return now.SharesStorage(Lookup(guard.other)) ? Shift(old) == Shift(guard.other) : false;
  }

  // How many bytes further into its storage the given input starts.
  SymInt Shift(const Tensor& old) {
    return (Lookup(old).offset() - ToSymInt(TranslateNumber(old.offset()))) * ItemSize(old.dtype());
  }

  const Trace& trace_;
  std::vector<Input> declared_;
  std::vector<Equation> sizes_;
  std::vector<Equation> layouts_;
  absl::flat_hash_map<const Symbol*, Scalar> values_;
  std::vector<ValueGuard> waiting_;
  std::optional<Dataflow> dataflow_;
};

}  // namespace

std::vector<Value> CallTrace(const Trace& trace, Values values) {
  // The nodes hold their casts, and have their sizes from data, already.
  const Scoped no_autocast(context.autocast, {});
  const Scoped any_size(context.data_dependent_shapes, true);
  return Caller(trace).Call(values);
}

}  // namespace tensormeta
