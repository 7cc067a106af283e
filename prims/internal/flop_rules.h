// How much a leaf multiplies.
#pragma once

#include "meta/internal/rule_table.h"

namespace tensormeta {

// The multiply-adds of the matrix products and convolutions in one call.
using CountMultiplyAdds = SymInt (*)(Values args, const Value& result);

inline bool IsLeafOp(const OpBase& op) { return op.Has(kLeaf); }

TM_RULE_TABLE(FlopRules, CountMultiplyAdds, IsLeafOp);

// The usual reasons for having no rule.
inline constexpr std::string_view kNoProducts = "it has no matrix product or convolution";
inline constexpr std::string_view kRoutineChoosesSteps = "its steps depend on the library's method";

inline SymInt MultiplyAddsOfConvolution(const Tensor& input, const Tensor& weight,
                                        const Tensor& output, bool transposed) {
  return (transposed ? input : output).numel() * Product(weight.shape().subspan(1));
}

}  // namespace tensormeta
