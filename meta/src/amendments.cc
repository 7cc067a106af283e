#include "meta/internal/amendments.h"

namespace tensormeta {
namespace {

bool Mentions(const Node& node, const Tensor& a) {
  bool found = false;
  const auto compare = [&](const Tensor& other) { found = found || other.Is(a); };
  ForEachTensor(node.result, compare);
  for (const Value& arg : node.args) ForEachTensor(arg, compare);
  return found;
}

}  // namespace

bool Amendments::MustOpen(const Node& call, const Node& node) const {
  if (node.op->Has(kLeaf)) return false;
  for (const Node* child : node.children) {
    bool hides = edits_.contains(child);
    ForEachTensor(child->result, [&](const Tensor& made) {
      hides = hides || (exposed_.contains(made.id()) && !Mentions(call, made));
    });
    if (hides || MustOpen(call, *child)) return true;
  }
  return false;
}

void Amendments::Apply(const Node& node, std::vector<const Node*>& out) const {
  if (const auto edit = edits_.find(&node); edit != edits_.end()) {
    out.insert(out.end(), edit->second.before.begin(), edit->second.before.end());
    if (edit->second.is_dropped) return;
  }
  if (!MustOpen(node, node)) return out.push_back(&node);
  for (const Node* child : node.children) Apply(*child, out);
}

void Amendments::Forget(Nodes nodes) {
  for (const Node* node : nodes) {
    edits_.erase(node);
    Forget(node->children);
  }
}

}  // namespace tensormeta
