// A damaged program is refused with an Error, or gives a trace that every pass can take. The
// checksum would stop nearly all damage, so this goes to the decoder behind it.

#include <string>
#include <vector>

#include "bytes.h"
#include "formats/src/trace_file/program.h"
#include "tensormeta/clang_ops/core.h"
#include "tensormeta/meta/runtime.h"
#include "tensormeta/passes/lower.h"
#include "tensormeta/passes/rewrite.h"
#include "tensormeta/passes/simplify.h"
#include "tensormeta/prims/control_flow.h"
#include "tensormeta/torch_ops/conversions.h"
#include "tensormeta/torch_ops/register.h"
#include "tensormeta/torch_ops/views.h"

namespace tensormeta {
namespace {

constexpr uint64_t kDataEnd = 1024;

Tensor ViewsAndWrites(const Tensor& x, const Tensor& weight) {
  const Tensor flat = torch::reshape(torch::t(x), {-1});
  if (Guard(x.size(0) > 2)) torch::copy_(torch::slice(x, 0, 1, std::nullopt, 2), 1.5);
  return torch::to(torch::slice(flat, 0, 0, 4) * weight, std::nullopt, kFloat16);
}

Tensor ControlFlow(const Tensor& x, const Tensor& weight) {
  const Scalar first = prims::item(torch::select(weight, 0, 0));
  const auto step = [&](Tensors carries, Tensors rows) -> TensorList {
    return {carries[0] + rows[0] * (first / 3), rows[0]};
  };
  const auto scan = [&] { return TensorList{Scan(step, {weight}, {x}, false)[0]}; };
  return Cond(first > 0, scan, [&] { return TensorList{weight * 2}; })[0];
}

std::string Encoded(Tensor (*program)(const Tensor&, const Tensor&)) {
  torch::RegisterOps();
  const Tensor x({Dim("n", {.max = 9, .example = 3}), 4});
  const Tensor weight({4});
  Recorder recorder;
  DeclareInput(recorder, x);
  const Tensor result = program(x, weight);
  const Trace trace(recorder, {"f", {{"x", x}}, {{"weight", weight}}, {result}});
  return trace_file::Encode(trace, "",
                            [](size_t /*weight*/) { return trace_file::Extent{64, 16}; });
}

void Try(Bytes& bytes) {
  static const std::vector<std::string> kPrograms = {Encoded(ViewsAndWrites), Encoded(ControlFlow)};
  std::string program = kPrograms[bytes.Below(kPrograms.size())];
  const bool is_damaged = !bytes.OneIn(64);
  for (bool more = is_damaged; more; more = bytes.OneIn(3)) {
    char& byte = program[bytes.Below(program.size())];
    byte = static_cast<char>(bytes.OneIn(4) ? bytes.Below(256) : byte + bytes.Below(5) - 2);
  }
  if (is_damaged && bytes.OneIn(16)) program.resize(bytes.Below(program.size()));
  try {
    const Trace trace = trace_file::Decode(program, kDataEnd, {}).trace;
    if (Text(trace, Simplify(Functionalize(Lower(trace, Layer::kPrims)))).empty()) Found("no text");
  } catch (const Error& error) {
    if (!is_damaged) Found(error.what());
  }
}

}  // namespace
}  // namespace tensormeta

const uint64_t kSeededInputs = 1'000;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return tensormeta::Fuzz(tensormeta::Try, {data, size});
}
