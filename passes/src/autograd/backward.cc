#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "autograd/calls.h"
#include "autograd/engine.h"
#include "tensormeta/clang_ops/core.h"

namespace tensormeta {
namespace {

using Variable = Tape::Variable;
using Variables = absl::Span<const Variable>;
constexpr int32_t kNone = Tape::kNone;

class Pass {
 public:
  Pass(Tape& tape, Variables inputs, const BackwardOptions& options)
      : tape_(tape),
        options_(options),
        recorder_(*context.recorder),
        stage_(recorder_.stage(), {Phase::kBackward}),
        grad_(context.grad_enabled, options.create_graph),
        sizes_(context.data_dependent_shapes, true),
        site_(recorder_.fixed_site(), recorder_.CurrentSite()),
        scanned_(recorder_.nodes().size()),
        results_(inputs.size()),
        same_input_(inputs.size()) {
    for (size_t i = inputs.size(); i-- > 0;) {
      if (inputs[i] == kNone) continue;
      same_input_[i] = std::exchange(flows_[inputs[i]].input, static_cast<int32_t>(i));
    }
  }

  TensorList Run(Variables roots, Tensors cotangents) && {
    const std::vector<int32_t> steps = Plan(roots);
    for (size_t i = 0; i < roots.size(); ++i) Send(roots[i], cotangents[i]);
    for (size_t i = steps.size(); i-- > 0;) Differentiate(steps[i]);
    if (region_) region_->Finish();
    return std::move(results_);
  }

 private:
  // Of a variable on a path from an input to a root.
  struct Flow {
    Tensor gradient;
    // How many uses have yet to send their part.
    int32_t pending = 0;
    // Its first position among the inputs.
    int32_t input = kNone;
    // Whether it was overwritten, for which eager gives zeros and not None.
    bool is_overwritten = false;
  };

  // The steps that lead from an input to a root.
  std::vector<int32_t> Plan(Variables roots) {
    std::vector<int32_t> steps = tape_.StepsBehind(roots);
    flows_.reserve(flows_.size() + steps.size());
    const auto await = [&](Variable variable) {
      const auto flow = flows_.find(variable);
      if (flow != flows_.end()) ++flow->second.pending;
      return flow != flows_.end();
    };
    size_t kept = 0;
    for (const int32_t index : steps) {
      const Tape::Step& step = tape_.step(index);
      if (std::ranges::count_if(tape_.operands(step), await) == 0) continue;
      for (const Variable result : tape_.results(step)) {
        if (result != kNone) flows_.try_emplace(result);
      }
      steps[kept++] = index;
    }
    steps.resize(kept);
    std::ranges::for_each(roots, await);
    return steps;
  }

  void Differentiate(int32_t index) {
    const Tape::Step step = tape_.step(index);
    const absl::InlinedVector<Variable, 4> operands(tape_.operands(step).begin(),
                                                    tape_.operands(step).end());
    absl::InlinedVector<Tensor, 4> cotangents;
    for (const Variable result : tape_.results(step)) {
      cotangents.push_back(result != kNone ? std::move(flows_.at(result).gradient) : Tensor());
    }
    absl::InlinedVector<bool, 8> needed;
    for (const Variable operand : operands) needed.push_back(flows_.contains(operand));

    if (step.node->site != nullptr) recorder_.fixed_site() = step.node->site;
    Gradients gradients;
    if (step.kind == Tape::Step::kFunction || std::ranges::any_of(cotangents, &Tensor::defined)) {
      if (step.kind == Tape::Step::kWrite && needed[0]) {
        flows_.at(operands[0]).is_overwritten = true;
      }
      gradients = DifferentiateStep(tape_, index, cotangents, needed, RegionOf(step),
                                    options_.retain_graph);
    }
    gradients.tensors.resize(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) Send(operands[i], gradients.tensors[i]);
    // A custom gradient may have written to what later steps read.
    if (step.rule == nullptr) NoteCustomCode();
  }

  Recomputation* RegionOf(const Tape::Step& step) {
    if (step.call == kNone || step.node->stage.checkpoint == 0) return nullptr;
    if (!region_ || !region_->Covers(step.call)) {
      if (region_) region_->Finish();
      region_.emplace(tape_, step.call);
    }
    return &*region_;
  }

  void Send(Variable variable, const Tensor& part) {
    const auto found = flows_.find(variable);
    if (found == flows_.end()) return;
    Flow& flow = found->second;
    if (part.defined()) {
      flow.gradient = flow.gradient.defined() ? clang::add(flow.gradient, part) : part;
    }
    if (--flow.pending == 0) Complete(variable, flow);
  }

  void Complete(Variable variable, Flow& flow) {
    if (!flow.gradient.defined()) {
      if (!flow.is_overwritten) return;
      flow.gradient = ZerosLike(tape_.value(variable));
    }
    for (const CustomGradient* hook : tape_.HooksOf(variable)) {
      const Tensor replaced = hook->Apply({flow.gradient}, {}, {true}).at(0);
      if (replaced.defined()) flow.gradient = replaced;
      NoteCustomCode();
    }
    for (int32_t input = flow.input; input != kNone; input = same_input_[input]) {
      results_[input] = flow.gradient;
      if (options_.receive) options_.receive(input, flow.gradient, Claim(flow.gradient));
    }
  }

  void NoteCustomCode() {
    if (recorder_.tape().get() == &tape_) tape_.Follow(recorder_);
  }

  // Whether this pass made the storage of `gradient`, and has not given it away.
  bool Claim(const Tensor& gradient) {
    for (; scanned_ < recorder_.nodes().size(); ++scanned_) {
      const Node& node = *recorder_.nodes()[scanned_];
      ForEachTensor(node.result, [&](const Tensor& made) {
        if (!AliasesOperand(node, made)) unclaimed_.insert(&made.storage());
      });
    }
    return unclaimed_.erase(&gradient.storage()) > 0;
  }

  Tape& tape_;
  const BackwardOptions& options_;
  Recorder& recorder_;
  Scoped<Stage> stage_;
  Scoped<bool> grad_;
  Scoped<bool> sizes_;
  Scoped<const Site*> site_;
  // Nothing is added once the plan is made.
  absl::flat_hash_map<Variable, Flow> flows_;
  std::optional<Recomputation> region_;
  size_t scanned_;
  absl::flat_hash_set<const Storage*> unclaimed_;
  TensorList results_;
  // For each input, the next that is the same variable.
  std::vector<int32_t> same_input_;
};

// Such as "output 0, a float32[3] from torch.sin(float32[3]) at model.py:12,".
std::string Introduced(std::string_view role, size_t position, const Tensor& a) {
  const Nodes nodes = context.recorder->nodes();
  for (size_t i = nodes.size(); i-- > 0;) {
    bool makes = false;
    ForEachTensor(nodes[i]->result, [&](const Tensor& made) { makes |= made.Is(a); });
    if (makes) return Text(role, " ", position, ", a ", a, " from ", Located(*nodes[i]), ",");
  }
  return Text(role, " ", position, ", a ", a, ",");
}

Tensor CotangentFor(size_t position, const Tensor& output, const Tensor& given) {
  const auto introduced = [&] { return Introduced("output", position, output); };
  if (!given.defined()) {
    TM_CHECK(output.numel() == 1, "grad can be implicitly created only for scalar outputs, and ",
             introduced(), " is not one: reduce it, as with sum(), or pass its gradient");
    TM_CHECK(!IsComplex(output.dtype()),
             "grad can be implicitly created only for real outputs, and ", introduced(),
             " is complex: pass its gradient");
    return clang::Full(output.shape(), 1, output);
  }
  TM_CHECK(Equal(given.shape(), output.shape()) &
               (IsComplex(given.dtype()) == IsComplex(output.dtype())),
           introduced(), " cannot take a ", given, " as its gradient");
  TM_CHECK(given.device() == output.device() || given.rank() == 0, introduced(), " cannot take a ",
           given, " as its gradient: they are on different devices");
  return AsGradientOf(given, output);
}

std::vector<Variable> VariablesOf(Tape& tape, std::string_view role, Tensors tensors) {
  std::vector<Variable> variables;
  for (const Tensor& a : tensors) {
    TM_CHECK(a.requires_grad(), Introduced(role, variables.size(), a),
             " does not require grad and has no grad_fn");
    variables.push_back(tape.VariableOf(a));
  }
  return variables;
}

}  // namespace

TensorList Backpropagate(Tape& tape, Variables roots, Tensors cotangents, Variables inputs,
                         const BackwardOptions& options) {
  return Pass(tape, inputs, options).Run(roots, cotangents);
}

TensorList RecordBackward(Tensors outputs, Tensors cotangents, Tensors inputs,
                          const BackwardOptions& options) {
  Tape& tape = Tape::Current();
  TM_CHECK(cotangents.empty() || cotangents.size() == outputs.size(), "there are ", outputs.size(),
           " outputs, but ", cotangents.size(), " gradients for them");
  const std::vector<Variable> roots = VariablesOf(tape, "output", outputs);
  const std::vector<Variable> targets = VariablesOf(tape, "input", inputs);
  TensorList seeds;
  {
    const Scoped stage(context.recorder->stage(), {Phase::kBackward});
    for (size_t i = 0; i < outputs.size(); ++i) {
      seeds.push_back(CotangentFor(i, outputs[i], cotangents.empty() ? Tensor() : cotangents[i]));
    }
  }
  return Backpropagate(tape, roots, seeds, targets, options);
}

TensorList LeavesBehind(Tensors outputs) {
  Tape& tape = Tape::Current();
  std::vector<Variable> found;
  for (const Tensor& output : outputs) found.push_back(tape.VariableOf(output));
  for (const int32_t index : tape.StepsBehind(found)) {
    const Variables operands = tape.operands(tape.step(index));
    found.insert(found.end(), operands.begin(), operands.end());
  }
  std::erase_if(found, [&](Variable a) { return a == kNone || tape.producer(a) != kNone; });
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  TensorList leaves;
  for (const Variable leaf : found) leaves.push_back(tape.value(leaf));
  return leaves;
}

void MoveSaved(const Tensor& from, const Tensor& to) { Tape::Current().Move(from, to); }

TensorList Grad(Tensors outputs, Tensors inputs, Tensors cotangents, bool create_graph) {
  return RecordBackward(outputs, cotangents, inputs, {.create_graph = create_graph});
}

}  // namespace tensormeta
