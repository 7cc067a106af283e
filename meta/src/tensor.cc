#include "tensormeta/meta/tensor.h"

#include <algorithm>
#include <new>

#include "tensormeta/meta/context.h"
#include "tensormeta/meta/error.h"
#include "tensormeta/meta/layout.h"
#include "tensormeta/meta/recorder.h"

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
    TM_CHECK(!internal::MulOverflows(product, size.word(), product), "the size of shape ", shape,
             " overflows 64 bits");
  }
}

void CheckLayout(SymInts shape, SymInts strides, SymInt offset, DType dtype) {
  bool overflows = false;
  int64_t last = offset.is_constant() ? offset.word() : 0;
  TM_CHECK(last >= 0, "the storage offset (", offset, ") must not be negative");
  for (size_t i = 0; i < shape.size(); ++i) {
    if (!strides[i].is_constant()) continue;
    TM_CHECK(strides[i].word() >= 0, "strides must not be negative, and they are ", strides);
    if (shape[i].word() <= 1) continue;
    int64_t step = 0;
    overflows |= internal::MulOverflows(shape[i].word() - 1, strides[i].word(), step);
    overflows |= internal::AddOverflows(last, step, last);
  }
  overflows |= internal::MulOverflows(last, ItemSize(dtype), last);
  TM_CHECK(!overflows, "the extent of shape ", shape, " with strides ", strides, " at offset ",
           offset, " overflows 64 bits");
}

// Whether the strides are those that ContiguousStrides gives.
bool IsRowMajor(SymInts shape, SymInts strides) {
  SymInt expected = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    if (strides[i].word() != expected.word()) return false;
    if (i > 0 && !shape[i].Is(0)) expected *= shape[i];
  }
  return true;
}

// Sizes, strides and offsets below this, in a tensor with fewer elements, cannot overflow.
constexpr uint64_t kSmall = uint64_t{1} << 52;

size_t BytesFor(size_t header, size_t rank) { return header + 2 * rank * sizeof(SymInt); }

}  // namespace

inline Tensor::Data* Tensor::Allocate(SymInts shape, DType dtype, Device device) {
  auto* data = new (internal::Allocate(BytesFor(sizeof(Data), shape.size()))) Data;
  data->dtype = dtype;
  data->device = device;
  data->rank = shape.size();
  data->owner = data;
  return data;
}

void Tensor::Destroy(Data* data) noexcept {
  if (data->owner != data && data->owner->references.Drop()) Destroy(data->owner);
  Data* const parent = data->parent;
  if (parent != nullptr && parent != data && parent->references.Drop()) Destroy(parent);
  delete data->storage.known_values;
  internal::Free(data, BytesFor(sizeof(Data), data->rank));
}

// Both constructors copy and survey in one pass. Only a tensor that is symbolic, empty, huge or
// invalid then needs the full checks. As unsigned numbers, symbols and negative sizes are huge.
Tensor::Tensor(SymInts shape, DType dtype, Device device) : Tensor(Allocate(shape, dtype, device)) {
  data_->flags = kRowMajor;
  SymInt* const sizes = data_->sizes();
  SymInt* const strides = sizes + shape.size();
  uint64_t count = 1;
  bool ordinary = shape.size() <= kMaxRank;
  for (size_t i = shape.size(); i-- > 0;) {
    sizes[i] = shape[i];
    strides[i] = count % kSmall;
    ordinary &= !internal::MulOverflows(count, static_cast<uint64_t>(shape[i].word()), count);
  }
  if (ordinary && count > 0 && count < kSmall) return;
  CheckSizes(shape, ItemSize(dtype));
  std::ranges::copy(ContiguousStrides(shape), strides);
}

Tensor Tensor::Contiguous(const Tensor& like, DType dtype) {
  // Wider elements could overflow.
  if (!like.Has(kRowMajor) || dtype != like.dtype())
    return Tensor(like.shape(), dtype, like.device());
  Tensor tensor(Allocate(like.shape(), dtype, like.device()));
  tensor.data_->flags = kRowMajor;
  SymInt* const own = tensor.data_->sizes();
  const SymInt* const theirs = like.data_->sizes();
  // In pairs, which are one instruction each, and faster than a call of memcpy.
  for (size_t i = 0; i < 2 * like.data_->rank; i += 2) std::copy_n(theirs + i, 2, own + i);
  return tensor;
}

Tensor Tensor::Strided(SymInts shape, SymInts strides, DType dtype, Device device, SymInt offset) {
  TM_CHECK(shape.size() == strides.size(), "shape ", shape, " and strides ", strides,
           " must have the same length");
  Tensor tensor(Allocate(shape, dtype, device));
  SymInt* const own = tensor.data_->sizes();
  uint64_t count = 1;
  auto spans = static_cast<uint64_t>(offset.word());
  bool ordinary = shape.size() <= kMaxRank;
  bool row_major = true;
  for (size_t i = shape.size(); i-- > 0;) {
    own[i] = shape[i];
    own[shape.size() + i] = strides[i];
    const auto size = static_cast<uint64_t>(shape[i].word());
    const auto stride = static_cast<uint64_t>(strides[i].word());
    row_major &= stride == count;
    uint64_t span = 0;
    ordinary &= !internal::MulOverflows(size, stride, span);
    ordinary &= !internal::MulOverflows(count, size, count);
    spans |= span;
  }
  if (!ordinary || count == 0 || (count | spans) >= kSmall) {
    CheckSizes(shape, 1);
    CheckLayout(shape, strides, offset, dtype);
    row_major = IsRowMajor(shape, strides);
  }
  tensor.data_->offset = offset;
  tensor.data_->flags = row_major ? kRowMajor : 0;
  return tensor;
}

Tensor Tensor::View(SymInts shape, SymInts strides, SymInt offset, DType dtype) const {
  Tensor view = Strided(shape, strides, dtype, device(), offset);
  view.data_->owner = data_->owner;
  data_->owner->references.Add();
  if (data_->parent != nullptr) {
    view.data_->parent = Base();
    view.data_->parent->references.Add();
  }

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

Tensor Tensor::Detached() const {
  Tensor base = Strided(shape(), strides(), dtype(), device(), offset());
  base.data_->owner = data_->owner;
  data_->owner->references.Add();
  base.data_->parent = base.data_;
  base.data_->flags |= kDetached | (data_->flags & (kConj | kNeg));
  return base;
}

Tensor::Data* Tensor::Base() const {
  Data* const first = data_->is_later ? data_->parent : data_;
  return first->parent != nullptr ? first->parent : first->owner;
}

bool Tensor::BaseHasHistory() const {
  if (!IsInexact(dtype())) return false;
  return Base()->has_history.load(std::memory_order_relaxed) ||
         (context.recorder != nullptr && context.recorder->HasHistory(Base()));
}

void Tensor::GiveBaseHistory() const {
  if (context.recorder != nullptr) return context.recorder->NoteHistory(Base());
  Base()->has_history = true;
}

Tensor Tensor::Current() const {
  if (Has(kRequiresGrad) || !requires_grad()) return *this;
  Tensor later = Detached();
  later.data_->flags = data_->flags | kRequiresGrad | kHasGradFn;
  later.data_->is_later = true;
  later.data_->parent = data_;
  data_->references.Add();
  return later;
}

const Tensor& Tensor::SetFlag(Flag flag, bool on) const {
  data_->flags = on ? data_->flags | flag : data_->flags & ~flag;
  return *this;
}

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
