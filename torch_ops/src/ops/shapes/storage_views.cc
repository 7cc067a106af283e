#include "tensormeta/torch_ops/storage_views.h"

#include "autocast_tables.h"
#include "family.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/prims/copies.h"
#include "tensormeta/prims/views.h"

namespace tensormeta::torch {
namespace {

Tensor AsStrided(const Tensor& self, SymInts size, SymInts stride,
                 std::optional<SymInt> storage_offset) {
  const SymInt offset = storage_offset.value_or(self.offset());
  CheckWithinStorage(self, size, stride, offset);
  return prims::as_strided(self, size, stride, offset);
}

Tensor ReshapeAlias(const Tensor& self, SymInts size, SymInts stride) {
  return AsStrided(self, size, stride, std::nullopt);
}

Tensor ViewDType(const Tensor& self, DType dtype) {
  CheckBitcast(self, dtype);
  return prims::bitcast(self, dtype);
}

Tensor ViewAsReal(const Tensor& self) {
  TM_CHECK(IsComplex(self.dtype()), "the input must be complex, not ", self.dtype());
  TM_CHECK(!self.Has(Tensor::kConj),
           "a conjugate view does not store its imaginary part: call .resolve_conj() first");
  return prims::view_as_real(self);
}

Tensor ViewAsComplex(const Tensor& self) {
  TM_CHECK((kFullFloats | kFloat16).Has(self.dtype()),
           "the input must be float16, float32 or float64, not ", self.dtype());
  CheckViewsAsComplex(self);
  return prims::view_as_complex(self);
}

Tensor Resize(const Tensor& self, SymInts size, std::optional<MemoryFormat> memory_format) {
  TM_CHECK(!self.requires_grad(), "a tensor that requires grad cannot be resized");
  CheckShape(size);
  const MemoryFormat format = memory_format.value_or(MemoryFormat::kContiguous);
  const Shape strides = FormatStrides(size, format);
  // A tensor that keeps its shape keeps its strides, which matters only if they are others.
  if (!memory_format && (Identical(size, self.shape()) ||
                         (!IsContiguous(self) && Guard(Equal(size, self.shape()))))) {
    return self;
  }
  NoteLayoutRead(self);
  return prims::resize_(self, size, strides);
}

Tensor ResizeAs(const Tensor& self, const Tensor& the_template,
                std::optional<MemoryFormat> memory_format) {
  if (memory_format == MemoryFormat::kPreserve) memory_format = SuggestedFormat(the_template);
  return Resize(self, the_template.shape(), memory_format);
}

Tensor SetEmpty(const Tensor& self) {
  CheckWritable(self);
  return clang::empty({0}, self.dtype(), self.device());
}

Tensor SetSource(const Tensor& self, const Tensor& source) {
  CheckWritable(self);
  CheckSameDType(self, source, "the tensor and its new source");
  CheckSameDevice(self, source, "the tensor and its new source");
  return source.requires_grad() == self.requires_grad()
             ? source
             : prims::detach(source, self.requires_grad());
}

Tensor SetStrided(const Tensor& self, const Tensor& source, SymInt storage_offset, SymInts size,
                  SymInts stride) {
  TM_CHECK(ContiguityCondition(source), "the source must be contiguous");
  CheckShape(size);
  const Shape strides = stride.empty() ? ContiguousStrides(size) : ToShape(stride);
  return AsStrided(SetSource(self, source), size, strides, source.offset() + storage_offset);
}

}  // namespace

TM_TORCH_FAMILY(storage_views);

TM_OP(as_strided, AsStrided, "as_strided(self, size, stride, storage_offset=None)",
      kView | kMethod | kInPlace);
TM_OP(reshape_alias, ReshapeAlias, "aten::_reshape_alias(self, size, stride)", kView);
TM_OP(view_dtype, ViewDType, "Tensor::view.dtype(self, dtype)", kView);
TM_OP(view_as_real, ViewAsReal, "view_as_real(self)", kView);
TM_OP(view_as_complex, ViewAsComplex, "view_as_complex(self)", kView);

TM_OP(resize_, Resize, "Tensor::resize_(self, *size, memory_format=None)", kView | kMutates);
TM_OP(resize_as_, ResizeAs, "resize_as_(self, the_template, *, memory_format=None)",
      kView | kMutates | kMethod);
TM_OP(set_, SetEmpty, "Tensor::set_(self)", kView | kMutates);
TM_OP(set_source_, SetSource, "Tensor::set_.source_Tensor(self, source)", kView | kMutates);
TM_OP(set_strided_, SetStrided,
      "Tensor::set_.source_Tensor_storage_offset(self, source, storage_offset, size, stride=[])",
      kView | kMutates);

TM_RULE(AutocastRules, {.cpu = Cast::kFloat32}, view_as_complex);

}  // namespace tensormeta::torch
