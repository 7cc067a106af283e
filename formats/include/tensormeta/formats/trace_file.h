// A trace in one file, with its guards and the data of its weights. docs/files.md has the format.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "tensormeta/passes/trace.h"

namespace tensormeta {

struct SaveOptions {
  // Gives the whole storage that the weight at a position of captured() is on, or nothing if it has
  // no data. It is asked once for each storage, and the bytes must last until it is asked again.
  std::function<std::optional<std::string_view>(size_t weight)> read_storage;
  // What a front end needs beyond the trace, such as how its arguments nest.
  std::string metadata;
};

// Raises UnsupportedError for a leaf with an argument that is not data.
void WriteTrace(const Trace& trace, std::ostream& out, const SaveOptions& options = {});
// The same, to a file that appears whole or not at all.
void SaveTrace(const Trace& trace, const std::filesystem::path& path,
               const SaveOptions& options = {});

// Gives an op that the registry lacks, or null.
using FindOp = std::function<const OpBase*(std::string_view path, std::string_view overload)>;

// Reads and checks the program at once, and the weights when they are asked for. Every meta
// function runs again. It raises ValueError for a damaged file, and UnsupportedError for a newer
// one or an unknown op; each names the file. Safe to read from several threads.
class TraceFile {
 public:
  explicit TraceFile(const std::filesystem::path& path, const FindOp& find_op = {});
  // `name` is for messages.
  TraceFile(std::unique_ptr<std::istream> in, std::string name, const FindOp& find_op = {});

  const Trace& trace() const;
  const std::string& metadata() const;

  // Of the storage that the weight at a position of captured() is on. Nothing if it has no data.
  std::optional<size_t> StorageBytes(size_t weight) const;
  // `bytes` must have that size.
  void ReadStorage(size_t weight, absl::Span<char> bytes) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace tensormeta
