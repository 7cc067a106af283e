// The same elements reversed, rotated, repeated or shuffled.
#pragma once

#include "tensormeta/meta/op.h"

namespace tensormeta::torch {

extern const Op<Tensor(const Tensor& self, Ints dims)> flip;
extern const UnaryOp fliplr, flipud;
extern const Op<Tensor(const Tensor& self, SymInts shifts, Ints dims)> roll;
extern const Op<Tensor(const Tensor& self, int64_t k, Ints dims)> rot90;

extern const Op<Tensor(const Tensor& self, SymInts repeats)> repeat, tile;

extern const Op<Tensor(const Tensor& self, SymInt factor)> pixel_shuffle, pixel_unshuffle,
    channel_shuffle, native_channel_shuffle;

}  // namespace tensormeta::torch
