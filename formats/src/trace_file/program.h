// The protobuf message that holds a trace's program. A number in it is never given another meaning.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensormeta/formats/trace_file.h"

namespace tensormeta::trace_file {

// Ops, sites, expressions, storages and tensors are tables, and are referred to by position.
struct ProgramField {
  enum : uint32_t {
    kName = 1,
    kMetadata,
    kOps,
    kSites,
    kExpressions,
    kStorages,
    kTensors,
    kInputs,
    kWeights,
    kOutputs,
    kNodes,
    kValueGuards,
    kLayoutGuards,
  };
};
struct OpField {
  enum : uint32_t { kPath = 1, kOverload };
};
struct SiteField {
  enum : uint32_t { kFile = 1, kLine, kFunction, kModulePath };
};
// Operands come before it in the table. The last five are of a symbol.
struct ExpressionField {
  enum : uint32_t { kOperator = 1, kKind, kOperands, kName, kMin, kMax, kExample, kFromData };
};
// The last three are of one that has data.
struct StorageField {
  enum : uint32_t { kBytes = 1, kPosition, kLength, kChecksum };
};
// Only inputs and weights name a storage: the rest is inferred again.
struct TensorField {
  enum : uint32_t { kDType = 1, kDevice, kShape, kStrides, kOffset, kFlags, kStorage };
};
struct InputField {
  enum : uint32_t { kName = 1, kValue };
};
// A leaf, or a node with graphs, lists no children.
struct NodeField {
  enum : uint32_t { kOp = 1, kArgs, kResult, kChildren, kSite, kGradEnabled, kPhase, kCheckpoint };
};
struct GraphField {
  enum : uint32_t { kParams = 1, kOwnSizes, kPremise, kNodes, kOutputs };
};
struct GuardField {
  enum : uint32_t { kSite = 1, kCondition, kKind, kTensor, kOther };
};
// It has one of these, or none for None. A complex number has kReal too.
struct ValueField {
  enum : uint32_t {
    kBool = 1,
    kInt,
    kUnsigned,
    kReal,
    kImag,
    kExpression,
    kTensor,
    kString,
    kDType,
    kDevice,
    kMemoryFormat,
    kOptions,
    kList,
    kIndices,
    kGraph,
  };
};
// Of kList and kIndices.
inline constexpr uint32_t kItemField = 1;
struct OptionsField {
  enum : uint32_t { kDType = 1, kDevice, kRequiresGrad };
};
struct IndexField {
  enum : uint32_t { kKind = 1, kValue, kStart, kStop, kStep };
};

// By their bits in TensorField::kFlags.
inline constexpr std::array kFlags = {Tensor::kRequiresGrad, Tensor::kHasGradFn, Tensor::kConj,
                                      Tensor::kNeg,          Tensor::kIsView,    Tensor::kDetached,
                                      Tensor::kViewOfLeaf};

// Where the data of a storage lies in the file.
struct Extent {
  uint64_t position = 0;
  uint64_t length = 0;
  uint64_t checksum = 0;
};

// `store` writes the data of the storage that a weight is on, if it has any.
std::string Encode(const Trace& trace, std::string_view metadata,
                   absl::FunctionRef<std::optional<Extent>(size_t weight)> store);

struct Program {
  Trace trace;
  std::string metadata;
  // One for each weight.
  std::vector<std::optional<Extent>> extents;
};

// Data must lie below `data_end`. Raises Error for any bytes that Encode could not have given.
Program Decode(std::string_view bytes, uint64_t data_end, const FindOp& find_op);

}  // namespace tensormeta::trace_file
