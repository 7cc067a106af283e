// Constraints that several prims share. The layers above use them too, with the user's names.
#pragma once

#include <cstdint>
#include <string_view>

#include "tensormeta/meta/error.h"
#include "tensormeta/meta/tensor.h"

namespace tensormeta {

// No size is negative.
void CheckShape(SymInts shape);

// No size or stride is negative, and there is a stride for each size.
void CheckLayout(SymInts shape, SymInts strides);

// 0 <= dim < rank.
void CheckCanonicalDim(int64_t dim, int64_t rank);
// Each is canonical, and they increase.
void CheckSortedDims(Ints dims, int64_t rank);
// For reductions that have no answer for no elements.
void CheckNotEmptyAlong(const Tensor& a, Ints dims);

// `names` is the subject of the message, such as "input and weight".
void CheckSameShape(const Tensor& a, const Tensor& b, std::string_view names);
void CheckSameDType(const Tensor& a, const Tensor& b, std::string_view names);
void CheckSameDevice(const Tensor& a, const Tensor& b, std::string_view names);

// A number, constant or not, may stand for an element of its own kind or a higher one.
void CheckNumberSuits(const Scalar& number, DType dtype);

void CheckCanRequireGrad(DType dtype);

// The constraints of as_strided, bitcast, view_as_complex and copy_ on layouts.
void CheckWithinStorage(const Tensor& a, SymInts shape, SymInts strides, SymInt offset);
void CheckBitcast(const Tensor& a, DType dtype);
void CheckViewsAsComplex(const Tensor& a);
void CheckNoInternalOverlap(const Tensor& target);
void CheckNoPartialOverlap(const Tensor& target, const Tensor& source);

}  // namespace tensormeta
