// A place in the user's program.
#pragma once

#include <string>

namespace tensormeta {

struct Site {
  std::string file;
  int line = 0;
  std::string function;
  // The dotted name of the module that was running, such as "layers.3.mlp".
  std::string module_path;
};

}  // namespace tensormeta
