// Splits a trace and its backward pass into two traces, which share the values that are saved.
#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "autograd/engine.h"
#include "passes/internal/verification.h"
#include "tensormeta/passes/nodes.h"

namespace tensormeta {
namespace {

// A backward pass runs only after its forward pass, so what that one checked holds.
void AssumeForward(Recorder& recorder, const Trace& trace) {
  const auto declare = [&](const Symbol& symbol) { recorder.symbols().Declare(symbol.value); };
  for (const Input& input : trace.inputs()) ForEachSymbol(input.value, declare);
  for (const ValueGuard& guard : trace.value_guards()) Assume(guard.condition);
  for (const Node* node : trace.recorded_nodes()) {
    ForEachLeaf(*node, [&](const Node& leaf) {
      if (IsAssertion(leaf)) return Assume(ToSymBool(leaf.args.front().number()));
      for (const Symbol* symbol : SymbolsMade(leaf)) declare(*symbol);
    });
  }
}

// What the forward pass checked about the symbols in `inputs`. A pass that records the backward
// trace again needs it, since a view there may be valid only on that account.
std::vector<ValueGuard> FactsAbout(const std::vector<Input>& inputs, const Trace& forward) {
  std::vector<ValueGuard> facts = forward.value_guards();
  for (const Node* node : forward.recorded_nodes()) {
    ForEachLeaf(*node, [&](const Node& leaf) {
      if (IsAssertion(leaf)) facts.push_back({ToSymBool(leaf.args.front().number()), leaf.site});
    });
  }
  absl::flat_hash_set<const Symbol*> known;
  for (const Input& input : inputs) {
    ForEachSymbol(input.value, [&](const Symbol& symbol) { known.insert(&symbol); });
  }
  std::erase_if(facts, [&](const ValueGuard& fact) {
    return std::ranges::any_of(FreeSymbols(fact.condition),
                               [&](const Symbol* symbol) { return !known.contains(symbol); });
  });
  return facts;
}

// Finds what the nodes of a backward pass take from the forward pass.
class SavedFinder {
 public:
  void AddKnown(const Value& input) {
    ForEachTensor(input, [&](const Tensor& a) {
      seen_.insert(a.id());
      NoteInput(a);
    });
  }

  void Visit(const Node& node) {
    for (const Value& arg : node.args) Read(arg);
    ForEachTensor(node.result, [&](const Tensor& made) { seen_.insert(made.id()); });
    for (const Symbol* symbol : SymbolsMade(node)) given_.insert(symbol);
    // A decomposition may read more than its arguments, such as a value known to be a symbol.
    ForEachLeaf(node, [&](const Node& leaf) {
      for (const Value& arg : leaf.args) ForEachSymbolic(arg, [&](const Scalar& a) { Need(a); });
    });
  }

  void Read(const Value& value) {
    ForEachSymbolic(value, [&](const Scalar& number) { Need(number); });
    ForEachTensor(value, [&](const Tensor& a) {
      if (!seen_.insert(a.id()).second) return;
      saved_.emplace_back(a);
      NoteInput(a);
    });
  }

  std::vector<Value> Finish() && {
    for (const Symbol* symbol : needed_) {
      if (!given_.contains(symbol)) saved_.emplace_back(symbol->value);
    }
    return std::move(saved_);
  }

 private:
  void NoteInput(const Tensor& a) {
    ForEachSymbol(a, [&](const Symbol& symbol) { Need(symbol.value); });
    for (const SymInt size : a.shape()) given_.insert(AsSymbol(size));
  }

  void Need(const Scalar& number) {
    for (const Symbol* symbol : FreeSymbols(number)) {
      if (seen_.insert(symbol).second) needed_.push_back(symbol);
    }
  }

  // Tensor ids and symbols.
  absl::flat_hash_set<const void*> seen_;
  std::vector<const Symbol*> needed_;
  absl::flat_hash_set<const Symbol*> given_;
  std::vector<Value> saved_;
};

SymInt SavedBytes(const Trace& trace, Values saved) {
  absl::flat_hash_set<const Storage*> counted;
  for (const auto* group : {&trace.inputs(), &trace.captured()}) {
    for (const Input& input : *group) {
      ForEachTensor(input.value, [&](const Tensor& a) { counted.insert(&a.storage()); });
    }
  }
  Shape sizes;
  for (const Value& value : saved) {
    if (value.is_tensor() && counted.insert(&value.tensor().storage()).second) {
      sizes.push_back(value.tensor().storage_bytes());
    }
  }
  return Sum(sizes);
}

}  // namespace

void Assume(SymBool condition) {
  Recorder& recorder = *context.recorder;
  const size_t nodes = recorder.nodes().size();
  Require(condition);
  Recorder::Checkpoint keep_facts = recorder.Mark();
  keep_facts.nodes = nodes;
  recorder.Rollback(keep_facts);
}

Differentiated DifferentiateHere(const Trace& trace, size_t output_count, bool create_graph,
                                 const std::function<std::vector<Input>()>& captured) {
  Recorder& recorder = *context.recorder;
  AssumeForward(recorder, trace);
  Tape& tape = Tape::Current();
  // As they were on entry, whatever the trace writes to them.
  std::vector<Tape::Variable> inputs;
  for (const auto* group : {&trace.inputs(), &trace.captured()}) {
    for (const Input& input : *group) {
      inputs.push_back(input.value.is_tensor() ? tape.VariableOf(input.value.tensor())
                                               : Tape::kNone);
    }
  }
  tape.Append(trace.recorded_nodes());

  std::vector<Tape::Variable> roots;
  TensorList cotangents;
  for (const Value& output : Values(trace.outputs()).first(output_count)) {
    if (!output.is_tensor() || !output.tensor().Has(Tensor::kRequiresGrad)) continue;
    roots.push_back(tape.VariableOf(output.tensor()));
    cotangents.push_back(Tensor::Contiguous(output.tensor(), output.tensor().dtype())
                             .SetFlag(Tensor::kRequiresGrad, create_graph));
  }
  TM_CHECK(!roots.empty(), "no output of ", trace.boundary().name,
           " requires grad: trace it on inputs or weights that do, outside no_grad()");
  const TensorList gradients =
      Backpropagate(tape, roots, cotangents, inputs, {.create_graph = create_graph});

  Boundary boundary{.name = Text(trace.boundary().name, "_backward"), .captured = captured()};
  std::ranges::copy_if(gradients, std::back_inserter(boundary.outputs), &Tensor::defined);
  SavedFinder finder;
  finder.AddKnown(cotangents);
  for (const Input& weight : boundary.captured) finder.AddKnown(weight.value);
  for (const Node* node : recorder.Amended(recorder.nodes())) finder.Visit(*node);
  for (const Value& output : boundary.outputs) finder.Read(output);
  for (const ValueGuard& guard : recorder.symbols().guards()) finder.Read(guard.condition);
  const std::vector<Value> saved = std::move(finder).Finish();

  for (size_t i = 0; i < saved.size(); ++i) {
    boundary.inputs.push_back({Text("saved[", i, "]"), saved[i]});
  }
  for (size_t i = 0; i < cotangents.size(); ++i) {
    boundary.inputs.push_back({Text("cotangents[", i, "]"), cotangents[i]});
  }
  std::vector<ValueGuard> facts = FactsAbout(boundary.inputs, trace);
  const Trace unguarded = [&] {
    const Scoped fragment(makes_fragment, true);
    return Trace(recorder, std::move(boundary));
  }();
  const auto weights = gradients.begin() + std::ssize(trace.inputs());
  return {.forward = trace.Amended(recorder, saved),
          .backward = unguarded.Inheriting(trace, std::move(facts), {}),
          .saved = saved,
          .saved_bytes = SavedBytes(trace, saved),
          .input_grads = {gradients.begin(), weights},
          .weight_grads = {weights, gradients.end()}};
}

Differentiated Differentiate(const Trace& trace, bool create_graph) {
  const Scoped defaults(context, Context());
  const Recorder recorder;
  return DifferentiateHere(trace, trace.outputs().size(), create_graph,
                           [] { return std::vector<Input>(); });
}

}  // namespace tensormeta
