#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <string_view>

namespace tensormeta::onnx {

// A file in memory, of which only the pages that are used are read.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  // Raises if the file has been written to since, after which reading it could crash.
  void CheckUnchanged() const;
  std::string_view bytes() const {
    return {static_cast<const char*>(address_), static_cast<size_t>(status_.st_size)};
  }

 private:
  std::filesystem::path path_;
  struct stat status_ = {};
  std::filesystem::file_time_type written_;
  void* address_ = nullptr;
};

}  // namespace tensormeta::onnx
