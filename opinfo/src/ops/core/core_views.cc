// Views in the prims and clang layers.
#include "table.h"

namespace tensormeta::opinfo {
namespace {

void PrimsOfShape() {
  Info("prims.broadcast_in_dim")
      .Samples({"[4,1], (4,3,5), (0,2)", "[], (2,1), ()"})
      .Error(kRuntime, "[4], (4,3), (0,1)", "an entry for each")
      .Error(kRuntime, "[4], (5), (0)", "cannot become");
  Info("prims.reshape")
      .Like("Tensor.view")
      .Samples({"[4,5], (4,1,5)|(20)|(2,2,5)"})
      .Error(kRuntime, "[4,5], (21)", "does not have 20")
      .Error(kRuntime, "[4,5]{order(1,0)}, (20)", "allow no view");
  Info("prims.squeeze")
      .Like("squeeze")
      .Samples({"[1,4,1], (0,2)|(2)"})
      .Error(kRuntime, "[4], (0)", "must have size 1");
  Info("prims.transpose")
      .Like("permute")
      .Samples({"[3,4,5], (2,0,1)", "[], ()"})
      .Error(kRuntime, "[3,4], (0,0)|(0)", "each dimension once");
  Info("prims.slice")
      .Samples({"[4,7], 1, 1, 7|1, _|2"})
      .Error(kRuntime, "[4], 0, -1|3, 2", "in order")
      .Error(kRuntime, "[4], 0, 0, 2, 0", "step must be positive");
  Info("prims.diagonal").Samples({"[4,3,4], 0, 2"}).Error(kRuntime, "[4,3], 0, 1", "same size");
  Info("prims.unfold")
      .Like("Tensor.unfold")
      .Samples({"[7,4], 0, 3|0, 1|2"})
      .Error(kRuntime, "[4], 0, 5, 1", "size must be from")
      .Error(kRuntime, "[4], 0, 2, 0", "step must be positive");
  Info("prims.as_strided")
      .Like("as_strided")
      .Samples({"[12]{fixed}|[9]{fixed offset(3)}, (2,3), (1,2), 0|4"})
      .Error(kRuntime, "[4], (2), (1), -1", "must not be negative")
      .Error(kRuntime, "[4], (2), (4), 0", "reaches element 4");
}

void PrimsOfElements() {
  Info("prims.bitcast")
      .Like("Tensor.view")
      .Samples({"[3,8], int32|uint8|int64"})
      .Error(kRuntime, "complex64[2]{conj}, int64", "conjugate")
      .Error(kRuntime, "[], int64", "0-d")
      .Error(kRuntime, "[4]{step(2)}, int64", "last stride")
      .Error(kRuntime, "[3], int64", "last size")
      .Error(kRuntime, "[4]{offset(1)}, int64", "storage offset")
      .Error(kRuntime, "[2,2]{strides(3,1)}, int64", "all strides but the last");
  Unary("prims.view_as_real").Like("view_as_real").Error(kRuntime, "[2]{conj}", "conjugate");
  Info("prims.view_as_complex")
      .Like("view_as_complex")
      .Samples({"[4,2]"})
      .Error(kRuntime, "[4,3]", "size 2");
  Unary("prims.conj_view").Like("conj").Error(kNotImplemented, "float32[2]", "not float32");
  Unary("prims.neg_view").Like("neg").DTypes(kNumbers);
  Unary("prims.detach").Samples({"[4], True"}).Error(kRuntime, "int64[4], True", "require grad");
}

void ClangOfShape() {
  for (const char* name : {"view", "reshape"}) {
    Info(Text("clang.", name))
        .Like(Text("Tensor.", name))
        .Samples({"[4,5], (-1)|(5,4)|(4,1,5)|(2,-1,5)"})
        .Error(kRuntime, "[4,5], (-1,-1)", "only one")
        .Error(kRuntime, "[4,5], (-2)", "-1 or not negative")
        .Error(kRuntime, "[4,5], (21)", "the input has 20")
        .Error(kRuntime, "[0], (0,-1)", "could be any size")
        .Error(kRuntime, "[4,5], (3,-1)", "a multiple of 3");
  }
  Info("clang.view").Error(kRuntime, "[4,5]{order(1,0)}, (20)", "use reshape");
  Info("clang.flatten")
      .Like("flatten")
      .Samples({"[3,4,5], _|1", "[3,4,5], 0, -2", "[]"})
      .Error(kRuntime, "[3,4], 1, 0", "come after");
  Info("clang.unflatten")
      .Like("unflatten")
      .Samples({"[5,6], -1, (2,-1)|(1,6)"})
      .Error(kRuntime, "[5,6], 0, (2,3)", "the input has 5");
  Info("clang.expand")
      .Like("Tensor.expand")
      .Samples({"[4,1], (3,4,5)|(-1,5)|(4,1)"})
      .Error(kRuntime, "[4,1], (4)", "fewer dimensions")
      .Error(kRuntime, "[4], (5)", "does not broadcast");
  Info("clang.squeeze")
      .Like("squeeze")
      .Samples({"[1,4,1], (-1,0)|(2)"})
      .Error(kRuntime, "[4], (0)", "must have size 1");
  Info("clang.unsqueeze")
      .Samples({"[4,5], (0)|(-1,1)|()"})
      .Error(kIndex, "[4], (2)", "out of range");
}

void ClangOfDims() {
  Info("clang.permute")
      .Like("permute")
      .Samples({"[3,4,5], (-1,0,1)|(0,1,2)"})
      .Error(kRuntime, "[3,4], (0)", "must name each");
  Info("clang.transpose")
      .Like("transpose")
      .Samples({"[3,4,5], 0|2, -1", "[3,4]"})
      .Error(kIndex, "[3]", "out of range");
  Info("clang.movedim")
      .Like("movedim")
      .Samples({"[3,4,5], (0,-1), (1,0)", "[], (0), (0)"})
      .Error(kRuntime, "[3,4], (0), (0,1)", "same length");
  Info("clang.slice")
      .Like("aten.slice")
      .Samples({"[4,7], -1, 1|None|-20, -2|None|20, _|3"})
      .Error(kIndex, "[], 0", "0-d")
      .Error(kRuntime, "[4], 0, step=-1", "use flip");
  Info("clang.narrow")
      .Like("narrow")
      .Samples({"[4,7], -1, 1|-3, 2|0"})
      .Error(kRuntime, "[], 0, 0, 0", "0-d")
      .Error(kRuntime, "[4], 0, 0, -1", "must not be negative")
      .Error(kIndex, "[4], 0, 5, 0", "out of range")
      .Error(kRuntime, "[4], 0, 3, 2", "exceeds");
  Info("clang.select")
      .Like("select")
      .Samples({"[4,7], 0|-1, 1|-2"})
      .Error(kIndex, "[4], 0, 4|-5", "out of range");
  Info("clang.diagonal")
      .Like("diagonal")
      .Samples({"[3,4,5], 0|1|-2|9, 2, 0"})
      .Error(kRuntime, "[3,4], 0, 1, -1", "different dimensions");
}

}  // namespace

TM_OPINFOS(core_views) {
  PrimsOfShape();
  PrimsOfElements();
  ClangOfShape();
  ClangOfDims();
  for (const char* name : {"real", "imag", "conj"}) Unary(Text("clang.", name)).Like(name);
  Info("clang.imag").Error(kRuntime, "float32[2]", "imaginary part");
  AllExact();
}

}  // namespace tensormeta::opinfo
