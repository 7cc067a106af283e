#include "tensormeta/passes/lower.h"

#include "absl/container/flat_hash_set.h"
#include "graph_editor.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/print.h"

namespace tensormeta {
namespace {

class Lowering {
 public:
  Lowering(const Trace& trace, Backend backend) : backend_(backend) {
    for (const Node* node : trace.nodes()) Visit(*node, *node);
  }

  std::vector<const Node*> nodes;
  std::vector<Refusal> refusals;
  GraphEditor editor;

 private:
  void Visit(const Node& node, const Node& call) {
    if (IsLeaf(node)) {
      ForEachLeaf(node, [&](const Node& leaf) { VisitLeaf(leaf, call); });
    } else if (backend_(node).accepted) {
      Accept(node);
    } else {
      for (const Node* child : node.children) Visit(*child, call);
    }
  }

  void VisitLeaf(const Node& leaf, const Node& call) {
    // In a trace that was lowered before, a leaf's assertions already stand beside it.
    if (IsAssertion(leaf) && !assertions_.insert(&leaf).second) return;
    Verdict verdict = backend_(leaf);
    if (verdict.accepted) {
      Accept(leaf);
    } else {
      refusals.push_back({&leaf, &call, std::move(verdict.reason)});
      // What its graphs need belongs in the report too.
      ForEachGraph(leaf, [&](const Graph& graph) { LowerGraph(graph); });
    }
  }

  void Accept(const Node& node) {
    const Node* lowered =
        editor.WithGraphs(node, [&](const Graph& graph) { return LowerGraph(graph); });
    nodes.push_back(lowered);
  }

  std::vector<const Node*> LowerGraph(const Graph& graph) {
    std::vector<const Node*> outer = std::exchange(nodes, {});
    for (const Node* node : graph.nodes()) Visit(*node, *node);
    return std::exchange(nodes, std::move(outer));
  }

  Backend backend_;
  absl::flat_hash_set<const Node*> assertions_;
};

// The first refusal of each op for each reason.
std::string Report(const std::vector<Refusal>& refusals) {
  if (refusals.size() == 1) return Text("the backend does not accept ", refusals.front());
  constexpr size_t kMostShown = 10;
  std::string report = Text("the backend does not accept ", refusals.size(), " nodes, such as:");
  absl::flat_hash_set<std::pair<const OpBase*, std::string>> shown;
  for (const Refusal& refusal : refusals) {
    if (shown.size() < kMostShown && shown.emplace(refusal.node->op, refusal.reason).second) {
      report += Text("\n  ", refusal);
    }
  }
  return report;
}

}  // namespace

Trace Lower(const Trace& trace, Layer layer) {
  return Lower(trace, [&](const Node& node) { return node.op->layer() >= layer || IsLeaf(node); });
}

Trace Lower(const Trace& trace, Backend backend) {
  Lowering lowering(trace, backend);
  if (!lowering.refusals.empty()) TM_FAIL(kUnsupported, Report(lowering.refusals));
  return lowering.editor.Finish(trace, std::move(lowering.nodes));
}

std::vector<Refusal> FindRefusals(const Trace& trace, Backend backend) {
  return Lowering(trace, backend).refusals;
}

void AppendTo(std::string& out, const Refusal& refusal) {
  out += refusal.node->op->Describe(refusal.node->args);
  if (refusal.call != refusal.node) out += Text(", part of ", refusal.call->op->path());
  if (refusal.call->site != nullptr) out += Text(", at ", *refusal.call->site);
  out += Text(": ", refusal.reason.empty() ? "it has no decomposition" : refusal.reason);
}

}  // namespace tensormeta
