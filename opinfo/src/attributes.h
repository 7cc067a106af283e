// The words between a tensor's braces that stand alone, for the parser and the printer.
#pragma once

#include <array>
#include <string_view>

#include "tensormeta/opinfo/sample.h"

namespace tensormeta::opinfo {

// By Domain::Structure.
inline constexpr std::array<std::string_view, 9> kStructureNames = {
    "", "sorted", "simplex", "log_simplex", "symmetric", "spd", "invertible", "lower", "upper"};

// By Domain::Spread.
inline constexpr std::array<std::string_view, 9> kSpreadNames = {
    "", "precise", "tied", "halfway", "shifted", "small", "tiny", "huge", "wide"};

// Calls `visit(word, flag)` for each flag of a tensor.
template <class Spec, class Visit>
void ForEachFlag(Spec& spec, Visit visit) {
  visit("unique", spec.domain.unique);
  visit("nonzero", spec.domain.nonzero);
  visit("whole", spec.domain.whole);
  visit("special", spec.domain.special);
  visit("periodic", spec.domain.periodic);
  visit("grad", spec.requires_grad);
  visit("conj", spec.conj);
  visit("fixed", spec.fixed);
}

// The channels-last order of this many dimensions.
inline Dims ChannelsLastOrder(int64_t rank) {
  Dims order = {0};
  for (int64_t dim = 2; dim < rank; ++dim) order.push_back(dim);
  order.push_back(1);
  return order;
}

}  // namespace tensormeta::opinfo
