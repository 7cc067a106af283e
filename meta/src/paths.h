// How a schema's scope and name are spelled in Python.
#pragma once

#include <string>
#include <string_view>

#include "tensormeta/meta/text.h"

namespace tensormeta {

// "torch.linalg.norm" for linalg::norm.
inline std::string TorchPath(std::string_view scope, std::string_view name) {
  if (scope.empty()) return Text("torch.", name);
  if (scope == "Tensor" || scope == "aten") return Text(scope, ".", name);
  if (scope == "nn") return Text("torch.nn.functional.", name);
  return Text("torch.", scope, ".", name);
}

// "linalg_norm" for linalg::norm.
inline std::string AtenName(std::string_view scope, std::string_view name) {
  const bool prefixed =
      scope == "linalg" || scope == "fft" || scope == "special" || scope == "nested";
  return prefixed ? Text(scope, "_", name) : std::string(name);
}

}  // namespace tensormeta
