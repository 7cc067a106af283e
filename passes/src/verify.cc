#include "tensormeta/passes/verify.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "passes/internal/verification.h"
#include "replayer.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/print.h"

namespace tensormeta {
namespace {

// Tensor ids and symbols.
using Keys = absl::flat_hash_set<const void*>;

constinit std::atomic<bool> verifies_every_trace = false;

[[noreturn]] void Reject(const Node* node, const std::string& fault) {
  const std::string where = node == nullptr
                                ? "its outputs"
                                : Text(node->op->Describe(node->args),
                                       node->site != nullptr ? Text(" (", *node->site, ")") : "");
  TM_FAIL(kAssertion, "the trace is malformed at ", where, ": ", fault);
}

// Checks where values are made and read.
class Scopes {
 public:
  explicit Scopes(const Trace& trace) {
    for (const Node* node : trace.nodes()) {
      ForEachLeafWithin(*node, [&](const Node& leaf) { NoteMade(leaf); });
    }
    for (const auto* group : {&trace.inputs(), &trace.captured()}) {
      for (const Input& input : *group) Show(input.value);
    }
    for (const Node* node : trace.nodes()) Visit(*node);
    for (const Value& output : trace.outputs()) Read(nullptr, output);
  }

  // What the trace reads and neither makes nor lists. It may, but then it cannot be run.
  const TensorList& unlisted() const { return unlisted_; }

 private:
  void NoteMade(const Node& leaf) {
    const auto note = [&](const Tensor& tensor) {
      if (!made_.insert(tensor.id()).second) Reject(&leaf, Text(tensor, " was made before"));
    };
    ForEachNewResult(leaf, note);
    ForEachGraph(leaf, [&](const Graph& graph) { std::ranges::for_each(graph.params(), note); });
    for (const Symbol* symbol : SymbolsMade(leaf)) {
      if (!made_.insert(symbol).second) Reject(&leaf, Text(symbol->name, " was made before"));
    }
  }

  void Show(const Value& value) {
    ForEachTensor(value, [&](const Tensor& tensor) { visible_.insert(tensor.id()); });
    ForEachSymbol(value, [&](const Symbol& symbol) { visible_.insert(&symbol); });
  }

  void Read(const Node* reader, const Value& value) {
    ForEachTensor(value, [&](const Tensor& tensor) {
      if (visible_.contains(tensor.id())) return;
      if (made_.contains(tensor.id()) || in_graph_) {
        Reject(reader,
               Text("a ", tensor, " is read before it is made, or where it cannot be seen"));
      }
      unlisted_.push_back(tensor);
      Show(tensor);
    });
    ForEachSymbol(value, [&](const Symbol& symbol) {
      if (symbol.from_data && !visible_.contains(&symbol)) {
        Reject(reader, Text(symbol.name, " is read before it is made, or where it cannot be seen"));
      }
    });
  }

  void Visit(const Node& node) {
    for (const Value& arg : node.args) Read(&node, arg);
    std::vector<const void*> temporaries;
    ForEachLeaf(node, [&](const Node& leaf) {
      for (const Value& arg : leaf.args) Read(&leaf, arg);
      ForEachGraph(leaf, [&](const Graph& graph) { VisitGraph(leaf, graph); });
      ForEachNewResult(leaf, [&](const Tensor& result) {
        if (visible_.contains(result.id())) Reject(&leaf, Text("its ", result, " is an input"));
        temporaries.push_back(result.id());
      });
      Show(leaf.result);
    });
    Read(&node, node.result);
    for (const void* id : temporaries) visible_.erase(id);
    Show(node.result);
  }

  void VisitGraph(const Node& leaf, const Graph& graph) {
    if (!Identical(graph.captured(), leaf.args.back())) {
      Reject(&leaf, "its last argument is not what its graph captures");
    }
    const Scoped inside(in_graph_, true);
    const Scoped only_inputs(visible_, {});
    Show(graph.inputs());
    for (const Value& symbol : graph.parts()) Show(symbol);
    for (const Node* node : graph.nodes()) Visit(*node);
    Read(&leaf, graph.outputs());
  }

  Keys made_;
  Keys visible_;
  bool in_graph_ = false;
  TensorList unlisted_;
};

bool IsStatic(const Value& value) {
  bool is_static = true;
  ForEachSymbol(value, [&](const Symbol& /*symbol*/) { is_static = false; });
  return is_static;
}

// Calls each node's op again, in order, so that it finds the writes, facts and known values that it
// found the first time.
class Inferrer final : public Replayer {
 public:
  Inferrer(const Trace& trace, Tensors unlisted) : Replayer(trace) {
    for (const Tensor& tensor : unlisted) {
      // AddInput would make its known values stale for good.
      tensor.storage().known_values == nullptr ? AddInput(tensor) : Bind(tensor, tensor);
    }
  }

  void Infer(Nodes nodes) {
    for (const Node* node : nodes) {
      try {
        if (!CallWhole(*node)) Replay(*node);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kAssertion) throw;
        Reject(node, Text("calling it again fails: ", error.what()));
      }
    }
  }

 private:
  void ReplayBody(const Graph& graph) override { Infer(graph.nodes()); }

  // False, having recorded nothing, where only the node's leaves can be checked. A decomposition
  // may have followed example values, or known less about its symbols than the guards now say.
  bool CallWhole(const Node& node) {
    if (IsLeaf(node) || HasGraphs(node) || node.op->layer() == Layer::kCustom ||
        HoldsParts(node.result) || std::ranges::any_of(node.args, HoldsParts)) {
      return false;
    }
    Recorder& recorder = *context.recorder;
    const Recorder::Checkpoint start = recorder.Mark();
    std::vector<Value> args = TranslateAll(node.args);
    Value made;
    try {
      made = CallAgain(node, args);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kDataDependent) return false;
      throw;
    }
    // Only the leaves say which new symbol stands for which old one.
    bool makes_symbols = !SymbolsMade(node).empty();
    for (const Node* call : recorder.nodes().subspan(start.nodes)) {
      makes_symbols |= !SymbolsMade(*call).empty();
    }
    CheckTypes(node, made);
    if (!makes_symbols) {
      if (HasSameLayouts(node, args, made)) {
        Match(node, node.result, made, [](const Tensor& /*old*/, const Tensor& a) { return a; });
        return true;
      }
      if (IsStatic(node.result) && std::ranges::all_of(node.args, IsStatic)) {
        Reject(&node, "called again, it gives other strides or aliasing");
      }
    }
    recorder.Rollback(start);
    return false;
  }

  static void CheckTypes(const Node& node, const Value& made) {
    const auto same = [](const Tensor& a, const Tensor& b) {
      return a.dtype() == b.dtype() && a.device() == b.device() && a.rank() == b.rank();
    };
    if (!std::ranges::equal(TensorsIn(node.result), TensorsIn(made), same)) {
      Reject(&node, Text("it gave ", node.result, ", but called again it gives ", made));
    }
  }

  bool HasSameLayouts(const Node& node, Values args, const Value& made) const {
    const auto storages_of = [](Values values) {
      Keys storages;
      for (const Value& value : values) {
        ForEachTensor(value, [&](const Tensor& a) { storages.insert(&a.storage()); });
      }
      return storages;
    };
    const Keys old_operands = storages_of(node.args);
    const Keys new_operands = storages_of(args);
    return std::ranges::equal(
        TensorsIn(node.result), TensorsIn(made), [&](const Tensor& old, const Tensor& now) {
          return (old.numel().Is(0) || HasLayoutOf(old, now)) &&
                 old_operands.contains(&old.storage()) == new_operands.contains(&now.storage());
        });
  }

  static TensorList TensorsIn(const Value& value) {
    TensorList tensors;
    ForEachTensor(value, [&](const Tensor& tensor) { tensors.push_back(tensor); });
    return tensors;
  }
};

}  // namespace

constinit thread_local bool makes_fragment = false;

void Verify(const Trace& trace) {
  const Scopes scopes(trace);
  Inferrer(trace, scopes.unlisted()).Infer(trace.nodes());
}

void VerifyEveryTrace(bool on) { verifies_every_trace = on; }

void VerifyIfAsked(const Trace& trace, const Trace* source) {
  if (!verifies_every_trace.load(std::memory_order_relaxed) || makes_fragment) return;
  if (source != nullptr && Scopes(trace).unlisted().size() > Scopes(*source).unlisted().size()) {
    Reject(nullptr, "a pass has dropped the node that makes a tensor that is still read");
  }
  Verify(trace);
}

}  // namespace tensormeta
