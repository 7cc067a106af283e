// A tensor without data.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "tensormeta/meta/device.h"
#include "tensormeta/meta/dtype.h"
#include "tensormeta/meta/memory.h"
#include "tensormeta/meta/scalar.h"
#include "tensormeta/meta/sym_int.h"

namespace tensormeta {

inline constexpr int64_t kMaxRank = 64;
// The most tensors that one call may return.
inline constexpr int64_t kMaxOutputs = int64_t{1} << 20;

// What the views of one allocation share.
struct Storage {
  // Counts writes.
  std::atomic<uint32_t> version = 0;
  // The elements by storage offset, if small and built from constants and sizes. Null otherwise,
  // and stale once `version` is not 0.
  const std::vector<Scalar>* known_values = nullptr;
};

// A shared handle to an immutable value. Ops that change a tensor in place return its new value.
//
// A tensor's base is the one that it is a view of, as far back as the last detach. Writing a value
// that requires grad gives the base a history, which every handle on that base then follows. A
// trace keeps that to itself, and its nodes hold each value as it was at the time.
class Tensor {
 public:
  enum Flag : uint8_t {
    kRequiresGrad = 1,
    // Computed by a differentiable op, so not a leaf of the autograd graph.
    kHasGradFn = 2,
    // Read as its conjugate, or its negation.
    kConj = 4,
    kNeg = 8,
    kIsView = 16,
    kDetached = 32,
    // The strides are exactly ContiguousStrides. A short cut: contiguous tensors may lack it.
    kRowMajor = 64,
    // A view of a leaf that requires grad, which autograd forbids writing to.
    kViewOfLeaf = 128,
  };

  // No tensor. Only for variables that are assigned later, and results that eager gives as None.
  Tensor() = default;
  // A contiguous tensor on new storage.
  explicit Tensor(SymInts shape, DType dtype = kFloat32, Device device = {});
  // A tensor with any layout on new storage, which is just large enough.
  static Tensor Strided(SymInts shape, SymInts strides, DType dtype, Device device,
                        SymInt offset = 0);
  // The same as Tensor(like.shape(), dtype, like.device()), and often faster.
  static Tensor Contiguous(const Tensor& like, DType dtype);

  // Another view of the same storage. These record nothing: they are for the meta functions of
  // prims, and for declaring inputs.
  Tensor View(SymInts shape, SymInts strides, SymInt offset) const {
    return View(shape, strides, offset, dtype());
  }
  Tensor View(SymInts shape, SymInts strides, SymInt offset, DType dtype) const;
  // A new value that is the same in all but identity.
  Tensor Alias() const;
  // The same, as a base of its own with no history.
  Tensor Detached() const;
  // Sets a flag of a value that is still being made, which no one else has seen.
  const Tensor& SetFlag(Flag flag, bool on) const;

  Tensor(const Tensor& other) : data_(other.data_) {
    if (data_ != nullptr) data_->references.Add();
  }
  Tensor(Tensor&& other) noexcept : data_(std::exchange(other.data_, nullptr)) {}
  Tensor& operator=(Tensor other) noexcept {
    std::swap(data_, other.data_);
    return *this;
  }
  ~Tensor() {
    if (data_ != nullptr && data_->references.Drop()) Destroy(data_);
  }

  bool defined() const { return data_ != nullptr; }
  DType dtype() const { return data_->dtype; }
  Device device() const { return data_->device; }
  int64_t rank() const { return data_->rank; }
  SymInts shape() const { return {data_->sizes(), data_->rank}; }
  SymInts strides() const { return {data_->sizes() + data_->rank, data_->rank}; }
  SymInt offset() const { return data_->offset; }
  // `dim` may count from the end.
  SymInt size(int64_t dim) const { return data_->sizes()[Position(dim)]; }
  SymInt stride(int64_t dim) const { return data_->sizes()[data_->rank + Position(dim)]; }
  SymInt numel() const { return Product(shape()); }

  bool Has(Flag flag) const { return (data_->flags & flag) != 0; }
  bool requires_grad() const {
    return Has(kRequiresGrad) ||
           (storage().version.load(std::memory_order_relaxed) != 0 && BaseHasHistory());
  }
  // For a write of a value that requires grad.
  void GiveBaseHistory() const;
  // The value that this handle stands for now, with the same id.
  Tensor Current() const;

  // The address identifies the storage.
  Storage& storage() const { return data_->owner->storage; }
  SymInt storage_bytes() const;
  // The first value on this storage, whose layout gives the storage its size.
  Tensor Owner() const {
    data_->owner->references.Add();
    return Tensor(data_->owner);
  }
  bool SharesStorage(const Tensor& other) const { return data_->owner == other.data_->owner; }
  // Identifies the value while a handle to it lives.
  const void* id() const { return defined() && data_->is_later ? data_->parent : data_; }
  bool Is(const Tensor& other) const { return id() == other.id(); }

 private:
  // Sizes and strides follow it in the same allocation.
  struct Data {
    internal::ReferenceCount references;
    DType dtype = kFloat32;
    uint8_t flags = 0;
    Device device;
    // Whether it is `parent` after a write gave that a history.
    bool is_later = false;
    // Of a base: whether it was given a history outside any trace.
    std::atomic<bool> has_history = false;
    size_t rank = 0;
    SymInt offset;
    // The first value on this storage: itself, or a counted reference.
    Data* owner = nullptr;
    // Leads to the base: null for `owner`, itself for a detached one, or a counted reference.
    Data* parent = nullptr;
    Storage storage;

    SymInt* sizes() { return reinterpret_cast<SymInt*>(this + 1); }
  };

  explicit Tensor(Data* data) : data_(data) {}
  static Data* Allocate(SymInts shape, DType dtype, Device device);
  static void Destroy(Data* data) noexcept;
  Data* Base() const;
  bool BaseHasHistory() const;
  [[noreturn]] void FailPosition(int64_t dim) const;
  size_t Position(int64_t dim) const {
    const auto position = static_cast<size_t>(dim < 0 ? dim + rank() : dim);
    if (position >= data_->rank) FailPosition(dim);
    return position;
  }

  Data* data_ = nullptr;
};

using MaybeTensor = std::optional<Tensor>;
using Tensors = absl::Span<const Tensor>;
using TensorList = std::vector<Tensor>;

// A tensor or a number, as elementwise ops take.
class Operand {
 public:
  Operand(Tensor tensor) : tensor_(std::move(tensor)) {}
  template <std::convertible_to<Scalar> T>
  Operand(const T& number) : number_(number) {}

  bool is_tensor() const { return tensor_.defined(); }
  const Tensor& tensor() const { return tensor_; }
  const Scalar& number() const { return number_; }
  NumberKind kind() const { return is_tensor() ? KindOf(tensor_.dtype()) : number_.kind(); }
  // A number has no dimensions.
  SymInts shape() const { return is_tensor() ? tensor_.shape() : SymInts(); }

 private:
  Tensor tensor_;
  Scalar number_;
};

// Prints as "float32[2, 3]", with the device unless it is the CPU.
void AppendTo(std::string& out, const Tensor& tensor);
void AppendTo(std::string& out, const Operand& operand);

}  // namespace tensormeta
