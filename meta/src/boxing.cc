#include "tensormeta/meta/boxing.h"

namespace tensormeta {
namespace {

template <class T>
std::vector<T> ReadEach(const Value& list) {
  std::vector<T> items;
  for (const Value& item : list.Items()) items.push_back(Boxing<T>::Read(item));
  return items;
}

}  // namespace

std::vector<double> ReadDoubles(const Value& list) { return ReadEach<double>(list); }
std::vector<Scalar> ReadScalars(const Value& list) { return ReadEach<Scalar>(list); }
std::vector<Operand> ReadOperands(const Value& list) { return ReadEach<Operand>(list); }

}  // namespace tensormeta
