#include "tensormeta/torch_ops/rearrange.h"

#include <algorithm>

#include "cuda_rules.h"
#include "family.h"
#include "nested/rules.h"
#include "regroup.h"
#include "tensormeta/torch_ops/joins.h"

namespace tensormeta::torch {
namespace {

void CheckRankAtLeast(const Tensor& self, int64_t rank) {
  TM_CHECK(self.rank() >= rank, "the input must have at least ", rank,
           rank == 1 ? " dimension" : " dimensions");
}

// Eager copies whole runs of any dtype, and reverses a run of the common ones alone.
Tensor Flip(const Tensor& self, Ints dims) {
  if (!kCommonDTypes.Has(self.dtype()) && Provable(self.numel() > 1)) {
    const int64_t inner = DimOrder(self).back();
    if (!self.stride(inner).Is(1) || Contains(SortedDims(dims, self.rank()), inner))
      CheckDType(self.dtype(), kCommonDTypes);
  }
  return clang::flip(self, dims);
}

template <int64_t kDim>
Tensor FlipDim(const Tensor& self) {
  CheckRankAtLeast(self, kDim + 1);
  return Flip(self, {kDim});
}

Tensor RollDim(const Tensor& a, SymInt shift, int64_t dim) {
  const SymInt size = a.size(dim);
  const SymInt cut = Mod(-shift, Max(size, 1));
  return cat({clang::slice(a, dim, cut), clang::slice(a, dim, 0, cut)}, dim);
}

Tensor Roll(const Tensor& self, SymInts shifts, Ints dims) {
  TM_CHECK(!shifts.empty() && shifts.size() == std::max<size_t>(dims.size(), 1), "shifts ", shifts,
           " must have an entry for each of dims ", dims, ", or one alone to roll all elements");
  if (dims.empty()) return Regrouped(RollDim(Flattened(self), shifts[0], 0), self.shape());
  if (Provable(self.numel() == 0)) return self;
  Tensor rolled = self;
  for (size_t i = 0; i < dims.size(); ++i) rolled = RollDim(rolled, shifts[i], dims[i]);
  return rolled;
}

Tensor Rot90(const Tensor& self, int64_t k, Ints dims) {
  TM_CHECK(dims.size() == 2, "dims ", dims, " must name the 2 dimensions of a plane");
  CheckRankAtLeast(self, 2);

  const Dims plane = CanonicalDims(dims, self.rank());
  const int64_t turns = Mod(k, 4).word();
  if (turns == 0) return clang::clone(self, MemoryFormat::kContiguous);
  if (turns == 2) return Flip(self, plane);
  return clang::transpose(Flip(self, {plane[turns == 1 ? 1 : 0]}), plane[0], plane[1]);
}

// Each repeated dimension gets a broadcast one in front of it, and then the two merge.
Tensor Repeat(const Tensor& self, SymInts repeats) {
  const int64_t added = std::ssize(repeats) - self.rank();
  TM_CHECK(added >= 0, "repeats ", repeats, " must have an entry for each of the input's ",
           self.rank(), " dimensions: tile takes fewer");
  Dims inserted;
  Shape tiled;
  Shape shape;
  for (int64_t dim = 0; dim < std::ssize(repeats); ++dim) {
    const SymInt size = dim < added ? 1 : self.size(dim - added);
    const SymInt count = size.Is(0) ? 1 : repeats[dim];
    TM_CHECK(count >= 0, "repeats ", repeats, " must not be negative");
    if (dim < added || !count.Is(1)) {
      inserted.push_back(std::ssize(tiled));
      tiled.push_back(count);
    }
    if (dim >= added) tiled.push_back(size);
    shape.push_back(count * size);
  }
  const Tensor copies = clang::expand(clang::unsqueeze(self, inserted), tiled);
  return Regrouped(clang::clone(copies, MemoryFormat::kContiguous), shape);
}

Tensor Tile(const Tensor& self, SymInts dims) {
  const Shape ones(std::max<int64_t>(self.rank() - std::ssize(dims), 0), 1);
  return Repeat(self, Joined(ones, dims));
}

// Splits the dimensions from `first` on into `parts`, reorders those, and merges them as `merged`.
Tensor Shuffled(const Tensor& a, int64_t first, SymInts parts, Ints order, SymInts merged) {
  const SymInts batch = a.shape().first(first);
  Dims dims = DimRange(0, first);
  for (const int64_t part : order) dims.push_back(first + part);
  return Regrouped(clang::permute(Regrouped(a, Joined(batch, parts)), dims), Joined(batch, merged));
}

void CheckPixels(const Tensor& self, SymInt factor) {
  CheckRankAtLeast(self, 3);
  TM_CHECK(factor > 0, "the factor (", factor, ") must be positive");
  TM_CHECK(SuggestedFormat(self) != MemoryFormat::kChannelsLast3d,
           "the input must not be in channels_last_3d format: call .contiguous() first");
}

Tensor PixelShuffle(const Tensor& self, SymInt factor) {
  CheckPixels(self, factor);
  TM_CHECK(Mod(self.size(-3), factor * factor) == 0, "the channels (", self.size(-3),
           ") must be a multiple of the square of upscale_factor, ", factor * factor);
  const SymInt channels = FloorDiv(self.size(-3), factor * factor);
  const SymInt height = self.size(-2);
  const SymInt width = self.size(-1);
  return Shuffled(self, self.rank() - 3, {channels, factor, factor, height, width}, {0, 3, 1, 4, 2},
                  {channels, height * factor, width * factor});
}

Tensor PixelUnshuffle(const Tensor& self, SymInt factor) {
  CheckPixels(self, factor);
  TM_CHECK(Require(Mod(self.size(-2), factor) == 0) && Require(Mod(self.size(-1), factor) == 0),
           "the height (", self.size(-2), ") and width (", self.size(-1),
           ") must be multiples of downscale_factor, ", factor);
  // Eager leaves an empty input in its old shape.
  if (Provable(self.numel() == 0)) return self;
  const SymInt channels = self.size(-3);
  const SymInt height = FloorDiv(self.size(-2), factor);
  const SymInt width = FloorDiv(self.size(-1), factor);
  return Shuffled(self, self.rank() - 3, {channels, height, factor, width, factor}, {0, 2, 4, 1, 3},
                  {channels * factor * factor, height, width});
}

Tensor ChannelShuffle(const Tensor& self, SymInt groups) {
  CheckRankAtLeast(self, 3);
  TM_CHECK(Require(groups > 0) && Require(Mod(self.size(1), groups) == 0), "groups (", groups,
           ") must be a positive divisor of the channels (", self.size(1), ")");
  const Shape parts = Joined({groups, FloorDiv(self.size(1), groups)}, self.shape().subspan(2));
  Dims order = DimRange(0, std::ssize(parts));
  std::swap(order[0], order[1]);
  return Shuffled(self, 1, parts, order, self.shape().subspan(1));
}

constexpr Trait kShuffles = kFunctional | kKeepsFormat;

}  // namespace

TM_TORCH_FAMILY(rearrange);

TM_OP(flip, Flip, "flip(self, *dims)", kMethod | kOwnLayout);
TM_OP(fliplr, FlipDim<1>, "fliplr(self)", kMethod | kOwnLayout);
TM_OP(flipud, FlipDim<0>, "flipud(self)", kMethod | kOwnLayout);
TM_OP(roll, Roll, "roll(self, shifts, dims=[])", kMethod | kOwnLayout);
TM_OP(rot90, Rot90, "rot90(self, k=1, dims=[0, 1])", kMethod | kOwnLayout);
TM_OP(repeat, Repeat, "Tensor::repeat(self, *repeats)");
TM_OP(tile, Tile, "tile(self, *dims)", kMethod);
TM_OP(pixel_shuffle, PixelShuffle, "pixel_shuffle(self, upscale_factor)", kShuffles, kCommonDTypes);
TM_OP(pixel_unshuffle, PixelUnshuffle, "pixel_unshuffle(self, downscale_factor)", kShuffles,
      kCommonDTypes);
TM_OP(channel_shuffle, ChannelShuffle, "channel_shuffle(self, groups)", kShuffles, kCommonDTypes);
TM_OP(native_channel_shuffle, ChannelShuffle, "native_channel_shuffle(self, groups)", kShuffles,
      kCommonDTypes);

TM_RULE(NestedRules, nested::AlongDim, flip);
TM_RULE(CudaRules, {.order = Order::kRowMajor}, pixel_shuffle, pixel_unshuffle);

}  // namespace tensormeta::torch
