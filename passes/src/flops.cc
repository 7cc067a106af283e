#include "tensormeta/passes/cost.h"
#include "tensormeta/passes/nodes.h"
#include "tensormeta/prims/convolution.h"
#include "tensormeta/prims/matmul.h"
#include "tensormeta/torch_ops/backward.h"

namespace tensormeta {
namespace {

SymInt OfConvolution(const Tensor& input, const Tensor& weight, const Tensor& output,
                     const Value& transposed) {
  return (transposed.integer() != 0 ? input : output).numel() * Product(weight.shape().subspan(1));
}

SymInt MultiplyAdds(const Node& leaf) {
  const auto operand = [&](size_t position) -> const Tensor& {
    return leaf.args[position].tensor();
  };
  if (leaf.op == &prims::matmul) return leaf.result.tensor().numel() * operand(0).size(-1);
  if (leaf.op == &prims::grouped_matmul) {
    return operand(0).size(-2) * operand(0).size(-1) * operand(1).size(-1);
  }
  if (leaf.op == &prims::convolution) {
    return OfConvolution(operand(0), operand(1), leaf.result.tensor(), leaf.args[6]);
  }
  if (leaf.op == &torch::convolution_backward) {
    const std::vector<Value> gradients = leaf.result.Items();
    const int count = (gradients[0].is_tensor() ? 1 : 0) + (gradients[1].is_tensor() ? 1 : 0);
    return count * OfConvolution(operand(1), operand(2), operand(0), leaf.args[7]);
  }
  return 0;
}

}  // namespace

SymInt Flops(const Node& node) {
  SymInt total = 0;
  ForEachLeaf(node, [&](const Node& leaf) { total += 2 * MultiplyAdds(leaf); });
  return total;
}

}  // namespace tensormeta
