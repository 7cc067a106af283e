// Work along the packed dimension for all components at once, however many there are.
#pragma once

#include <string_view>

#include "tensormeta/torch_ops/nested.h"

namespace tensormeta::torch {

// For a packed tensor of n components. Offsets need not cover the values, so the rows before the
// first component and after the last are segments too: 0 and n + 1.
class Segments {
 public:
  explicit Segments(const NestedTensor& nested);

  // For each row: its segment, and its position within it.
  const Tensor& ids() const { return ids_; }
  Tensor Positions() const;
  // For each component.
  Tensor Lengths() const;

  // `values` has a row along the packed dimension for each of the nested tensor's. Combines those
  // of each component, as prims.scatter does, into one row.
  Tensor Reduce(const Tensor& values, std::string_view combine) const;
  // The reverse: repeats each component's one row for all of its own.
  Tensor Spread(const Tensor& per_component) const;
  // A vector with its dimension where the packed one is, to broadcast.
  Tensor Along(const Tensor& vector, int64_t rank) const;

 private:
  int64_t dim_;
  SymInt count_;
  Tensor offsets_;
  Tensor ids_;
};

}  // namespace tensormeta::torch
