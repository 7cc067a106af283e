#include "tensormeta/clang_ops/random.h"

#include <cmath>

#include "clang_ops/internal/batching.h"
#include "tensormeta/clang_ops/elementwise.h"
#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/random.h"

namespace tensormeta::clang {
namespace {

Tensor Draw(const prims::DrawOp& prim, SymInts shape, DType dtype, Device device) {
  CheckShape(shape);
  CheckDType(dtype, kInexacts | kComplex32, "the dtype");
  // Raises for a shape that is too large.
  const Tensor model(shape, dtype);
  Tensor first = prim(shape, RealType(dtype), device);
  return IsComplex(dtype) ? complex(first, prim(shape, RealType(dtype), device)) : first;
}

Tensor Uniform(SymInts shape, DType dtype, Device device) {
  return Draw(prims::uniform, shape, dtype, device);
}

Tensor Normal(SymInts shape, DType dtype, Device device) {
  Tensor drawn = Draw(prims::normal, shape, dtype, device);
  // The two parts share the variance.
  return IsComplex(dtype) ? drawn * std::sqrt(0.5) : drawn;
}

}  // namespace

TM_FAMILY(random, Layer::kClang);
TM_OP(uniform, Uniform, "uniform(shape, dtype, device)", kRandom);
TM_OP(normal, Normal, "normal(shape, dtype, device)", kRandom);

namespace {

std::optional<Value> DrawForEach(const Batch& batch, const OpBase& op, Values args) {
  Arguments all(args.begin(), args.end());
  all.front() = batch.Before(args.front().sym_ints());
  return op.Call(absl::MakeSpan(all));
}

}  // namespace

TM_RULE(BatchingRules, DrawForEach, prims::uniform, prims::normal, prims::randint);

}  // namespace tensormeta::clang
