#include "passes/internal/opened_rules.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "autograd/calls.h"
#include "autograd/engine.h"
#include "tensormeta/passes/nodes.h"

namespace tensormeta {
namespace {

bool IsCustomGradient(const Node& node) {
  return node.op == &autograd::function || node.op == &autograd::hook;
}

// A stand-in for `a` that requires grad.
Tensor Tracked(const Tensor& a) {
  const bool can = IsInexact(a.dtype());
  return a.Detached()
      .SetFlag(Tensor::kDetached, false)
      .SetFlag(Tensor::kRequiresGrad, can)
      .SetFlag(Tensor::kHasGradFn, can);
}

void ListOps(const Node& node, std::vector<const OpBase*>& ops) {
  if (!IsAssertion(node)) ops.push_back(node.op);
  if (IsLeaf(node)) return;
  for (const Node* child : node.children) ListOps(*child, ops);
}

// Whether it had no operand that required grad, and would have decomposed otherwise with one.
bool TookShortCut(const Node& call) {
  bool is_plain = call.op->layer() == Layer::kTorch && !call.op->Has(kMutates | kWritesOut);
  bool has_floats = false;
  ForEachOperand(call, [&](const Tensor& operand) {
    is_plain &= !operand.Has(Tensor::kRequiresGrad);
    has_floats |= IsInexact(operand.dtype());
  });
  ForEachWrite(call, [&](const Tensor& target) { is_plain &= !AliasesOperand(call, target); });
  if (!is_plain || !has_floats || !IsRepeatable(call) || HoldsParts(Value::List(call.args))) {
    return false;
  }
  const Scoped defaults(context, Context{.data_dependent_shapes = true});
  const Recorder scratch;
  std::vector<Value> args;
  for (const Value& arg : call.args) args.push_back(MapTensors(arg, Tracked));
  try {
    call.op->Call(absl::MakeSpan(args));
  } catch (const Error& error) {
    // It asks what only the trace knows. Otherwise some operand cannot have a gradient.
    return error.kind() == ErrorKind::kUndecidable;
  }
  std::vector<const OpBase*> recorded;
  std::vector<const OpBase*> tracked;
  ListOps(call, recorded);
  for (const Node* node : scratch.nodes()) ListOps(*node, tracked);
  return recorded != tracked;
}

// The decomposition of a view has exactly its gradient.
bool HasOwnRule(const Node& call) {
  if (IsCustomGradient(call)) return true;
  return call.grad_enabled && !call.op->Has(kView) && !call.children.empty() &&
         (FindGradientRule(*call.op, call.args) != nullptr || TookShortCut(call));
}

// For a call that took a short cut: makes it again, on `operands` that require grad.
TensorList ByCallingAgain(const Node& call, Tensors operands, Tensors cotangents,
                          absl::Span<const bool> needed) {
  const bool create_graph = context.grad_enabled;
  const Scoped with_grad(context.grad_enabled, true);
  const Tensor* next = operands.data();
  std::vector<Value> args;
  for (const Value& arg : call.args) {
    args.push_back(MapTensors(arg, [&](const Tensor& /*old*/) { return *next++; }));
  }
  TensorList roots;
  TensorList seeds;
  const Tensor* cotangent = cotangents.data();
  ForEachTensor(call.op->Call(absl::MakeSpan(args)), [&](const Tensor& result) {
    if (cotangent->defined() && result.requires_grad()) {
      roots.push_back(result);
      seeds.push_back(*cotangent);
    }
    ++cotangent;
  });
  Tape& tape = Tape::Current();
  std::vector<Tape::Variable> outputs;
  std::vector<Tape::Variable> inputs;
  outputs.reserve(roots.size());
  inputs.reserve(operands.size());
  for (const Tensor& root : roots) outputs.push_back(tape.VariableOf(root));
  for (size_t i = 0; i < operands.size(); ++i) {
    inputs.push_back(needed[i] ? tape.VariableOf(operands[i]) : Tape::kNone);
  }
  return Backpropagate(tape, outputs, seeds, inputs, {.create_graph = create_graph});
}

class Finder {
 public:
  explicit Finder(const Trace& trace) {
    for (size_t i = 0; i < trace.nodes().size(); ++i) {
      ForEachNode(trace.nodes().subspan(i, 1), [&](const Node& node) { kept_.emplace(&node, i); });
    }
    for (const Node* node : trace.recorded_nodes()) Visit(*node, false);
  }

  std::vector<OpenedRule> opened;

 private:
  void Visit(const Node& node, bool is_in_graph) {
    if (const auto kept = kept_.find(&node); kept != kept_.end()) {
      next_ = kept->second + 1;
    } else if (IsLeaf(node)) {
      ForEachGraph(node, [&](const Graph& graph) {
        for (const Node* inner : graph.nodes()) Visit(*inner, true);
      });
    } else if (!HasOwnRule(node)) {
      for (const Node* child : node.children) Visit(*child, is_in_graph);
    } else {
      OpenedRule rule{&node, SIZE_MAX, 0, is_in_graph};
      Cover(node, rule);
      // Dead code has no gradient.
      if (rule.end == 0 && node.op != &autograd::hook && !HoldsGraphs(node)) return;
      rule.is_in_graph |= HoldsGraphs(node);
      if (rule.end == 0 || rule.is_in_graph) rule.begin = rule.end = next_;
      next_ = rule.end;
      opened.push_back(rule);
    }
  }

  void Cover(const Node& node, OpenedRule& rule) const {
    const auto kept = kept_.find(&node);
    if (kept == kept_.end()) {
      for (const Node* child : node.children) Cover(*child, rule);
    } else {
      rule.begin = std::min(rule.begin, kept->second);
      rule.end = std::max(rule.end, kept->second + 1);
    }
  }

  // A pass that enters such a node makes another, which cannot be told by its address.
  static bool HoldsGraphs(const Node& node) {
    bool holds = false;
    ForEachLeaf(node, [&](const Node& leaf) { holds = holds || HasGraphs(leaf); });
    return holds;
  }

  // The position of each node, or of the top-level one that it is in a graph of.
  absl::flat_hash_map<const Node*, size_t> kept_;
  size_t next_ = 0;
};

}  // namespace

std::vector<OpenedRule> FindOpenedRules(const Trace& trace) {
  if (std::ranges::equal(trace.nodes(), trace.recorded_nodes())) return {};
  return Finder(trace).opened;
}

size_t CountCustomGradients(Nodes nodes) {
  size_t count = 0;
  ForEachNode(nodes, [&](const Node& node) {
    count += IsCustomGradient(node) ? 1 : CountCustomGradients(node.children);
  });
  return count;
}

SilentWrite FindSilentWrite(const Trace& trace) {
  SilentWrite found;
  ForEachNode(trace.nodes(), [&](const Node& call) {
    ForEachLeaf(call, [&](const Node& leaf) {
      ForEachWrite(leaf, [&](const Tensor& target) {
        const bool is_detached = target.Has(Tensor::kDetached);
        const bool is_silent = (!leaf.grad_enabled || is_detached) && IsInexact(target.dtype());
        if (!is_silent || found.requires_grad || !AliasesOperand(call, target)) return;
        found = {&call, is_detached || target.Has(Tensor::kRequiresGrad)};
      });
    });
  });
  return found;
}

Trace RecordRule(const Trace& trace, const Node& call, const std::vector<bool>& arrived,
                 const std::vector<bool>& needed, Values symbols, bool create_graph) {
  const Scoped defaults(context,
                        Context{.grad_enabled = create_graph, .data_dependent_shapes = true});
  Recorder recorder;
  const Scoped stage(recorder.stage(), {Phase::kBackward});
  const Scoped site(recorder.fixed_site(), call.site);
  Boundary boundary{.name = Text(call.op->name(), "_backward")};
  const auto take = [&](const Value& value) {
    ForEachSymbol(value, [&](const Symbol& symbol) { recorder.symbols().Declare(symbol.value); });
    boundary.inputs.push_back({Text("saved[", boundary.inputs.size(), "]"), value});
  };
  TensorList operands;
  TensorList cotangents;
  const GradientRule* rule = FindGradientRule(*call.op, call.args);
  ForEachOperand(call, [&](const Tensor& operand) {
    const bool is_tracked = rule == nullptr && needed.at(operands.size());
    take(operands.emplace_back(is_tracked ? Tracked(operand) : operand));
  });
  ForEachTensor(call.result, [&](const Tensor& result) {
    take(result);
    const bool has_one = arrived.at(cotangents.size());
    cotangents.push_back(has_one ? Tensor::Contiguous(result, result.dtype()) : Tensor());
  });
  for (const Tensor& cotangent : cotangents) {
    if (cotangent.defined()) take(cotangent);
  }
  std::ranges::for_each(symbols, take);
  for (const ValueGuard& guard : trace.value_guards()) Assume(guard.condition);

  const absl::InlinedVector<bool, 8> wanted(needed.begin(), needed.end());
  TM_CHECK(wanted.size() == operands.size(), "there must be a flag for each operand");
  TensorList gradients;
  if (rule == nullptr) {
    gradients = ByCallingAgain(call, operands, cotangents, wanted);
  } else {
    const Gradients found =
        ApplyGradientRule(*rule, *call.op, call.args, call.result, cotangents, wanted);
    gradients.assign(found.tensors.begin(), found.tensors.end());
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    const Tensor& gradient = gradients[i];
    if (wanted[i])
      boundary.outputs.emplace_back(gradient.defined() ? gradient : ZerosLike(operands[i]));
  }
  return Trace(recorder, std::move(boundary)).Inheriting(trace, {}, {});
}

}  // namespace tensormeta
