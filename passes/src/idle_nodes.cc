// Simplify: drops nodes that compute nothing, merges chains of views, and folds constants.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "replayer.h"
#include "tensormeta/meta/layout.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/passes/simplify.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/creation.h"
#include "tensormeta/prims/elementwise.h"
#include "tensormeta/prims/views.h"

namespace tensormeta {
namespace {

template <class... Ops>
bool IsOneOf(const Node& node, const Ops&... ops) {
  return ((node.op == &ops) || ...);
}

bool IsIdentity(Ints dims) {
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] != static_cast<int64_t>(i)) return false;
  }
  return true;
}

bool AllZero(SymInts sizes) {
  return std::ranges::all_of(sizes, [](SymInt size) { return size.Is(0); });
}

// The tensors whose elements all have one constant value throughout a run.
class Fills {
 public:
  std::optional<Scalar> Of(const Value& operand, DType dtype) const {
    if (operand.is_number()) return Rounded(operand.number(), dtype);
    const auto found = values_.find(operand.tensor().id());
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

  // For a leaf whose result is one tensor, to which nothing writes.
  void Learn(const Node& leaf) {
    const Tensor& result = leaf.result.tensor();
    const std::optional<Scalar> value = Compute(leaf, result.dtype());
    if (const auto rounded = value ? Rounded(*value, result.dtype()) : std::nullopt) {
      values_.emplace(result.id(), *rounded);
    }
  }

 private:
  // As an element of `dtype`, where that is certain.
  static std::optional<Scalar> Rounded(const Scalar& value, DType dtype) {
    if (!value.is_constant() || value.is_complex() || value.is_above_int64()) return std::nullopt;
    const double real = value.real();
    if (dtype == kBool) return real != 0;
    if (IsInteger(dtype)) {
      const bool fits =
          value.is_integral() && Provable(value >= Lowest(dtype) & value <= Highest(dtype));
      return fits ? std::optional<Scalar>(value.integer()) : std::nullopt;
    }
    if (!kFloats.Has(dtype) || (value.is_int() && std::abs(real) > 0x1p53)) return std::nullopt;
    if (dtype == kFloat64 || real == 0 || real == 1) return real;
    if (dtype != kFloat32 || !(std::abs(real) <= Highest(kFloat32).real())) return std::nullopt;
    return static_cast<double>(static_cast<float>(real));
  }

  std::optional<Scalar> Compute(const Node& leaf, DType dtype) const {
    if (leaf.op == &prims::full) return leaf.args[1].number();
    if (IsOneOf(leaf, prims::broadcast_in_dim, prims::reshape, prims::squeeze, prims::transpose,
                prims::slice, prims::copy, prims::flip, prims::convert_element_type)) {
      return Of(leaf.args[0], dtype);
    }
    if (!IsOneOf(leaf, prims::add, prims::sub, prims::mul)) return std::nullopt;
    const std::optional<Scalar> a = Of(leaf.args[0], dtype);
    const std::optional<Scalar> b = Of(leaf.args[1], dtype);
    // Rounding a double's sum or product of two floats gives the float's own.
    const auto is_small = [](const Scalar& x) {
      return x.is_float() || std::abs(x.real()) < 0x1p31;
    };
    if (!a || !b || !is_small(*a) || !is_small(*b)) return std::nullopt;
    if (leaf.op == &prims::mul) return *a * *b;
    return leaf.op == &prims::add ? *a + *b : *a - *b;
  }

  absl::flat_hash_map<const void*, Scalar> values_;
};

// A view that only reorders, adds, repeats or drops dimensions of `root`.
struct Rearrangement {
  Tensor root;
  // For each dimension of the view, that of the root, or kNew.
  Dims sources;
  // How many views lie between the two.
  int length = 0;

  static constexpr int64_t kNew = -1;
};

// For each dimension of a leaf's result, that of its operand, if it is a Rearrangement.
std::optional<Dims> SourceDims(const Node& leaf) {
  if (leaf.op == &prims::transpose)
    return Dims(leaf.args[1].ints().begin(), leaf.args[1].ints().end());
  if (!IsOneOf(leaf, prims::broadcast_in_dim, prims::squeeze, prims::reshape)) return std::nullopt;
  const Tensor& a = leaf.args[0].tensor();
  const Tensor& result = leaf.result.tensor();
  Dims sources(result.rank(), Rearrangement::kNew);
  if (leaf.op == &prims::broadcast_in_dim) {
    for (int64_t dim = 0; dim < a.rank(); ++dim) sources[leaf.args[2].ints()[dim]] = dim;
    return sources;
  }
  // Dimensions of size 1 come and go, and the others must pair up.
  int64_t next = 0;
  for (int64_t dim = 0; dim < result.rank(); ++dim) {
    const SymInt size = result.size(dim);
    while (!size.Is(1) && next < a.rank() && a.size(next).Is(1)) ++next;
    if (next < a.rank() && a.size(next).word() == size.word()) {
      sources[dim] = next++;
    } else if (!size.Is(1)) {
      return std::nullopt;
    }
  }
  const bool rest_is_unit =
      std::ranges::all_of(a.shape().subspan(next), [](SymInt size) { return size.Is(1); });
  return rest_is_unit ? std::optional(sources) : std::nullopt;
}

class Simplifier final : public Replayer {
 public:
  using Replayer::Replayer;

  void Visit(const Node& node) {
    ForEachLeaf(node, [&](const Node& leaf) {
      if (leaf.result.is_tensor() && !IsWritten(leaf.result.tensor())) fills_.Learn(leaf);
    });
    if (!IsPure(node) || !Replace(node, [&] { return Simpler(node); })) Replay(node);
  }

 private:
  void ReplayBody(const Graph& graph) override {
    // A graph is to capture no more than it did.
    const Scoped outer_views(views_, {});
    const Scoped outer_shapes(reshaped_, {});
    for (const Node* node : graph.nodes()) Visit(*node);
  }

  static bool IsPure(const Node& node) {
    // A custom composite may stand for its gradient, though its values are an operand's.
    bool pure = node.result.is_tensor() && node.op->layer() != Layer::kCustom &&
                !node.op->Has(kMutates | kWritesOut) && !HasGraphs(node) &&
                SymbolsMade(node).empty();
    ForEachLeaf(node, [&](const Node& leaf) {
      pure &= IsAssertion(leaf) || !leaf.op->Has(kMutates | kWritesOut | kRandom | kEffect);
    });
    return pure;
  }

  // A slice with a step may keep every element, or none, and still change a stride.
  std::optional<Value> Simpler(const Node& node) {
    const std::optional<Tensor> same = SameValues(node);
    if (!same || !CanStandFor(node, node.result.tensor(), *same)) return std::nullopt;
    return *same;
  }

  std::optional<Tensor> SameValues(const Node& node) {
    if (std::optional<Tensor> same = EqualOperand(node)) return Lookup(*same);
    if (std::optional<Tensor> folded = Folded(node)) return folded;
    // A view of written storage must keep its every stride.
    if (IsWritten(node.result.tensor()) ||
        !node.grad_enabled && node.result.tensor().requires_grad()) {
      return std::nullopt;
    }
    if (std::optional<Tensor> merged = MergedRearrangement(node)) return merged;
    return MergedReshape(node);
  }

  // The operand that the result equals, through leaves that are all idle.
  std::optional<Tensor> EqualOperand(const Node& node) const {
    absl::flat_hash_map<const void*, Tensor> sources;
    ForEachLeaf(node, [&](const Node& leaf) {
      const std::optional<Tensor> source =
          leaf.result.is_tensor() ? IdleSource(leaf) : std::nullopt;
      if (source && !source->Is(leaf.result.tensor()))
        sources.emplace(leaf.result.tensor().id(), *source);
    });
    const Tensor& result = node.result.tensor();
    Tensor same = result;
    while (sources.contains(same.id())) same = sources.at(same.id());
    bool is_operand = false;
    ForEachOperand(node, [&](const Tensor& operand) { is_operand |= operand.Is(same); });
    const bool tracked_alike = same.requires_grad() == result.requires_grad() &&
                               (node.grad_enabled || !same.requires_grad());
    const bool resolves =
        !same.SharesStorage(result) && (same.Has(Tensor::kConj) || same.Has(Tensor::kNeg));
    return is_operand && tracked_alike && !resolves ? std::optional(same) : std::nullopt;
  }

  // Strides say nothing here: a run's inputs may have others.
  std::optional<Tensor> IdleSource(const Node& leaf) const {
    if (leaf.op == &prims::cat && leaf.args[0].tensors().size() == 1)
      return leaf.args[0].tensors()[0];
    if (IsOneOf(leaf, prims::add, prims::mul) && IsNeutral(leaf, 0)) return leaf.args[1].tensor();
    if (IsOneOf(leaf, prims::add, prims::sub, prims::mul, prims::div, prims::pow)) {
      return IsNeutral(leaf, 1) ? std::optional(leaf.args[0].tensor()) : std::nullopt;
    }
    if (leaf.args.empty() || !leaf.args[0].is_tensor()) return std::nullopt;
    const Tensor& a = leaf.args[0].tensor();
    const Tensor& result = leaf.result.tensor();
    if (!Identical(a.shape(), result.shape()) || a.dtype() != result.dtype() ||
        a.device() != result.device()) {
      return std::nullopt;
    }
    const bool idle =
        IsOneOf(leaf, prims::broadcast_in_dim, prims::reshape, prims::squeeze, prims::slice,
                prims::copy, prims::convert_element_type, prims::device_put) ||
        (leaf.op == &prims::transpose && IsIdentity(leaf.args[1].ints())) ||
        (leaf.op == &prims::flip && leaf.args[1].ints().empty()) ||
        (leaf.op == &prims::pad && AllZero(leaf.args[1].sym_ints()));
    return idle ? std::optional(a) : std::nullopt;
  }

  // Whether that operand of an arithmetic prim leaves the other, a tensor, as it is.
  bool IsNeutral(const Node& leaf, size_t position) const {
    const DType dtype = leaf.result.tensor().dtype();
    const std::optional<Scalar> value = fills_.Of(leaf.args[position], dtype);
    if (!value || !leaf.args[1 - position].is_tensor()) return false;
    if (!IsOneOf(leaf, prims::add, prims::sub)) return value->Is(1);
    // -0.0 + 0.0 is 0.0, so floats are left as they are only by adding -0.0 or subtracting 0.0.
    return value->Is(0) &&
           (!value->is_float() || std::signbit(value->real()) == (leaf.op == &prims::add));
  }

  std::optional<Tensor> Folded(const Node& node) {
    const Tensor& result = node.result.tensor();
    bool has_operands = false;
    ForEachOperand(node, [&](const Tensor& /*operand*/) { has_operands = true; });
    if (!has_operands || AliasesOperand(node, result) || result.requires_grad() ||
        !result.Has(Tensor::kRowMajor)) {
      return std::nullopt;
    }
    const Shape shape = TranslateSizes(result.shape());
    if (const std::optional<Scalar> value = fills_.Of(result, result.dtype())) {
      return prims::full(shape, *value, result.dtype(), result.device());
    }
    const std::optional<std::vector<Scalar>> values = KnownValues(result);
    if (!values || values->empty() || !std::ranges::all_of(*values, &Scalar::is_constant)) {
      return std::nullopt;
    }
    return prims::constant(*values, shape, result.dtype(), result.device());
  }

  std::optional<Tensor> MergedRearrangement(const Node& node) {
    std::optional<Dims> sources = SourceDims(node);
    if (!sources) return std::nullopt;
    Rearrangement view{node.args[0].tensor(), *sources, 1};
    if (const auto inner = views_.find(view.root.id()); inner != views_.end()) {
      for (int64_t& dim : view.sources) {
        if (dim != Rearrangement::kNew) dim = inner->second.sources[dim];
      }
      view.root = inner->second.root;
      view.length += inner->second.length;
    }
    const Tensor& result = node.result.tensor();
    std::optional<Tensor> merged = view.length > 1 ? AsOneView(view, result) : std::nullopt;
    // A chain that no one prim spells starts again here.
    if (!merged) view = {node.args[0].tensor(), *std::move(sources), 1};
    views_.insert_or_assign(result.id(), std::move(view));
    return merged;
  }

  std::optional<Tensor> AsOneView(const Rearrangement& view, const Tensor& old) {
    Dims kept;
    Dims positions;
    bool repeats = false;
    for (int64_t dim = 0; dim < old.rank(); ++dim) {
      const int64_t source = view.sources[dim];
      if (source == Rearrangement::kNew) continue;
      kept.push_back(source);
      positions.push_back(dim);
      const SymInt size = view.root.size(source);
      if (size.word() == old.size(dim).word()) continue;
      if (!size.Is(1)) return std::nullopt;
      repeats = true;
    }
    if (std::ssize(kept) != view.root.rank()) return std::nullopt;
    const Tensor root = Lookup(view.root);
    if (!repeats && old.rank() == root.rank()) {
      return IsIdentity(kept) ? root : prims::transpose(root, kept);
    }
    if (!IsIdentity(kept)) return std::nullopt;
    return prims::broadcast_in_dim(root, TranslateSizes(old.shape()), positions);
  }

  std::optional<Tensor> MergedReshape(const Node& node) {
    if (node.op != &prims::reshape) return std::nullopt;
    const Tensor& result = node.result.tensor();
    const auto inner = reshaped_.find(node.args[0].tensor().id());
    const bool is_chain = inner != reshaped_.end();
    const Tensor old_root = is_chain ? inner->second : node.args[0].tensor();
    reshaped_.insert_or_assign(result.id(), old_root);
    if (!is_chain) return std::nullopt;
    Tensor root = Lookup(old_root);
    const Shape shape = TranslateSizes(result.shape());
    if (Identical(root.shape(), shape)) return root;
    return ViewStrides(root, shape) ? std::optional(prims::reshape(root, shape)) : std::nullopt;
  }

  Fills fills_;
  // By the id of an old view.
  absl::flat_hash_map<const void*, Rearrangement> views_;
  absl::flat_hash_map<const void*, Tensor> reshaped_;
};

}  // namespace

Trace Simplify(const Trace& trace) {
  Simplifier simplifier(trace);
  for (const Node* node : trace.nodes()) simplifier.Visit(*node);
  return EliminateDeadCode(simplifier.Finish());
}

}  // namespace tensormeta
