// The autograd graph of a recording, which is worked out from its nodes when a backward pass asks.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "clang_ops/internal/gradient.h"
#include "passes/internal/custom_gradient.h"
#include "tensormeta/meta/recorder.h"

namespace tensormeta {

class Tape {
 public:
  // A tensor between two writes that change its history. Each has one gradient.
  using Variable = int32_t;
  static constexpr int32_t kNone = -1;

  // A call that is differentiated as a whole. Steps are numbered in the order in which they ran.
  struct Step {
    enum Kind : uint8_t {
      // Its operands and results are the tensors of the node's arguments and result.
      kCall,
      // An autograd::function, with the operands that it names.
      kFunction,
      // Its operands are the target's base and the source, and its result is the base afterwards.
      kWrite,
    };

    Kind kind = kCall;
    // Whether a backward pass has let go of what it saved.
    bool is_freed = false;
    const Node* node = nullptr;
    const GradientRule* rule = nullptr;
    // The top-level call that it is part of. None for a view that is made again after a write.
    int32_t call = kNone;
    // How many writes came before it began, and before it ended.
    uint32_t began = 0;
    uint32_t ended = 0;
    // Ranges of edges_.
    uint32_t operands = 0;
    uint32_t results = 0;
    uint32_t end = 0;
  };

  struct Write {
    // How many came before it.
    uint32_t time = 0;
    // The write, or a call around it that was not entered.
    const Node* node = nullptr;
    int32_t call = kNone;
    bool changes_history = false;
  };

  // Where an in-place op put a result, which eager saves in that result's place.
  struct Home {
    Tensor target;
    uint32_t since = 0;
  };

  // The tape of the trace that this thread is recording, with all its nodes so far.
  static Tape& Current();

  // Takes in the next top-level calls.
  void Append(Nodes nodes);
  // Takes in those of the recorder's nodes, from `first` on, that it has not seen.
  void Follow(const Recorder& recorder, size_t first = 0);

  // What `a` is now. None if it does not require grad.
  Variable VariableOf(const Tensor& a);
  // For a copy of a variable that stands in for it.
  void Bind(const Tensor& copy, Variable variable) { by_value_[copy.id()] = variable; }
  const Tensor& value(Variable variable) const { return variables_[variable].value; }
  // None for a leaf.
  int32_t producer(Variable variable) const { return variables_[variable].producer; }
  std::vector<const CustomGradient*> HooksOf(Variable variable) const;

  // These last until the tape grows.
  Step& step(int32_t index) { return steps_[index]; }
  absl::Span<const Variable> operands(const Step& step) const {
    return {edges_.data() + step.operands, step.results - step.operands};
  }
  absl::Span<const Variable> results(const Step& step) const {
    return {edges_.data() + step.results, step.end - step.results};
  }
  Nodes calls() const { return calls_; }
  // The writes to the storage of `a`, in order.
  absl::Span<const Write> WritesTo(const Tensor& a) const;
  const Home* HomeOf(const Tensor& result) const;

  // See MoveSaved. `Moved` records a view with the layout of `a`, or gives `a` if it has not moved.
  void Move(const Tensor& from, const Tensor& to) { moves_.insert_or_assign(&from.storage(), to); }
  Tensor Moved(const Tensor& a) const;

  // The view prims that lead from its base to `a`, which is on storage that a step writes to.
  std::vector<const Node*> ViewsTo(const Tensor& a) const;
  // The steps that `roots` depend on, in order.
  std::vector<int32_t> StepsBehind(absl::Span<const Variable> roots) const;

 private:
  struct VariableInfo {
    Tensor value;
    int32_t producer = kNone;
  };

  void Visit(const Node& node);
  bool IsActive(const Node& node);
  void AddCall(const Node& node, const GradientRule* rule);
  void AddWrite(const Node& leaf);
  Step BeginStep(Step::Kind kind, const Node& node) const;
  Variable NewVariable(const Tensor& a, int32_t producer);
  // Of any write below `node`, which is not entered.
  void NoteWrites(const Node& node, const Node& below);
  void IndexViews();
  Variable Known(const Tensor& a);
  Variable FollowBase(const Tensor& a, Variable since);

  std::vector<const Node*> calls_;
  // The recorder's nodes when it was last followed. Those of a graph or a vmap leave it again, and
  // some of the latter come back.
  std::vector<const Node*> followed_;
  absl::flat_hash_set<const Node*> left_;
  bool may_write_ = true;

  std::vector<Step> steps_;
  std::vector<Variable> edges_;
  std::vector<VariableInfo> variables_;
  absl::flat_hash_map<const void*, Variable> by_value_;
  absl::flat_hash_map<Variable, std::vector<const CustomGradient*>> hooks_;

  uint32_t time_ = 0;
  absl::flat_hash_map<const Storage*, std::vector<Write>> writes_;
  absl::flat_hash_map<const void*, Home> homes_;
  absl::flat_hash_map<const Storage*, Tensor> moves_;
  // The variable that the last write with a history made. Older views of the storage are behind.
  absl::flat_hash_map<const Storage*, Variable> rebased_;
  // The prim that makes each view, among the first `indexed_` calls. Only such a write fills it.
  absl::flat_hash_map<const void*, const Node*> views_;
  size_t indexed_ = 0;
};

}  // namespace tensormeta
