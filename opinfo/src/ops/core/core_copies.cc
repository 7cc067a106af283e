// Creation, copies and writes in the prims and clang layers.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

void Creation() {
  Info("prims.empty")
      .IgnoreValues()
      .Samples({"(2,3), (1,2), same, device('cpu')", "(), (), same, device('cpu')"})
      .Error(kRuntime, "(2,3), (1), same, device('cpu')", "same length")
      .Error(kRuntime, "(2), (-1), same, device('cpu')", "strides must not be negative");
  Info("clang.empty").IgnoreValues().Samples({"(2,3)|(), same, device('cpu')"});
  Info("clang.empty").Error(kRuntime, "(-2), same, device('cpu')", "negative");
  for (const char* layer : {"prims.", "clang."}) {
    Info(Text(layer, "full"))
        .Samples({"(2,3)|(), True|2|2.5, same, device('cpu')"})
        .Error(kRuntime, "(-2), 0, same, device('cpu')", "negative");
    Info(Text(layer, "constant"))
        .Samples(
            {"(True,False,True), (1,3), same, device('cpu')", "(2.5), (), same, device('cpu')"})
        .Error(kRuntime, "(1,2), (3), same, device('cpu')", "does not have 2 elements");
  }
  Info("prims.full").Error(kRuntime, "(2), 0.5, int64, device('cpu')", "cannot stand for");
  Info("prims.iota")
      .Samples({"5|0, device('cpu')"})
      .Error(kRuntime, "-1, device('cpu')", "negative");
  Info("clang.positions")
      .Samples({"(3,4)|(5), 0|-1, device('cpu')"})
      .Error(kIndex, "(), 0, device('cpu')", "must have a dimension");
}

void Conversions() {
  Info("prims.copy").Samples({"[4,5], (1,7)|(7,1)"}).Error(kRuntime, "[4,5], (1)", "same length");
  for (const char* name : {"prims.convert_element_type", "clang.convert"}) {
    Info(name).Like("Tensor.to").Samples({"[4,5]{0..4}, float64|int32|bool|same"});
  }
  for (const char* name : {"prims.device_put", "clang.to_device"}) {
    Info(name).Like("Tensor.to").Samples({"[4,5], device('cpu')|device('meta')"});
  }
  for (const char* name : {"clang.contiguous", "clang.clone"}) {
    Info(name)
        .Samples({"[4,5]", "[2,3,4,5], contiguous_format|channels_last"})
        .Error(kRuntime, "[4,5], channels_last", "channels_last");
  }
}

void Rearrangements() {
  Info("prims.cat")
      .Like("cat")
      .Samples({"([2,3], [4,3]), 0", "([2,3], [2,5], @0), 1"})
      .Error(kRuntime, "(), 0", "must be a tensor")
      .Error(kRuntime, "([2], int8[2]), 0", "same dtype")
      .Error(kRuntime, "([2,3], [2,4]), 0", "may differ only");
  Info("clang.cat")
      .Like("cat")
      .Samples({"([2,3], [4,3])", "([2,3], float64[2,5]), -1"})
      .Error(kValue, "()", "at least one")
      .Error(kRuntime, "([], [])", "use stack")
      .Error(kRuntime, "([2], [2,3])", "same rank")
      .Error(kRuntime, "([2,3], [2,4])", "may differ only");
  Info("clang.stack")
      .Like("stack")
      .Samples({"([2,3], [2,3]), _|1|-1"})
      .Error(kRuntime, "()", "at least one")
      .Error(kRuntime, "([2], [3])", "same shape");
  Info("prims.pad")
      .Samples({"[4,5], (1,0), (2,3), True|1.5"})
      .Error(kRuntime, "[4,5], (1), (1), 0", "an entry for each")
      .Error(kRuntime, "[4], (-1), (1), 0", "must not be negative");
  Info("clang.pad")
      .Samples({"[4,5], (1)|(-2), (2)|(-1), _|1.5", "[4,5], (1,0), (0,2)"})
      .Error(kRuntime, "[4], (1,1), (1,1)", "same length")
      .Error(kRuntime, "[4], (-3), (-2)", "removes more");
  Info("prims.flip").Like("flip").Samples({"[3,4,5], (0,2)|()"});
  Info("prims.flip").Error(kRuntime, "[3,4], (1,0)", "must increase");
  Info("clang.flip").Like("flip").Samples({"[3,4,5], (-1,0)"});
  Info("clang.flip").Error(kRuntime, "[3,4], (0,0)", "repeated");
}

void Writes() {
  for (const char* name : {"prims.copy_", "clang.copy_"}) {
    Info(name)
        .Like("Tensor.copy_")
        .Samples({"[4,5], [4,5]", "[4], @0[4]{offset(4)}"})
        .Error(kRuntime, "[4], [5]", "shape")
        .Error(kRuntime, "[4], @0[4]{offset(1)}", "partly overlaps")
        .Error(kRuntime, "[4]{expand(0)}, [4]", "share one address");
  }
  Info("clang.copy_").Samples({"[4,5], int64[5]{0..9}|1"});
  Info("prims.resize_")
      .IgnoreValues()
      .Samples({"[0]|[4], (2,3), (3,1)"})
      .Error(kRuntime, "[4], (-1), (1)", "negative");
}

}  // namespace

TM_OPINFOS(core_copies) {
  Creation();
  Conversions();
  Rearrangements();
  Writes();
  for (const char* name : {"prims.copy_", "clang.copy_"}) {
    Info(name).Waive("run", "grad", "[4]{grad}, [4]", "the torch layer refuses a write to a leaf");
  }
  Info("prims.resize_")
      .Waive("run", "grad", "[4]{grad}, (2,3), (3,1)",
             "the torch layer refuses to resize what requires grad");

  Info("prims.copy")
      .Skip("random | symbolic", "at other sizes the strides overlap, and no result is defined");
  for (const char* name : {"prims.convert_element_type", "clang.convert"}) {
    Info(name).Samples({"[4,5], float32|float16|bfloat16"}).Elementwise().Exact();
  }
  AllExact();
}

}  // namespace tensormeta::opinfo
