// Sequences of known length, which are lists of tensors, and optionals, which are None if empty.
// An op that gives a sequence wraps it in a tuple, since a list alone is several outputs.
#include "family.h"

namespace tensormeta::onnx {
namespace {

using Sequence = std::tuple<TensorList>;

// `position` among `count` places, of which negative ones count from the sequence's end.
int64_t Place(Tensors sequence, const MaybeTensor& position, int64_t count) {
  const int64_t length = std::ssize(sequence);
  const int64_t given = position ? GuardInt(IntegerIn(*position, "position")) : count - 1;
  TM_CHECK_INDEX(given >= -length && given < count, "position ", given,
                 " is out of range for a sequence of ", length);
  return given < 0 ? given + length : given;
}

Sequence SequenceEmpty(DType /*dtype*/) { return {}; }

Sequence SequenceConstruct(Tensors inputs) {
  for (const Tensor& a : inputs) CheckSameDType(inputs[0], a, "the inputs");
  return TensorList(inputs.begin(), inputs.end());
}

Tensor SequenceAt(Tensors sequence, const Tensor& position) {
  return sequence[Place(sequence, position, std::ssize(sequence))];
}

Sequence SequenceInsert(Tensors sequence, const Tensor& tensor, const MaybeTensor& position) {
  if (!sequence.empty()) CheckSameDType(sequence[0], tensor, "the sequence and the tensor");
  TensorList items(sequence.begin(), sequence.end());
  items.insert(items.begin() + Place(sequence, position, std::ssize(sequence) + 1), tensor);
  return items;
}

Sequence SequenceErase(Tensors sequence, const MaybeTensor& position) {
  TensorList items(sequence.begin(), sequence.end());
  items.erase(items.begin() + Place(sequence, position, std::ssize(sequence)));
  return items;
}

Tensor SequenceLength(Tensors sequence) {
  return clang::constant({std::ssize(sequence)}, {}, kInt64, {});
}

Tensor ConcatFromSequence(Tensors sequence, int64_t axis, bool new_axis) {
  TM_CHECK_VALUE(!sequence.empty(), "the sequence must not be empty");
  return (new_axis ? clang::stack : clang::cat)(
      sequence, Axis(axis, sequence[0].rank() + (new_axis ? 1 : 0)));
}

std::tuple<Value> Optional(const Value& input, const Value& /*type*/) { return input; }

std::tuple<Value> OptionalGetElement(const Value& input) {
  TM_CHECK_VALUE(!input.is_none(), "the optional is empty");
  return input;
}

Tensor OptionalHasElement(const Value& input) {
  return clang::constant({!input.is_none()}, {}, kBool, {});
}

}  // namespace

TM_ONNX_FAMILY(sequences);
TM_ONNX_OP(SequenceEmpty, "SequenceEmpty(*, dtype=float32)");
TM_ONNX_OP(SequenceConstruct, "SequenceConstruct(*inputs)");
TM_ONNX_OP(SequenceAt, "SequenceAt(input_sequence, position)");
TM_ONNX_OP(SequenceInsert, "SequenceInsert(input_sequence, tensor, position=None)");
TM_ONNX_OP(SequenceErase, "SequenceErase(input_sequence, position=None)");
TM_ONNX_OP(SequenceLength, "SequenceLength(input_sequence)");
TM_ONNX_OP(ConcatFromSequence, "ConcatFromSequence(input_sequence, *, axis, new_axis=False)");
TM_ONNX_OP(Optional, "Optional(input=None, *, type=None)");
TM_ONNX_OP(OptionalGetElement, "OptionalGetElement(input)");
TM_ONNX_OP(OptionalHasElement, "OptionalHasElement(input=None)");

}  // namespace tensormeta::onnx
