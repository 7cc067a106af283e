#include "onnx/source.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "onnx_ops/internal/op.h"
#include "tensormeta/prims/checks.h"

namespace tensormeta::onnx {
namespace {

namespace fs = std::filesystem;

bool IsInside(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

size_t ReadCount(std::string_view text, size_t otherwise) {
  if (text.empty()) return otherwise;
  size_t count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  TM_CHECK_VALUE(failure == std::errc() && end == text.data() + text.size(), Quoted(text),
                 " is not an offset or a length");
  return count;
}

// A finite float of few bits: a sign, an exponent with `bias`, and `fraction_bits`.
double SmallFloat(uint64_t bits, int width, int fraction_bits, int bias) {
  const auto fraction = static_cast<double>(bits & ((1U << fraction_bits) - 1));
  const auto exponent = static_cast<int>((bits & ((1U << (width - 1)) - 1)) >> fraction_bits);
  const double magnitude = std::ldexp(fraction + (exponent > 0 ? 1 << fraction_bits : 0),
                                      std::max(exponent, 1) - bias - fraction_bits);
  return bits >> (width - 1) != 0 ? -magnitude : magnitude;
}

Scalar Decoded(uint64_t bits, DType dtype) {
  switch (dtype) {
    case kBool:
      return bits != 0;
    case kInt8:
      return static_cast<int8_t>(bits);
    case kInt16:
      return static_cast<int16_t>(bits);
    case kInt32:
      return static_cast<int32_t>(bits);
    case kInt64:
      return static_cast<int64_t>(bits);
    case kFloat32:
      return static_cast<double>(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    case kFloat64:
      return std::bit_cast<double>(bits);
    case kBFloat16:
      return Decoded(bits << 16, kFloat32);
    case kFloat16:
      // Infinities and NaNs are those of float32, with the same sign and fraction.
      if ((bits & 0x7c00) == 0x7c00)
        return Decoded((bits & 0x8000) << 16 | 0x7f800000 | (bits & 0x3ff) << 13, kFloat32);
      return SmallFloat(bits, 16, 10, 15);
    case kFloat8E5M2:
      return Decoded(bits << 8, kFloat16);
    case kFloat8E4M3FN:
      return (bits & 0x7f) == 0x7f ? std::nan("") : SmallFloat(bits, 8, 3, 7);
    case kFloat8E4M3FNUZ:
      return bits == 0x80 ? std::nan("") : SmallFloat(bits, 8, 3, 8);
    case kFloat8E5M2FNUZ:
      return bits == 0x80 ? std::nan("") : SmallFloat(bits, 8, 2, 16);
    case kFloat8E8M0FNU:
      return bits == 0xff ? std::nan("") : std::ldexp(1.0, static_cast<int>(bits) - 127);
    default:
      TM_CHECK_AS(kUnsupported, IsInteger(dtype), "an attribute of type ", dtype,
                  " is not supported");
      return Scalar::Unsigned(bits);
  }
}

}  // namespace

Error Within(std::string_view place, const Error& error) {
  // A model has no example values, so what needs them is beyond the loader, and not invalid.
  const bool is_open =
      error.kind() == ErrorKind::kDataDependent || error.kind() == ErrorKind::kUndecidable;
  return {is_open ? ErrorKind::kUnsupported : error.kind(), Text(place, ": ", error.what()),
          error.check()};
}

void Model::Source::Blame(const Error& error) const { throw Within(name, error); }

const MappedFile& Model::Source::ExternalFile(std::string_view location) const {
  TM_CHECK_VALUE(file.has_value(),
                 "only a model that is given by its path has a folder to look in");
  const std::scoped_lock lock(mutex_);
  if (const auto found = external_files_.find(location); found != external_files_.end())
    return found->second;
  std::error_code failure;
  const fs::path relative = fs::path(location).lexically_normal();
  const fs::path target = fs::weakly_canonical(path.parent_path() / relative, failure);
  // In the Hugging Face cache, a model and its data are both links into one other folder.
  const bool is_inside = !relative.empty() && relative.is_relative() && *relative.begin() != ".." &&
                         (IsInside(target, fs::weakly_canonical(path.parent_path(), failure)) ||
                          IsInside(target, fs::weakly_canonical(path, failure).parent_path()));
  TM_CHECK_VALUE(is_inside, "it must be inside the model's folder");
  return external_files_.try_emplace(location, target).first->second;
}

Bytes Model::Source::ExternalData(const TensorProto& tensor, size_t size) const {
  try {
    const MappedFile& data = ExternalFile(tensor.location);
    const size_t offset = ReadCount(tensor.offset, 0);
    TM_CHECK_VALUE(ReadCount(tensor.length, size) == size, "the length is ", tensor.length,
                   ", where shape ", tensor.dims, " needs ", size, " bytes");
    TM_CHECK_VALUE(offset <= data.bytes().size() && size <= data.bytes().size() - offset,
                   "it is cut short: it has ", data.bytes().size(), " bytes, and the tensor has ",
                   size, " at offset ", offset);
    return data.bytes().substr(offset, size);
  } catch (const Error& error) {
    throw Within(Text("the external data file ", Quoted(tensor.location)), error);
  }
}

Tensor Model::Source::Declare(const TensorProto& tensor) const {
  const DType dtype = DTypeOfCode(tensor.data_type);
  TM_CHECK_VALUE(std::ranges::all_of(tensor.dims, [](int64_t size) { return size >= 0; }),
                 "its shape, ", tensor.dims, ", has a negative size");
  Tensor declared(Shape(tensor.dims.begin(), tensor.dims.end()), dtype);
  const auto size = static_cast<size_t>((declared.numel() * ItemSize(dtype)).word());
  if (tensor.is_external) {
    // Without a folder the types can still be inferred, so only reading the elements fails.
    if (file) ExternalData(tensor, size);
  } else if (tensor.raw_data) {
    TM_CHECK_VALUE(tensor.raw_data->size() == size, "it has ", tensor.raw_data->size(),
                   " bytes, where ", declared, " needs ", size);
  } else {
    TM_CHECK_VALUE(declared.numel() <= tensor.message.size(),
                   "it has fewer elements than its shape, ", tensor.dims);
  }
  return declared;
}

void Model::Source::CopyElements(const TensorProto& tensor, absl::Span<std::byte> elements) const {
  if (!tensor.is_external && !tensor.raw_data)
    return tensor.CopyListed(ItemSize(DTypeOfCode(tensor.data_type)), elements);
  const Bytes data = tensor.is_external ? ExternalData(tensor, elements.size()) : *tensor.raw_data;
  if (tensor.is_external) ExternalFile(tensor.location).CheckUnchanged();
  if (!data.empty()) std::memcpy(elements.data(), data.data(), elements.size());
}

std::vector<Scalar> Model::Source::ReadNumbers(const TensorProto& tensor,
                                               const Tensor& declared) const {
  const auto width = static_cast<size_t>(ItemSize(declared.dtype()));
  std::vector<Scalar> numbers(declared.numel().word());
  absl::InlinedVector<std::byte, 64> elements(numbers.size() * width);
  CopyElements(tensor, absl::MakeSpan(elements));
  for (size_t i = 0; i < numbers.size(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, &elements[i * width], std::min(width, sizeof(bits)));
    numbers[i] = Decoded(bits, declared.dtype());
  }
  return numbers;
}

}  // namespace tensormeta::onnx
