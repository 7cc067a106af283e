// The frame around a program: a header, the data of the weights, the program, and a footer.

#include "tensormeta/formats/trace_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <mutex>
#include <random>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "tensormeta/onnx_ops/register.h"
#include "trace_file/program.h"

namespace tensormeta {
namespace {

using trace_file::Extent;

static_assert(std::endian::native == std::endian::little, "words and weights are little-endian");

using Magic = std::array<char, 8>;
constexpr Magic kMagic = {'\x89', 'T', 'M', 'T', 'R', 'A', 'C', 'E'};
constexpr uint64_t kVersion = 1;
// So that a reader may map the data of a weight.
constexpr uint64_t kAlignment = 64;

struct Header {
  Magic magic = kMagic;
  uint64_t version = kVersion;
};

struct Footer {
  uint64_t program_length = 0;
  uint64_t program_checksum = 0;
  Magic magic = kMagic;
};

// FNV-1a on words, with a rotation that lets high bits reach low ones. Each step is one-to-one, so
// damage to any one word shows.
uint64_t Checksum(std::string_view bytes) {
  uint64_t sum = 0xcbf29ce484222325;
  const auto mix = [&sum](uint64_t word) { sum = std::rotl((sum ^ word) * 0x100000001b3, 29); };
  uint64_t word = 0;
  for (; bytes.size() >= sizeof(word); bytes.remove_prefix(sizeof(word))) {
    std::memcpy(&word, bytes.data(), sizeof(word));
    mix(word);
  }
  for (const char byte : bytes) mix(static_cast<unsigned char>(byte));
  return sum;
}

template <class T>
absl::Span<char> BytesOf(T& record) {
  return {reinterpret_cast<char*>(&record), sizeof(record)};
}

std::string LastSystemError() { return std::generic_category().message(errno); }

std::unique_ptr<std::istream> OpenToRead(const std::filesystem::path& path) {
  std::error_code error;
  TM_CHECK_VALUE(std::filesystem::is_regular_file(path, error), "cannot load ", path.string(), ": ",
                 error ? error.message() : "it is not a file");
  auto in = std::make_unique<std::ifstream>(path, std::ios::binary);
  TM_CHECK_VALUE(in->is_open(), "cannot load ", path.string(), ": ", LastSystemError());
  return in;
}

// Makes the contents outlast a loss of power, before the name does.
bool Flush(const std::filesystem::path& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const absl::Cleanup close = [&] { ::close(file); };
  return file >= 0 && ::fsync(file) == 0;
}

}  // namespace

void WriteTrace(const Trace& trace, std::ostream& out, const SaveOptions& options) {
  uint64_t position = 0;
  const auto write = [&](absl::Span<const char> bytes) {
    out.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    position += bytes.size();
  };
  Header header;
  write(BytesOf(header));
  const auto store = [&](size_t weight) -> std::optional<Extent> {
    const auto data = options.read_storage ? options.read_storage(weight) : std::nullopt;
    if (!data) return std::nullopt;
    const Input& input = trace.captured()[weight];
    const SymInt expected = input.value.tensor().storage_bytes();
    TM_CHECK_VALUE(expected.Is(std::ssize(*data)), "the storage of ", input.name, " has ",
                   data->size(), " bytes, and had ", expected, " when it was traced");
    write(std::string(-position % kAlignment, '\0'));
    const Extent extent{position, data->size(), Checksum(*data)};
    write(*data);
    return extent;
  };
  const std::string program = trace_file::Encode(trace, options.metadata, store);
  write(program);
  Footer footer{program.size(), Checksum(program)};
  write(BytesOf(footer));
}

void SaveTrace(const Trace& trace, const std::filesystem::path& path, const SaveOptions& options) {
  namespace fs = std::filesystem;
  std::error_code error;
  const auto expect = [&](bool holds) {
    TM_CHECK(holds && !error, "cannot save to ", path.string(), ": ",
             error ? error.message() : LastSystemError());
  };
  // A link stays a link, and a device or a folder is never replaced.
  const fs::path target = fs::weakly_canonical(path, error);
  expect(true);
  std::error_code absent;
  const fs::file_status old = fs::status(target, absent);
  TM_CHECK(!fs::exists(old) || fs::is_regular_file(old), "cannot save to ", path.string(),
           ": it is not a regular file");

  const fs::path partial =
      target.parent_path() / Text(".tensormeta-", std::random_device()(), ".partial");
  std::ofstream out(partial, std::ios::binary);
  expect(out.is_open());
  const absl::Cleanup remove = [&] { fs::remove(partial, absent); };
  if (fs::exists(old)) fs::permissions(partial, old.permissions(), error);
  WriteTrace(trace, out, options);
  out.close();
  expect(!out.fail() && Flush(partial));
  fs::rename(partial, target, error);
  expect(true);
}

struct TraceFile::State {
  void Read(uint64_t position, absl::Span<char> bytes) {
    const std::scoped_lock lock(mutex);
    in->clear();
    in->seekg(static_cast<std::streamoff>(position));
    in->read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    TM_CHECK_VALUE(!in->fail(), "it ends too soon");
  }

  trace_file::Program ReadProgram(const FindOp& find_op) {
    const std::streamoff length = in->seekg(0, std::ios::end).tellg();
    Header header;
    Read(0, BytesOf(header));
    TM_CHECK_VALUE(header.magic == kMagic && header.version > 0, "it is not a saved trace");
    TM_CHECK_AS(kUnsupported, header.version <= kVersion, "it has version ", header.version,
                " of the format, and this release reads up to version ", kVersion,
                ": use a newer tensormeta");
    Footer footer;
    TM_CHECK_VALUE(length >= std::streamoff{sizeof(header) + sizeof(footer)}, "it ends too soon");
    const uint64_t end = length - sizeof(footer);
    Read(end, BytesOf(footer));
    TM_CHECK_VALUE(footer.magic == kMagic && footer.program_length <= end - sizeof(header),
                   "its end is missing or damaged");
    std::string bytes(footer.program_length, '\0');
    Read(end - bytes.size(), absl::MakeSpan(bytes));
    TM_CHECK_VALUE(Checksum(bytes) == footer.program_checksum, "its program is damaged");
    return trace_file::Decode(bytes, end - bytes.size(), find_op);
  }

  void NamingErrors(absl::FunctionRef<void()> body) const {
    try {
      body();
    } catch (const Error& error) {
      const bool unsupported = error.kind() == ErrorKind::kUnsupported;
      throw Error(unsupported ? error.kind() : ErrorKind::kValue,
                  Text("cannot load ", name, ": ", error.what()), error.check());
    }
  }

  std::string name;
  std::mutex mutex;
  // It stays open, so that saving over the file does not change what is read.
  std::unique_ptr<std::istream> in;
  std::optional<trace_file::Program> program;
};

TraceFile::TraceFile(const std::filesystem::path& path, const FindOp& find_op)
    : TraceFile(OpenToRead(path), path.string(), find_op) {}

TraceFile::TraceFile(std::unique_ptr<std::istream> in, std::string name, const FindOp& find_op)
    : state_(std::make_shared<State>()) {
  onnx::RegisterOps();
  state_->in = std::move(in);
  state_->name = std::move(name);
  state_->NamingErrors([&] { state_->program = state_->ReadProgram(find_op); });
}

const Trace& TraceFile::trace() const { return state_->program->trace; }
const std::string& TraceFile::metadata() const { return state_->program->metadata; }

std::optional<size_t> TraceFile::StorageBytes(size_t weight) const {
  const auto& extents = state_->program->extents;
  TM_CHECK_INDEX(weight < extents.size(), "the trace has ", extents.size(), " weights");
  return extents[weight] ? std::optional(extents[weight]->length) : std::nullopt;
}

void TraceFile::ReadStorage(size_t weight, absl::Span<char> bytes) const {
  TM_CHECK_VALUE(StorageBytes(weight) == bytes.size(), trace().captured()[weight].name, " has ",
                 StorageBytes(weight).value_or(0), " bytes of data, not ", bytes.size());
  state_->NamingErrors([&] {
    const Extent& extent = *state_->program->extents[weight];
    state_->Read(extent.position, bytes);
    TM_CHECK_VALUE(Checksum({bytes.data(), bytes.size()}) == extent.checksum, "the data of ",
                   trace().captured()[weight].name, " is damaged");
  });
}

}  // namespace tensormeta
