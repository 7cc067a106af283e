// Objects that stand where ops take tensors, such as nested tensors.
#pragma once

#include "tensormeta/meta/registry.h"

namespace tensormeta {

// No op's signature admits one, so none can mishandle it by accident. A call that fits no overload
// goes to the first of them among its arguments. Ops that make or take one are kInlined, so that a
// trace holds only tensors and numbers.
class TensorLike : public Object {
 public:
  virtual Value Call(const OverloadSet& callee, Values positional,
                     absl::Span<const Keyword> keywords) const = 0;
};

// Null if there is none. It looks inside lists.
const TensorLike* FindTensorLike(Values positional, absl::Span<const Keyword> keywords);

}  // namespace tensormeta
