// What is known about testing each op: its samples, its error inputs and how to compare results.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensormeta/meta/dtype.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {
struct OverloadSet;
}

namespace tensormeta::opinfo {

// How the values of one result are compared with the reference's.
enum class Comparison : uint8_t {
  kClose,
  // Random or unspecified.
  kIgnored,
  // By magnitude, as eigenvectors are.
  kUpToSign,
  // Only if the first operand has no equal elements.
  kUnlessTied,
};

struct WrittenError {
  ErrorKind kind;
  std::string call;
  std::string fragment;
};

// Cases that are left out of sweeps: those that have every one of the space-separated tags. If a
// tag names a check, they are left out of that check alone.
struct Waiver {
  std::string tags;
  std::string reason;
  // One of those cases, on which the op differs from eager. Empty if eager gives nothing to
  // compare with.
  std::string call;
};

struct OpInfo {
  Comparison ComparisonOf(size_t result) const {
    return result < comparisons.size() ? comparisons[result] : other_comparisons;
  }

  // "add", "nn.functional.softmax", "view", "getitem", "prims.where".
  std::string name;
  // The stem of the file that defines it.
  std::string family;
  // The op, if the registry does not have it under that name.
  const OverloadSet* overloads = nullptr;

  // Calls in the notation of docs/writing-opinfos.md. A sample is valid in some dtype; an edge may
  // not be.
  std::vector<std::string> samples;
  std::vector<std::string> edges;
  std::vector<WrittenError> errors;
  std::vector<Waiver> waivers;

  // In place of those that the op declares.
  std::optional<DTypeSet> dtypes;
  // The positions at which eager takes a number for a tensor.
  std::vector<int> number_positions;
  // For a prim or clang op, the torch op that computes the same values.
  std::string like;

  std::vector<Comparison> comparisons;
  Comparison other_comparisons = Comparison::kClose;
  // Multiplies the tolerance of each dtype.
  double tolerance = 1;
  // Whether each result depends on one element of each operand, and is defined for any of them.
  bool elementwise = false;
  // Whether the results must be eager's very values, with the signs of its zeros.
  bool exact = false;
};

// Sorted by name. Registers the ops on first use.
const std::vector<OpInfo>& AllOpInfos();
// Null if there is no such name.
const OpInfo* FindOpInfo(std::string_view name);

}  // namespace tensormeta::opinfo
