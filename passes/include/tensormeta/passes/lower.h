// Replaces nodes by their decompositions, until a layer is reached or a backend accepts them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta {

// A backend's answer for one node.
struct Verdict {
  Verdict(bool is_accepted) : accepted(is_accepted) {}
  // A string would otherwise convert to `true`.
  Verdict(const char*) = delete;
  static Verdict Refuse(std::string why) {
    Verdict verdict(false);
    verdict.reason = std::move(why);
    return verdict;
  }

  bool accepted;
  std::string reason;
};

using Backend = absl::FunctionRef<Verdict(const Node&)>;

// A node that the backend refused and that has no decomposition.
struct Refusal {
  const Node* node = nullptr;
  // The call that it is part of, at the top level or that of a graph.
  const Node* call = nullptr;
  std::string reason;
};

// Leaves of the layers above stay as they are. The graphs of a node that stays are lowered too.
Trace Lower(const Trace& trace, Layer layer);
// Raises UnsupportedError, which lists them, if there are refusals.
Trace Lower(const Trace& trace, Backend backend);
// Everything in the trace that the backend lacks, in order.
std::vector<Refusal> FindRefusals(const Trace& trace, Backend backend);

// The op with its operands, the user's call and line, and the reason.
void AppendTo(std::string& out, const Refusal& refusal);

}  // namespace tensormeta
