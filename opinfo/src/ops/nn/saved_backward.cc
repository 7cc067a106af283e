// Backward ops that read what their forward op saved: statistics, totals, bags and distances.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

Entry Trusting(const char* name) {
  return Info(name).Skip("near-miss | empty | mixed | 0-d | error",
                         "eager trusts autograd's arguments, and may leave its buffers on others");
}

void Normalisations() {
  const char* const statistics = "[4]{fixed}, [4]{positive,fixed}";
  const char* const masks = ", 1e-5, (True,True,True)|(True,False,False)";
  const std::string trained = Text("None, None, ", statistics, ", True", masks);
  const std::string frozen = Text(statistics, ", None, None, False", masks);
  Trusting("aten.native_batch_norm_backward")
      .Samples({Text("[3,4,5,2], [3,4,5,2], [4]{fixed}, ", trained),
                Text("[3,4], [3,4], None|[4]{fixed}, ", frozen)})
      .Error(kRuntime, "[4], [4], None, None, None, [4], [4], True, 1e-5, (True,True,True)",
             "[batch, channels, ...]")
      .Error(kRuntime, "[3,4], [3,4], None, None, None, None, None, False, 1e-5, (True,True,True)",
             "statistics are needed");
  Trusting("aten.batch_norm_backward")
      .Samples({Text("[3,4,5], [3,4,5], [4]{fixed}, ", trained, ", uint8[1]")});
  const char* const weights = "[3,4]{fixed}, [3,4]{fixed}, ";
  Trusting("aten._weight_norm_interface_backward")
      .Samples({Text(weights, "[3,1]{fixed}, [3,1]{positive,fixed}, 0"),
                Text(weights, "[1,4]{fixed}, [1,4]{positive,fixed}, 1")})
      .DTypes(kFullFloats)
      .Skip("random", "eager reads a norm for each slice, however many it is given")
      .Error(kRuntime, "[3,4,5], [3,4,5], [1,4,1], [1,4,1], 1", "the first or the last")
      .Error(kRuntime, "[3,4], [3,4], [3,1], float64[3,1], 0", "saved_norms must be");
}

void Attention() {
  const char* const query = "[2,4,5,8]{-1..1,fixed}, ";
  const auto call = [&](const char* key, const char* totals, const char* rest) {
    return Text(query, query, key, ", ", key, ", ", query, totals, ", 0.0, ", rest);
  };
  const char* const totals = "[2,4,5]{2..4,order(0,2,1),fixed}";
  Trusting("aten._scaled_dot_product_flash_attention_for_cpu_backward")
      .DTypes(kFullFloats)
      .Samples({call("[2,4,6,8]{-1..1,fixed}", totals, "False|True, scale=_|0.5"),
                call("[2,2,6,8]{-1..1,fixed}", totals, "False, attn_mask=[5,6]{-1..1}")})
      .Error(kRuntime, call("[4,6,8]", totals, "False"), "must each be")
      .Error(kRuntime, call("[2,4,6,8]", "float64[2,4,5]", "False"), "logsumexp must be")
      .Error(kRuntime, call("[2,3,6,8]", totals, "False"), "does not suit")
      .Error(kRuntime, call("[2,4,6,8]", "[2,4]", "False"), "an element for each query");
}

void Embeddings() {
  Trusting("aten.embedding_backward")
      .DTypes(kFloats)
      .Samples({"[2,3,4], int64[2,3]{<5}, 5, -1|1, False, False"})
      .Error(kUnsupported, "[3,4], int64[3]{<5}, 5, -1, False, True", "sparse gradients");
  // Two bags, of two and three indices.
  const char* const indices = "int64[5]=(0,3,3,1,6), ";
  const char* const offsets = "int64[2]=(0,2), ";
  const char* const bags = "int64[5]=(0,0,1,1,1), ";
  const char* const sizes = "int64[2]=(2,3), int64[2,4]=(0,3,3,0,1,6,3,1), 7, False, ";
  Trusting("aten._embedding_bag_backward")
      .Samples({Text("[2,4], ", indices, offsets, bags, sizes, "0|1|2, False, None, -1"),
                Text("[2,4], ", indices, offsets, "int64[0], ", sizes, "0, False, [5], 3")})
      .Error(kRuntime, Text("[2,4], int64[5,1], ", offsets, bags, sizes, "0, False, None"),
             "must be vectors")
      .Waive("accepted", "strided",
             Text("[2,4], int64[5]{step(2)}=(0,3,3,1,6), ", offsets, bags, sizes,
                  "0, False, None, -1"),
             "eager takes only contiguous indices")
      .Waive("values", "strided",
             Text("[2,4], ", indices, offsets, bags,
                  "int64[2]{step(2)}=(2,3), int64[0], 7, False, 1, False, None, -1"),
             "eager reads the sizes of the bags as if they were contiguous")
      .Skip("expanded", "eager reads past the end of expanded sizes");
  Trusting("aten._embedding_bag_dense_backward")
      .Samples({Text("[2,4], ", indices, bags, sizes, "0|1|2, None")})
      .Error(kRuntime, Text("[2], ", indices, bags, sizes, "0, None"), "a row for each bag");
  Trusting("aten._embedding_bag_per_sample_weights_backward")
      .Samples({Text("[2,4], [7,4], ", indices, offsets, bags, "0, -1|3")})
      .Error(kRuntime, Text("[2,4], [7,4], ", indices, offsets, bags, "1"), "only with mode 0")
      .Waive("accepted", "strided",
             Text("[2,4], [7,4], int64[5]{step(2)}=(0,3,3,1,6), ", offsets, bags, "0, -1"),
             "eager takes only contiguous indices");
}

void Distances() {
  Trusting("aten._cdist_backward")
      .Samples({"[2,4,5]{fixed}, [2,4,3], [2,5,3], 1.0|2.0|3.0, [2,4,5]{positive}"})
      .Error(kRuntime, "[4], [3], [3], 2.0, [4]", "points, coordinates")
      .Error(kRuntime, "[4,5], [4,3], [5,3], 2.0, [4]", "a distance for each pair");
  Trusting("aten._pdist_backward")
      .Samples({"[6], [4,3]{fixed}, 1.0|2.0|3.0, [6]{positive,fixed}"})
      .Skip("symbolic", "the count of pairs is not one of the sizes")
      .Error(kRuntime, "[6], [4], 2.0, [6]", "points, coordinates");
}

}  // namespace

TM_OPINFOS(saved_backward) {
  Normalisations();
  Attention();
  Embeddings();
  Distances();
  Trusting("aten._segment_reduce_backward")
      .Samples({"[2,3], [2,3], [5,3], 'sum'|'mean', lengths=int64[2]=(1,4)",
                "[2], [2], [5], 'sum', offsets=int64[3]=(0,2,5)"});
  Trusting("_standard_gamma_grad").Samples({"[4,5]{positive}, [4,5]{positive}"});
  Trusting("_dirichlet_grad").Samples({"[4,5]{prob}, [4,5]{1..2}, [4,5]{3..4}"});
}

}  // namespace tensormeta::opinfo
