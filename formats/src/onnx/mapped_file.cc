#include "onnx/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "tensormeta/meta/error.h"

namespace tensormeta::onnx {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code ignored;
  path_ = std::filesystem::absolute(path, ignored);
  written_ = std::filesystem::last_write_time(path_, ignored);
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  TM_CHECK_VALUE(file >= 0, "it cannot be opened: ", std::generic_category().message(errno));
  const bool is_plain = fstat(file, &status_) == 0 && S_ISREG(status_.st_mode);
  if (is_plain && status_.st_size > 0)
    address_ = mmap(nullptr, status_.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  const int failure = errno;
  close(file);
  TM_CHECK_VALUE(is_plain,
                 S_ISDIR(status_.st_mode) ? "it is a folder" : "it is not a regular file");
  TM_CHECK_VALUE(address_ != MAP_FAILED,
                 "it cannot be read: ", std::generic_category().message(failure));
}

MappedFile::~MappedFile() {
  if (address_ != nullptr) munmap(address_, status_.st_size);
}

void MappedFile::CheckUnchanged() const {
  struct stat now = {};
  // A file that was removed or replaced lives on for as long as it is mapped.
  if (stat(path_.c_str(), &now) != 0 || now.st_ino != status_.st_ino) return;
  std::error_code ignored;
  TM_CHECK_VALUE(now.st_size == status_.st_size &&
                     std::filesystem::last_write_time(path_, ignored) == written_,
                 path_.filename().string(),
                 " has changed since it was loaded: load the model again");
}

}  // namespace tensormeta::onnx
