// The samples and errors that whole families of ops share.
#include <string>
#include <string_view>

#include "table.h"

namespace tensormeta::opinfo {
namespace {

// Writes calls in which `#` stands for the first domain and `%` for the second.
class Template {
 public:
  Template(Words first, Words second, Words rest)
      : first_(first.text()), second_(second.text()), rest_(rest.text()) {}

  std::string operator()(std::string_view pattern) const {
    std::string call;
    for (const char letter : pattern) {
      if (letter != '#' && letter != '%') {
        call += letter;
      } else if (const std::string_view domain = letter == '#' ? first_ : second_;
                 !domain.empty()) {
        call += Text("{", domain, "}");
      }
    }
    return rest_.empty() ? call : Text(call, ", ", rest_);
  }

 private:
  std::string_view first_;
  std::string_view second_;
  std::string_view rest_;
};

bool IsPrim(Words name) { return std::string_view(name.text()).starts_with("prims."); }

}  // namespace

Entry Unary(Words name, Words domain, Words rest) {
  const Template call(domain, "", rest);
  return Info(name).Elementwise().Samples(
      {call("[4,5]#"), call("[2,3,4,5]#"), call("[12]{special}")});
}

Entry Binary(Words name, Words left_domain, Words right_domain, Words rest) {
  const Template call(left_domain, right_domain, rest);
  const Entry entry = Info(name)
                          .Elementwise()
                          .Samples({call("[4,5]#, [4,5]%"), call("[2,3,4,5]#, [2,3,4,5]%")})
                          .Numbers({1});
  if (IsPrim(name)) return entry.Error(kRuntime, call("[2,3], [3]"), "shape");
  return entry.Samples({call("[3,1,5]#, [4,1]%"), call("[4,5]#, [5]%|[]%"), call("[]#, [3]%")})
      .Edges({call("float32[40]{special}, float32[40]{special}")})
      .Error(kRuntime, call("[2,3], [2,4]"), "broadcast");
}

Entry Reduction(Words name, Words domain, Words rest) {
  const Template call(domain, "", rest);
  return Info(name)
      .Samples({call("[3,4,5]#, dim=1|-1")})
      .Edges({call("[3,4,5]#"), call("[3,4,5]#, dim=0|(0,2)|(-1,1), keepdim=_|True"),
              call("[2,3,4,5]#, dim=1, keepdim=True"), call("[3,4]#, dim=()|(0,0)"),
              call("[]#, dim=_|0|-1"), call("[0,3]#, dim=_|0|1")})
      .Error(kIndex, call("[2,3], dim=2"), "out of range");
}

Entry AlongDim(Words name, Words domain, Words rest) {
  const Template call(domain, "", rest);
  return Info(name)
      .Samples({call("[3,4,5]#, 1|0|-1"), call("[2,3,4,5]#, 1")})
      .Edges({call("[]#, 0|-1|1"), call("[0,3]#, 0|1")})
      .Error(kIndex, call("[2,3], 2"), "out of range");
}

}  // namespace tensormeta::opinfo
