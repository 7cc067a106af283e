// The names under which an OpInfo's op can be called, and what it makes of a sample.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensormeta/meta/registry.h"
#include "tensormeta/opinfo/opinfo.h"
#include "tensormeta/opinfo/sample.h"

namespace tensormeta::opinfo {

// One name for an op: its own, an alias or method, or an in-place form.
struct Form {
  enum Kind : uint8_t { kMain, kAlias, kInPlace };

  Layer layer() const;
  // Whether its second argument is what stands between brackets.
  bool takes_subscript() const;

  const OpInfo* info = nullptr;
  const OverloadSet* overloads = nullptr;
  Kind kind = kMain;
};

// Raises UnsupportedError if no op has the OpInfo's name.
Form MainForm(const OpInfo& info);
// The forms other than that one.
std::vector<Form> OtherForms(const OpInfo& info);
// Whether `op` is an in-place or out= form that the registry made from another op.
bool IsDerived(const OpBase& op);

// What came of calling an op on a sample's proxies.
struct Verdict {
  // An answer that needs the tensors' values is no objection to the call.
  bool accepted() const { return !error || error->kind() == ErrorKind::kDataDependent; }

  std::optional<Error> error;
  Value result;
  // Null if the arguments fit no overload.
  const OpBase* overload = nullptr;
};

// Calls it in a trace of its own, in which sizes may depend on values.
Verdict Judge(const Form& form, const Sample& sample, SizeMap sizes = ConstantFor);
// Calls it as error inputs are called: as it stands, outside any trace.
Verdict JudgeDirectly(const Form& form, const Sample& sample);

// Sets Argument::is_size on the integers that the op takes as sizes.
void MarkSizes(const Form& form, Sample& sample);

// The words by which a waiver can name this case.
std::vector<std::string> TagsOf(const Form& form, const Sample& sample);
// Whether the OpInfo leaves this case out of every sweep, or out of the check with this name. More
// tags of the case, such as "symbolic", may follow the name.
bool IsWaived(const Form& form, const Sample& sample, std::string_view check = "");

}  // namespace tensormeta::opinfo
