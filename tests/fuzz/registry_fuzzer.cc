// Any op, on any arguments of its types, soon gives a result or raises an Error. Set
// TENSORMETA_SHOW_CALLS to see each call before it is made.
#include <limits>
#include <vector>

#include "bytes.h"
#include "tensormeta/meta/recorder.h"
#include "tensormeta/meta/registry.h"
#include "tensormeta/torch_ops/register.h"

namespace tensormeta {
namespace {

// Mostly arguments that agree with one another, so that calls get past the first checks.
class Maker {
 public:
  explicit Maker(Bytes& bytes) : bytes_(bytes), usual_(SomeShape()), dtype_(SomeDType()) {}

  Value Argument(const Param& param) {
    if (param.default_value && bytes_.OneIn(2)) return *param.default_value;
    return param.type.optional && bytes_.OneIn(4) ? Value() : Make(param.type.base);
  }

 private:
  int64_t Integer() {
    if (!bytes_.OneIn(8)) return bytes_.OneOf<int64_t>({1, 0, 2, -1, 1, 3, 2, -2, 4});
    return bytes_.OneOf<int64_t>({INT64_MAX, INT64_MIN, INT64_MAX - 1, INT64_MIN + 1,
                                  int64_t{1} << 32, -(int64_t{1} << 32), int64_t{1} << 62, 63, 64,
                                  65, -65});
  }

  SymInt Size() {
    if (!bytes_.OneIn(8)) return bytes_.OneOf({2, 2, 2, 1, 3, 4, 0});
    return bytes_.OneOf<SymInt>({Dim("n", {.example = 2}), Dim("m", {.min = 0}), int64_t{1} << 40});
  }

  Shape SomeShape() {
    Shape shape(bytes_.Below(6));
    for (SymInt& size : shape) size = Size();
    return shape;
  }

  DType SomeDType() {
    if (bytes_.OneIn(8)) return static_cast<DType>(bytes_.Below(kDTypeCount));
    return bytes_.OneOf({kFloat32, kFloat32, kFloat32, kInt64, kBool, kComplex64});
  }

  Tensor SomeTensor() {
    const Shape shape = bytes_.OneIn(2) ? SomeShape() : usual_;
    const DType dtype = bytes_.OneIn(4) ? SomeDType() : dtype_;
    if (!bytes_.OneIn(5)) return Tensor(shape, dtype);
    Shape strides(shape.size());
    for (SymInt& stride : strides) stride = bytes_.Below(5);
    return Tensor::Strided(shape, strides, dtype, kCpu, bytes_.Below(3));
  }

  double Real() {
    using Limits = std::numeric_limits<double>;
    return bytes_.OneOf({0.5, 1.0, 2.0, 0.0, -1.0, 1e300, -1e300, 1e-300, Limits::infinity(),
                         -Limits::infinity(), Limits::quiet_NaN()});
  }

  Value Number() {
    if (bytes_.OneIn(2)) return Integer();
    if (!bytes_.OneIn(3)) return Real();
    return bytes_.OneOf<Scalar>({true, Scalar::Complex(1, 2), Scalar::Unsigned(UINT64_MAX),
                                 Dim("k"), NumberSymbol("x", NumberKind::kFloat)});
  }

  Index SomeIndex() {
    const auto bound = [&] {
      return bytes_.OneIn(2) ? std::optional<SymInt>(Integer()) : std::nullopt;
    };
    return bytes_.OneOf<Index>({Integer(), Slice{bound(), bound(), Integer()}, Index::kNewAxis,
                                Index::kEllipsis, true, SomeTensor()});
  }

  Value Make(ParamType::Base base) {
    switch (base) {
      case ParamType::kTensor:
      case ParamType::kAny:
        return SomeTensor();
      case ParamType::kOperand:
        return bytes_.OneIn(4) ? Number() : SomeTensor();
      case ParamType::kScalar:
        return Number();
      case ParamType::kSymInt:
        return bytes_.OneIn(8) ? Size() : Integer();
      case ParamType::kInt:
        return Integer();
      case ParamType::kDouble:
        return Real();
      case ParamType::kBool:
      case ParamType::kSymBool:
        return bytes_.OneIn(2);
      case ParamType::kString:
        return bytes_.OneOf({"sum", "mean", "none", "", "same", "ij", "ij,jk->ik", "...i,i",
                             "reflect", "bilinear", "nearest", "fro", "floor", "ortho", "U"});
      case ParamType::kDType:
        return SomeDType();
      case ParamType::kDevice:
        return Device(bytes_.OneOf({DeviceType::kCpu, DeviceType::kCuda}));
      case ParamType::kMemoryFormat:
        return static_cast<MemoryFormat>(bytes_.Below(4));
      case ParamType::kOptions:
        return Options{SomeDType()};
      case ParamType::kIndices: {
        std::vector<Index> indices;
        while (bytes_.Below(3) != 0) indices.push_back(SomeIndex());
        return Indices(indices);
      }
      default: {
        // Each list follows the type of its items.
        std::vector<Value> items(bytes_.OneOf({1, 2, 2, 3, 0, 4}));
        for (Value& item : items) item = Make(static_cast<ParamType::Base>(base - 1));
        return Value::List(items);
      }
    }
  }

  Bytes& bytes_;
  Shape usual_;
  DType dtype_;
};

void Try(Bytes& bytes) {
  torch::RegisterOps();
  static const std::vector<const OpBase*> kOps = Registry::Global().AllOps();
  static const bool kShow = std::getenv("TENSORMETA_SHOW_CALLS") != nullptr;
  const OpBase& op = *kOps[bytes.Below(kOps.size())];
  const Recorder recorder;
  const Scoped data_dependent(context.data_dependent_shapes, true);
  Maker maker(bytes);
  Arguments args;
  for (const Param& param : op.schema().params) args.push_back(maker.Argument(param));
  const std::string call = op.Describe(args);
  if (kShow) std::fprintf(stderr, "%s\n", call.c_str());

  ForEachTensor(op.Call(absl::MakeSpan(args)), [&](const Tensor& result) {
    for (const SymInt size : result.shape()) {
      if (Provable(size < 0)) Found(Text(call, " gave ", result));
    }
  });
}

}  // namespace
}  // namespace tensormeta

const uint64_t kSeededInputs = 20'000;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return tensormeta::Fuzz(tensormeta::Try, {data, size});
}
