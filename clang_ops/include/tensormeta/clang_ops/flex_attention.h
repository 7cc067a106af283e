// Attention whose scores and mask are given by graphs.
#pragma once

#include "tensormeta/meta/graph.h"
#include "tensormeta/meta/op.h"

namespace tensormeta::clang {

// softmax(score_graph(query @ key.mT * scale), where mask_graph holds) @ value, and then the base-2
// log-sum-exp and maximum of each row of scores. A row that is all masked gives zeros.
//
// The operands are [batch, heads, length, features]. `key` and `value` may have one batch, and
// fewer heads. Both graphs take the int64 scalars batch, head, query position and key position, and
// `score_graph` takes the score before those.
//
// `blocks` is empty, or holds a BlockMask's kv_num_blocks and kv_indices, and its
// full_kv_num_blocks and full_kv_indices if it has them, for tiles of `block_size`. A kernel may
// skip tiles by them. The result is defined by `mask_graph` alone.
extern const Op<TensorTriple(const Tensor& query, const Tensor& key, const Tensor& value,
                             const Value& score_graph, const Value& mask_graph, const Scalar& scale,
                             Tensors blocks, SymInts block_size, Tensors captured)>
    flex_attention;

// Records the two graphs, and calls flex_attention.
TensorTriple FlexAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                           GraphBody score_mod, GraphBody mask_mod, const Scalar& scale,
                           Tensors blocks = {}, SymInts block_size = {});

}  // namespace tensormeta::clang
