#include "tensormeta/passes/trace.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "layout_guards.h"
#include "meta/internal/collection.h"
#include "passes/internal/verification.h"
#include "tensormeta/meta/known_values.h"

namespace tensormeta {

struct Trace::Recording {
  // The arenas mark the nodes.
  void Mark(Marker& marker) const {
    for (const Input& input : boundary.inputs) marker.Keep(input.value);
    for (const Input& weight : boundary.captured) marker.Keep(weight.value);
    for (const Value& output : boundary.outputs) marker.Keep(output);
    for (const ValueGuard& guard : value_guards) marker.Keep(guard.condition);
    for (const LayoutUse& use : layout_uses) {
      marker.Keep(use.source);
      marker.Keep(use.result);
    }
    for (const std::vector<LayoutGuard>* guards :
         {&inherited_guards, &std::as_const(layout_guards)}) {
      for (const LayoutGuard& guard : *guards) {
        marker.Keep(guard.tensor);
        marker.Keep(guard.other);
      }
    }
  }

  Boundary boundary;
  std::shared_ptr<NodeArena> arena;
  std::shared_ptr<const std::vector<const Node*>> nodes;
  std::vector<ValueGuard> value_guards;
  std::vector<LayoutUse> layout_uses;
  // The trace of which this one is a rewrite.
  std::optional<Trace> source;
  std::vector<LayoutGuard> inherited_guards;

  mutable std::once_flag analysed;
  mutable std::vector<LayoutGuard> layout_guards;
  Root root{this};
};

Trace::Trace(Recorder& recorder, Boundary boundary) {
  std::vector<size_t> positions;
  nodes_ = std::make_shared<const std::vector<const Node*>>(
      recorder.Amended(recorder.nodes(), &positions));
  auto recording = std::make_shared<Recording>();
  for (Value& output : boundary.outputs) output = MapTensors(output, &Tensor::Current);
  recording->boundary = std::move(boundary);
  recording->arena = recorder.arena();
  recording->nodes = nodes_;
  recording->value_guards = recorder.symbols().guards();
  recording->layout_uses = recorder.layout_uses();
  if (!positions.empty()) {
    positions.push_back(nodes_->size());
    for (LayoutUse& use : recording->layout_uses) {
      use.position = positions[std::min(use.position, positions.size() - 1)];
    }
  }
  recording_ = std::move(recording);
  VerifyIfAsked(*this);
}

const Boundary& Trace::boundary() const { return recording_->boundary; }

Nodes Trace::recorded_nodes() const { return *recording_->nodes; }

const std::vector<ValueGuard>& Trace::value_guards() const { return recording_->value_guards; }

const std::vector<LayoutGuard>& Trace::layout_guards() const {
  const Recording& recording = *recording_;
  std::call_once(recording.analysed, [&] {
    recording.layout_guards = FindLayoutGuards(recording.boundary, *recording.nodes,
                                               recording.layout_uses, recording.inherited_guards);
  });
  return recording.layout_guards;
}

Trace Trace::WithNodes(std::vector<const Node*> nodes, std::shared_ptr<NodeArena> arena) const {
  Trace trace = *this;
  if (arena != nullptr) trace.arenas_.push_back(std::move(arena));
  trace.nodes_ = std::make_shared<const std::vector<const Node*>>(std::move(nodes));
  VerifyIfAsked(trace, this);
  return trace;
}

Trace Trace::Inheriting(const Trace& source, std::vector<ValueGuard> value_guards,
                        std::vector<LayoutGuard> layout_guards) const {
  value_guards.insert(value_guards.end(), recording_->value_guards.begin(),
                      recording_->value_guards.end());
  auto recording = std::make_shared<Recording>();
  recording->boundary = recording_->boundary;
  recording->arena = recording_->arena;
  recording->nodes = recording_->nodes;
  recording->value_guards = std::move(value_guards);
  recording->inherited_guards = std::move(layout_guards);
  recording->layout_uses = recording_->layout_uses;
  recording->source = source;
  Trace trace = *this;
  trace.recording_ = std::move(recording);
  VerifyIfAsked(trace, &source);
  return trace;
}

Trace Trace::Amended(const Recorder& recorder, Values saved) const {
  Trace trace = *this;
  trace.nodes_ =
      std::make_shared<const std::vector<const Node*>>(recorder.Amended(recorded_nodes()));
  auto recording = std::make_shared<Recording>();
  recording->boundary = boundary();
  recording->boundary.outputs.insert(recording->boundary.outputs.end(), saved.begin(), saved.end());
  recording->arena = recorder.arena();
  recording->nodes = trace.nodes_;
  recording->value_guards = value_guards();
  recording->inherited_guards = layout_guards();
  recording->source = *this;
  trace.recording_ = std::move(recording);
  return trace;
}

void DeclareInput(Recorder& recorder, const Value& input) {
  ForEachTensor(input, ForgetKnownValues);
  const auto declare = [&](const Scalar& number) {
    if (!number.is_constant()) recorder.symbols().Declare(number);
  };
  ForEachSymbolic(input, declare);
  ForEachTensor(input, [&](const Tensor& tensor) {
    for (const SymInt size : tensor.shape()) declare(size);
    for (const SymInt stride : tensor.strides()) declare(stride);
    declare(tensor.offset());
  });
}

std::vector<Value> Flatten(const Value& value) {
  if (value.is_tensor()) return {value};
  if (value.is_number()) {
    return value.number().is_constant() ? std::vector<Value>() : std::vector<Value>{value};
  }
  std::vector<Value> items;
  if (value.is_list()) {
    items = value.Items();
  } else if (const auto* object = value.object<Object>()) {
    items.assign(object->parts().begin(), object->parts().end());
  }
  std::vector<Value> leaves;
  for (const Value& item : items) {
    for (Value& leaf : Flatten(item)) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

Boundary internal::DeclareArguments(Recorder& recorder, Values arguments) {
  Boundary boundary;
  for (const Value& argument : arguments) {
    for (Value& leaf : Flatten(argument)) {
      DeclareInput(recorder, leaf);
      boundary.inputs.push_back({Text("arg", boundary.inputs.size()), std::move(leaf)});
    }
  }
  return boundary;
}

}  // namespace tensormeta
