// The base of every pass that records a trace again.
#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "meta/internal/translator.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta {

// "Old" values are the source's, and "new" ones the recording's. They share inputs and weights.
class Replayer : public Translator, private Frontend {
 public:
  explicit Replayer(const Trace& source);

  // Lets `make` stand for `node`. Returns false, recording nothing, if it gives nothing.
  bool Replace(const Node& node, absl::FunctionRef<std::optional<Value>()> make);
  Trace Finish(const std::vector<Input>& added_weights = {});

  bool IsWritten(const Tensor& old) const { return written_.contains(&old.storage()); }
  // Whether the caller can see its storage: an input's, a weight's or an output's.
  bool IsExposed(const Tensor& old) const { return exposed_.contains(&old.storage()); }

 protected:
  void AddInput(const Value& input);
  void Bind(const Tensor& old, const Tensor& replacement) final;
  Tensor CopyToLayoutOf(const Tensor& old, const Tensor& replacement);
  // False if `old`, a result of `node`, is a view whose layout shows, and `made` is not that view.
  bool CanStandFor(const Node& node, const Tensor& old, const Tensor& made);

 private:
  const Site* CurrentSite(NodeArena& /*arena*/) override { return site_; }
  std::optional<Scalar> ComputeExample(const Recorder& /*recorder*/,
                                       const Symbol& /*symbol*/) override {
    return std::nullopt;
  }

  void AfterLeaf() final { AssumeGuards(); }
  bool Fits(const Tensor& old, const Tensor& made) const;
  // Whether a write or as_strided makes the layout of views of its storage visible.
  bool ShowsLayout(const Tensor& old) const {
    return IsWritten(old) || addressed_.contains(&old.storage());
  }
  Tensor AdaptReplacement(const Node& node, const Tensor& old, const Tensor& made);
  // Assumes, in order, the source's guards whose symbols have all been made.
  void AssumeGuards();

  Trace source_;
  Scoped<Context> settings_;
  Recorder recorder_;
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
