// A model's bytes, and the elements of its tensors, wherever they are stored.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "onnx/mapped_file.h"
#include "onnx/messages.h"
#include "tensormeta/formats/onnx.h"

namespace tensormeta::onnx {

struct Model::Source {
  // A new tensor of that type. Raises unless its elements are all there.
  Tensor Declare(const TensorProto& tensor) const;
  void CopyElements(const TensorProto& tensor, absl::Span<std::byte> elements) const;
  // Of a tensor that has been declared as `declared`.
  std::vector<Scalar> ReadNumbers(const TensorProto& tensor, const Tensor& declared) const;
  // Raises `error` again, as one in this model.
  [[noreturn]] void Blame(const Error& error) const;

  // For messages.
  std::string name;
  Bytes bytes;
  std::shared_ptr<const void> owner;
  // Both are empty for a model that is not in a file.
  std::filesystem::path path;
  std::optional<MappedFile> file;

 private:
  const MappedFile& ExternalFile(std::string_view location) const;
  Bytes ExternalData(const TensorProto& tensor, size_t size) const;

  mutable std::mutex mutex_;
  mutable std::map<std::string_view, MappedFile> external_files_;
};

// `error` with the place where it happened before its message.
Error Within(std::string_view place, const Error& error);

}  // namespace tensormeta::onnx
