#include "tensormeta/prims/collectives.h"

#include <algorithm>
#include <vector>

#include "prims/internal/flop_rules.h"
#include "prims/internal/traffic_rules.h"
#include "tensormeta/prims/checks.h"
#include "tensormeta/prims/shapes.h"

namespace tensormeta::prims {
namespace {

void CheckPosition(std::string_view name, int64_t position, Ints group) {
  TM_CHECK_VALUE(position >= 0 && position < std::ssize(group), name, " (", position,
                 ") is outside the group, whose size is ", group.size());
}

void CheckGroup(Ints group, int64_t rank) {
  CheckPosition("rank", rank, group);
  std::vector<int64_t> sorted(group.begin(), group.end());
  std::ranges::sort(sorted);
  TM_CHECK_VALUE(sorted.front() >= 0 && std::ranges::adjacent_find(sorted) == sorted.end(),
                 "the ranks of a group must be distinct, and not negative");
}

void CheckReduction(std::string_view reduction, DType dtype) {
  const bool is_linear = reduction == "sum" || reduction == "avg";
  const bool is_bitwise = reduction == "band" || reduction == "bor" || reduction == "bxor";
  TM_CHECK_VALUE(
      is_linear || is_bitwise || reduction == "product" || reduction == "min" || reduction == "max",
      "the reduction must be sum, avg, product, min, max, band, bor or bxor, not '", reduction,
      "'");
  TM_CHECK_VALUE(is_linear || !(is_bitwise ? kInexacts | kFloat8s : kComplexes).Has(dtype),
                 "the reduction ", reduction, " does not take ", dtype);
}

void CheckHasRows(const Tensor& a) { TM_CHECK(a.rank() > 0, "the tensor must have a dimension"); }

Tensor WithRows(const Tensor& a, SymInt rows) {
  return Tensor(WithSize(a.shape(), 0, rows), a.dtype(), a.device());
}

Tensor AllReduce(const Tensor& a, std::string_view reduction, Ints group, int64_t rank) {
  CheckGroup(group, rank);
  CheckReduction(reduction, a.dtype());
  return Tensor(a.shape(), a.dtype(), a.device());
}

Tensor AllGather(const Tensor& a, Ints group, int64_t rank) {
  CheckGroup(group, rank);
  CheckHasRows(a);
  return WithRows(a, a.size(0) * std::ssize(group));
}

Tensor ReduceScatter(const Tensor& a, std::string_view reduction, Ints group, int64_t rank) {
  CheckGroup(group, rank);
  CheckReduction(reduction, a.dtype());
  CheckHasRows(a);
  const int64_t count = std::ssize(group);
  TM_CHECK(Mod(a.size(0), count) == 0, "the size of the group (", count,
           ") must divide that of dimension 0 (", a.size(0), "): pad the tensor");
  return WithRows(a, FloorDiv(a.size(0), count));
}

Tensor AllToAll(const Tensor& a, SymInts received, SymInts sent, Ints group, int64_t rank) {
  CheckGroup(group, rank);
  CheckHasRows(a);
  TM_CHECK(received.size() == group.size() && sent.size() == group.size(),
           "both lists of sizes must have one for each of the ", group.size(), " processes");
  CheckShape(received);
  CheckShape(sent);
  TM_CHECK(Sum(sent) == a.size(0), "the sizes that are sent sum to ", Sum(sent),
           ", and dimension 0 has the size ", a.size(0));
  TM_CHECK(sent[rank] == received[rank], "the process sends itself ", sent[rank],
           " rows, and expects ", received[rank]);
  return WithRows(a, Sum(received));
}

Tensor BroadcastFrom(const Tensor& a, int64_t root, Ints group, int64_t rank) {
  CheckGroup(group, rank);
  CheckPosition("the source", root, group);
  return Tensor(a.shape(), a.dtype(), a.device());
}

Value Wait(Ints group, int64_t rank) {
  CheckGroup(group, rank);
  return {};
}

void CheckPeer(int64_t peer, int64_t tag, Ints group, int64_t rank) {
  CheckGroup(group, rank);
  CheckPosition("the peer", peer, group);
  TM_CHECK_VALUE(peer != rank, "the peer (", peer, ") must be another process");
  TM_CHECK_VALUE(tag >= 0, "the tag (", tag, ") must not be negative");
}

Value Send(const Tensor& /*a*/, int64_t peer, int64_t tag, Ints group, int64_t rank) {
  CheckPeer(peer, tag, group, rank);
  return {};
}

Tensor Receive(SymInts shape, DType dtype, Device device, int64_t peer, int64_t tag, Ints group,
               int64_t rank) {
  CheckPeer(peer, tag, group, rank);
  CheckShape(shape);
  return Tensor(shape, dtype, device);
}

int64_t GroupSize(Values args) { return std::ssize(args[args.size() - 2].ints()); }
int64_t OwnRank(Values args) { return args.back().integer(); }

SymInt SentByNone(Values /*args*/) { return 0; }

SymInt SentBySend(Values args) {
  return args[0].tensor().numel() * ItemSize(args[0].tensor().dtype());
}

SymInt SentByAllGather(Values args) { return SentBySend(args) * (GroupSize(args) - 1); }
SymInt SentByScatter(Values args) { return FloorDiv(SentByAllGather(args), GroupSize(args)); }
// A reduce_scatter, and an all_gather of the parts.
SymInt SentByAllReduce(Values args) { return FloorDiv(2 * SentByAllGather(args), GroupSize(args)); }

SymInt SentByAllToAll(Values args) {
  const Tensor& a = args[0].tensor();
  const SymInt rows = a.size(0) - args[2].sym_ints()[OwnRank(args)];
  return rows * Product(a.shape().subspan(1)) * ItemSize(a.dtype());
}

// Each process passes it on, but for the one before the root.
SymInt SentByBroadcast(Values args) {
  return (OwnRank(args) + 1) % GroupSize(args) == args[1].integer() ? 0 : SentBySend(args);
}

}  // namespace

TM_FAMILY(collectives, Layer::kPrims);
TM_OP(all_reduce, AllReduce, "all_reduce(a, reduction, group, rank)", kEffect);
TM_OP(all_gather, AllGather, "all_gather(a, group, rank)", kEffect);
TM_OP(reduce_scatter, ReduceScatter, "reduce_scatter(a, reduction, group, rank)", kEffect);
TM_OP(all_to_all, AllToAll, "all_to_all(a, received, sent, group, rank)", kEffect);
TM_OP(broadcast_from, BroadcastFrom, "broadcast_from(a, root, group, rank)", kEffect);
TM_OP(barrier, Wait, "barrier(group, rank)", kEffect);
TM_OP(send, Send, "send(a, peer, tag, group, rank)", kEffect);
TM_OP(receive, Receive, "receive(shape, dtype, device, peer, tag, group, rank)", kEffect);
TM_OP(wait_for_sends, Wait, "wait_for_sends(group, rank)", kEffect);

TM_NO_RULE(FlopRules, kNoProducts, this_family);
TM_RULE(TrafficRules, SentByAllReduce, all_reduce);
TM_RULE(TrafficRules, SentByAllGather, all_gather);
TM_RULE(TrafficRules, SentByScatter, reduce_scatter);
TM_RULE(TrafficRules, SentByAllToAll, all_to_all);
TM_RULE(TrafficRules, SentByBroadcast, broadcast_from);
TM_RULE(TrafficRules, SentBySend, send);
TM_RULE(TrafficRules, SentByNone, barrier, receive, wait_for_sends);

}  // namespace tensormeta::prims
