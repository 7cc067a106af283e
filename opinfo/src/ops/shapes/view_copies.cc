#include "table.h"

namespace tensormeta::opinfo {
namespace {

// The views' own OpInfos have the edge cases.
void DefineCopies() {
  const auto copy = [](const char* name, const char* sample, ErrorKind kind, const char* error,
                       const char* fragment) {
    Info(name).Samples({sample}).Error(kind, error, fragment);
  };
  for (const char* name : {"alias_copy", "detach_copy"}) Info(name).Samples({"[3,4]|[]"});
  copy("view_copy", "[4,6], (2,-1)|(4,6)|same", kRuntime, "[4,6], (5)", "has 5 elements");
  copy("aten._reshape_copy", "[4,6], (2,-1)", kRuntime, "[4,6], (5)", "has 5 elements");
  copy("view_as_real_copy", "[3,4]", kRuntime, "float32[3]", "must be complex");
  copy("view_as_complex_copy", "[3,2]", kRuntime, "[3,4]", "size 2");
  copy("expand_copy", "[3,1], (2,3,4)", kRuntime, "[3], (4)", "does not broadcast");
  copy("squeeze_copy", "[3,1,4], _|1|(0,1)", kIndex, "[3], 1", "out of range");
  copy("unsqueeze_copy", "[3,4], 1", kIndex, "[3], 2", "out of range");
  copy("permute_copy", "[3,4,5], (2,0,1)", kRuntime, "[3,4], (0,0)", "repeated");
  copy("transpose_copy", "[3,4,5], 0, 2", kIndex, "[3], 0, 1", "out of range");
  copy("t_copy", "[3,4]", kRuntime, "[3,4,5]", "up to 2 dimensions");
  copy("select_copy", "[3,4], 1, 2", kIndex, "[3], 0, 3", "out of range");
  copy("narrow_copy", "[3,7], 1|-1, 1|-3, 2", kRuntime, "[3], 1, 0, 1", "out of range");
  copy("slice_copy", "[3,7], 1, 1, 6, 2", kRuntime, "[3], step=0", "must be positive");
  copy("diagonal_copy", "[3,4,5], 1", kRuntime, "[3,4], 0, 0, 0", "different dimensions");
  copy("unfold_copy", "[7,4], 0, 3, 2", kRuntime, "[3], 0, 4, 1", "window size");
  copy("as_strided_copy", "[9]{fixed}, (3,2), (2,1), 1", kRuntime, "[3], (4), (1)", "reaches");
  copy("split_copy", "[7,4], 3", kRuntime, "[3], 0", "empty dimension");
  copy("split_with_sizes_copy", "[7,4], (2,5)", kRuntime, "[3], (1,1)", "add up to");
  copy("unbind_copy", "[3,4], _|1", kIndex, "[]", "out of range");
}

void DefineScatters() {
  Info("select_scatter")
      .Samples({"[3,4], [4]|int64[4], 0, 1|-1", "[3,4], [3], -1, 0"})
      .Error(kRuntime, "[3,4], [1], 0, 1", "the part it replaces")
      .Error(kUnsupported, "[3,4]{strides(1,1)}, [4], 0, 1", "overlap in memory");
  Info("slice_scatter")
      .Samples({"[7,4], [2,4], 0, 1|-6, 3", "[7,4], [7,2], -1, None, None, 2", "[7,4], [7,4]",
                "[7,4], [0,4], 0, 9|5, 2"})
      .Error(kRuntime, "[7], [3], 0, 0, 2", "the part it replaces");
  Info("diagonal_scatter")
      .Samples({"[4,4], [4]", "[4,5], [3], 2|-1", "[3,4,5], [4,2], 1, 2, 0", "[4,5], [0], 9"})
      .Error(kRuntime, "[4,4], [3]", "the part it replaces");
  Info("as_strided_scatter")
      .Samples({"[4,6]{fixed}|[20]{fixed, offset(3)}, [3,2], (3,2), (4,1), _|1"})
      .Error(kRuntime, "[9], [2], (2), (0)", "share one address");
}

}  // namespace

TM_OPINFOS(view_copies) {
  DefineCopies();
  DefineScatters();

  Info("narrow_copy")
      .Waive("values", "out-permuted", "[3,7], 1, 1, 2, out=[3,2]{order(1,0)}",
             "eager writes to out as if it were contiguous");
  Info("view_as_complex_copy")
      .Waive("accepted", "grad", "[3,2]{grad}", "eager has no derivative for it");
  Info("select_scatter")
      .Waive("accepted", "complex grad", "complex64[3,4]{grad}, complex64[4], 0, -1",
             "eager has no derivative, and raises at once only for complex");
  AllExact();
}

}  // namespace tensormeta::opinfo
