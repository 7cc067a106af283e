// How to undo each view prim, so that a write through views becomes a new value of their base.
#pragma once

#include "meta/internal/rule_table.h"

namespace tensormeta::prims {

// `args` are those of the view's call, of which the first is its operand.
struct ViewInverse {
  // The operand, with `value` in place of the view's elements.
  Tensor (*invert)(Values args, const Tensor& value) = nullptr;
  // Whether `invert` can undo this call. Null means always.
  bool (*applies)(Values args) = nullptr;
  // Whether the view reads the same bytes as other values, so that it cannot carry positions.
  bool reinterprets = false;
};

inline bool IsViewPrim(const OpBase& op) {
  return op.layer() == Layer::kPrims && op.Has(kView) && !op.Has(kMutates);
}

TM_RULE_TABLE(ViewInverses, ViewInverse, IsViewPrim);

// Copies if it must, and unlike clang::reshape asks for no guard on that choice.
Tensor Reshaped(const Tensor& a, SymInts shape);

}  // namespace tensormeta::prims
