// The cost of one call from C++. Each benchmark cycles through shapes, so that no cache helps.
#include <benchmark/benchmark.h>

#include <array>

#include "tensormeta/clang_ops/core.h"
#include "tensormeta/meta/recorder.h"
#include "tensormeta/prims/elementwise.h"
#include "tensormeta/torch_ops/arithmetic.h"
#include "tensormeta/torch_ops/softmax.h"
#include "tensormeta/torch_ops/unary.h"

namespace tensormeta {
namespace {

constexpr size_t kShapes = 64;

template <class Body>
void Time(benchmark::State& state, SymInt batch, Body body) {
  std::array<Tensor, kShapes> inputs;
  for (size_t i = 0; i < kShapes; ++i) inputs[i] = Tensor({batch, 128 + i, 1024});
  size_t next = 0;
  for ([[maybe_unused]] auto step : state) benchmark::DoNotOptimize(body(inputs[next++ % kShapes]));
}

void PrimsAdd(benchmark::State& state) {
  Time(state, 8, [](const Tensor& a) { return prims::add(a, a); });
}
void ClangAdd(benchmark::State& state) {
  Time(state, 8, [](const Tensor& a) { return clang::add(a, a); });
}
void TorchExp(benchmark::State& state) {
  Time(state, 8, [](const Tensor& a) { return torch::exp(a); });
}
void TorchAdd(benchmark::State& state) {
  Time(state, 8, [](const Tensor& a) { return torch::add(a, a); });
}
void TorchAddBroadcast(benchmark::State& state) {
  const Tensor bias({1024});
  Time(state, 8, [&](const Tensor& a) { return torch::add(a, bias); });
}
void TorchAddSymbolic(benchmark::State& state) {
  Time(state, Dim("batch"), [](const Tensor& a) { return torch::add(a, a); });
}
void TorchSoftmax(benchmark::State& state) {
  Time(state, 8, [](const Tensor& a) { return torch::softmax(a, -1); });
}
void RecordHundredTorchExps(benchmark::State& state) {
  Time(state, 8, [](Tensor a) {
    const Recorder recorder;
    for (int i = 0; i < 100; ++i) a = torch::exp(a);
    return a;
  });
}

BENCHMARK(PrimsAdd);
BENCHMARK(ClangAdd);
BENCHMARK(TorchExp);
BENCHMARK(TorchAdd);
BENCHMARK(TorchAddBroadcast);
BENCHMARK(TorchAddSymbolic);
BENCHMARK(TorchSoftmax);
BENCHMARK(RecordHundredTorchExps);

}  // namespace
}  // namespace tensormeta
