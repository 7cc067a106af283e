// An op: a typed body and a schema in one callable object, through which every call is recorded.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tensormeta/meta/boxing.h"
#include "tensormeta/meta/context.h"
#include "tensormeta/meta/error.h"
#include "tensormeta/meta/schema.h"
#include "tensormeta/meta/value.h"

namespace tensormeta {

// From the top down. Ops defined outside the library are kCustom.
enum class Layer : uint8_t { kCustom, kOnnx, kTorch, kClang, kPrims };
std::string_view Name(Layer layer);

enum Trait : uint32_t {
  kPlain = 0,
  // Has a meta function and no decomposition. Every prim is a leaf.
  kLeaf = 1U << 0,
  // The result may share storage with an operand.
  kView = 1U << 1,
  // Changes its first operand, and returns that operand's new value.
  kMutates = 1U << 2,
  // Changes its last operand, `out`, and returns that operand's new value.
  kWritesOut = 1U << 3,
  kRandom = 1U << 4,
  // Must run even if its result is unused.
  kEffect = 1U << 5,
  // The result never requires grad on account of an operand.
  kNoGrad = 1U << 6,
  // Leaves no node of its own: the calls that it makes take its place.
  kInlined = 1U << 7,

  // Further forms of a torch op: Tensor.op, Tensor.op as an attribute, nn.functional.op, op_ and
  // op(out=).
  kMethod = 1U << 8,
  kProperty = 1U << 9,
  kFunctional = 1U << 10,
  kInPlace = 1U << 11,
  kOut = 1U << 12,
  // With kOut or kInPlace: the target must have the result's dtype, not just one it casts to.
  kExactOut = 1U << 13,
  // With kOut or kInPlace: the target may not even coincide with an operand, except with the one
  // that a kInPlace op updates.
  kNoOverlap = 1U << 14,
  // With kOut: a result that cannot be cast to `out` is a TypeError, as it is for cat.
  kOutTypeError = 1U << 15,

  // The layout of a torch op's results, which are contiguous unless it is a view or says otherwise:
  // by the elementwise rule, as empty_like(first operand), in that operand's SuggestedFormat, or
  // as the body leaves them.
  kElementwise = 1U << 16,
  kLikeInput = 1U << 17,
  kKeepsFormat = 1U << 18,
  kOwnLayout = 1U << 19,
};
constexpr Trait operator|(Trait a, Trait b) {
  return static_cast<Trait>(static_cast<uint32_t>(a) | static_cast<uint32_t>(b));
}

class OpBase;

// The ops of one source file. They join it as they are constructed, and the registry takes whole
// families, which keeps a static archive from dropping them.
struct OpFamily {
  // Runs in place of an op's body, to apply the rules that a whole layer shares. It may be skipped
  // if the op has kOwnLayout, autocast is off, and the result is on storage of its own.
  using Wrapper = Value (*)(const OpBase& op, Values args);

  // Another name for an op and all its forms, or for one path such as "Tensor.add".
  struct Alias {
    Alias(OpFamily& family, std::string_view name, std::string_view target);
  };
  // A call that PyTorch has and this library refuses.
  struct Refusal {
    Refusal(OpFamily& family, std::string_view path, std::string_view reason);
  };

  std::string_view name;
  Layer layer = Layer::kCustom;
  Wrapper wrapper = nullptr;
  std::vector<const OpBase*> ops;
  std::vector<std::pair<std::string_view, std::string_view>> aliases;
  std::vector<std::pair<std::string_view, std::string_view>> refusals;
};

class OpBase {
 public:
  OpBase(const OpBase&) = delete;
  OpBase& operator=(const OpBase&) = delete;
  virtual ~OpBase();

  const Schema& schema() const {
    const Schema* parsed = schema_.load(std::memory_order_acquire);
    return parsed != nullptr ? *parsed : ParseSchema();
  }
  // ATen's name, such as "add" or "linalg_norm".
  std::string name() const;
  // As Python spells it: "prims.add", "torch.linalg.norm", "Tensor.view".
  std::string path() const;
  const OpFamily& family() const { return *family_; }
  Layer layer() const { return family_->layer; }
  // The op that an in-place or out= form derives from. Otherwise this op.
  const OpBase& plain() const { return *plain_; }
  Trait traits() const { return traits_; }
  // Whether it has any of `traits`.
  bool Has(Trait traits) const { return (traits_ & traits) != 0; }
  // The dtypes that its first tensor operand may have.
  DTypeSet dtypes() const { return dtypes_; }

  // Calls it with one value of the declared type for each parameter, as Bind gives. A trace that
  // is being recorded takes the values.
  Value Call(absl::Span<Value> args) const;
  // The body alone: no node for this op, and none of its layer's rules.
  virtual Value RunBody(Values args) const = 0;
  // Raises unless the first tensor operand has one of dtypes(). A Wrapper must call it.
  void CheckDTypeOf(Values args) const;
  // The call as a user would write it, with types in place of tensors.
  std::string Describe(Values args) const;

 protected:
  OpBase(OpFamily& family, std::string_view schema, absl::Span<const ParamType> types, Trait traits,
         DTypeSet dtypes);
  OpBase(const OpFamily& family, Schema schema, Trait traits, const OpBase* plain = nullptr);

  // Whether a call may skip boxing: there is nothing to record and no rule to apply.
  bool CanCallDirectly() const { return family_->wrapper == nullptr && !context.recorder; }
  // The same for an op with a Wrapper, provided that the result is not an operand or a view of one.
  bool CanTryDirectly() const {
    constexpr Trait kHaveRules = kView | kMutates | kWritesOut | kRandom | kEffect;
    return !context.recorder && (traits_ & (kOwnLayout | kHaveRules)) == kOwnLayout &&
           !AutocastIsOn();
  }
  // Whether an argument may skip it too: it needs no grad, and its dtype no complaint.
  template <class T>
  bool IsOrdinary(const T& argument) const {
    constexpr ParamType::Base kBase = Boxing<T>::kType.base;
    if constexpr (std::is_same_v<T, Tensor>) {
      return dtypes_.Has(argument.dtype()) && !argument.requires_grad();
    } else if constexpr (std::is_same_v<T, Operand>) {
      return !argument.is_tensor() || IsOrdinary(argument.tensor());
    } else if constexpr (std::is_same_v<T, MaybeTensor>) {
      return !argument || IsOrdinary(*argument);
    } else if constexpr (std::is_same_v<T, Tensors>) {
      return std::ranges::all_of(argument, [&](const Tensor& a) { return IsOrdinary(a); });
    } else {
      return kBase > ParamType::kOperands && kBase < ParamType::kIndices;
    }
  }
  const Value& DefaultFor(size_t position) const {
    const std::optional<Value>& value = schema().params[position].default_value;
    if (!value) FailMissing(position);
    return *value;
  }

 private:
  [[noreturn]] void FailMissing(size_t position) const;
  const Schema& ParseSchema() const;
  Value Run(Values args) const;

  const OpFamily* family_;
  const OpBase* plain_ = this;
  std::string_view text_;
  absl::Span<const ParamType> types_;
  Trait traits_;
  DTypeSet dtypes_ = kAllDTypes;
  // Parsed on first use, which keeps start-up short.
  mutable std::atomic<const Schema*> schema_ = nullptr;
};

// An op whose signature is known only at run time: a derived form, or one defined from Python.
class BoxedOp final : public OpBase {
 public:
  BoxedOp(const OpFamily& family, Schema schema, Trait traits, std::function<Value(Values)> body)
      : OpBase(family, std::move(schema), traits), body_(std::move(body)) {}
  // A form of `plain`.
  BoxedOp(const OpBase& plain, Schema schema, Trait traits, std::function<Value(Values)> body)
      : OpBase(plain.family(), std::move(schema), traits, &plain), body_(std::move(body)) {}

  Value RunBody(Values args) const override { return body_(args); }

 private:
  std::function<Value(Values)> body_;
};

namespace internal {

template <class T>
inline constexpr bool kIsPointwiseOperand =
    std::is_same_v<T, const Tensor&> || std::is_same_v<T, const Operand&> ||
    std::is_same_v<T, const Scalar&>;

inline bool SharesStorage(const Tensor& a, const Tensor& b) { return a.SharesStorage(b); }
inline bool SharesStorage(const Tensor& a, const Operand& b) {
  return b.is_tensor() && a.SharesStorage(b.tensor());
}
inline bool SharesStorage(const Tensor& /*a*/, const Scalar& /*b*/) { return false; }

// The call operators that take the first N arguments or fewer, and default the rest.
template <class Self, class R, class Params, class Given>
struct ShortCall;

template <class Self, class R, class Params, size_t... I>
struct ShortCall<Self, R, Params, std::index_sequence<I...>> {
  R operator()(std::tuple_element_t<I, Params>... args) const {
    const auto& self = static_cast<const Self&>(*this);
    using Next = std::tuple_element_t<sizeof...(I), Params>;
    return self(args..., BoxingOf<Next>::Read(self.DefaultFor(sizeof...(I))));
  }
};

template <class Self, class R, class Params, class Counts>
struct ShortCalls;

template <class Self, class R, class Params, size_t... N>
struct ShortCalls<Self, R, Params, std::index_sequence<N...>>
    : ShortCall<Self, R, Params, std::make_index_sequence<N>>... {
  using ShortCall<Self, R, Params, std::make_index_sequence<N>>::operator()...;
};

}  // namespace internal

template <class Signature>
class Op;

// Called like a function. Trailing arguments that have defaults in the schema may be left out.
template <class R, class... A>
class Op<R(A...)> final
    : public OpBase,
      public internal::ShortCalls<Op<R(A...)>, R, std::tuple<A...>, std::index_sequence_for<A...>> {
 public:
  Op(OpFamily& family, R (*body)(A...), std::string_view schema, Trait traits = kPlain,
     DTypeSet dtypes = kAllDTypes)
      : OpBase(family, schema, kTypes, traits, dtypes), body_(body) {}

  using OpBase::DefaultFor;
  using Op::ShortCalls::operator();

  R operator()(A... args) const {
    if (CanCallDirectly() && (IsOrdinary(args) && ...)) return CallDirectly(args...);
    if constexpr (std::is_same_v<R, Tensor> && (internal::kIsPointwiseOperand<A> && ...)) {
      if (CanTryDirectly() && (IsOrdinary(args) && ...)) {
        Tensor result = CallDirectly(args...);
        if (result.defined() && !(internal::SharesStorage(result, args) || ...)) return result;
      }
    }
    return CallBoxed(args...);
  }

  Value RunBody(Values args) const override {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return Value(body_(BoxingOf<A>::Read(args[I])...));
    }(std::index_sequence_for<A...>());
  }

 private:
  R CallDirectly(A... args) const {
    try {
      return body_(args...);
    } catch (Error& error) {
      Blame(error, args...);
      throw;
    }
  }
  [[gnu::noinline]] R CallBoxed(A... args) const {
    std::array<Value, sizeof...(A)> boxed{Value(args)...};
    return ReadResult<R>(Call({boxed.data(), boxed.size()}));
  }
  [[gnu::noinline, gnu::cold]] void Blame(Error& error, A... args) const {
    error.Blame(*this, Describe({Value(args)...}));
  }

  static constexpr std::array<ParamType, sizeof...(A)> kTypes{BoxingOf<A>::kType...};

  R (*body_)(A...);
};

using UnaryOp = Op<Tensor(const Tensor&)>;
using BinaryOp = Op<Tensor(const Operand&, const Operand&)>;

}  // namespace tensormeta

#define TM_JOIN_TOKENS(a, b) a##b
#define TM_UNIQUE_NAME(prefix, line) TM_JOIN_TOKENS(prefix, line)

// Opens the table of ops in a family's file. `name` is the file's stem, by which the build lists
// it. The rest is the Layer, and its Wrapper if it has one.
#define TM_FAMILY(name, ...)                     \
  OpFamily name##_family = {#name, __VA_ARGS__}; \
  static OpFamily& this_family = name##_family

// Defines an op that a header declares: TM_OP(op, Body, "schema", traits, dtypes). Overloads are
// tried in the order of their definitions.
#define TM_OP(op, ...) decltype(op) op(this_family, __VA_ARGS__)

#define TM_ALIAS(name, target) \
  static const OpFamily::Alias TM_UNIQUE_NAME(kAlias, __LINE__)(this_family, name, target)

#define TM_REFUSE(path, reason) \
  static const OpFamily::Refusal TM_UNIQUE_NAME(kRefusal, __LINE__)(this_family, path, reason)
