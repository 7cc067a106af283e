// Passes a call that has a nested operand to its op's rule.
#include <algorithm>
#include <string>

#include "nested/call.h"
#include "nested/rules.h"
#include "tensormeta/meta/error.h"

namespace tensormeta::torch {

Value NestedTensor::Call(const OverloadSet& callee, Values positional,
                         absl::Span<const Keyword> keywords) const {
  // These take sizes that no dense signature admits.
  const std::string name = callee.overloads[0]->name();
  const bool is_self = !positional.empty() && AsNested(positional[0]) == this;
  if (is_self && (name == "view" || name == "reshape")) {
    Arguments sizes(positional.begin() + 1, positional.end());
    for (const Keyword& keyword : keywords) sizes.push_back(keyword.value);
    return nested::Reshape(name, *this, sizes);
  }
  if (is_self && (name == "view_as" || name == "reshape_as") && positional.size() == 2) {
    TM_CHECK(AsNested(positional[1]) != nullptr, "other must be nested too");
    return nested::Reshape(name.substr(0, name.size() - 3), *this,
                           {NestedSize(*AsNested(positional[1]))});
  }

  const auto has_rule = [](const OpBase* op) { return NestedRules().Find(*op) != nullptr; };
  TM_CHECK_AS(kUnsupported, std::ranges::any_of(callee.overloads, has_rule),
              "this op does not take nested tensors: apply it to each component of unbind(), to "
              "values(), or to to_padded_tensor()");
  NestedCall call(callee, positional, keywords);
  TM_CHECK_AS(kUnsupported, has_rule(&call.op()), "this overload does not take nested tensors");
  return (*NestedRules().Find(call.op()))(call);
}

}  // namespace tensormeta::torch
