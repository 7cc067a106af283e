// Python objects that have no counterpart in C++, and C++ objects that have a Python class.
#pragma once

#include <optional>
#include <string>

#include "convert.h"

namespace tensormeta::python {

// Only a parameter of any type accepts one, so elsewhere its name ends up in a TypeError.
class PythonObject final : public Object {
 public:
  explicit PythonObject(py::handle object);
  ~PythonObject() override;

  void Describe(std::string& out) const override { out += description_; }
  py::handle get() const { return object_; }

 private:
  py::handle object_;
  std::string description_;
};

// How another kind of Object, such as a nested tensor, crosses to and from Python. Each function
// gives nothing for what is not its own. `from_python` is asked before real tensors are captured.
struct ObjectCodec {
  std::optional<Value> (*from_python)(py::handle object);
  std::optional<py::object> (*to_python)(const Value& value, Dialect dialect);
};

void AddObjectCodec(ObjectCodec codec);

}  // namespace tensormeta::python
