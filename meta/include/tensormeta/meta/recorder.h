// Records the calls that one thread makes.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "tensormeta/meta/node.h"
#include "tensormeta/meta/symbols.h"

namespace tensormeta {

class Amendments;
class Tape;

// Owns nodes, their arguments and their sites. Traces made from one another share it.
class NodeArena {
 public:
  NodeArena() = default;
  NodeArena(const NodeArena&) = delete;
  NodeArena& operator=(const NodeArena&) = delete;
  ~NodeArena();

  // Takes the values in `args`.
  Node* NewNode(absl::Span<Value> args, Nodes children);
  const Site* NewSite(Site site) { return &sites_.emplace_back(std::move(site)); }
  // For sites that the front end keeps elsewhere: `owner` lives as long as these nodes do.
  void KeepAlive(std::shared_ptr<const void> owner) { owners_.push_back(std::move(owner)); }

 private:
  struct Block {
    std::unique_ptr<std::byte[]> bytes;
    size_t capacity = 0;
    size_t used = 0;
  };

  std::vector<Block> blocks_;
  std::deque<Site> sites_;
  std::vector<std::shared_ptr<const void>> owners_;
};

// What a language front end knows and the library does not.
class Frontend {
 public:
  virtual ~Frontend() = default;
  // The user's line that is running, allocated in `arena`, or null.
  virtual const Site* CurrentSite(NodeArena& arena) = 0;
  // The value of a symbol from data on real example inputs, if there are any.
  virtual std::optional<Scalar> ComputeExample(const Recorder& recorder, const Symbol& symbol) = 0;
};

// A place where strides decided something.
struct LayoutUse {
  Tensor source;
  // The view or copy that was chosen. Undefined if the layout itself was read.
  Tensor result;
  // The position of the top-level node in which, or before which, it happened.
  size_t position = 0;
  const Site* site = nullptr;
  // For a read: whether it left out the offset.
  bool is_strides_alone = false;
};

// Records this thread's calls for as long as it lives. Recorders nest, each with its own symbols.
class Recorder final : private SymbolScope::Host {
 public:
  explicit Recorder(Frontend* frontend = nullptr);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() override;

  // The finished top-level calls, then the finished children of each call that is still running.
  Nodes nodes() const { return pending_; }
  const std::shared_ptr<NodeArena>& arena() const { return arena_; }
  SymbolScope& symbols() { return symbols_; }
  const std::vector<LayoutUse>& layout_uses() const { return layout_uses_; }
  bool has_writes() const { return has_writes_; }
  // Whether an op is running.
  bool inside_op() const { return depth_ > 0; }
  const Site* CurrentSite() override;

  void NoteLayoutUse(const Tensor& source, const Tensor& result, bool is_strides_alone = false);

  // What new nodes are stamped with. A site here stands in for the user's line.
  Stage& stage() { return stage_; }
  const Site*& fixed_site() { return fixed_site_; }

  // What backward passes keep between them, and what they change in the calls before them.
  std::shared_ptr<Tape>& tape() { return tape_; }
  Amendments& amendments();
  // `nodes` with those changes. `positions`, if given, takes where each begins among them.
  std::vector<const Node*> Amended(Nodes nodes, std::vector<size_t>* positions = nullptr) const;

  // The bases to which a write has given a history, here or in an enclosing recorder.
  bool has_histories() const { return has_histories_; }
  bool HasHistory(const void* base) const;
  void NoteHistory(const void* base);

  struct Checkpoint {
    size_t nodes = 0;
    size_t facts = 0;
    size_t layout_uses = 0;
  };
  Checkpoint Mark() const { return {pending_.size(), symbols_.Mark(), layout_uses_.size()}; }
  // Forgets all since `mark` but guards, on which the caller may go on to branch.
  void Rollback(const Checkpoint& mark);

  // A call begins, then either ends or is abandoned.
  Checkpoint BeginCall();
  void EndCall(const Checkpoint& start, const OpBase& op, absl::Span<Value> args,
               const Value& result);
  void AbandonCall(const Checkpoint& start);

  // For transforms that replace some of the calls since a mark, and keep what those taught.
  struct Excerpt {
    std::vector<const Node*> nodes;
    // Their positions are in `nodes`.
    std::vector<LayoutUse> layout_uses;
  };
  Excerpt TakeSince(const Checkpoint& mark);
  // These put back a part of an excerpt. `position` is in nodes().
  void Keep(const Node& node) { pending_.push_back(&node); }
  void Keep(LayoutUse use, size_t position);

  // For GraphRecorder: the calls between these two are taken out of nodes().
  Checkpoint BeginGraph();
  std::vector<const Node*> EndGraph(const Checkpoint& start);
  // How many graphs are open.
  int graph_depth() const { return graph_depth_; }

 private:
  friend void NoteSettingRead();

  // Whether the call that is ending may leave a node, having taken account of the settings.
  bool StandsAlone(const OpBase& op, absl::Span<Value> args, const Value& result, Nodes children);
  void RecordAssertion(SymBool condition) override;
  std::optional<Scalar> ComputeExample(const Symbol& symbol) override;

  Frontend* frontend_;
  std::shared_ptr<NodeArena> arena_;
  SymbolScope symbols_;
  std::vector<const Node*> pending_;
  std::vector<LayoutUse> layout_uses_;
  int depth_ = 0;
  int graph_depth_ = 0;
  // How many of the running calls, from the outermost, have read a setting.
  int unsettled_depth_ = 0;
  // Of the top-level call that is running.
  const Site* site_ = nullptr;
  size_t position_ = 0;
  bool has_writes_ = false;
  Stage stage_;
  std::shared_ptr<Tape> tape_;
  std::unique_ptr<Amendments> amendments_;
  const Site* fixed_site_ = nullptr;
  const Recorder* outer_ = context.recorder;
  bool has_histories_ = outer_ != nullptr && outer_->has_histories_;
  std::unordered_set<const void*> histories_;
  Scoped<Recorder*> current_recorder_;
  Scoped<SymbolScope*> current_symbols_;
};

}  // namespace tensormeta
