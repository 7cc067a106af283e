#include "layout_guards.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "tensormeta/passes/nodes.h"

namespace tensormeta {
namespace {

// Whether the strides of the node's results can depend on those of its operands.
bool PassesLayoutOn(const Node& node) {
  constexpr Trait kFollowsOperands =
      kView | kMutates | kWritesOut | kElementwise | kLikeInput | kKeepsFormat | kOwnLayout;
  return node.op->layer() != Layer::kTorch || node.op->Has(kFollowsOperands);
}

bool HasSymbolicShape(const Tensor& tensor) {
  return !std::ranges::all_of(tensor.shape(), &SymInt::is_constant);
}

class GuardFinder {
 public:
  GuardFinder(const Boundary& boundary, Nodes nodes) : nodes_(nodes) {
    for (const auto* group : {&boundary.inputs, &boundary.captured}) {
      for (const Input& input : *group) {
        if (input.value.is_tensor()) inputs_.push_back(input.value.tensor());
      }
    }
    for (size_t position = 0; position < nodes.size(); ++position) {
      ForEachWrite(*nodes[position],
                   [&](const Tensor& target) { last_write_[&target.storage()] = position; });
    }
  }

  void Inherit(const LayoutGuard& guard) { Add(guard.kind, guard.tensor, guard.other, guard.site); }

  void GuardUse(const LayoutUse& use) {
    if (!use.result.defined()) {
      DependOnLayout(use.source, use);
      // Fresh storage starts where it did, whatever the inputs' offsets are.
      for (const Tensor& input : inputs_) {
        if (input.SharesStorage(use.source)) Add(LayoutGuard::kOffset, input, {}, use.site);
      }
      return;
    }
    if (!WrittenSince(use.source, use.position) && !WrittenSince(use.result, use.position)) return;
    DependOnLayout(use.source, use);
    if (!use.result.SharesStorage(use.source) && HasSymbolicShape(use.source)) {
      Add(LayoutGuard::kCopies, use.source, use.result, use.site);
    }
  }

  void GuardWrittenInputs() {
    for (const Tensor& input : inputs_) {
      const auto write = last_write_.find(&input.storage());
      if (write == last_write_.end()) continue;
      const Site* site = nodes_[write->second]->site;
      if (inputs_.size() > 1) Add(LayoutGuard::kDisjoint, input, {}, site);
      const Tensor& first = *std::ranges::find_if(
          inputs_, [&](const Tensor& other) { return other.SharesStorage(input); });
      if (first.Is(input)) continue;
      Add(LayoutGuard::kAliased, first, input, site);
      Add(LayoutGuard::kStrides, first, {}, site);
      Add(LayoutGuard::kStrides, input, {}, site);
    }
  }

  // One pass from the end carries each dependence on a layout back to the inputs.
  std::vector<LayoutGuard> Finish() && {
    for (size_t i = nodes_.size(); i-- > 0 && !visible_.empty();) {
      const Node& node = *nodes_[i];
      if (!PassesLayoutOn(node)) continue;
      ForEachTensor(node.result, [&](const Tensor& result) {
        const auto found = visible_.find(result.id());
        if (found != visible_.end()) DependOnOperands(node, found->second);
      });
    }
    for (const Tensor& input : inputs_) {
      const auto found = visible_.find(input.id());
      if (found != visible_.end() && input.rank() > 0) {
        Add(LayoutGuard::kStrides, input, {}, found->second);
      }
    }
    return std::move(guards_);
  }

 private:
  bool WrittenSince(const Tensor& tensor, size_t position) const {
    const auto write = last_write_.find(&tensor.storage());
    return write != last_write_.end() && write->second >= position;
  }

  void DependOnOperands(const Node& node, const Site* site) {
    ForEachOperand(node, [&](const Tensor& operand) { visible_.try_emplace(operand.id(), site); });
  }

  void DependOnLayout(const Tensor& source, const LayoutUse& use) {
    visible_.try_emplace(source.id(), use.site);
    // The source may be a temporary of the call in which it was used.
    if (use.position < nodes_.size() && Makes(nodes_[use.position]->children, source)) {
      DependOnOperands(*nodes_[use.position], use.site);
    }
  }

  static bool Makes(Nodes nodes, const Tensor& tensor) {
    return std::ranges::any_of(nodes, [&](const Node* node) {
      bool made = false;
      ForEachNewResult(*node, [&](const Tensor& result) { made |= result.Is(tensor); });
      return made || Makes(node->children, tensor);
    });
  }

  void Add(LayoutGuard::Kind kind, const Tensor& tensor, const Tensor& other, const Site* site) {
    if (added_.insert({kind, tensor.id(), other.id()}).second) {
      guards_.push_back({kind, tensor, other, site});
    }
  }

  Nodes nodes_;
  TensorList inputs_;
  absl::flat_hash_map<const Storage*, size_t> last_write_;
  // The values whose strides matter, each with the line that made it so.
  absl::flat_hash_map<const void*, const Site*> visible_;
  absl::flat_hash_set<std::tuple<int, const void*, const void*>> added_;
  std::vector<LayoutGuard> guards_;
};

}  // namespace

std::vector<LayoutGuard> FindLayoutGuards(const Boundary& boundary, Nodes nodes,
                                          absl::Span<const LayoutUse> uses,
                                          absl::Span<const LayoutGuard> inherited) {
  GuardFinder finder(boundary, nodes);
  for (const LayoutGuard& guard : inherited) finder.Inherit(guard);
  for (const LayoutUse& use : uses) finder.GuardUse(use);
  finder.GuardWrittenInputs();
  return std::move(finder).Finish();
}

}  // namespace tensormeta
