// A sweep is one process, so it runs the samples whose group holds only that one.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

constexpr const char* kNeedsPeers = "it needs other processes";

// A random call may name another rank.
Entry Collective(const char* name) { return Info(name).Skip("random", kNeedsPeers); }

}  // namespace

TM_OPINFOS(collectives) {
  Collective("prims.all_reduce")
      .Samples({"[4,3], 'sum'|'max', (0), 0", "[], 'sum', (0), 0"})
      .Error(kValue, "[4], 'mean', (0,1), 0", "must be sum, avg")
      .Error(kValue, "[4], 'band', (0,1), 0", "does not take float32")
      .Error(kValue, "[4], 'sum', (0,1), 2", "outside the group")
      .Error(kValue, "[4], 'sum', (1,1), 0", "must be distinct");
  Collective("prims.all_gather")
      .Samples({"[4,3], (0), 0"})
      .Error(kRuntime, "[], (0,1), 0", "must have a dimension");
  Collective("prims.reduce_scatter")
      .Samples({"[4,3], 'sum', (0), 0"})
      .Error(kRuntime, "[5,3], 'sum', (0,1), 0", "must divide");
  Collective("prims.all_to_all")
      .Samples({"[4,3], (4), (4), (0), 0"})
      .Error(kRuntime, "[4,3], (4), (4), (0,1), 0", "one for each")
      .Error(kRuntime, "[4,3], (1,2), (1,2), (0,1), 0", "sum to 3")
      .Error(kRuntime, "[4,3], (2,2), (1,3), (0,1), 0", "sends itself");
  Collective("prims.broadcast_from")
      .Samples({"[4,3], 0, (0), 0"})
      .Error(kValue, "[4,3], 2, (0,1), 0", "outside the group");
  for (const char* name : {"prims.barrier", "prims.wait_for_sends"}) {
    Collective(name).Samples({"(0), 0"}).Error(kValue, "(0,1), -1", "outside the group");
  }
  Info("prims.send")
      .Samples({"[4,3], 1, 0, (0,1), 0"})
      .Error(kValue, "[4,3], 0, 0, (0,1), 0", "another process")
      .Error(kValue, "[4,3], 1, -1, (0,1), 0", "must not be negative")
      .Skip("", kNeedsPeers);
  Info("prims.receive")
      .Samples({"(4,3), same, device('cpu'), 1, 0, (0,1), 0"})
      .Error(kValue, "(4,3), float32, device('cpu'), 2, 0, (0,1), 0", "outside the group")
      .Skip("", kNeedsPeers);
}

}  // namespace tensormeta::opinfo
