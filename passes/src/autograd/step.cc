// Differentiates one step, and sees to it that what its rule reads is still there.
#include <algorithm>
#include <optional>
#include <string>

#include "autograd/calls.h"
#include "autograd/engine.h"
#include "meta/internal/amendments.h"
#include "tensormeta/clang_ops/copies.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"
#include "write_back.h"

namespace tensormeta {
namespace {

using Step = Tape::Step;

Gradients FromList(const TensorList& gradients) { return {{gradients.begin(), gradients.end()}}; }

// The source takes the gradient where it was written, and the old base takes the rest.
Gradients DifferentiateWrite(const Tape& tape, const Node& leaf, const Tensor& grad,
                             absl::Span<const bool> needed) {
  if (leaf.op != &prims::copy_) FailNoGradient(*leaf.op);
  const std::vector<const Node*> views = tape.ViewsTo(leaf.args[0].tensor());
  if (views.empty()) return {{Tensor(), grad}};

  const Tensor& base = views.front()->args[0].tensor();
  const bool is_laid_out = Identical(grad.strides(), base.strides()) && grad.offset().Is(0) &&
                           !grad.Has(Tensor::kConj) && !grad.Has(Tensor::kNeg);
  Tensor part = is_laid_out ? grad : prims::copy(grad, base.strides());
  std::vector<ViewStep> steps;
  for (const Node* view : views) {
    TM_CHECK_AS(kUnsupported,
                !view->op->Has(kNoGrad) && (view->op != &prims::as_strided || base.offset().Is(0)),
                "a write through ", Located(*view),
                " cannot be differentiated: write to a clone()");
    std::vector<Value> args(view->args.begin(), view->args.end());
    args.front() = part;
    steps.push_back({view->op, args});
    part = view->op->Call(absl::MakeSpan(args)).tensor();
  }
  return {{needed[0] ? WriteBack(steps, ZerosLike(part)) : Tensor(), part}};
}

// Eager saves the number of these as a tensor.
bool SavesANumber(const Node& call) {
  const std::string& name = call.op->plain().schema().name;
  return name == "mul" || name == "div" || name == "true_divide" || name == "__rmul__";
}

// The arguments and result that a rule is given. Any of their tensors that it reads is saved.
class SavedValues {
 public:
  SavedValues(Tape& tape, const Step& step, Recomputation* region)
      : tape_(tape), step_(step), region_(region), args_(step.node->args) {
    const Node& node = *step.node;
    // A view's rule reads only layouts.
    const bool reads = step.call != Tape::kNone && !(IsLeaf(node) && node.op->Has(kView));
    if (!reads) {
      result_ = node.result;
      return;
    }
    size_t position = 0;
    for (size_t i = 0; i < node.args.size(); ++i) {
      const bool has_edges = step.kind == Step::kCall || i == 1;
      Value arg = Substituted(node.args[i], [&](const Tensor& a) {
        return Offer(a, step.began, has_edges ? tape.operands(step)[position++] : Tape::kNone);
      });
      if (changed_ && own_args_.empty()) own_args_.assign(node.args.begin(), node.args.end());
      if (changed_) own_args_[i] = std::move(arg);
    }
    if (!own_args_.empty()) args_ = own_args_;
    position = 0;
    result_ = Substituted(node.result, [&](const Tensor& made) {
      const Tape::Variable variable = tape.results(step)[position++];
      const Tape::Home* home = tape.HomeOf(made);
      return home != nullptr ? Offer(home->target, home->since, variable)
                             : Offer(made, step.ended, variable);
    });
  }

  Values args() const { return args_; }
  const Value& result() const { return result_; }

  // Keeps what `nodes` and `gradients` mention. False if that is nothing.
  bool KeepRead(Nodes nodes, Tensors gradients) {
    if (offers_.empty()) return false;
    absl::InlinedVector<const void*, 32> read;
    for (const Node* node : nodes) {
      ForEachOperand(*node, [&](const Tensor& operand) { read.push_back(operand.id()); });
    }
    for (const Tensor& gradient : gradients) read.push_back(gradient.id());
    std::ranges::sort(read);
    bool any = false;
    for (const Offered& offer : offers_) {
      if (!std::ranges::binary_search(read, offer.given.id())) continue;
      any = true;
      Keep(offer);
    }
    return any;
  }

 private:
  struct Offered {
    // What the rule sees: `source`, or else a copy of it that `snapshot` makes.
    Tensor given;
    Tensor source;
    const Node* snapshot = nullptr;
    // The node that the snapshot must come before, or else the call that has spoilt `source`.
    const Node* write = nullptr;
  };

  template <class Replace>
  Value Substituted(const Value& value, const Replace& replace) {
    if (value.kind() < Value::Kind::kTensors && !value.is_tensor()) return value;
    absl::InlinedVector<Tensor, 4> given;
    bool differs = false;
    ForEachTensor(value, [&](const Tensor& a) {
      given.push_back(replace(a));
      differs |= !given.back().Is(a);
    });
    if (!differs) return value;
    changed_ = true;
    size_t next = 0;
    return MapTensors(value, [&](const Tensor& /*a*/) { return given[next++]; });
  }

  // Something with the elements that `a` had after the first `time` writes.
  Tensor Offer(const Tensor& a, uint32_t time, Tape::Variable variable) {
    Tensor source = region_ != nullptr ? region_->Lookup(a) : a;
    const auto writes = tape_.WritesTo(a);
    const auto write = std::ranges::lower_bound(writes, time, {}, &Tape::Write::time);
    if (write == writes.end()) source = tape_.Moved(source);
    Offered& offer = offers_.emplace_back(Offered{source, source});
    if (write == writes.end()) return source;
    const bool is_new = !source.SharesStorage(a);
    if (is_new && !region_->Covers(write->call)) return source;
    const Node& writer = *tape_.calls()[write->call];
    offer.write = &writer;
    if (write->call != step_.call) return source;

    // The call overwrites what it needs, as `x.mul_(y)` does, so it works on a copy.
    const bool is_first = write == writes.begin() || (write - 1)->call != write->call;
    const bool is_operand = std::ranges::any_of(
        writer.args, [&](const Value& arg) { return arg.is_tensor() && arg.tensor().Is(a); });
    if (!is_first || !is_operand) offer.write = write->node;
    if (is_new) offer.write = &region_->CopyOf(*offer.write);
    offer.snapshot = RecordApart(source, is_new ? context.recorder->stage() : writer.stage);
    offer.given = offer.snapshot->result.tensor();
    if (variable != Tape::kNone) tape_.Bind(offer.given, variable);
    return offer.given;
  }

  static const Node* RecordApart(const Tensor& source, Stage stage) {
    Recorder& recorder = *context.recorder;
    const Scoped at_stage(recorder.stage(), stage);
    const Scoped with_grad(context.grad_enabled, true);
    const Recorder::Checkpoint start = recorder.Mark();
    clang::clone(source, MemoryFormat::kPreserve);
    const Node* copy = recorder.nodes().back();
    recorder.Rollback(start);
    return copy;
  }

  void Keep(const Offered& offer) {
    Amendments& amendments = context.recorder->amendments();
    const Node& call = *tape_.calls()[step_.call];
    if (offer.snapshot != nullptr) {
      amendments.InsertBefore(*offer.write, *offer.snapshot);
    } else if (offer.write != nullptr) {
      FailOverwritten(call, offer.source, *offer.write);
    }
    if (step_.node != &call || offer.snapshot != nullptr) amendments.Expose(offer.source);
    if (region_ != nullptr) region_->NoteRead(offer.source);
  }

  Tape& tape_;
  const Step& step_;
  Recomputation* region_;
  Values args_;
  std::vector<Value> own_args_;
  Value result_;
  bool changed_ = false;
  absl::InlinedVector<Offered, 4> offers_;
};

Gradients ApplyFunction(Values args, const Value& result, Tensors cotangents,
                        absl::Span<const bool> needed) {
  // A saved result has the function's history, so that its backward can be differentiated.
  const Tensors values = args[0].tensors();
  const Tensors operands = args[1].tensors();
  TensorList saved(args[2].tensors().begin(), args[2].tensors().end());
  for (Tensor& a : saved) {
    const auto* const value = std::ranges::find(values, a.id(), &Tensor::id);
    const bool is_operand = std::ranges::find(operands, a.id(), &Tensor::id) != operands.end();
    if (value != values.end() && !is_operand) a = result.tensors()[value - values.begin()];
  }
  return FromList(args[3].object<CustomGradient>()->Apply(cotangents, saved, needed));
}

Gradients ApplyRule(const Step& step, Values args, const Value& result, Tensors cotangents,
                    absl::Span<const bool> needed) {
  const OpBase& op = *step.node->op;
  if (step.rule != nullptr)
    return ApplyGradientRule(*step.rule, op, args, result, cotangents, needed);
  if (step.kind == Step::kFunction) return ApplyFunction(args, result, cotangents, needed);
  if (HasGraphs(*step.node)) {
    return FromList(DifferentiateGraphs(op, args, cotangents, needed));
  }
  if (op.layer() == Layer::kCustom && custom_op_gradient != nullptr) {
    const std::optional<TensorList> given =
        custom_op_gradient(op, args, result, cotangents, needed);
    if (given) return FromList(*given);
  }
  FailNoGradient(op);
}

}  // namespace

Gradients DifferentiateStep(Tape& tape, int32_t index, Tensors cotangents,
                            absl::Span<const bool> needed, Recomputation* region, bool retain) {
  // A copy, since a custom gradient may make the tape grow.
  const Step step = tape.step(index);
  if (step.kind == Step::kWrite) return DifferentiateWrite(tape, *step.node, cotangents[0], needed);
  if (step.is_freed) {
    TM_FAIL(kRuntime, "this is a second backward pass through ", Located(*tape.calls()[step.call]),
            ", whose saved tensors the first one freed: give the first retain_graph=True");
  }
  SavedValues saved(tape, step, region);
  const size_t first = context.recorder->nodes().size();
  Gradients gradients = ApplyRule(step, saved.args(), saved.result(), cotangents, needed);
  const bool read = saved.KeepRead(context.recorder->nodes().subspan(first), gradients.tensors);
  if (!retain && step.call != Tape::kNone) {
    tape.step(index).is_freed = read || SavesANumber(*tape.calls()[step.call]);
  }
  return gradients;
}

}  // namespace tensormeta
