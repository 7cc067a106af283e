// Finds ops by the names that Python uses, and chooses among overloads.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "tensormeta/meta/op.h"

namespace tensormeta {

// What one name calls.
struct OverloadSet {
  // The first overload that the arguments fit. Raises TypeError if there is none.
  const OpBase& Resolve(Values positional, absl::Span<const Keyword> keywords = {}) const;
  // Resolves, binds and calls. A call that fails records nothing.
  Value Call(Values positional, absl::Span<const Keyword> keywords = {}) const;

  std::string path;
  std::vector<const OpBase*> overloads;
  // If it has no overloads: why the call is not supported, and what to use.
  std::string refusal;
};

// Paths are "prims.add", "clang.add", "torch.add", "torch.nn.functional.relu", "Tensor.add" and
// "aten.add". Safe to use from several threads, and what it returns lives as long as it does.
class Registry {
 public:
  // Holds the built-in layers once their RegisterOps has been called.
  static Registry& Global();

  Registry();
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;
  ~Registry();

  // Adds each op under all the paths that its scope and traits give it, then the aliases and
  // refusals, whose targets may be in any of `families`. Adding an op again does nothing.
  void Add(absl::Span<const OpFamily* const> families);
  const OpBase& Add(std::unique_ptr<OpBase> op);

  // Null if there is no such name.
  const OverloadSet* Find(std::string_view path) const;
  // Raises UnsupportedError if there is no such name.
  const OverloadSet& Get(std::string_view path) const;

  // Sorted by path.
  std::vector<const OverloadSet*> AllNames() const;
  // In the order added.
  std::vector<const OpBase*> AllOps() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tensormeta
