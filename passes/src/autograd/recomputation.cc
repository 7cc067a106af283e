#include "autograd/recomputation.h"

#include <algorithm>

#include "autograd/calls.h"
#include "meta/internal/amendments.h"
#include "tensormeta/passes/nodes.h"

namespace tensormeta {
namespace {

bool CanRepeat(const Node& call) { return IsRepeatable(call) && SymbolsMade(call).empty(); }

}  // namespace

Recomputation::Recomputation(const Tape& tape, int32_t call) : begin_(call), end_(call) {
  const Nodes all = tape.calls();
  const uint16_t region = all[call]->stage.checkpoint;
  while (begin_ > 0 && all[begin_ - 1]->stage.checkpoint == region) --begin_;
  while (end_ < std::ssize(all) && all[end_]->stage.checkpoint == region) ++end_;
  const Nodes calls = all.subspan(begin_, end_ - begin_);
  CheckOperands(tape, calls);

  std::vector<const Node*> repeated;
  for (const Node* node : calls) {
    if (CanRepeat(*node)) {
      repeated.push_back(node);
    } else if (!CanSkip(tape, *node)) {
      return;
    }
  }
  Recorder& recorder = *context.recorder;
  const Scoped no_autocast(context.autocast, {});
  grad_allowed_ = context.grad_enabled;
  const size_t first = recorder.nodes().size();
  for (const Node* node : repeated) {
    const Scoped site(recorder.fixed_site(), node->site);
    ForEachOperand(*node, [&](const Tensor& operand) {
      if (values_.contains(operand.id())) return;
      const Tensor moved = tape.Moved(operand);
      if (!moved.Is(operand)) values_.emplace(operand.id(), moved);
    });
    Replay(*node);
  }
  copies_.assign(recorder.nodes().begin() + first, recorder.nodes().end());
}

bool Recomputation::CanSkip(const Tape& tape, const Node& call) const {
  bool can = true;
  ForEachTensor(call.result, [&](const Tensor& made) {
    const auto writes = tape.WritesTo(made);
    can &= !AliasesOperand(call, made) && std::ranges::none_of(writes, [&](const auto& write) {
      return Covers(write.call) && tape.calls()[write.call] != &call;
    });
  });
  return can;
}

// What the region takes from outside must be as it was, except for the state that it updates.
void Recomputation::CheckOperands(const Tape& tape, Nodes calls) const {
  absl::flat_hash_set<const Storage*> own;
  for (const Node* node : calls) {
    ForEachOperand(*node, [&](const Tensor& operand) {
      if (own.contains(&operand.storage())) return;
      const auto writes = tape.WritesTo(operand);
      const auto first = std::ranges::lower_bound(writes, begin_, {}, &Tape::Write::call);
      if (first == writes.end()) return;
      if (!Covers(first->call) || first->changes_history) {
        FailOverwritten(*node, operand, *tape.calls()[first->call]);
      }
    });
    ForEachTensor(node->result, [&](const Tensor& made) {
      if (!AliasesOperand(*node, made)) own.insert(&made.storage());
    });
  }
}

void Recomputation::Replay(const Node& node) {
  const Recorder& recorder = *context.recorder;
  const size_t first = recorder.nodes().size();
  Translator::Replay(node);
  if (recorder.nodes().size() > first) nodes_[&node] = recorder.nodes()[first];
}

const Node& Recomputation::CopyOf(const Node& old) const {
  const auto found = nodes_.find(&old);
  return found != nodes_.end() ? *found->second : old;
}

Tensor Recomputation::Lookup(const Tensor& old) {
  const auto found = values_.find(old.id());
  return found != values_.end() ? found->second : old;
}

void Recomputation::Bind(const Tensor& old, const Tensor& replacement) {
  values_.insert_or_assign(old.id(), replacement);
}

std::optional<Scalar> Recomputation::LookupSymbol(const Symbol& old) const {
  return Translator::LookupSymbol(old).value_or(old.value);
}

// Whether a value that they make is read. If so, it drops those that come after it.
bool Recomputation::Trim(Nodes copies) const {
  for (size_t i = copies.size(); i-- > 0;) {
    const Node& copy = *copies[i];
    bool is_read = false;
    ForEachTensor(copy.result, [&](const Tensor& made) { is_read |= read_.contains(made.id()); });
    ForEachWrite(copy, [&](const Tensor& target) { is_read |= AliasesOperand(copy, target); });
    if (!is_read && (IsLeaf(copy) || !Trim(copy.children))) continue;
    for (const Node* idle : copies.subspan(i + 1)) context.recorder->amendments().Drop(*idle);
    return true;
  }
  return false;
}

void Recomputation::Finish() const {
  if (Trim(copies_)) return;
  for (const Node* idle : copies_) context.recorder->amendments().Drop(*idle);
}

}  // namespace tensormeta
