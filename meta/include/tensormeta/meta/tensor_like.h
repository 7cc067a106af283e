// Objects that stand where ops take tensors, such as nested tensors.
#pragma once

#include "tensormeta/meta/registry.h"

namespace tensormeta {

// The op leaves no node of its own: the calls that it makes take its place. So a trace holds only
// tensors and numbers, and no pass or backend need know of these objects.
inline constexpr Trait kInlined = static_cast<Trait>(1U << 17);

// No op's signature admits one, so none can mishandle it by accident. A call that fits no overload
// goes to the first of them among its arguments.
class TensorLike : public Object {
 public:
  virtual Value Call(const OverloadSet& callee, Values positional,
                     absl::Span<const Keyword> keywords) const = 0;
};

// Null if there is none. It looks inside lists.
const TensorLike* FindTensorLike(Values positional, absl::Span<const Keyword> keywords);

}  // namespace tensormeta
