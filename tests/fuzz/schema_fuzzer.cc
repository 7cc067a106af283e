// A schema parses into something that can bind a call, or raises an Error.
#include <vector>

#include "bytes.h"
#include "tensormeta/meta/error.h"
#include "tensormeta/meta/schema.h"

namespace tensormeta {
namespace {

std::string SomeText(Bytes& bytes, size_t count) {
  std::string text = bytes.OneOf({"f(", "nn::f(", "f.g(", " f ("});
  for (size_t i = 0; i < count; ++i) {
    text +=
        Text(i > 0 ? ", " : "", bytes.OneOf({"", "", "", "*", "*, ", "**"}), "p", i,
             bytes.OneOf({"", "", "=1", "=None", "=[1, 2]", "='a'", "=-inf", "=True", "=int8"}));
  }
  text += bytes.OneOf({")", ") -> (a, b)"});
  while (bytes.OneIn(2)) {
    const size_t at = bytes.Below(text.size() + 1);
    const size_t removed = bytes.Below(3);
    text.replace(at, removed, 1, static_cast<char>(bytes.Below(256)));
  }
  return text;
}

void Try(Bytes& bytes) {
  std::vector<ParamType> types(bytes.Below(4));
  for (ParamType& type : types) {
    type = {static_cast<ParamType::Base>(bytes.Below(ParamType::kAny + 1)), bytes.OneIn(2)};
  }
  const std::string text = SomeText(bytes, types.size());
  const Schema schema = Schema::Parse(text, types);
  if (schema.params.size() != types.size() || Text(schema).empty()) Found(text);

  const std::vector<Value> given(bytes.Below(4), Value(1));
  if (!Fits(schema, given, {})) return;
  const Arguments args = Bind(schema, given, {});
  for (size_t i = 0; i < args.size(); ++i) {
    if (!HasType(args[i], types[i])) Found(Text(text, " bound ", args[i], " as ", types[i]));
  }
}

}  // namespace
}  // namespace tensormeta

const uint64_t kSeededInputs = 10'000;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return tensormeta::Fuzz(tensormeta::Try, {data, size});
}
