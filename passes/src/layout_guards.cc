#include "layout_guards.h"

#include <algorithm>
#include <optional>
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
        if (!input.value.is_tensor()) continue;
        const Tensor& tensor = inputs_.emplace_back(input.value.tensor());
        inputs_on_[&tensor.storage()].push_back(tensor);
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
      if (use.is_strides_alone || !addressed_.insert(&use.source.storage()).second) return;
      for (const Tensor& input : inputs_on_[&use.source.storage()]) {
        Add(LayoutGuard::kOffset, input, {}, use.site);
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
      const Tensor& first = inputs_on_.at(&input.storage()).front();
      if (first.Is(input)) continue;
      Add(LayoutGuard::kAliased, first, input, site);
      Add(LayoutGuard::kStrides, first, {}, site);
      Add(LayoutGuard::kStrides, input, {}, site);
    }
  }

  // One pass from the end carries each dependence on a layout back to the inputs.
  std::vector<LayoutGuard> Finish() && {
    std::vector<const Node*> all;
    if (!visible_.empty()) ForEachNode(nodes_, [&](const Node& node) { all.push_back(&node); });
    for (size_t i = all.size(); i-- > 0;) {
      const Node& node = *all[i];
      if (!PassesLayoutOn(node)) continue;
      std::optional<const Site*> site;
      ForEachTensor(node.result, [&](const Tensor& result) {
        const auto found = visible_.find(result.id());
        if (found != visible_.end() && !site) site = found->second;
      });
      if (site) DependOnOperands(node, *site);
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
  // A call, and the position of the top-level node that it is, or is in a graph of.
  using Maker = std::pair<const Node*, size_t>;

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
    if (!makers_) FindMakers();
    const auto maker = makers_->find(source.id());
    if (maker == makers_->end() || maker->second.second < use.position) return;
    DependOnOperands(*maker->second.first, use.site);
    makers_->erase(maker);
  }

  void FindMakers() {
    makers_.emplace();
    for (size_t position = 0; position < nodes_.size(); ++position) {
      ForEachNode(nodes_.subspan(position, 1),
                  [&](const Node& call) { NoteMaker(call.children, {&call, position}); });
    }
  }

  void NoteMaker(Nodes children, Maker maker) {
    ForEachNode(children, [&](const Node& node) {
      ForEachNewResult(node, [&](const Tensor& made) { makers_->try_emplace(made.id(), maker); });
      NoteMaker(node.children, maker);
    });
  }

  void Add(LayoutGuard::Kind kind, const Tensor& tensor, const Tensor& other, const Site* site) {
    if (added_.insert({kind, tensor.id(), other.id()}).second) {
      guards_.push_back({kind, tensor, other, site});
    }
  }

  Nodes nodes_;
  TensorList inputs_;
  absl::flat_hash_map<const Storage*, TensorList> inputs_on_;
  absl::flat_hash_set<const Storage*> addressed_;
  // For each value that a decomposition makes, the call. Filled on first use.
  std::optional<absl::flat_hash_map<const void*, Maker>> makers_;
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
