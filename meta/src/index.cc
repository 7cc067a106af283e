#include "tensormeta/meta/index.h"

#include "tensormeta/meta/text.h"

namespace tensormeta {

void AppendTo(std::string& out, const Index& index) {
  switch (index.kind) {
    case Index::kNewAxis:
      out += "None";
      break;
    case Index::kEllipsis:
      out += "...";
      break;
    case Index::kInteger:
      AppendTo(out, index.integer);
      break;
    case Index::kBoolean:
      AppendTo(out, index.integer != 0);
      break;
    case Index::kSlice:
      if (index.slice.start) AppendTo(out, *index.slice.start);
      out += ':';
      if (index.slice.stop) AppendTo(out, *index.slice.stop);
      if (!index.slice.step.Is(1)) out += Text(":", index.slice.step);
      break;
    case Index::kTensor:
      AppendTo(out, index.tensor);
      break;
  }
}

}  // namespace tensormeta
