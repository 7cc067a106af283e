#include "tensormeta/meta/error.h"

#include <utility>

#include "tensormeta/meta/op.h"

namespace tensormeta {

Error::Error(ErrorKind kind, std::string reason, CheckSite check)
    : kind_(kind), reason_(std::move(reason)), message_(reason_), check_(check) {}

void Error::Blame(const OpBase& op, const std::string& call) {
  if (origin_ == nullptr) origin_ = &op;
  const bool names_the_call = reason_.starts_with(op.path() + "(");
  message_ = names_the_call ? reason_ : call + ": " + reason_;
}

void Fail(ErrorKind kind, CheckSite check, std::initializer_list<Piece> reason) {
  throw Error(kind, Join(reason), check);
}

}  // namespace tensormeta
