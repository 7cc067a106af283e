// The variants of a sample that are meant to stay valid.
#include "tensormeta/opinfo/variants.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "attributes.h"
#include "editing.h"
#include "random.h"
#include "tensormeta/meta/text.h"

namespace tensormeta::opinfo {
namespace {

constexpr int64_t kOffset = 3;
// Larger tensors are there to test limits, and are left as they are.
constexpr int64_t kLargestSize = 1 << 16;

Dims RowMajorOrder(int64_t rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

void Permute(TensorSpec& spec) {
  if (spec.rank() < 2) return;
  spec.layout.order = RowMajorOrder(spec.rank());
  std::ranges::reverse(spec.layout.order);
}

void Expand(TensorSpec& spec, int64_t dim) {
  if (dim < spec.rank() && !spec.domain.relates_elements()) spec.layout.expanded = dim;
}

void AddLayouts(const Sample& sample, Edits& edits) {
  // Changes the tensors from `first` to just before `last`.
  const auto add = [&](std::string_view variant, size_t first, size_t last, auto change) {
    edits.Edit(variant, [&](Sample& copy) {
      for (size_t i = first; i < std::min(last, copy.tensors.size()); ++i) {
        if (HasFreeLayout(sample, i)) change(copy.tensors[i]);
      }
    });
  };
  const auto channels_last = [](TensorSpec& spec) {
    if (spec.rank() == 4 || spec.rank() == 5) spec.layout.order = ChannelsLastOrder(spec.rank());
  };
  const size_t count = sample.tensors.size();
  add("permuted", 0, count, Permute);
  add("permuted", 0, 1, Permute);
  add("permuted", 1, count, Permute);
  add("stepped", 0, count, [](TensorSpec& spec) { spec.layout.step = 2; });
  add("offset", 0, count, [](TensorSpec& spec) { spec.layout.offset = kOffset; });
  add("expanded", 0, 1, [](TensorSpec& spec) { Expand(spec, 0); });
  add("expanded", 1, count, [](TensorSpec& spec) { Expand(spec, 0); });
  add("channels-last", 0, count, channels_last);
  add("channels-last", 0, 1, channels_last);
  add("conj", 0, 1, [](TensorSpec& spec) { spec.conj = IsComplex(spec.dtype); });
  add("grad", 0, 1, [](TensorSpec& spec) { spec.requires_grad = IsInexact(spec.dtype); });
}

void AddSizes(const Sample& sample, Edits& edits) {
  for (const int64_t size : SizesOf(sample)) {
    edits.Add("empty", Resized(sample, {{size, 0}}));
    edits.Add("size-1", Resized(sample, {{size, 1}}));
  }
  if (HasBoundValues(sample)) return;
  edits.Edit("0-d", [&](Sample& copy) {
    for (size_t i = 0; i < copy.tensors.size(); ++i) {
      TensorSpec& spec = copy.tensors[i];
      if (HasFreeLayout(sample, i) && spec.shape == sample.tensors[0].shape) Reshape(spec, {});
    }
  });
}

// Gives the last of the swept tensors a dtype of its own.
void AddMixedDTypes(const Sample& sample, Edits& edits) {
  if (std::ranges::count(sample.tensors, true, &TensorSpec::swept) < 2) return;
  size_t last = sample.tensors.size() - 1;
  while (!sample.tensors[last].swept) --last;
  if (!HasFreeLayout(sample, last)) return;
  std::array dtypes = {kFloat64, kInt32, kBFloat16, kUInt8, kComplex64, kBool};
  Random(sample.seed, sample.dtype).Shuffle(dtypes);
  for (const DType dtype : {dtypes[0], dtypes[1]}) {
    edits.Edit("mixed", [&](Sample& copy) { copy.tensors[last].dtype = dtype; });
  }
}

// An integer and a fraction that the domain holds, if it holds any.
std::vector<Scalar> NumbersIn(const Domain& domain) {
  const double low = domain.low.value_or(-HUGE_VAL);
  const double high = domain.high.value_or(HUGE_VAL);
  std::vector<Scalar> numbers;
  if (domain.below || !domain.values.empty()) return numbers;
  const double whole = std::clamp(2.0, std::ceil(low), std::max(std::ceil(low), std::floor(high)));
  if (whole <= high) numbers.emplace_back(static_cast<int64_t>(whole));
  if (!domain.whole) numbers.emplace_back(std::clamp(0.5, low, high));
  return numbers;
}

void AddNumbers(const Sample& sample, Edits& edits) {
  if (sample.tensors.size() < 2) return;
  for (size_t position = 0; position < sample.arguments.size(); ++position) {
    const Argument& argument = sample.arguments[position];
    if (argument.kind != Argument::kTensor || !argument.keyword.empty()) continue;
    const TensorSpec& spec = sample.tensors[argument.tensor];
    if (!spec.swept) continue;
    for (const Scalar& number : NumbersIn(spec.domain)) {
      edits.Edit(Text("number-", position),
                 [&](Sample& copy) { copy.arguments[position] = {.constant = number}; });
    }
  }
}

bool HasListOfIndices(Sample sample) {
  bool found = false;
  ForEachArgument(sample, [&](Argument& argument) {
    found |=
        argument.kind == Argument::kList && std::ranges::any_of(argument.items, &Argument::is_int);
  });
  return found;
}

// Whether the values of an integer tensor would still suit the sample at other sizes.
bool FollowsSizes(const TensorSpec& spec, const std::vector<int64_t>& sizes) {
  const Domain& domain = spec.domain;
  if (domain.below) return !domain.low && std::ranges::count(sizes, *domain.below) > 0;
  return spec.swept || !IsInteger(spec.dtype) ||
         (!domain.low && !domain.high && domain.values.empty());
}

TensorSpec SpecOfResult(const Tensor& result) {
  TensorSpec spec{.dtype = result.dtype(), .swept = false, .device = result.device()};
  for (const SymInt size : result.shape()) {
    if (!size.is_constant()) return {.shape = {0}, .dtype = spec.dtype, .swept = false};
    spec.shape.push_back(size.word());
  }
  return spec;
}

void RandomLayout(TensorSpec& spec, Random& random) {
  spec.layout = {};
  if (spec.rank() > 1 && random.OneIn(2)) {
    spec.layout.order = RowMajorOrder(spec.rank());
    random.Shuffle(spec.layout.order);
  }
  if (random.OneIn(4)) spec.layout.step = 2;
  if (random.OneIn(3)) spec.layout.offset = 1 + random.Below(7);
  if (random.OneIn(8)) Expand(spec, random.Below(3));
}

}  // namespace

std::vector<int64_t> SizesOf(const Sample& sample) {
  std::vector<int64_t> sizes;
  const auto add = [&](int64_t size) {
    if (size > 1 && size <= kLargestSize && std::ranges::count(sizes, size) == 0) {
      sizes.push_back(size);
    }
  };
  for (const TensorSpec& spec : sample.tensors) std::ranges::for_each(spec.shape, add);
  Sample copy = sample;
  ForEachArgument(copy, [&](Argument& argument) {
    if (argument.is_size) add(argument.constant.integer());
  });
  return sizes;
}

std::optional<Sample> Resized(const Sample& sample, const std::map<int64_t, int64_t>& changes) {
  const auto changed = [&](int64_t size) {
    const auto found = changes.find(size);
    return found == changes.end() ? size : found->second;
  };
  if (HasListOfIndices(sample)) return std::nullopt;
  const std::vector<int64_t> sizes = SizesOf(sample);
  Sample resized = sample;
  for (size_t i = 0; i < sample.tensors.size(); ++i) {
    TensorSpec& spec = resized.tensors[i];
    if (!FollowsSizes(spec, sizes)) return std::nullopt;
    std::ranges::transform(spec.shape, spec.shape.begin(), changed);
    const bool pinned = !HasFreeLayout(sample, i) || spec.domain.values.size() > 1;
    if (pinned && spec.shape != sample.tensors[i].shape) return std::nullopt;
    if (std::optional<int64_t>& below = spec.domain.below) {
      below = changed(*below);
      const int64_t needed = spec.domain.unique ? spec.numel() : std::min<int64_t>(spec.numel(), 1);
      if (*below < needed) return std::nullopt;
    }
  }
  ForEachArgument(resized, [&](Argument& argument) {
    if (argument.is_size) argument.constant = changed(argument.constant.integer());
  });
  return resized;
}

std::vector<Sample> Variants(const Sample& sample) {
  Edits edits(sample);
  AddLayouts(sample, edits);
  AddSizes(sample, edits);
  AddMixedDTypes(sample, edits);
  AddNumbers(sample, edits);
  return edits.Take();
}

std::vector<Sample> OutVariants(const Sample& sample, const Value& result) {
  Edits edits(sample);
  const auto add = [&](std::string_view variant, auto change) {
    edits.Edit(variant, [&](Sample& copy) {
      Argument out{.kind = Argument::kTuple};
      ForEachTensor(result, [&](const Tensor& tensor) {
        out.items.push_back({.kind = Argument::kTensor, .tensor = copy.tensors.size()});
        copy.tensors.push_back(SpecOfResult(tensor));
        change(copy.tensors.back(), out.items.size() == 1);
      });
      copy.arguments.push_back(result.is_tensor() ? out.items[0] : out);
      copy.arguments.back().keyword = "out";
    });
  };
  add("out-exact", [](TensorSpec& /*spec*/, bool /*first*/) {});
  add("out-resized", [](TensorSpec& spec, bool /*first*/) { spec.shape = {0}; });
  add("out-permuted", [](TensorSpec& spec, bool /*first*/) {
    Permute(spec);
    spec.layout.offset = kOffset;
  });
  add("out-wider", [](TensorSpec& spec, bool first) {
    if (first) spec.dtype = IsComplex(spec.dtype) ? kComplex128 : kFloat64;
  });
  add("out-narrower", [](TensorSpec& spec, bool first) {
    if (first) spec.dtype = kInt16;
  });
  return edits.Take();
}

Sample RandomCall(const Sample& sample, uint64_t seed) {
  Random random(seed, sample.seed);
  std::map<int64_t, int64_t> changes;
  for (const int64_t size : SizesOf(sample)) {
    if (random.OneIn(2)) changes[size] = 1 + random.Below(size + 2);
  }
  Sample call = Resized(sample, changes).value_or(sample);
  for (size_t i = 0; i < call.tensors.size(); ++i) {
    if (HasFreeLayout(call, i)) RandomLayout(call.tensors[i], random);
  }
  if (!HasBoundValues(call) && !HasListOfIndices(call)) {
    ForEachArgument(call, [&](Argument& argument) {
      const bool small = argument.is_int() && argument.constant.integer() > -kLargestSize &&
                         argument.constant.integer() < kLargestSize;
      if (small && !argument.is_size && random.OneIn(4)) {
        argument.constant = argument.constant.integer() + (random.OneIn(2) ? 1 : -1);
      }
    });
  }
  call.variant = "random";
  call.seed = random.Next();
  return call;
}

}  // namespace tensormeta::opinfo
