// Traces an attention block with symbolic sizes, with no Python or torch.
#include <tensormeta/tensormeta.h>

#include <cmath>
#include <cstdint>
#include <iostream>

namespace example {

using namespace tensormeta;

// An op of our own. Its body is its decomposition, and so its shape rule too.
Tensor CausalSoftmax(const Tensor& scores) {
  TM_CHECK(scores.rank() >= 2, "scores must have a row for each query, and are ", scores.shape());
  const int64_t last = scores.rank() - 1;
  const Tensor query = clang::positions(scores.shape(), last - 1, scores.device());
  const Tensor key = clang::positions(scores.shape(), last, scores.device());
  const Tensor masked = clang::where(clang::le(key, query), scores, -INFINITY);
  const Tensor weights = clang::exp(masked - clang::amax(masked, {last}, true));
  return weights / clang::sum(weights, {last}, true);
}

extern const UnaryOp causal_softmax;

TM_FAMILY(example, Layer::kCustom);
TM_OP(causal_softmax, CausalSoftmax, "example::causal_softmax(scores)", kPlain, kFloats);

constexpr int64_t kHeads = 8;
constexpr int64_t kWidth = 512;

Tensor Attention(const Tensor& x, const Tensor& in_weight, const Tensor& out_weight) {
  const Tensor packed = clang::unflatten(clang::matmul(x, in_weight), -1, {3, kHeads, -1});
  const auto part = [&](int64_t i) { return clang::transpose(clang::select(packed, 2, i), 1, 2); };
  const Tensor query = part(0);
  const Tensor key = part(1);
  const Tensor value = part(2);
  const Tensor scores = clang::matmul(query, clang::transpose(key)) / SquareRoot(query.size(-1));
  const Tensor mixed = clang::matmul(causal_softmax(scores), value);
  return clang::matmul(clang::flatten(clang::transpose(mixed, 1, 2), 2), out_weight);
}

void Run() {
  const Tensor x({Dim("batch"), Dim("seq", {.max = 8192}), kWidth});
  const Trace trace = Record(Attention, x, Tensor({kWidth, 3 * kWidth}), Tensor({kWidth, kWidth}));
  std::cout << Text(trace, "\n");

  // A backend that has the prims, and a kernel for our op.
  const Trace lowered = Lower(trace, [](const Node& node) -> Verdict {
    return node.op == &causal_softmax || node.op->layer() == Layer::kPrims;
  });
  SymInt flops = 0;
  for (const Node* node : lowered.nodes()) flops += Flops(*node);
  std::cout << Text("The result is ", trace.outputs()[0], ", after ", lowered.nodes().size(),
                    " kernels and views, and ", flops, " FLOPs.\n");
}

}  // namespace example

int main() {
  try {
    example::Run();
  } catch (const tensormeta::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
