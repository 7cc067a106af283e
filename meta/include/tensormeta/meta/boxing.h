// The C++ types that an op's signature may use, and how each is read from a Value.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tensormeta/meta/schema.h"
#include "tensormeta/meta/value.h"

namespace tensormeta {

using Doubles = const std::vector<double>&;
using Scalars = const std::vector<Scalar>&;
using Operands = const std::vector<Operand>&;
using TensorPair = std::tuple<Tensor, Tensor>;
using TensorTriple = std::tuple<Tensor, Tensor, Tensor>;

std::vector<double> ReadDoubles(const Value& list);
std::vector<Scalar> ReadScalars(const Value& list);
std::vector<Operand> ReadOperands(const Value& list);

template <class T>
struct Boxing;

#define TM_BOXING(Type, base, read)                                 \
  template <>                                                       \
  struct Boxing<Type> {                                             \
    static constexpr ParamType kType{ParamType::base};              \
    static decltype(auto) Read(const Value& value) { return read; } \
  }

TM_BOXING(Tensor, kTensor, value.tensor());
TM_BOXING(Tensors, kTensors, value.tensors());
TM_BOXING(Operand, kOperand, value.operand());
TM_BOXING(std::vector<Operand>, kOperands, ReadOperands(value));
TM_BOXING(Scalar, kScalar, value.number());
TM_BOXING(std::vector<Scalar>, kScalars, ReadScalars(value));
TM_BOXING(SymInt, kSymInt, value.is_constant_int() ? value.integer() : ToSymInt(value.number()));
TM_BOXING(SymInts, kSymInts, value.sym_ints());
TM_BOXING(int64_t, kInt, value.integer());
TM_BOXING(Ints, kInts, value.ints());
TM_BOXING(double, kDouble, value.number().real());
TM_BOXING(std::vector<double>, kDoubles, ReadDoubles(value));
TM_BOXING(bool, kBool, value.integer() != 0);
TM_BOXING(SymBool, kSymBool, ToSymBool(value.number()));
TM_BOXING(std::string_view, kString, value.string());
TM_BOXING(DType, kDType, value.dtype());
TM_BOXING(Device, kDevice, value.device());
TM_BOXING(MemoryFormat, kMemoryFormat, value.memory_format());
TM_BOXING(Options, kOptions, value.options());
TM_BOXING(Indices, kIndices, value.indices());
TM_BOXING(Value, kAny, value);

#undef TM_BOXING

template <class T>
struct Boxing<std::optional<T>> {
  static constexpr ParamType kType{Boxing<T>::kType.base, true};
  static std::optional<T> Read(const Value& value) {
    if (value.is_none()) return std::nullopt;
    return Boxing<T>::Read(value);
  }
};

template <class T>
using BoxingOf = Boxing<std::remove_cvref_t<T>>;

// Results may also be a TensorList, a tuple, or an undefined Tensor for None.
template <class R>
R ReadResult(const Value& value) {
  if constexpr (std::is_same_v<R, Tensor>) {
    return value.is_tensor() ? value.tensor() : Tensor();
  } else if constexpr (std::is_same_v<R, TensorList>) {
    return {value.tensors().begin(), value.tensors().end()};
  } else if constexpr (requires { std::tuple_size<R>::value; }) {
    const std::vector<Value> items = value.Items();
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return R(ReadResult<std::tuple_element_t<I, R>>(items[I])...);
    }(std::make_index_sequence<std::tuple_size_v<R>>());
  } else {
    return Boxing<R>::Read(value);
  }
}

}  // namespace tensormeta
