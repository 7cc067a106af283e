#include "graph_editor.h"

#include <algorithm>
#include <utility>

namespace tensormeta {

const Node* GraphEditor::WithGraphs(const Node& node, Edit edit) {
  if (!HasGraphs(node)) return &node;
  std::vector<Value> args(node.args.begin(), node.args.end());
  bool changed = false;
  for (Value& arg : args) {
    const auto* graph = arg.object<Graph>();
    if (graph == nullptr) continue;
    std::vector<const Node*> nodes = edit(*graph);
    if (std::ranges::equal(nodes, graph->nodes())) continue;
    arg = graph->WithNodes(std::move(nodes));
    changed = true;
  }
  return changed ? WithArguments(node, std::move(args)) : &node;
}

const Node* GraphEditor::WithCaptured(const Node& leaf, Tensors captured) {
  std::vector<Value> args(leaf.args.begin(), leaf.args.end());
  for (Value& arg : args) {
    if (const auto* graph = arg.object<Graph>()) arg = graph->WithCaptured(captured);
  }
  args.back() = captured;
  return WithArguments(leaf, std::move(args));
}

const Node* GraphEditor::WithArguments(const Node& node, std::vector<Value> args) {
  if (arena_ == nullptr) arena_ = std::make_shared<NodeArena>();
  Node* made = arena_->NewNode(absl::MakeSpan(args), node.children);
  Node copy = node;
  copy.args = made->args;
  copy.children = made->children;
  *made = std::move(copy);
  return made;
}

Trace GraphEditor::Finish(const Trace& source, std::vector<const Node*> nodes) const {
  return source.WithNodes(std::move(nodes), arena_);
}

}  // namespace tensormeta
