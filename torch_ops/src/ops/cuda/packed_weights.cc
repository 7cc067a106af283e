// Products with 4-bit weights. These are leaves, since only the kernel knows how it packs them.
#include "autocast_tables.h"
#include "clang_ops/internal/batching.h"
#include "clang_ops/internal/gradient.h"
#include "cuda_rules.h"
#include "matrices.h"
#include "prims/internal/flop_rules.h"

namespace tensormeta::torch {
namespace {

using namespace matrices;

// A tile has 8 rows and 16 columns.
constexpr int64_t kTileRows = 8;
constexpr int64_t kTileColumns = 16;

// Each byte of `self` holds two weights.
Tensor Pack(const Tensor& self, int64_t tiles) {
  CheckRank(self, 2, "input");
  TM_CHECK(tiles == 2 || tiles == 4 || tiles == 8, "innerKTiles must be 2, 4 or 8, not ", tiles);
  const SymInt columns = 2 * self.size(1);
  TM_CHECK(Mod(columns, tiles * kTileColumns) == 0, "a row must have a multiple of ",
           tiles * kTileColumns, " weights, and has ", columns);
  const Shape shape = {CeilDiv(self.size(0), kTileRows), FloorDiv(columns, tiles * kTileColumns),
                       32, tiles / 2};
  return Tensor(shape, kInt32, self.device());
}

Tensor Multiply(const Tensor& self, const Tensor& mat2, int64_t group, const Tensor& scales) {
  CheckRank(self, 2, "input");
  CheckCapability(80);
  TM_CHECK(mat2.rank() == 4 && mat2.dtype() == kInt32,
           "mat2 must be as _convert_weight_to_int4pack gives it");
  CheckSameDevice(self, mat2, "input and mat2");
  const SymInt inner = mat2.size(1) * mat2.size(3) * 2 * kTileColumns;
  TM_CHECK(self.size(1) == inner, "input has ", self.size(1), " columns, and mat2 expects ", inner);
  TM_CHECK(group == 32 || group == 64 || group == 128 || group == 256,
           "qGroupSize must be 32, 64, 128 or 256, not ", group);
  const SymInt outputs = mat2.size(0) * kTileRows;
  const Shape shape = {FloorDiv(inner, group), outputs, 2};
  TM_CHECK(Equal(scales.shape(), shape), "qScaleAndZeros must have shape ", shape, ", not ",
           scales.shape());
  return RowMajor({self.size(0), outputs}, self);
}

SymInt CountMultiply(Values args, const Value& result) {
  return result.tensor().numel() * args[0].tensor().size(1);
}

}  // namespace

TM_TORCH_FAMILY(packed_weights);

TM_CUDA_OP(convert_weight_to_int4pack, Pack, "_convert_weight_to_int4pack(self, innerKTiles)",
           kLeaf);
TM_CUDA_OP(weight_int4pack_mm, Multiply,
           "_weight_int4pack_mm(self, mat2, qGroupSize, qScaleAndZeros)", kLeaf);

TM_RULE(CudaRules, {.adds = kUInt8}, convert_weight_to_int4pack);
TM_RULE(CudaRules, {.adds = kBFloat16}, weight_int4pack_mm);
TM_RULE(FlopRules, CountMultiply, weight_int4pack_mm);
TM_NO_RULE(FlopRules, kNoProducts, convert_weight_to_int4pack);
TM_NO_RULE(AutocastRules, kNotListed, this_family);
TM_NO_RULE(GradientRules, "eager has no derivative for it", this_family);
TM_RULE(BatchingRules, batching::Loop, this_family);

}  // namespace tensormeta::torch
