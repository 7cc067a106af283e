// Any argument or result of an op, in two words.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "tensormeta/meta/index.h"
#include "tensormeta/meta/layout.h"
#include "tensormeta/meta/tensor.h"
#include "tensormeta/meta/text.h"

namespace tensormeta {

// The keyword arguments that PyTorch's factory functions share.
struct Options {
  std::optional<DType> dtype;
  std::optional<Device> device;
  bool requires_grad = false;
};

class Value;
using Values = absl::Span<const Value>;

// An immutable payload that Values share. Derive from it to pass other things through ops, such
// as nested tensors or a front end's own objects.
class Object {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  static void* operator new(size_t bytes) { return internal::Allocate(bytes); }
  static void operator delete(void* memory, size_t bytes) { internal::Free(memory, bytes); }

  virtual void Describe(std::string& out) const = 0;
  // The tensors and numbers that it is made of.
  virtual Values parts() const;

 private:
  friend class Value;
  mutable internal::ReferenceCount references_;
};

namespace internal {

// A payload that does not fit in a word.
template <class T>
class Box final : public Object {
 public:
  template <class... A>
  explicit Box(A&&... args) : content(std::forward<A>(args)...) {}
  void Describe(std::string& out) const override { AppendTo(out, content); }

  T content;
};

}  // namespace internal

class Value {
 public:
  enum class Kind : uint8_t {
    kNone,
    kNumber,
    kDType,
    kDevice,
    kMemoryFormat,
    kOptions,
    kTensor,
    kString,
    // Lists. Those of integers alone, and of tensors alone, have kinds of their own.
    kInts,
    kTensors,
    kList,
    kIndices,
    kObject,
  };

  Value() : word_(0) {}
  Value(std::nullopt_t /*none*/) : Value() {}
  // An undefined tensor is None.
  Value(Tensor tensor) : kind_(tensor.defined() ? Kind::kTensor : Kind::kNone) {
    new (&tensor_) Tensor(std::move(tensor));
  }
  template <std::integral T>
  Value(T number)
      : kind_(Kind::kNumber),
        number_kind_(std::same_as<T, bool> ? NumberKind::kBool : NumberKind::kInt),
        word_(static_cast<int64_t>(number)) {}
  Value(double number)
      : kind_(Kind::kNumber),
        number_kind_(NumberKind::kFloat),
        word_(std::bit_cast<int64_t>(number)) {}
  Value(SymInt number) : Value(Scalar(number)) {}
  Value(SymBool number) : Value(Scalar(number)) {}
  Value(const Scalar& number);
  Value(const Operand& operand)
      : Value(operand.is_tensor() ? Value(operand.tensor()) : Value(operand.number())) {}
  Value(DType dtype);
  Value(Device device);
  Value(MemoryFormat format);
  Value(const Options& options);
  Value(std::string_view text);
  Value(const char* text) : Value(std::string_view(text)) {}
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(SymInts integers);
  Value(Ints integers);
  Value(const Shape& integers) : Value(SymInts(integers)) {}
  Value(const Dims& integers) : Value(Ints(integers)) {}
  Value(Tensors tensors);
  Value(const TensorList& tensors);
  Value(Indices indices);
  Value(const std::vector<double>& numbers);
  Value(const std::vector<Scalar>& numbers);
  Value(const std::vector<Operand>& operands);
  template <class T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}
  template <class... T>
  Value(const std::tuple<T...>& items)
      : Value(std::apply([](const T&... item) { return List({Value(item)...}); }, items)) {}

  // A list of the narrowest kind that holds `items`. An empty one reads as a list of anything.
  static Value List(Values items);
  template <std::derived_from<Object> T, class... A>
  static Value Make(A&&... args) {
    return {Kind::kObject, new T(std::forward<A>(args)...)};
  }

  Value(const Value& other)
      : kind_(other.kind_), form_(other.form_), number_kind_(other.number_kind_) {
    if (kind_ == Kind::kTensor) {
      new (&tensor_) Tensor(other.tensor_);
      return;
    }
    TM_COPY_BYTES(&word_, &other.word_, sizeof(word_));
    if (form_ == Form::kShared) object_->references_.Add();
  }
  Value(Value&& other) noexcept { Take(other); }
  Value& operator=(Value other) noexcept {
    Release();
    Take(other);
    return *this;
  }
  ~Value() { Release(); }

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::kNone; }
  bool is_number() const { return kind_ == Kind::kNumber; }
  bool is_tensor() const { return kind_ == Kind::kTensor; }
  bool is_list() const { return kind_ >= Kind::kInts && kind_ <= Kind::kList; }

  // Each accessor is for its own kind alone.
  const Tensor& tensor() const { return tensor_; }
  NumberKind number_kind() const { return number_kind_; }
  Scalar number() const {
    if (form_ != Form::kInline) return RareNumber();
    if (number_kind_ == NumberKind::kFloat) return std::bit_cast<double>(word_);
    return number_kind_ == NumberKind::kBool ? Scalar(word_ != 0) : Scalar(word_);
  }
  // Of a constant bool or int.
  int64_t integer() const { return word_; }
  // A constant bool, int64 or float.
  bool is_plain_number() const { return is_number() && form_ == Form::kInline; }
  bool is_constant_int() const { return is_plain_number() && number_kind_ == NumberKind::kInt; }
  Operand operand() const { return is_tensor() ? Operand(tensor_) : Operand(number()); }
  DType dtype() const;
  Device device() const;
  MemoryFormat memory_format() const;
  Options options() const;
  std::string_view string() const;
  SymInts sym_ints() const { return kind_ == Kind::kInts ? SymInts(Unbox<Shape>()) : SymInts(); }
  // Of a list of constants, each of which is its word.
  Ints ints() const {
    const SymInts integers = sym_ints();
    return {reinterpret_cast<const int64_t*>(integers.data()), integers.size()};
  }
  Tensors tensors() const { return kind_ == Kind::kTensors ? BoxedTensors() : Tensors(); }
  Values list() const;
  Indices indices() const;
  // The payload if it is a T, and otherwise null.
  template <std::derived_from<Object> T>
  const T* object() const {
    return kind_ == Kind::kObject ? dynamic_cast<const T*>(object_) : nullptr;
  }
  // The entries of a list of any kind.
  std::vector<Value> Items() const;

 private:
  enum class Form : uint8_t { kInline, kSymbolic, kShared };

  Value(Kind kind, const Object* adopted) : kind_(kind), form_(Form::kShared), object_(adopted) {}
  template <class T>
  const T& Unbox() const {
    return static_cast<const internal::Box<T>*>(object_)->content;
  }
  Scalar RareNumber() const;
  Tensors BoxedTensors() const;
  void Release() noexcept {
    if (kind_ == Kind::kTensor) {
      tensor_.~Tensor();
    } else if (form_ == Form::kShared && object_->references_.Drop()) {
      delete object_;
    }
  }
  void Take(Value& other) noexcept {
    kind_ = std::exchange(other.kind_, Kind::kNone);
    form_ = std::exchange(other.form_, Form::kInline);
    number_kind_ = other.number_kind_;
    // Every payload is one word that can be moved by copying it.
    TM_COPY_BYTES(&word_, &other.word_, sizeof(word_));
  }

  Kind kind_ = Kind::kNone;
  Form form_ = Form::kInline;
  NumberKind number_kind_ = NumberKind::kInt;
  union {
    int64_t word_;
    const Object* object_;
    Tensor tensor_;
  };
};

// These look inside lists, indices and objects.
void ForEachTensor(const Value& value, absl::FunctionRef<void(const Tensor&)> visit);
// Visits the numbers that are not constants. The sizes of tensors are not among them.
void ForEachSymbolic(const Value& value, absl::FunctionRef<void(const Scalar&)> visit);
// `value` with each tensor replaced. Objects are kept as they are.
Value MapTensors(const Value& value, absl::FunctionRef<Tensor(const Tensor&)> replace);

// Whether they are the same constants, expressions and tensor values.
bool Identical(const Value& a, const Value& b);

void AppendTo(std::string& out, const Value& value);

}  // namespace tensormeta
