#include "tensormeta/meta/tensor.h"

#include <algorithm>
#include <memory>
#include <new>

#include "tensormeta/meta/context.h"
#include "tensormeta/meta/error.h"

namespace tensormeta {
namespace {

// Only constants are checked here. An op that takes sizes requires the symbolic ones to be valid.
void CheckSizes(SymInts shape, int64_t item_size) {
  TM_CHECK(shape.size() <= kMaxRank, "a tensor may have up to ", kMaxRank, " dimensions, not ",
           shape.size());
  int64_t product = item_size;
  for (const SymInt size : shape) {
    if (!size.is_constant()) continue;
    TM_CHECK(size.word() >= 0, "sizes must not be negative, and the shape is ", shape);
    TM_CHECK(!__builtin_mul_overflow(product, size.word(), &product), "the size of shape ", shape,
             " overflows 64 bits");
  }
}

void CheckLayout(SymInts shape, SymInts strides, SymInt offset, DType dtype) {
  TM_CHECK(shape.size() == strides.size(), "shape ", shape, " and strides ", strides,
           " must have the same length");
  bool overflows = false;
  int64_t last = offset.is_constant() ? offset.word() : 0;
  TM_CHECK(last >= 0, "the storage offset (", offset, ") must not be negative");
  for (size_t i = 0; i < shape.size(); ++i) {
    if (!strides[i].is_constant()) continue;
    TM_CHECK(strides[i].word() >= 0, "strides must not be negative, and they are ", strides);
    if (shape[i].word() <= 1) continue;
    int64_t step = 0;
    overflows |= __builtin_mul_overflow(shape[i].word() - 1, strides[i].word(), &step);
    overflows |= __builtin_add_overflow(last, step, &last);
  }
  overflows |= __builtin_mul_overflow(last, ItemSize(dtype), &last);
  TM_CHECK(!overflows, "the extent of shape ", shape, " with strides ", strides, " at offset ",
           offset, " overflows 64 bits");
}

// Whether the strides are the constants that ContiguousStrides gives.
bool IsRowMajor(SymInts shape, SymInts strides) {
  int64_t expected = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    if (!strides[i].Is(expected)) return false;
    if (i > 0 && shape[i].word() <= 0) return false;
    if (i > 0 && __builtin_mul_overflow(expected, shape[i].word(), &expected)) return false;
  }
  return true;
}

}  // namespace

Tensor::Data* Tensor::Allocate(SymInts shape, DType dtype, Device device) {
  auto* data = new (::operator new(sizeof(Data) + 2 * shape.size() * sizeof(SymInt))) Data;
  data->dtype = dtype;
  data->device = device;
  data->rank = shape.size();
  data->owner = data;
  for (size_t i = 0; i < shape.size(); ++i) data->sizes()[i] = shape[i];
  return data;
}

void Tensor::Release(Data* data) noexcept {
  // The last handle needs no atomic write: no other thread can reach the value.
  if (data->references.load(std::memory_order_acquire) != 1 &&
      data->references.fetch_sub(1, std::memory_order_acq_rel) != 1) {
    return;
  }
  if (data->owner != data) Release(data->owner);
  delete data->storage.known_values;
  ::operator delete(data);
}

Tensor::Tensor(SymInts shape, DType dtype, Device device) : Tensor() {
  CheckSizes(shape, ItemSize(dtype));
  data_ = Allocate(shape, dtype, device);
  data_->flags = kRowMajor;
  SymInt* strides = data_->sizes() + shape.size();
  SymInt stride = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    strides[i] = stride;
    if (i > 0 && !shape[i].Is(0)) stride *= shape[i];
  }
}

Tensor Tensor::Strided(SymInts shape, SymInts strides, DType dtype, Device device, SymInt offset) {
  CheckSizes(shape, 1);
  CheckLayout(shape, strides, offset, dtype);
  Data* data = Allocate(shape, dtype, device);
  std::copy(strides.begin(), strides.end(), data->sizes() + shape.size());
  data->offset = offset;
  data->flags = IsRowMajor(shape, strides) ? kRowMajor : 0;
  return Tensor(data);
}

Tensor Tensor::View(SymInts shape, SymInts strides, SymInt offset) const {
  return View(shape, strides, offset, dtype());
}

Tensor Tensor::View(SymInts shape, SymInts strides, SymInt offset, DType dtype) const {
  Tensor view = Strided(shape, strides, dtype, device(), offset);
  view.data_->owner = data_->owner;
  data_->owner->references.fetch_add(1, std::memory_order_relaxed);

  uint8_t flags = kIsView | (data_->flags & (kConj | kNeg | kDetached));
  // A view requires grad if its base does, even when grad mode is off.
  if (Has(kRequiresGrad) && IsInexact(dtype)) {
    flags |= kRequiresGrad;
    if (context.grad_enabled) flags |= kHasGradFn;
    if (Has(kViewOfLeaf) || !Has(kHasGradFn)) flags |= kViewOfLeaf;
  }
  view.data_->flags |= flags;
  return view;
}

Tensor Tensor::Alias() const {
  Tensor alias = View(shape(), strides(), offset());
  alias.data_->flags = data_->flags;
  return alias;
}

const Tensor& Tensor::SetFlag(Flag flag, bool on) const {
  data_->flags = on ? data_->flags | flag : data_->flags & ~flag;
  return *this;
}

SymInt Tensor::numel() const { return Product(shape()); }

SymInt Tensor::storage_bytes() const {
  Data& owner = *data_->owner;
  const SymInts sizes(owner.sizes(), owner.rank);
  SymInt count = owner.offset + Product(sizes);
  if ((owner.flags & kRowMajor) == 0) {
    SymInt last = owner.offset;
    for (size_t i = 0; i < owner.rank; ++i) last += (sizes[i] - 1) * owner.sizes()[owner.rank + i];
    count = Select(Product(sizes) == 0, 0, last + 1);
  }
  return count * ItemSize(owner.dtype);
}

void Tensor::FailPosition(int64_t dim) const {
  TM_FAIL(kIndex, "dim ", dim, " is out of range for ", *this, ", which has ", rank(),
          rank() == 1 ? " dimension" : " dimensions");
}

void AppendTo(std::string& out, const Tensor& tensor) {
  if (!tensor.defined()) {
    out += "None";
    return;
  }
  out += Text(tensor.dtype(), tensor.shape());
  if (!tensor.device().is_cpu()) out += Text(" on ", tensor.device());
}

void AppendTo(std::string& out, const Operand& operand) {
  operand.is_tensor() ? AppendTo(out, operand.tensor()) : AppendTo(out, operand.number());
}

}  // namespace tensormeta
