// What an error about a user's call says beyond its reason. Nothing here runs unless a call fails.
#pragma once

#include <string>
#include <string_view>

#include "tensormeta/meta/error.h"
#include "tensormeta/meta/op.h"
#include "tensormeta/meta/schema.h"

namespace tensormeta::torch {

// A call as its user wrote it, and the overload that its arguments fit.
struct WrittenCall {
  std::string_view path;
  const OpBase& op;
  Values positional;
  absl::Span<const Keyword> keywords;
};

// With types in place of tensors, and without the arguments that have their defaults.
std::string Describe(const WrittenCall& call);

// Lines that each begin with a newline: a change to one operand with which the call passes, if one
// is evident, and the calls that made the operands at fault.
std::string Diagnose(const WrittenCall& call, const Error& error);

}  // namespace tensormeta::torch
