// Records nodes again on other values.
#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "tensormeta/meta/graph.h"

namespace tensormeta {

// Whether it holds an object made of tensors, such as a nested tensor, which cannot be rebuilt
// around new ones.
bool HoldsParts(const Value& value);

// "Old" values are those of the nodes, and "new" ones those of the current recording.
class Translator {
 public:
  Translator() = default;
  Translator(const Translator&) = delete;
  Translator& operator=(const Translator&) = delete;
  virtual ~Translator() = default;

  // Calls a leaf again, and replays a composite from its children, which keeps the symbols that
  // its result hides. Graphs are recorded again.
  virtual void Replay(const Node& node);
  // Of anything but a graph.
  Value Translate(const Value& old);
  std::vector<Value> TranslateAll(Values old);
  Scalar TranslateNumber(const Scalar& old) const;
  Shape TranslateSizes(SymInts old) const;

 protected:
  virtual Tensor Lookup(const Tensor& old);
  virtual void Bind(const Tensor& old, const Tensor& replacement);
  // The new value of a symbol, if it has one yet. One that is not from data may stay as it is.
  virtual std::optional<Scalar> LookupSymbol(const Symbol& old) const;
  // Records the nodes of a graph, whose inputs have been bound.
  virtual void ReplayBody(const Graph& graph);
  // Called when a leaf's results, and so its symbols, have new values.
  virtual void AfterLeaf() {}

  // Calls a leaf's op as the node did, on new arguments.
  Value CallAgain(const Node& leaf, std::vector<Value> args);
  // Pairs the node's results with new ones. `adapt` has the last word on each tensor.
  void Match(const Node& node, const Value& old, const Value& made,
             absl::FunctionRef<Tensor(const Tensor&, const Tensor&)> adapt);
  void MatchNumber(const Scalar& old, const Scalar& made);
  bool IsTranslatable(const Scalar& old) const;
  // Whether `replacement` is laid out as `old` is, apart from its offset.
  bool HasLayoutOf(const Tensor& old, const Tensor& replacement) const;
  // The node's arguments, with its graphs recorded again.
  std::vector<Value> TranslateArguments(const Node& node);

  // The settings under which `node` was recorded, for as long as this lives.
  class AtNode {
   public:
    AtNode(Translator& translator, const Node& node)
        : site_(translator.site_, node.site),
          grad_(context.grad_enabled, node.grad_enabled && translator.grad_allowed_) {
      // A backward pass, or a checkpointed region, takes in whatever is replayed in it.
      if (context.recorder != nullptr && context.recorder->stage() == Stage()) {
        stage_.emplace(context.recorder->stage(), node.stage);
      }
    }

   private:
    Scoped<const Site*> site_;
    Scoped<bool> grad_;
    std::optional<Scoped<Stage>> stage_;
  };

  // Of the node that is being replayed.
  const Site* site_ = nullptr;
  bool grad_allowed_ = true;

 private:
  void ReplayComposite(const Node& node);
  // Records the call with results like the old ones, without its meta function.
  Value Repeat(const Node& leaf, absl::Span<Value> args);
  Value ReplayGraph(const Graph& graph);
  Index TranslateIndex(const Index& old);

  absl::flat_hash_map<const void*, Tensor> tensors_;
  absl::flat_hash_map<const Symbol*, Scalar> symbols_;
};

}  // namespace tensormeta
