// The functions that a sample may give for a graph, written fn(name).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::opinfo {

class SampleFunction final : public Object {
 public:
  // Raises ValueError if there is none of that name.
  explicit SampleFunction(std::string_view name);

  // It takes any number of tensors, gives a list of them, and leaves no node of its own.
  const OpBase& op() const { return *op_; }
  void Describe(std::string& out) const override;

 private:
  const OpBase* op_;
};

// Calls an op that takes graphs, recording those from the functions among `args`. Nothing for
// other ops.
std::optional<Value> CallWithFunctions(const OpBase& op, Values args);

}  // namespace tensormeta::opinfo
