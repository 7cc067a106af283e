#include "call_memo.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

#include "absl/hash/hash.h"

namespace tensormeta::python {
namespace {

constexpr size_t kSlotCount = 1024;

struct Answer {
  std::vector<int64_t> key;
  // As bytes, so that no setting can be forgotten. Padding that differs costs only a miss.
  std::array<std::byte, sizeof(Context)> settings = {};
  // Models of the result and of the first value on its storage, which no caller holds. A view of
  // the first operand has no owner.
  Tensor result;
  Tensor owner;
};
static_assert(std::is_trivially_copyable_v<Context>);

struct MemoSlot {
  uint64_t last_hash = 0;
  // Null, or kept for the life of the process.
  Answer* answer = nullptr;
};

MemoSlot& SlotFor(uint64_t hash) {
  static constinit std::array<MemoSlot, kSlotCount> slots;
  return slots[hash % kSlotCount];
}

int FlagsOf(const Tensor& a) {
  int flags = 0;
#pragma GCC unroll 8
  for (int bit = 1; bit <= UINT8_MAX; bit *= 2) {
    flags |= a.Has(static_cast<Tensor::Flag>(bit)) ? bit : 0;
  }
  return flags;
}

int64_t WordOf(Device device) {
  return (static_cast<int64_t>(device.type()) << 8) + device.index();
}

bool IsStatic(const Tensor& a) {
  const auto is_constant = [](SymInt number) { return number.is_constant(); };
  return a.offset().is_constant() && std::ranges::all_of(a.shape(), is_constant) &&
         std::ranges::all_of(a.strides(), is_constant);
}

Tensor NewLike(const Tensor& model) {
  if (model.Has(Tensor::kRowMajor) && model.offset().Is(0)) {
    return Tensor::Contiguous(model, model.dtype());
  }
  return Tensor::Strided(model.shape(), model.strides(), model.dtype(), model.device(),
                         model.offset());
}

Tensor ViewLike(const Tensor& model, const Tensor& base) {
  return base.View(model.shape(), model.strides(), model.offset(), model.dtype());
}

Tensor Replay(const Answer& answer, const Tensor* first_operand) {
  if (!answer.owner.defined()) return ViewLike(answer.result, *first_operand);
  Tensor owner = NewLike(answer.owner);
  return answer.owner.Is(answer.result) ? owner : ViewLike(answer.result, owner);
}

bool IsAsGood(const Tensor& replayed, const Tensor& result) {
  return FlagsOf(replayed) == FlagsOf(result) && replayed.device() == result.device() &&
         !result.Has(Tensor::kDetached) && result.storage().known_values == nullptr &&
         replayed.storage().version == result.storage().version;
}

}  // namespace

bool CallMemo::Suits(const OpBase& op) {
  // A custom op may run Python, which can read anything.
  return op.layer() != Layer::kCustom && !op.Has(kMutates | kWritesOut | kEffect);
}

template <class... Word>
bool CallMemo::AddWords(Word... words) {
  if (size_ + sizeof...(words) > kMostWords) return false;
  int64_t* next = words_.data() + size_;
  size_ += sizeof...(words);
  ((*next++ = static_cast<int64_t>(words)), ...);
  return true;
}

// Each value begins with its kind, and each list with its length, so no two calls share a key.
bool CallMemo::Add(const Value& value) {
  using enum Value::Kind;
  const auto add_all = [&](const auto& items) {
    return AddWords(value.kind(), items.size()) &&
           std::ranges::all_of(items, [&](const auto& item) { return Add(item); });
  };
  switch (value.kind()) {
    case kNone:
      return AddWords(kNone);
    case kNumber:
      return value.is_plain_number() && AddWords(kNumber, value.number_kind(), value.integer());
    case kDType:
      return AddWords(kDType, value.dtype());
    case kDevice:
      return AddWords(kDevice, WordOf(value.device()));
    case kMemoryFormat:
      return AddWords(kMemoryFormat, value.memory_format());
    case kTensor:
      return Add(value.tensor());
    case kString:
      return AddWords(kString) && Add(value.string());
    case kInts:
      return AddWords(kInts, value.sym_ints().size()) && Add(value.sym_ints());
    case kTensors:
      return add_all(value.tensors());
    case kList:
      return add_all(value.list());
    case kIndices:
      return add_all(value.indices());
    default:
      return false;
  }
}

bool CallMemo::Add(const Tensor& tensor) {
  if (tensor.requires_grad() || tensor.storage().known_values != nullptr) return false;
  if (tensor_count_ == kMostTensors) return false;
  for (size_t i = 0; i < tensor_count_; ++i) {
    if (tensors_[i]->SharesStorage(tensor)) return false;
  }
  tensors_[tensor_count_++] = &tensor;
  const int64_t type = (int64_t{tensor.dtype()} << 8 | FlagsOf(tensor)) << 8 | tensor.rank();
  if (!AddWords(Value::Kind::kTensor, WordOf(tensor.device()) * (1 << 24) + type)) return false;
  if (!Add(tensor.shape())) return false;
  if (!tensor.Has(Tensor::kRowMajor) && !Add(tensor.strides())) return false;
  // as_strided may reach any of the storage.
  const Tensor owner = tensor.Owner();
  if (owner.Is(tensor)) return Add({tensor.offset(), -1});
  return IsStatic(owner) && Add({tensor.offset(), tensor.storage_bytes()});
}

bool CallMemo::Add(const Index& index) {
  const Slice& slice = index.slice;
  if (index.kind == Index::kTensor) return AddWords(index.kind) && Add(index.tensor);
  if (index.kind != Index::kSlice) return AddWords(index.kind) && Add(SymInts(&index.integer, 1));
  return AddWords(index.kind, slice.start.has_value() + 2 * slice.stop.has_value()) &&
         Add({slice.start.value_or(0), slice.stop.value_or(0), slice.step});
}

bool CallMemo::Add(SymInts sizes) {
  if (size_ + sizes.size() > kMostWords) return false;
  int64_t* next = words_.data() + size_;
  size_ += sizes.size();
  for (const SymInt size : sizes) {
    if (!size.is_constant()) return false;
    *next++ = size.word();
  }
  return true;
}

bool CallMemo::Add(std::string_view text) {
  const size_t count = (text.size() / sizeof(int64_t)) + 1;
  if (!AddWords(text.size()) || size_ + count > kMostWords) return false;
  words_[size_ + count - 1] = 0;
  std::ranges::copy(text, reinterpret_cast<char*>(&words_[size_]));
  size_ += count;
  return true;
}

Tensor CallMemo::Recall(const OverloadSet& function, Values positional,
                        absl::Span<const Keyword> keywords) {
  AddWords(reinterpret_cast<intptr_t>(&function), positional.size());
  for (const Value& value : positional) {
    if (!Add(value)) return {};
  }
  for (const Keyword& keyword : keywords) {
    if (!Add(keyword.name) || !Add(keyword.value)) return {};
  }
  const auto* bytes = reinterpret_cast<const char*>(words_.data());
  hash_ = absl::Hash<std::string_view>()({bytes, size_ * sizeof(int64_t)});

  MemoSlot& slot = SlotFor(hash_);
  is_repeated_ = std::exchange(slot.last_hash, hash_) == hash_;
  const Answer* answer = slot.answer;
  if (!is_repeated_ || answer == nullptr ||
      absl::MakeConstSpan(answer->key) != absl::MakeConstSpan(words_.data(), size_) ||
      // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): other padding is only a miss.
      std::memcmp(answer->settings.data(), &context, sizeof(Context)) != 0) {
    return {};
  }
  if (answer->result.defined()) return Replay(*answer, tensor_count_ > 0 ? tensors_[0] : nullptr);
  is_repeated_ = false;  // It has been tried, and cannot be replayed.
  return {};
}

void CallMemo::Store(const Value& result) {
  Answer*& answer = SlotFor(hash_).answer;
  if (answer == nullptr) answer = new Answer;
  *answer = {.key = {words_.begin(), words_.begin() + size_}};
  std::memcpy(answer->settings.data(), &context, sizeof(Context));
  if (!result.is_tensor()) return;
  const Tensor& made = result.tensor();
  const Tensor owner = made.Owner();
  if (!IsStatic(made) || !IsStatic(owner)) return;

  const auto operands = absl::MakeConstSpan(tensors_.data(), tensor_count_);
  const auto is_base = [&](const Tensor* operand) { return operand->SharesStorage(made); };
  const auto base = std::ranges::find_if(operands, is_base);
  if (base != operands.end() && (base != operands.begin() || made.Is(**base))) return;
  answer->result = NewLike(made);
  if (base == operands.end()) answer->owner = made.Is(owner) ? answer->result : NewLike(owner);
  if (!IsAsGood(Replay(*answer, operands.empty() ? nullptr : operands[0]), made)) {
    answer->result = {};
  }
}

}  // namespace tensormeta::python
