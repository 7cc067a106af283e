// Nested tensors of any depth. Every op on one is recorded as dense ops on what it is made of.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensormeta/meta/tensor_like.h"
#include "tensormeta/torch_ops/grouping.h"

namespace tensormeta::torch {

// Whose conventions it follows where PyTorch's two layouts differ.
enum class NestedLayout : uint8_t { kStrided, kJagged };

// Its first depth() dimensions are the levels of its grouping, and the rest are its components'.
// Pass it to any op by name: Registry::Global().Get("torch.relu").Call({nested}).
// The length to which PyTorch pads a jagged tensor. It and the tensors computed from it share one.
struct PaddedLength {
  // That of the longest component, if PyTorch has looked for it; max_seqlen, if it was given; and
  // otherwise the length of all the values.
  enum Kind : uint8_t { kLongest, kGiven, kAllRows };

  Kind kind = kLongest;
  SymInt given = 0;
  // By kind, whether a result depends on it.
  std::array<bool, 3> used = {};
};

class NestedTensor final : public TensorLike {
 public:
  struct Parts {
    Grouping grouping;
    NestedLayout layout = NestedLayout::kStrided;

    // Packed: the components lie end to end along one dimension of `values`, where either their
    // lengths or a tensor of offsets tell them apart. An op then costs one dense op.
    Tensor values;
    int64_t packed_dim = 0;
    std::shared_ptr<const Shape> lengths;
    Tensor offsets;

    // Otherwise they are listed. `values` is then their flat buffer, if they fill one in order.
    std::shared_ptr<const TensorList> listed;

    // Of a packed tensor. If null, it is padded to its longest component.
    std::shared_ptr<PaddedLength> padded_length;
  };

  explicit NestedTensor(Parts parts);
  // Copies dense tensors of one rank, dtype and device into one buffer.
  static Value Pack(const Grouping& grouping, Tensors components, NestedLayout layout);
  // Refers to them where they are. There must be at least one.
  static Value List(const Grouping& grouping, TensorList components, NestedLayout layout);

  const Parts& stored() const { return parts_; }
  const Grouping& grouping() const { return parts_.grouping; }
  NestedLayout layout() const { return parts_.layout; }
  bool is_packed() const { return parts_.listed == nullptr; }
  int64_t depth() const { return grouping().depth(); }
  int64_t rank() const { return depth() + any().rank(); }
  DType dtype() const { return any().dtype(); }
  Device device() const { return any().device(); }
  bool requires_grad() const;
  // The size of a dimension, unless it is ragged.
  std::optional<SymInt> size(int64_t dim) const;
  SymInt numel() const;

  // These guard a symbolic number of components, and read offsets at run time.
  Tensor Component(int64_t position) const;
  TensorList Components() const;
  std::vector<Shape> ComponentShapes() const;
  // Of a packed tensor.
  Shape Lengths() const;
  Tensor Offsets() const;

  // The same components in other groups.
  Value Regrouped(Grouping grouping) const;
  // Some of them, as views. A dense tensor if `grouping` has no levels.
  Value Picked(Grouping grouping, absl::Span<const int64_t> positions) const;
  // A packed tensor's structure around other values.
  Value WithValues(Tensor values, int64_t packed_dim) const;

  Value Call(const OverloadSet& callee, Values positional,
             absl::Span<const Keyword> keywords) const override;
  // Such as "nested float32[2, 3, *, 8]".
  void Describe(std::string& out) const override;
  Values parts() const override { return {&tensors_, 1}; }

 private:
  const Tensor& any() const { return is_packed() ? parts_.values : parts_.listed->front(); }

  Parts parts_;
  Value tensors_;
};

// Whether two tensors, dense or nested, have elements on one storage.
bool SharesStorage(const Value& a, const Value& b);
// The shape of each component, in lists that follow the levels.
Value NestedSize(const NestedTensor& nested);

// A copy of a list of tensors, of nested tensors, or of further lists. As in PyTorch, the first is
// a new leaf of the autograd graph, and the second passes gradients on. `layout` is "strided" or
// "jagged".
using NestOp = Op<Value(const Value& tensors, std::string_view layout, const Options& options)>;
extern const NestOp nested_tensor;
extern const NestOp as_nested_tensor;

// A view of `values`, in which component i runs from offsets[i] to offsets[i + 1].
extern const Op<Value(const Tensor& values, const MaybeTensor& offsets, const MaybeTensor& lengths,
                      std::optional<int64_t> jagged_dim, std::optional<SymInt> min_seqlen,
                      std::optional<SymInt> max_seqlen)>
    nested_tensor_from_jagged;

extern const Op<Value(const Value& self, const Scalar& padding, std::optional<SymInts> output_size)>
    to_padded_tensor;

// All the elements, and where each component starts in them. The strided layout's are flat.
extern const Op<Value(const Value& self)> nested_values, nested_offsets;

// The elements where `mask` holds, in a component for each row.
extern const Op<Value(const Tensor& tensor, const Tensor& mask)> nested_masked_select;

}  // namespace tensormeta::torch
