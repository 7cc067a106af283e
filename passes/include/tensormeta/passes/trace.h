// A recorded program.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tensormeta/meta/node.h"
#include "tensormeta/meta/recorder.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta {

// A tensor or a symbolic number that comes from outside a trace. The name may be any text.
struct Input {
  std::string name;
  Value value;
};

// What enters and leaves a trace.
struct Boundary {
  std::string name = "traced";
  // The tensors and symbolic numbers among the arguments, in order.
  std::vector<Input> inputs;
  // Tensors that the function reached by itself, such as weights.
  std::vector<Input> captured;
  // The tensors and symbolic numbers in the result, in order.
  std::vector<Value> outputs;
};

// Something about memory that a trace's values depend on.
struct LayoutGuard {
  enum Kind : uint8_t {
    // The input `tensor` has its traced strides, on dimensions longer than 1.
    kStrides,
    // The input `tensor` has its traced storage offset.
    kOffset,
    // The input `tensor` overlaps no input that was on another storage.
    kDisjoint,
    // The inputs `tensor` and `other` are on one storage, as far apart as they were.
    kAliased,
    // At the sizes of a run, eager too would copy `tensor` to make `other`.
    kCopies,
  };

  Kind kind = kStrides;
  Tensor tensor;
  Tensor other;
  const Site* site = nullptr;
};

// Immutable, cheap to copy, and safe to read from several threads.
class Trace {
 public:
  // What `recorder` holds now. It copies the list of top-level nodes, and analyses nothing.
  Trace(Recorder& recorder, Boundary boundary);

  const Boundary& boundary() const;
  const std::vector<Input>& inputs() const { return boundary().inputs; }
  const std::vector<Input>& captured() const { return boundary().captured; }
  const std::vector<Value>& outputs() const { return boundary().outputs; }
  // The top-level calls, in order.
  Nodes nodes() const { return *nodes_; }
  // The same before any lowering, or dropping of dead code.
  Nodes recorded_nodes() const;
  const std::vector<ValueGuard>& value_guards() const;
  // Worked out on first use.
  const std::vector<LayoutGuard>& layout_guards() const;

  // The same boundary and guards around other nodes of this trace, from any depth, or of `arena`.
  Trace WithNodes(std::vector<const Node*> nodes, std::shared_ptr<NodeArena> arena = {}) const;
  // For a trace that was recorded while replaying `source`, whose sites it keeps alive: the same
  // trace with that one's guards, restated in the new symbols, before its own.
  Trace Inheriting(const Trace& source, std::vector<ValueGuard> value_guards,
                   std::vector<LayoutGuard> layout_guards) const;
  // The recorded nodes as the backward pass in `recorder` needs them, with `saved` as more outputs.
  Trace Amended(const Recorder& recorder, Values saved) const;

 private:
  struct Recording;

  std::shared_ptr<const Recording> recording_;
  std::shared_ptr<const std::vector<const Node*>> nodes_;
  // Of the nodes that passes made without recording.
  std::vector<std::shared_ptr<NodeArena>> arenas_;
};

// Tells the recorder of the symbols in an input. Call it before the first op.
void DeclareInput(Recorder& recorder, const Value& input);

// The tensors and symbolic numbers in `value`, in order.
std::vector<Value> Flatten(const Value& value);

namespace internal {
Boundary DeclareArguments(Recorder& recorder, Values arguments);
}

// Records `function(args...)`. The arguments and the result are anything that makes a Value:
//
//   const Tensor x({Dim("batch"), 8});
//   const Trace trace = Record([](const Tensor& a) { return torch::sin(a); }, x);
template <class Function, class... Args>
Trace Record(Function&& function, const Args&... args) {
  Recorder recorder;
  Boundary boundary = internal::DeclareArguments(recorder, {Value(args)...});
  boundary.outputs = Flatten(Value(std::forward<Function>(function)(args...)));
  return {recorder, std::move(boundary)};
}

// The trace as a Python function, with types in comments.
void AppendTo(std::string& out, const Trace& trace);

}  // namespace tensormeta
