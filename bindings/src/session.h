// One call of tensormeta.trace, on one thread.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "convert.h"
#include "diversion.h"
#include "modules.h"
#include "real_tensor.h"
#include "sites.h"
#include "tensormeta/meta/recorder.h"
#include "torch_api.h"
#include "vmap.h"

namespace tensormeta::python {

// Records for as long as it lives. Sessions nest.
class Session final : private Frontend {
 public:
  explicit Session(Dialect dialect);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override;

  // The innermost of this thread, or null.
  static Session* Current() { return open_count_ != 0 ? current_ : nullptr; }
  // The same, but only while it is the traced function that runs, and not the library around it.
  static Session* Running() {
    Session* current = Current();
    return current != nullptr && current->running_ ? current : nullptr;
  }
  static uint64_t CurrentSerial() { return Current() != nullptr ? current_->serial_ : 0; }
  // Whether this thread is inside the session with that number.
  static bool IsOpen(uint64_t serial);

  // Every trace names its symbols from data u0, u1.., so those in an object that another trace
  // made would pass for this one's. Raises for any that did not come in through an input.
  void CheckNotForeign(const Scalar& number) const;

  Dialect dialect() const { return dialect_; }
  Modules& modules() { return modules_; }
  VmapLevels& vmap_levels() { return vmap_levels_; }
  // What tensormeta._proxies.autograd keeps for this trace. Null until it asks.
  py::object& autograd_notes() { return autograd_notes_; }
  // Accepts the tensors of a session that has ended, whose backward pass this one records.
  void Resume(uint64_t serial) { resumed_ = serial; }
  // The weights, by the ids of their first and their present values.
  absl::flat_hash_map<const void*, py::handle> WeightsById() const;

  // Makes an argument an input. Returns it for the trace, and for the traced function.
  py::tuple DeclareInput(py::handle argument);
  // The value that a real tensor has now. On first sight it becomes one of the trace's weights.
  Tensor& Capture(py::handle real);
  // Has a real tensor, which is only there for its class, stand for a value.
  void StandFor(py::handle real, const Tensor& value);
  // The fields of a Weight for each of them. One that nothing else refers to is a temporary.
  py::list Weights();
  // (position, first value, value now) for each that an op has changed in place.
  py::list ChangedWeights() const;

  py::object Run(py::handle function, const py::tuple& args, const py::dict& kwargs);
  // The user's line and module, as the end of an error message.
  std::string Whereabouts();

 private:
  struct Captured {
    py::object real;
    Tensor first;
    Tensor now;
  };

  const Site* CurrentSite(NodeArena& arena) override;
  std::optional<Scalar> ComputeExample(const Recorder& recorder, const Symbol& symbol) override;

  static constinit inline thread_local Session* current_ = nullptr;
  // Of all threads. In a shared library, it is much faster to read than the above.
  static constinit inline int open_count_ = 0;

  const Dialect dialect_;
  const uint64_t serial_;
  Session* const outer_ = current_;
  const int depth_ = outer_ != nullptr ? outer_->depth_ + 1 : 0;
  const Context outer_context_ = context;
  bool running_ = false;
  RealTensors real_tensors_;
  py::object autograd_notes_;
  uint64_t resumed_ = serial_;
  // Inputs that have data, with their real tensors.
  std::vector<std::pair<Tensor, py::object>> examples_;
  absl::flat_hash_set<const Symbol*> input_symbols_;
  std::deque<Captured> captured_;
  std::deque<Captured> stand_ins_;
  absl::flat_hash_map<PyObject*, Captured*> captured_by_object_;
  Modules modules_;
  Diversion diversion_;
  SiteFinder sites_{modules_};
  Recorder recorder_{this};
  VmapLevels vmap_levels_;
};

inline Dialect CurrentDialect() {
  const Session* session = Session::Running();
  return session != nullptr ? session->dialect() : Dialect::kOurs;
}

// The running session, unless it is the one with that number. Otherwise null.
inline const Session* RunningOtherThan(uint64_t serial) {
  return serial != Session::CurrentSerial() ? Session::Running() : nullptr;
}

// Calls `visit` on each symbolic size, stride and offset.
template <class Visit>
void ForEachSymbolic(const Tensor& tensor, const Visit& visit) {
  const SymInt offset = tensor.offset();
  for (const SymInts numbers : {tensor.shape(), tensor.strides(), SymInts(&offset, 1)}) {
    for (const SymInt number : numbers) {
      if (!number.is_constant()) visit(number);
    }
  }
}

// Brings the Context up to date with torch, if that is what the running code uses.
inline void SyncContext() {
  if (CurrentDialect() == Dialect::kTorch) ReadTorchState();
}

}  // namespace tensormeta::python
