// What can stand between the brackets of `tensor[...]`.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/types/span.h"
#include "tensormeta/meta/sym_int.h"
#include "tensormeta/meta/tensor.h"

namespace tensormeta {

struct Slice {
  std::optional<SymInt> start;
  std::optional<SymInt> stop;
  SymInt step = 1;
};

struct Index {
  enum Kind : uint8_t { kNewAxis, kEllipsis, kInteger, kBoolean, kSlice, kTensor };

  // For kNewAxis, which is Python's None, and kEllipsis.
  Index(Kind marker) : kind(marker) {}
  template <std::integral T>
  Index(T value) : kind(std::same_as<T, bool> ? kBoolean : kInteger), integer(value) {}
  Index(SymInt value) : kind(kInteger), integer(value) {}
  Index(const Slice& value) : kind(kSlice), slice(value) {}
  Index(Tensor value) : kind(kTensor), tensor(std::move(value)) {}

  Kind kind;
  // Of kBoolean, 0 or 1.
  SymInt integer;
  Slice slice;
  Tensor tensor;
};

using Indices = absl::Span<const Index>;

void AppendTo(std::string& out, const Index& index);

}  // namespace tensormeta
