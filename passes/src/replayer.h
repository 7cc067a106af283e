// The base of every pass that records a trace again.
#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta {

// Whether it holds an object made of tensors, such as a nested tensor, which cannot be rebuilt
// around new ones.
bool HoldsParts(const Value& value);
// Whether the tensors in two results have the same dtypes and devices.
bool HaveSameTypes(const Value& a, const Value& b);

// "Old" values are the source's, and "new" ones the recording's. They share inputs and weights.
class Replayer : private Frontend {
 public:
  explicit Replayer(const Trace& source);

  // Calls a leaf again, and replays a composite from its children, so that the result does not
  // depend on settings such as autocast.
  virtual void Replay(const Node& node);
  // Lets `make` stand for `node`. Returns false, recording nothing, if it gives nothing.
  bool Replace(const Node& node, absl::FunctionRef<std::optional<Value>()> make);
  Value Translate(const Value& old);
  Trace Finish();

  bool IsWritten(const Tensor& old) const { return written_.contains(&old.storage()); }
  // Whether the caller can see its storage: an input's, a weight's or an output's.
  bool IsExposed(const Tensor& old) const { return exposed_.contains(&old.storage()); }

 protected:
  virtual Tensor Lookup(const Tensor& old);
  void Bind(const Tensor& old, const Tensor& replacement);
  // Calls a leaf's op as the node did, on new arguments.
  Value CallAgain(const Node& leaf, std::vector<Value> args);
  std::vector<Value> TranslateAll(Values old);
  // Whether `replacement` is laid out as `old` is, apart from its offset.
  bool HasLayoutOf(const Tensor& old, const Tensor& replacement);
  Tensor CopyToLayoutOf(const Tensor& old, const Tensor& replacement);

  // The settings under which `node` was recorded, for as long as this lives.
  class AtNode {
   public:
    AtNode(Replayer& replayer, const Node& node)
        : site_(replayer.site_, node.site), grad_(context.grad_enabled, node.grad_enabled) {}

   private:
    Scoped<const Site*> site_;
    Scoped<bool> grad_;
  };

 private:
  const Site* CurrentSite(NodeArena& /*arena*/) override { return site_; }
  std::optional<Scalar> ComputeExample(const Recorder& /*recorder*/,
                                       const Symbol& /*symbol*/) override {
    return std::nullopt;
  }

  void ReplayComposite(const Node& node);
  // Pairs the node's results with new ones. `adapt` has the last word on each tensor.
  void Match(const Node& node, const Value& old, const Value& made,
             absl::FunctionRef<Tensor(const Tensor&, const Tensor&)> adapt);
  void MatchNumber(const Scalar& old, const Scalar& made);
  Tensor AdaptReplacement(const Node& node, const Tensor& old, const Tensor& made);
  // Assumes, in order, the source's guards whose symbols have all been made.
  void AssumeGuards();
  bool IsTranslatable(const Scalar& old) const;
  Scalar TranslateNumber(const Scalar& old) const;
  Shape TranslateSizes(SymInts old) const;
  Index TranslateIndex(const Index& old);

  Trace source_;
  const Site* site_ = nullptr;
  Scoped<Context> settings_;
  Recorder recorder_;
  absl::flat_hash_map<const void*, Tensor> tensors_;
  absl::flat_hash_map<const Symbol*, Scalar> symbols_;
  absl::flat_hash_set<const Storage*> written_;
  absl::flat_hash_set<const Storage*> exposed_;
  // Old storages that as_strided reads.
  absl::flat_hash_set<const Storage*> addressed_;
  // New storages that stand for old ones: any, written ones, and exposed ones.
  absl::flat_hash_set<const Storage*> new_bound_;
  absl::flat_hash_set<const Storage*> new_written_;
  absl::flat_hash_set<const Storage*> new_exposed_;
  std::vector<ValueGuard> guards_;
  std::vector<ValueGuard> waiting_guards_;
};

}  // namespace tensormeta
