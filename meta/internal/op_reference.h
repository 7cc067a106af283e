// An op as the argument of another.
#pragma once

#include <string>

#include "tensormeta/meta/op.h"

namespace tensormeta {

class OpReference final : public Object {
 public:
  explicit OpReference(const OpBase& op) : op_(&op) {}

  const OpBase& op() const { return *op_; }
  void Describe(std::string& out) const override { out += op_->path(); }

 private:
  const OpBase* op_;
};

}  // namespace tensormeta
