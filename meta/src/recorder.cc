#include "tensormeta/meta/recorder.h"

#include <algorithm>
#include <memory>
#include <new>

#include "meta/internal/amendments.h"
#include "meta/internal/collection.h"
#include "meta/internal/settings.h"
#include "tensormeta/meta/runtime.h"

namespace tensormeta {
namespace {

constexpr size_t kFirstBlockBytes = size_t{1} << 12;
constexpr size_t kLargestBlockBytes = size_t{1} << 16;
// Far above any decomposition, and low enough that a custom op that calls itself meets it before
// the end of the stack.
constexpr int kMaxDepth = 100;

// A node is followed by its arguments, and then by its children.
size_t NodeBytes(size_t args, size_t children) {
  return sizeof(Node) + args * sizeof(Value) + children * sizeof(const Node*);
}

template <class Block, class Visit>
void ForEachNodeIn(const Block& block, const Visit& visit) {
  for (size_t at = 0; at < block.used;) {
    auto* node = std::launder(reinterpret_cast<Node*>(block.bytes.get() + at));
    at += NodeBytes(node->args.size(), node->children.size());
    visit(node);
  }
}

bool ReturnsAnOperand(Values args, const Value& result) {
  return result.is_tensor() && std::any_of(args.begin(), args.end(), [&](const Value& arg) {
           return arg.is_tensor() && arg.tensor().Is(result.tensor());
         });
}

bool TakesOptions(Values args) {
  return !args.empty() && args.back().kind() == Value::Kind::kOptions;
}

}  // namespace

void NoteSettingRead() {
  if (Recorder* recorder = context.recorder) recorder->unsettled_depth_ = recorder->depth_;
}

NodeArena::~NodeArena() {
  RemoveRoot(this);
  for (const Block& block : blocks_) {
    ForEachNodeIn(block, [](const Node* node) {
      if (node->result.is_tensor()) TM_PREFETCH(node->result.tensor().id());
    });
    ForEachNodeIn(block, [](Node* node) {
      std::destroy(node->args.begin(), node->args.end());
      std::destroy_at(node);
    });
  }
}

Node* NodeArena::NewNode(absl::Span<Value> args, Nodes children) {
  const size_t bytes = NodeBytes(args.size(), children.size());
  if (blocks_.empty() || blocks_.back().used + bytes > blocks_.back().capacity) {
    if (blocks_.empty()) {
      AddRoot(this, [](const void* arena, Marker& marker) {
        for (const Block& block : static_cast<const NodeArena*>(arena)->blocks_) {
          ForEachNodeIn(block, [&](const Node* node) {
            for (const Value& arg : node->args) marker.Keep(arg);
            marker.Keep(node->result);
          });
        }
      });
    }
    const size_t usual = blocks_.empty()
                             ? kFirstBlockBytes
                             : std::min(2 * blocks_.back().capacity, kLargestBlockBytes);
    const size_t capacity = std::max(usual, bytes);
    blocks_.push_back({std::make_unique_for_overwrite<std::byte[]>(capacity), capacity});
  }
  Block& block = blocks_.back();
  auto* node = new (block.bytes.get() + block.used) Node;
  block.used += bytes;

  auto* own_args = reinterpret_cast<Value*>(node + 1);
  auto* own_children = reinterpret_cast<const Node**>(own_args + args.size());
  std::uninitialized_move(args.begin(), args.end(), own_args);
  std::uninitialized_copy(children.begin(), children.end(), own_children);
  node->args = {own_args, args.size()};
  node->children = {own_children, children.size()};
  return node;
}

Recorder::Recorder(Frontend* frontend)
    : frontend_(frontend),
      arena_(std::make_shared<NodeArena>()),
      symbols_(*this),
      current_recorder_(context.recorder, this),
      current_symbols_(context.symbols, &symbols_) {}

Recorder::~Recorder() = default;

const Site* Recorder::CurrentSite() {
  if (inside_op()) return site_;
  if (fixed_site_ != nullptr) return fixed_site_;
  return frontend_ != nullptr ? frontend_->CurrentSite(*arena_) : nullptr;
}

void Recorder::NoteLayoutUse(const Tensor& source, const Tensor& result, bool is_strides_alone) {
  layout_uses_.push_back(
      {source, result, inside_op() ? position_ : pending_.size(), CurrentSite(), is_strides_alone});
}

Amendments& Recorder::amendments() {
  if (amendments_ == nullptr) amendments_ = std::make_unique<Amendments>();
  return *amendments_;
}

std::vector<const Node*> Recorder::Amended(Nodes nodes, std::vector<size_t>* positions) const {
  if (amendments_ == nullptr) return {nodes.begin(), nodes.end()};
  std::vector<const Node*> amended;
  for (const Node* node : nodes) {
    if (positions != nullptr) positions->push_back(amended.size());
    amendments_->Apply(*node, amended);
  }
  return amended;
}

bool Recorder::HasHistory(const void* base) const {
  return has_histories_ &&
         (histories_.contains(base) || (outer_ != nullptr && outer_->HasHistory(base)));
}

void Recorder::NoteHistory(const void* base) {
  has_histories_ = true;
  histories_.insert(base);
}

void Recorder::Rollback(const Checkpoint& mark) {
  if (!symbols_.Rollback(mark.facts)) return;
  pending_.resize(mark.nodes);
  layout_uses_.resize(mark.layout_uses);
}

Recorder::Checkpoint Recorder::BeginCall() {
  TM_CHECK_AS(kUnsupported, depth_ < kMaxDepth, "ops may call one another up to ", kMaxDepth,
              " levels deep: does a decomposition call itself?");
  if (!inside_op()) {
    site_ = CurrentSite();
    position_ = pending_.size();
  }
  ++depth_;
  return Mark();
}

void Recorder::EndCall(const Checkpoint& start, const OpBase& op, absl::Span<Value> args,
                       const Value& result) {
  const Nodes children = Nodes(pending_).subspan(start.nodes);
  const bool did_nothing =
      op.layer() == Layer::kClang && children.empty() && ReturnsAnOperand(args, result);
  // For prims.check, requiring the condition has recorded the assertion, if one is needed.
  const bool may_read_settings = depth_ <= unsettled_depth_ || TakesOptions(args);
  if ((may_read_settings && !StandsAlone(op, args, result, children)) || did_nothing ||
      op.Has(kInlined) || &op == &prims::check) {
    --depth_;
    return;
  }
  has_writes_ = has_writes_ || (op.Has(kLeaf) && op.Has(kMutates | kWritesOut));
  Node* node = arena_->NewNode(args, children);
  node->op = &op;
  node->result = result;
  node->site = site_;
  node->grad_enabled = context.grad_enabled;
  node->stage = stage_;
  pending_.resize(start.nodes);
  pending_.push_back(node);
  --depth_;
}

bool Recorder::StandsAlone(const OpBase& op, absl::Span<Value> args, const Value& result,
                           Nodes children) {
  bool has_read = depth_ <= unsettled_depth_;
  const bool is_factory = TakesOptions(args) && result.is_tensor();
  if (is_factory) {
    Options options = args.back().options();
    const bool may_read = (!options.dtype && context.default_dtype != kFloat32) ||
                          (!options.device && !context.default_device.is_cpu());
    // The likes of zeros_like take both from their operand.
    const bool has_operand = args.front().is_tensor();
    has_read |= may_read && !has_operand;
    if (has_read || may_read || !has_operand) {
      options.dtype = options.dtype.value_or(result.tensor().dtype());
      options.device = options.device.value_or(result.tensor().device());
      args.back() = options;
    }
  }
  if (!has_read) return true;
  unsettled_depth_ = depth_ - 1;
  // A leaf gives way only to its own call on converted operands.
  return is_factory || (op.Has(kLeaf) && (children.empty() || children.back()->op != &op));
}

void Recorder::AbandonCall(const Checkpoint& start) {
  --depth_;
  unsettled_depth_ = std::min(unsettled_depth_, depth_);
  Rollback(start);
}

Recorder::Excerpt Recorder::TakeSince(const Checkpoint& mark) {
  const Nodes calls = Nodes(pending_).subspan(mark.nodes);
  std::vector<size_t> positions;
  Excerpt taken = {Amended(calls, &positions),
                   {layout_uses_.begin() + mark.layout_uses, layout_uses_.end()}};
  for (LayoutUse& use : taken.layout_uses) {
    use.position -= std::min(use.position, mark.nodes);
    if (use.position < positions.size()) use.position = positions[use.position];
  }
  if (amendments_ != nullptr) amendments_->Forget(calls);
  pending_.resize(mark.nodes);
  layout_uses_.resize(mark.layout_uses);
  return taken;
}

void Recorder::Keep(LayoutUse use, size_t position) {
  use.position = inside_op() ? position_ : position;
  layout_uses_.push_back(std::move(use));
}

Recorder::Checkpoint Recorder::BeginGraph() {
  ++graph_depth_;
  return Mark();
}

std::vector<const Node*> Recorder::EndGraph(const Checkpoint& start) {
  --graph_depth_;
  std::vector<const Node*> nodes = Amended(Nodes(pending_).subspan(start.nodes));
  pending_.resize(start.nodes);
  for (size_t i = start.layout_uses; i < layout_uses_.size(); ++i) {
    layout_uses_[i].position = std::min(layout_uses_[i].position, start.nodes);
  }
  return nodes;
}

void Recorder::RecordAssertion(SymBool condition) {
  Value argument = condition;
  Node* node = arena_->NewNode({&argument, 1}, {});
  node->op = &prims::check;
  node->site = CurrentSite();
  node->stage = stage_;
  pending_.push_back(node);
}

std::optional<Scalar> Recorder::ComputeExample(const Symbol& symbol) {
  return frontend_ != nullptr ? frontend_->ComputeExample(*this, symbol) : std::nullopt;
}

}  // namespace tensormeta
