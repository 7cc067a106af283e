// Reads the values that small tensors carry.
#include "tensormeta/meta/runtime.h"

namespace tensormeta {

std::optional<std::vector<Scalar>> KnownValues(const Tensor& a) {
  const Storage& storage = a.storage();
  if (storage.known_values == nullptr || storage.version != 0) return std::nullopt;
  const std::vector<Scalar>& stored = *storage.known_values;
  const SymInt count = a.numel();
  const bool plain = !a.Has(Tensor::kConj) && !a.Has(Tensor::kNeg) && a.offset().is_constant();
  if (!plain || !count.is_constant() || count.word() > std::ssize(stored)) return std::nullopt;

  std::vector<Scalar> values;
  for (int64_t i = 0; i < count.word(); ++i) {
    SymInt position = a.offset();
    for (int64_t dim = a.rank(), rest = i; dim-- > 0; rest /= a.size(dim).word()) {
      position += rest % a.size(dim).word() * a.stride(dim);
    }
    if (!position.is_constant() || position.word() >= std::ssize(stored)) return std::nullopt;
    values.push_back(stored[position.word()]);
    // A view as another dtype reads other values from the same bytes.
    if (values.back().kind() != KindOf(a.dtype())) return std::nullopt;
  }
  const bool same_width = a.storage_bytes().Is(std::ssize(stored) * ItemSize(a.dtype()));
  return same_width ? std::optional(values) : std::nullopt;
}

}  // namespace tensormeta
