// The answers to recent calls outside any trace, which a model's equal layers ask for again.
//
// An op's result follows from the Context and from its arguments' types, so both are the key,
// whole. Whatever has more to it is left out: symbols, known values, gradients, aliased operands,
// writes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "tensormeta/meta/registry.h"

namespace tensormeta::python {

// One call. Python's lock guards the table behind it.
class CallMemo {
 public:
  static bool Suits(const OpBase& op);

  // A new tensor like the last answer, or none.
  Tensor Recall(const OverloadSet& function, Values positional, absl::Span<const Keyword> keywords);
  // A call is stored on its second sight, so that ever new shapes cost little.
  void Note(const OpBase& op, const Value& result) {
    if (is_repeated_) Store(Suits(op) ? result : Value());
  }

 private:
  static constexpr size_t kMostWords = 96;
  static constexpr size_t kMostTensors = 8;

  bool Add(const Value& value);
  bool Add(const Tensor& tensor);
  bool Add(const Index& index);
  bool Add(SymInts sizes);
  bool Add(std::string_view text);
  template <class... Word>
  bool AddWords(Word... words);
  void Store(const Value& result);

  // Only the first `size_` and `tensor_count_` are set.
  std::array<int64_t, kMostWords> words_;
  std::array<const Tensor*, kMostTensors> tensors_;
  size_t size_ = 0;
  size_t tensor_count_ = 0;
  uint64_t hash_ = 0;
  bool is_repeated_ = false;
};

}  // namespace tensormeta::python
