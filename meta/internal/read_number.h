#pragma once

#include <charconv>
#include <optional>
#include <string_view>
#include <type_traits>

#include "absl/strings/charconv.h"

namespace tensormeta::internal {

// The number that all of `text` spells.
template <class T>
std::optional<T> ReadNumber(std::string_view text) {
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  T number = 0;
  const auto whole = [&](auto read) { return read.ec == std::errc() && read.ptr == end; };
  // libc++ has no std::from_chars for floats.
  if constexpr (std::is_floating_point_v<T>) {
    return whole(absl::from_chars(begin, end, number)) ? std::optional(number) : std::nullopt;
  } else {
    return whole(std::from_chars(begin, end, number)) ? std::optional(number) : std::nullopt;
  }
}

}  // namespace tensormeta::internal
