// The one exception type, and the checks that raise it.
#pragma once

#include <cstdint>
#include <exception>
#include <initializer_list>
#include <string>

#include "tensormeta/meta/sym_int.h"
#include "tensormeta/meta/text.h"

namespace tensormeta {

class OpBase;

enum class ErrorKind : uint8_t {
  // The call is invalid. Each of these is the built-in type that eager PyTorch raises.
  kRuntime,
  kIndex,
  kValue,
  kType,
  kNotImplemented,
  kAssertion,
  kZeroDivision,
  kOverflow,
  kAttribute,
  // The call is valid in PyTorch, and not supported here.
  kUnsupported,
  // The answer needs a tensor's values.
  kDataDependent,
  // A branch on a symbol that has no example.
  kUndecidable,
  // A trace was run on inputs that break what it assumed.
  kGuard,
};

// Where in this library a check stands.
struct CheckSite {
  const char* file = "";
  int line = 0;
};

class Error : public std::exception {
 public:
  Error(ErrorKind kind, std::string reason, CheckSite check = {});

  // The outermost call with its operands, then the reason.
  const char* what() const noexcept override { return message_.c_str(); }
  ErrorKind kind() const { return kind_; }
  const std::string& reason() const { return reason_; }
  CheckSite check() const { return check_; }
  // The innermost op that was running, or null.
  const OpBase* origin() const { return origin_; }

  // Names the call. Each enclosing op does so in turn, so the user's own call is what remains.
  void Blame(const OpBase& op, const std::string& call);

 private:
  ErrorKind kind_;
  std::string reason_;
  std::string message_;
  CheckSite check_;
  const OpBase* origin_ = nullptr;
};

[[noreturn, gnu::cold]] void Fail(ErrorKind kind, CheckSite check,
                                  std::initializer_list<Piece> reason);

}  // namespace tensormeta

// Raises. A reason is a lower-case sentence without a full stop: the rule, the values that broke
// it, and a fix where one is evident.
#define TM_FAIL(kind, ...) \
  ::tensormeta::Fail(::tensormeta::ErrorKind::kind, {__FILE__, __LINE__}, {__VA_ARGS__})

// Raises unless the condition, a bool or a SymBool, can be required. The reason is built only then.
#define TM_CHECK_AS(kind, condition, ...) \
  (TM_LIKELY(::tensormeta::Require(condition)) ? void() : TM_FAIL(kind, __VA_ARGS__))

#define TM_CHECK(condition, ...) TM_CHECK_AS(kRuntime, condition, __VA_ARGS__)
#define TM_CHECK_INDEX(condition, ...) TM_CHECK_AS(kIndex, condition, __VA_ARGS__)
#define TM_CHECK_VALUE(condition, ...) TM_CHECK_AS(kValue, condition, __VA_ARGS__)
#define TM_CHECK_TYPE(condition, ...) TM_CHECK_AS(kType, condition, __VA_ARGS__)
