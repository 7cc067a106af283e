#include "autograd/tape.h"

#include <algorithm>
#include <memory>

#include "absl/container/flat_hash_set.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {
namespace {

bool IsOperand(const Node& node, const Tensor& a) {
  bool found = false;
  ForEachOperand(node, [&](const Tensor& operand) { found = found || operand.Is(a); });
  return found;
}

// Whether its result has the base of its first operand.
bool ContinuesBase(const Node& leaf) {
  return leaf.op->layer() == Layer::kPrims && leaf.op->Has(kView) && !leaf.op->Has(kMutates) &&
         leaf.op != &prims::detach && leaf.result.is_tensor();
}

bool PassesGradient(const Node& view) {
  return !view.op->Has(kNoGrad) && IsInexact(view.result.tensor().dtype());
}

}  // namespace

Tape& Tape::Current() {
  TM_CHECK_AS(kUnsupported, context.recorder != nullptr,
              "a backward pass needs the calls that came before it, which only a trace keeps: call "
              "it inside tensormeta.trace()");
  std::shared_ptr<Tape>& tape = context.recorder->tape();
  if (tape == nullptr) tape = std::make_shared<Tape>();
  tape->Follow(*context.recorder);
  return *tape;
}

void Tape::Append(Nodes nodes) {
  for (const Node* node : nodes) {
    if (left_.contains(node)) continue;
    calls_.push_back(node);
    if (!rebased_.empty()) IndexViews();
    Visit(*node);
  }
}

void Tape::Follow(const Recorder& recorder, size_t first) {
  const Nodes nodes = recorder.nodes().subspan(first);
  while (followed_.size() > nodes.size() ||
         (!followed_.empty() && followed_.back() != nodes[followed_.size() - 1])) {
    left_.insert(followed_.back());
    followed_.pop_back();
  }
  const Nodes added = nodes.subspan(followed_.size());
  followed_.insert(followed_.end(), added.begin(), added.end());
  const Scoped may_write(may_write_, recorder.has_writes());
  Append(added);
}

void Tape::Visit(const Node& node) {
  if (node.op == &autograd::hook) {
    const Variable variable = VariableOf(node.args[0].tensor());
    if (variable != kNone) hooks_[variable].push_back(node.args[1].object<CustomGradient>());
    return;
  }
  if (!node.grad_enabled || node.op->Has(kNoGrad) || node.op == &prims::detach || !IsActive(node)) {
    return NoteWrites(node, node);
  }
  if (node.op == &autograd::function) return AddCall(node, nullptr);
  if (IsLeaf(node) && node.op->Has(kMutates)) return AddWrite(node);
  const GradientRule* rule = FindGradientRule(*node.op, node.args);
  if (rule != nullptr || IsLeaf(node)) return AddCall(node, rule);
  for (const Node* child : node.children) Visit(*child);
}

bool Tape::IsActive(const Node& node) {
  bool active = false;
  const auto look = [&](const Tensor& a) { active = active || a.Has(Tensor::kRequiresGrad); };
  ForEachTensor(node.result, look);
  if (!active) ForEachOperand(node, look);
  return active;
}

Tape::Step Tape::BeginStep(Step::Kind kind, const Node& node) const {
  return {.kind = kind,
          .node = &node,
          .call = static_cast<int32_t>(calls_.size()) - 1,
          .began = time_,
          .ended = time_,
          .operands = static_cast<uint32_t>(edges_.size())};
}

void Tape::AddCall(const Node& node, const GradientRule* rule) {
  const bool is_function = node.op == &autograd::function;
  // Looking one up may add steps.
  absl::InlinedVector<Variable, 4> operands;
  for (const Value& arg : is_function ? node.args.subspan(1, 1) : node.args) {
    ForEachTensor(arg, [&](const Tensor& a) { operands.push_back(VariableOf(a)); });
  }
  Step step = BeginStep(is_function ? Step::kFunction : Step::kCall, node);
  NoteWrites(node, node);
  if (std::ranges::count(operands, kNone) == std::ssize(operands)) return;

  step.rule = rule;
  step.ended = time_;
  edges_.insert(edges_.end(), operands.begin(), operands.end());
  step.results = static_cast<uint32_t>(edges_.size());
  ForEachTensor(node.result, [&](const Tensor& made) {
    // An operand that is passed through has its variable by now.
    const bool is_new = made.Has(Tensor::kRequiresGrad) && !by_value_.contains(made.id());
    edges_.push_back(is_new ? NewVariable(made, static_cast<int32_t>(steps_.size())) : kNone);
  });
  step.end = static_cast<uint32_t>(edges_.size());
  steps_.push_back(step);
}

void Tape::AddWrite(const Node& leaf) {
  if (!leaf.args[0].is_tensor()) return NoteWrites(leaf, leaf);
  IndexViews();
  const Tensor& target = leaf.args[0].tensor();
  const std::vector<const Node*> views = ViewsTo(target);
  const Tensor& base = views.empty() ? target : views.front()->args[0].tensor();
  const bool is_copy = leaf.op == &prims::copy_;
  const Variable source = is_copy ? VariableOf(leaf.args[1].tensor()) : kNone;
  const Variable before = VariableOf(base);

  Step step = BeginStep(Step::kWrite, leaf);
  writes_[&target.storage()].push_back({time_++, &leaf, step.call, true});
  if (!IsInexact(base.dtype())) return;
  if (source != kNone && producer(source) != kNone && steps_[producer(source)].call == step.call &&
      IsOperand(*calls_.back(), target) && !value(source).SharesStorage(target)) {
    homes_[value(source).id()] = {target, time_};
  }
  const Variable after = NewVariable(base, static_cast<int32_t>(steps_.size()));
  rebased_[&base.storage()] = after;
  edges_.insert(edges_.end(), {before, source, after});
  step.results = step.operands + 2;
  step.end = step.operands + 3;
  steps_.push_back(step);
}

Tape::Variable Tape::NewVariable(const Tensor& a, int32_t producer) {
  const auto variable = static_cast<Variable>(variables_.size());
  variables_.push_back({a, producer});
  by_value_[a.id()] = variable;
  return variable;
}

void Tape::NoteWrites(const Node& node, const Node& below) {
  if (!may_write_) return;
  if (!IsLeaf(below)) {
    for (const Node* child : below.children) NoteWrites(node, *child);
  } else if (below.op->Has(kMutates | kWritesOut)) {
    const Value& targets = below.op->Has(kMutates) ? below.args.front() : below.args.back();
    ForEachTensor(targets, [&](const Tensor& target) {
      writes_[&target.storage()].push_back(
          {time_++, &node, static_cast<int32_t>(calls_.size()) - 1});
    });
  }
}

void Tape::IndexViews() {
  for (; indexed_ < calls_.size(); ++indexed_) {
    ForEachLeaf(*calls_[indexed_], [&](const Node& leaf) {
      if (ContinuesBase(leaf)) views_.emplace(leaf.result.tensor().id(), &leaf);
    });
  }
}

std::vector<const Node*> Tape::ViewsTo(const Tensor& a) const {
  std::vector<const Node*> views;
  for (auto view = views_.find(a.id()); view != views_.end();
       view = views_.find(views.back()->args[0].tensor().id())) {
    views.push_back(view->second);
  }
  std::ranges::reverse(views);
  return views;
}

Tape::Variable Tape::VariableOf(const Tensor& a) {
  if (!rebased_.empty()) {
    const auto rebased = rebased_.find(&a.storage());
    if (rebased != rebased_.end()) return FollowBase(a, rebased->second);
  }
  return Known(a);
}

Tape::Variable Tape::Known(const Tensor& a) {
  if (const auto found = by_value_.find(a.id()); found != by_value_.end()) return found->second;
  return a.Has(Tensor::kRequiresGrad) ? NewVariable(a, kNone) : kNone;
}

// Makes the views on the way to `a` again, as far as they are older than `since`.
Tape::Variable Tape::FollowBase(const Tensor& a, Variable since) {
  std::vector<const Node*> behind;
  const Tensor* source = &a;
  for (auto view = views_.find(a.id()); view != views_.end(); view = views_.find(source->id())) {
    const auto known = by_value_.find(source->id());
    if (known != by_value_.end() && known->second >= since) break;
    behind.push_back(view->second);
    source = &view->second->args[0].tensor();
  }
  const Tensor& written = value(since);
  const bool is_other_base = !views_.contains(source->id()) && !source->Is(written);
  TM_CHECK_AS(kUnsupported,
              !is_other_base || source->Has(Tensor::kDetached) || written.Has(Tensor::kDetached),
              "a write to a ", written, " cannot be differentiated, since a ", *source,
              " that is also an input or a weight shares its storage: pass the tensor that both "
              "are views of");
  Variable variable = Known(*source);
  for (size_t i = behind.size(); i-- > 0 && variable != kNone;) {
    const Node& view = *behind[i];
    if (!PassesGradient(view)) return kNone;
    Step step = BeginStep(Step::kCall, view);
    step.call = kNone;
    step.rule = FindGradientRule(*view.op, view.args);
    edges_.push_back(variable);
    variable = NewVariable(view.result.tensor(), static_cast<int32_t>(steps_.size()));
    edges_.push_back(variable);
    step.results = step.operands + 1;
    step.end = step.operands + 2;
    steps_.push_back(step);
  }
  return variable;
}

std::vector<const CustomGradient*> Tape::HooksOf(Variable variable) const {
  const auto found = hooks_.find(variable);
  return found != hooks_.end() ? found->second : std::vector<const CustomGradient*>();
}

absl::Span<const Tape::Write> Tape::WritesTo(const Tensor& a) const {
  const auto found = writes_.find(&a.storage());
  if (found == writes_.end()) return {};
  return found->second;
}

const Tape::Home* Tape::HomeOf(const Tensor& result) const {
  const auto found = homes_.find(result.id());
  return found != homes_.end() ? &found->second : nullptr;
}

Tensor Tape::Moved(const Tensor& a) const {
  if (moves_.empty()) return a;
  const auto found = moves_.find(&a.storage());
  if (found == moves_.end() || found->second.dtype() != a.dtype() || a.Has(Tensor::kConj) ||
      a.Has(Tensor::kNeg)) {
    return a;
  }
  return prims::as_strided(found->second, a.shape(), a.strides(), a.offset());
}

std::vector<int32_t> Tape::StepsBehind(absl::Span<const Variable> roots) const {
  absl::flat_hash_set<int32_t> seen;
  std::vector<int32_t> found;
  const auto reach = [&](Variable variable) {
    if (variable == kNone || producer(variable) == kNone) return;
    if (seen.insert(producer(variable)).second) found.push_back(producer(variable));
  };
  std::ranges::for_each(roots, reach);
  // It grows meanwhile.
  for (size_t next = 0; next < found.size(); ++next) {  // NOLINT(modernize-loop-convert)
    std::ranges::for_each(operands(steps_[found[next]]), reach);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace tensormeta
