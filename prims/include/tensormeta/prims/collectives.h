// Communication between the processes of one job. `group` lists those that take part by their ranks
// in the job, and `rank` is the position of this one among them. Each makes the same calls in the
// same order, so no pass drops, merges or reorders them. Results are new and contiguous. The
// examples are for a job of two processes, of which this one has the rank `rank`. In all:
//   1. The ranks in `group` are distinct, and none is negative.
//   2. `rank`, `root` and `peer` are positions in `group`.
#pragma once

#include <cstdint>
#include <string_view>

#include "tensormeta/meta/op.h"

namespace tensormeta::prims {

using ReducingCollective =
    Op<Tensor(const Tensor& a, std::string_view reduction, Ints group, int64_t rank)>;

// The `a` of all the processes, reduced elementwise.
//   3. `reduction` is "sum", "avg", "product", "min", "max", "band", "bor" or "bxor".
//   4. The last three take no floating dtype, and only the first two take a complex one.
// Example: all_reduce(tensor([rank, 5]), "sum", (0, 1), rank) gives [1, 10]
extern const ReducingCollective all_reduce;

// The `a` of all the processes, joined along dimension 0 in the order of `group`.
//   3. `a` has a dimension.
// Example: all_gather(tensor([rank, 5]), (0, 1), rank) gives [0, 5, 1, 5]
extern const Op<Tensor(const Tensor& a, Ints group, int64_t rank)> all_gather;

// Part `rank` of what all_reduce gives, in equal parts along dimension 0.
//   3. `reduction` is as for all_reduce.
//   4. `a` has a dimension, and the size of the group divides the first.
// Example: reduce_scatter(tensor([rank, 5]), "sum", (0, 1), rank) gives [[1], [10]][rank]
extern const ReducingCollective reduce_scatter;

// Cuts `a` along dimension 0 into parts of the sizes `sent`, and sends part i to process i. The
// result joins the parts that arrive, whose sizes are `received`.
//   3. `a` has a dimension.
//   4. There are two sizes for each process, none is negative, and sent[rank] == received[rank].
//   5. `sent` sums to a.size(0).
// Example: all_to_all(tensor([rank, 5]), (1, 1), (1, 1), (0, 1), rank) gives [[0, 1], [5, 5]][rank]
extern const Op<Tensor(const Tensor& a, SymInts received, SymInts sent, Ints group, int64_t rank)>
    all_to_all;

// The `a` of the process `root`.
// Example: broadcast_from(tensor([rank, 5]), 1, (0, 1), rank) gives [1, 5]
extern const Op<Tensor(const Tensor& a, int64_t root, Ints group, int64_t rank)> broadcast_from;

// Waits until all the processes have come this far.
// Example: barrier((0, 1), rank) gives None
extern const Op<Value(Ints group, int64_t rank)> barrier;

// Starts to send the elements that `a` has now to `peer`, and does not wait for it. The others
// take no part.
//   3. `peer` is not `rank`, and `tag` is not negative.
// Example: (send(tensor([rank]), 1 - rank, 0, (0, 1), rank),
// receive((1,), int64, cpu, 1 - rank, 0, (0, 1), rank))[1] gives [1 - rank]
extern const Op<Value(const Tensor& a, int64_t peer, int64_t tag, Ints group, int64_t rank)> send;

// Waits for the next tensor that `peer` sends with this tag.
//   3. `peer` is not `rank`, and `tag` is not negative.
//   4. No size is negative.
// Example: send(tensor([7]), 1, 0, (0, 1), 0) if rank == 0 else
// receive((1,), int64, cpu, 0, 0, (0, 1), 1) gives [None, [7]][rank]
extern const Op<Tensor(SymInts shape, DType dtype, Device device, int64_t peer, int64_t tag,
                       Ints group, int64_t rank)>
    receive;

// Waits until all that this process has started to send in the group has gone.
// Example: wait_for_sends((0, 1), rank) gives None
extern const Op<Value(Ints group, int64_t rank)> wait_for_sends;

}  // namespace tensormeta::prims
