#include "tensormeta/torch_ops/contractions.h"

#include <algorithm>
#include <vector>

#include "autocast_tables.h"
#include "cuda_rules.h"
#include "matrices.h"
#include "pointwise.h"
#include "reducing.h"
#include "tensormeta/clang_ops/dynamic.h"
#include "tensormeta/torch_ops/matmul.h"
#include "tensormeta/torch_ops/scans.h"
#include "tensormeta/torch_ops/solvers.h"

namespace tensormeta::torch {
namespace {

using namespace matrices;
using namespace reducing;

// `a` with the dimensions `dims` last, in that order.
Tensor MovedLast(const Tensor& a, Ints dims) {
  return clang::movedim(a, dims, DimRange(-std::ssize(dims), 0));
}

Tensor TensorDotOver(const Tensor& self, const Tensor& other, Ints dims_self, Ints dims_other) {
  const size_t count = dims_self.size();
  TM_CHECK(count == dims_other.size(), "the lists of dimensions, ", dims_self, " and ", dims_other,
           ", must have the same length");
  CheckSameDType(self, other, "the operands");
  Shape shared;
  for (size_t i = 0; i < count; ++i) {
    const SymInt left = self.size(dims_self[i]);
    const SymInt right = other.size(dims_other[i]);
    TM_CHECK(!(left != right & left != 1 & right != 1).is_true(), "dimension ", dims_self[i],
             " of the first operand (", left, ") must match dimension ", dims_other[i],
             " of the second (", right, ")");
    shared.push_back(BroadcastShapes({left}, {right})[0]);
  }
  Shape shape;
  const auto as_rows = [&](const Tensor& a, Ints dims) {
    const Tensor moved = MovedLast(a, dims);
    const SymInts kept = moved.shape().first(a.rank() - count);
    shape = Joined(shape, kept);
    return clang::reshape(clang::expand(moved, Joined(kept, shared)),
                          {Product(kept), Product(shared)});
  };
  const Tensor left = as_rows(self, dims_self);
  const Tensor right = clang::transpose(as_rows(other, dims_other));
  // Eager takes a result of one element as a dot product, which autocast leaves alone.
  return clang::reshape(
      SkipsProduct(Product(shape), self) ? clang::matmul(left, right) : mm(left, right), shape);
}

Dims ReadDims(const Value& list) {
  TM_CHECK_TYPE(list.is_tensor() || HasType(list, {ParamType::kSymInts}),
                "dims must hold two lists of integers, and holds ", list);
  Dims dims;
  for (const SymInt dim :
       list.is_tensor() ? clang::ReadIntegers(list.tensor()) : ToShape(list.sym_ints())) {
    dims.push_back(GuardInt(dim));
  }
  return dims;
}

Tensor TensorDot(const Tensor& a, const Tensor& b, const Value& dims) {
  if (dims.is_tensor()) {
    const Tensor& table = dims.tensor();
    if (Guard(table.numel() == 1)) return TensorDot(a, b, ReadDims(clang::flatten(table))[0]);
    TM_CHECK_AS(kAssertion, table.rank() == 2 && Require(table.size(0) == 2),
                "a tensor of dims must have one element or two rows");
    return TensorDot(a, b, TensorList{clang::select(table, 0, 0), clang::select(table, 0, 1)});
  }
  if (dims.is_list()) {
    const std::vector<Value> lists = dims.Items();
    TM_CHECK_VALUE(lists.size() == 2, "dims must hold two lists, and holds ", lists.size());
    const Dims first = ReadDims(lists[0]);
    return TensorDotOver(a, b, first, ReadDims(lists[1]));
  }
  TM_CHECK(HasType(dims, {ParamType::kSymInt}), "dims must be an integer or two lists, not ", dims);
  const int64_t count = GuardInt(ToSymInt(dims.number()));
  TM_CHECK(count >= 0 && count <= std::min(a.rank(), b.rank()), "dims (", count,
           ") must be from 0 to the lower rank, ", std::min(a.rank(), b.rank()));
  return TensorDotOver(a, b, DimRange(-count, 0), DimRange(0, count));
}

Tensor Inner(const Tensor& self, const Tensor& other) {
  if (self.rank() == 0 || other.rank() == 0) return self * other;
  TM_CHECK(self.size(-1) == other.size(-1), "the last dimensions (", self.size(-1), " and ",
           other.size(-1), ") must be equal");
  return TensorDotOver(self, other, {-1}, {-1});
}

// A size of 1 changes the order of eager's product, which it may then fail to view.
void PinWhetherOne(SymInt size) {
  if (size.is_constant()) return;
  TM_CHECK(Example(size) == 1 ? size == 1 : size != 1, "the size ", size, " must not be 1");
}

Tensor Kron(const Tensor& self, const Tensor& other) {
  const int64_t rank = std::max(self.rank(), other.rank());
  const auto size = [&](const Tensor& a, int64_t back) {
    return back > a.rank() ? 1 : a.size(-back);
  };
  Shape blocks;
  Shape within;
  Shape shape;
  for (int64_t back = rank; back > 0; --back) {
    blocks.insert(blocks.end(), {size(self, back), 1});
    within.insert(within.end(), {1, size(other, back)});
    shape.push_back(size(self, back) * size(other, back));
  }
  if (!IsContiguous(self) || !IsContiguous(other)) {
    for (const SymInt each : Joined(self.shape(), other.shape())) PinWhetherOne(each);
  }
  const Tensor left = clang::reshape(self, blocks);
  const Tensor product = left * clang::reshape(other, within);
  TM_CHECK(ViewStrides(product, shape) || ViewStrides(product, shape, Guard),
           "the operands' dimensions must be stored in the same order: call .contiguous() on both");
  return clang::reshape(product, shape);
}

Tensor VecDot(const Tensor& x, const Tensor& y, int64_t dim) {
  CheckInexact(x.dtype(), "x");
  CheckSameDType(x, y, "x and y");
  CheckDType(x.dtype(), kInexacts, "x");
  if (x.rank() == 1 && y.rank() == 1) return vdot(x, y);
  return clang::convert(sum(clang::conj(clang::Widen(x)) * clang::Widen(y), Ints{dim}), x.dtype());
}

Tensor CrossAlong(const Tensor& self, const Tensor& other, int64_t dim) {
  TM_CHECK(self.rank() == other.rank(), "the operands must have the same rank, not ", self.rank(),
           " and ", other.rank());
  TM_CHECK(Require(self.size(dim) == 3) && Require(other.size(dim) == 3), "dimension ", dim,
           " must have size 3, and has ", self.size(dim), " and ", other.size(dim));
  CheckSameDType(self, other, "the operands");
  const Tensor a = clang::Widen(self);
  const Tensor b = clang::Widen(other);
  const Tensor next = clang::constant({1, 2, 0}, {3}, kInt64, self.device());
  const auto turned = [&](const Tensor& x) { return clang::take(x, dim, next); };
  const Tensor forward = a * turned(b);
  return clang::convert(turned(forward - turned(a) * b), self.dtype());
}

Tensor Cross(const Tensor& self, const Tensor& other, std::optional<int64_t> dim) {
  for (int64_t i = 0; !dim && i < self.rank(); ++i) {
    if (Guard(self.size(i) == 3)) dim = i;
  }
  TM_CHECK(dim.has_value(), "no dimension of input has size 3");
  return CrossAlong(self, other, *dim);
}

Tensor Bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const MaybeTensor& bias) {
  CheckRank(weight, 3, "weight");
  TM_CHECK(input1.rank() == input2.rank(), "input1 and input2 must have the same rank");
  TM_CHECK(Require(input1.size(-1) == weight.size(1)) && Require(input2.size(-1) == weight.size(2)),
           "the inputs have ", input1.size(-1), " and ", input2.size(-1),
           " features, and weight expects ", weight.size(1), " and ", weight.size(2));
  const SymInts batch = input1.shape().first(input1.rank() - 1);
  TM_CHECK(Equal(batch, input2.shape().first(batch.size())),
           "input1 and input2 may differ only in their last dimension");
  TM_CHECK(!bias || Require(bias->size(0) == weight.size(0)),
           "bias must have an entry for each of ", "the ", weight.size(0), " output features");
  if (bias) CheckSameDType(weight, *bias, "weight and bias");
  const Tensor partial = TensorDotOver(input1, weight, {-1}, {1});
  Tensor product = clang::squeeze(matmul(partial, clang::unsqueeze(input2, {-1})), {-1});
  // Autocast lowers the products, and eager adds them up in the dtype of input1.
  product = clang::convert(product, input1.dtype());
  return bias ? product + *bias : product;
}

Tensor Trilinear(const Tensor& i1, const Tensor& i2, const Tensor& i3, Ints expand1, Ints expand2,
                 Ints expand3, Ints sumdim, int64_t /*unroll_dim*/) {
  CheckSameDType(i1, i2, "the operands");
  CheckSameDType(i1, i3, "the operands");
  const Tensor first = clang::Widen(clang::unsqueeze(i1, expand1));
  const Tensor pair = first * clang::unsqueeze(i2, expand2);
  return clang::convert(clang::sum(pair * clang::unsqueeze(i3, expand3), sumdim), i1.dtype());
}

// Multiplies a chain of matrices with the bracketing that is cheapest at typical sizes.
class Chain {
 public:
  explicit Chain(Tensors matrices)
      : matrices_(matrices), plans_(matrices.size(), std::vector<Plan>(matrices.size())) {
    for (size_t length = 1; length < matrices.size(); ++length) {
      for (size_t last = length; last < matrices.size(); ++last) Choose(last - length, last);
    }
  }

  Tensor Multiply(size_t first, size_t last) const {
    if (first == last) return matrices_[first];
    const size_t split = plans_[first][last].split;
    const Tensor left = Multiply(first, split);
    return mm(left, Multiply(split + 1, last));
  }

 private:
  struct Plan {
    double cost = 0;
    // The last matrix of the left factor.
    size_t split = 0;
  };

  void Choose(size_t first, size_t last) {
    const double area = Typical(matrices_[first].size(0)) * Typical(matrices_[last].size(1));
    for (size_t split = first; split < last; ++split) {
      const double cost = plans_[first][split].cost + plans_[split + 1][last].cost +
                          area * Typical(matrices_[split].size(1));
      if (split == first || cost < plans_[first][last].cost) plans_[first][last] = {cost, split};
    }
  }

  Tensors matrices_;
  std::vector<std::vector<Plan>> plans_;
};

Tensor MultiDot(Tensors tensors) {
  TM_CHECK(tensors.size() >= 2, "there must be at least two tensors");
  TensorList chain(tensors.begin(), tensors.end());
  Dims added;
  if (chain.front().rank() == 1) {
    chain.front() = clang::unsqueeze(chain.front(), {0});
    added.push_back(0);
  }
  if (chain.back().rank() == 1) {
    chain.back() = clang::unsqueeze(chain.back(), {1});
    added.push_back(1);
  }
  for (size_t i = 0; i < chain.size(); ++i) {
    TM_CHECK(chain[i].rank() == 2, "tensor ", i, " has shape ", chain[i].shape(),
             ": each must be a matrix, though the first and last may be vectors");
    CheckSameDType(chain[0], chain[i], "the tensors");
    TM_CHECK(i == 0 || Require(chain[i - 1].size(1) == chain[i].size(0)), "tensors ", i - 1,
             " and ", i, " cannot be multiplied: their shapes are ", tensors[i - 1].shape(),
             " and ", tensors[i].shape());
  }
  return clang::squeeze(Chain(chain).Multiply(0, chain.size() - 1), added);
}

Tensor ChainMatmul(Tensors matrices) {
  TM_CHECK(!matrices.empty(), "there must be at least one matrix");
  for (const Tensor& matrix : matrices) CheckRank(matrix, 2, "each matrix");
  return matrices.size() == 1 ? clang::clone(matrices[0]) : MultiDot(matrices);
}

Tensor MatrixPower(const Tensor& self, int64_t n) {
  CheckSquare(self, "input");
  if (n == 1) return clang::clone(self, MemoryFormat::kContiguous);
  if (n == 0) {
    CheckDType(self.dtype(), kCommonDTypes | kFloat8s);
    const Tensor rows = clang::positions(self.shape(), -2, self.device());
    const Tensor ones = clang::eq(rows, clang::positions(self.shape(), -1, self.device()));
    const Tensor identity = clang::expand(clang::convert(ones, self.dtype()), self.shape());
    return clang::clone(Replacing(self, identity), MemoryFormat::kContiguous);
  }
  Tensor square = n < 0 ? linalg_inv(self) : self;
  Tensor result;
  for (; n != 0; n /= 2) {
    if (n % 2 != 0) result = result.defined() ? matmul(result, square) : square;
    if (n / 2 != 0) square = matmul(square, square);
  }
  return result;
}

Tensor MatrixDiagonal(const Tensor& a, SymInt offset, int64_t dim1, int64_t dim2) {
  return clang::diagonal(a, offset, dim1, dim2);
}

// The powers 0 to n - 1 of each element, along a new last dimension.
Tensor Powers(const Tensor& x, SymInt n) {
  const Tensor first = clang::eq(clang::Iota(n, x.device()), 0);
  return cumprod(clang::where(first, 1, clang::unsqueeze(x, {-1})), -1);
}

Tensor Vander(const Tensor& x, std::optional<SymInt> n, bool increasing) {
  CheckRank(x, 1, "x");
  TM_CHECK(n.value_or(0) >= 0, "N (", n, ") must not be negative");
  Tensor powers = Powers(x, n.value_or(x.size(0)));
  return increasing ? powers : clang::flip(powers, {1});
}

Tensor LinalgVander(const Tensor& x, std::optional<SymInt> n) {
  const Tensor vectors = AtLeastVector(x);
  const SymInt columns = n.value_or(vectors.size(-1));
  TM_CHECK(columns > 1, "there must be at least 2 columns, not ", columns);
  return Powers(vectors, columns);
}

constexpr Trait kExact = kOut | kExactOut;

// With a 0-d operand it only multiplies.
void CheckInnerOnCuda(Values args) {
  const Tensor& self = args[0].tensor();
  TM_CHECK_AS(kNotImplemented,
              !IsInteger(self.dtype()) || self.rank() == 0 || args[1].tensor().rank() == 0,
              "CUDA has no matrix product of ", self.dtype(), ": convert the operands");
}

}  // namespace

TM_TORCH_FAMILY(contractions);

TM_OP(tensordot, TensorDot, "tensordot(a, b, dims=2)", kExact);
TM_OP(tensordot_dims, TensorDotOver, "tensordot.dims(self, other, dims_self, dims_other)", kExact);
TM_OP(inner, Inner, "inner(self, other)", kMethod | kExact | kOwnLayout);
TM_OP(kron, Kron, "kron(self, other)", kMethod | kOut | kOwnLayout);
TM_OP(linalg_vecdot, VecDot, "linalg::vecdot(x, y, *, dim=-1)", kExact);
TM_OP(linalg_cross, CrossAlong, "linalg::cross(self, other, *, dim=-1)", kExact, kNumbers);
TM_OP(cross, Cross, "cross(self, other, dim=None)", kMethod | kExact, kNumbers);

TM_OP(bilinear, Bilinear, "bilinear(input1, input2, weight, bias=None)", kFunctional);
TM_OP(trilinear, Trilinear,
      "_trilinear(i1, i2, i3, expand1, expand2, expand3, sumdim, unroll_dim=1)", kPlain, kNumbers);

TM_OP(linalg_multi_dot, MultiDot, "linalg::multi_dot(tensors)", kExact);
TM_OP(chain_matmul, ChainMatmul, "chain_matmul(*matrices)", kExact | kOwnLayout);

TM_OP(matrix_power, MatrixPower, "matrix_power(self, n)", kMethod | kExact | kOwnLayout);
TM_OP(linalg_diagonal, MatrixDiagonal, "linalg::diagonal(A, *, offset=0, dim1=-2, dim2=-1)", kView);
TM_OP(vander, Vander, "vander(x, N=None, increasing=False)", kPlain, kCommonDTypes);
TM_OP(linalg_vander, LinalgVander, "linalg::vander(x, *, N=None)", kPlain,
      kInts | kWideUnsigned | kLapackTypes);

TM_ALIAS("linalg::matrix_power", "matrix_power");

TM_RULE(AutocastRules, {.accelerator = Cast::kWidest}, inner, tensordot, tensordot_dims, cross,
        bilinear);
TM_RULE(AutocastRules, Everywhere(Cast::kLower), linalg_vecdot);
TM_RULE(AutocastRules, {.accelerator = Cast::kLower}, linalg_multi_dot, chain_matmul);
TM_RULE(CudaRules, {.check = CheckInnerOnCuda}, inner);
TM_RULE(CudaRules, {.lacks = kInts}, tensordot, tensordot_dims, bilinear);
// Eager stores its cumulative products in the dtype of the input.
TM_RULE(AutocastRules, {.accelerator = Cast::kNever}, vander);

}  // namespace tensormeta::torch
