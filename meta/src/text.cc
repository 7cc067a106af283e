#include "tensormeta/meta/text.h"

#include <array>
#include <charconv>
#include <cmath>

namespace tensormeta {

void AppendTo(std::string& out, std::string_view text) { out += text; }

void AppendInteger(std::string& out, int64_t number) { out += std::to_string(number); }

void AppendTo(std::string& out, double number) {
  if (std::isnan(number)) {
    out += "nan";
    return;
  }
  const double magnitude = std::abs(number);
  const bool plain = magnitude == 0 || (magnitude >= 1e-4 && magnitude < 1e16);
  std::array<char, 48> buffer{};
  const char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), number,
                                  plain ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  const std::string_view digits(buffer.data(), end);
  out += digits;
  if (plain && digits.find('.') == std::string_view::npos) out += ".0";
}

void Piece::AppendText(std::string& out, const void* text) {
  out += static_cast<const char*>(text);
}

std::string Join(std::initializer_list<Piece> pieces) {
  std::string out;
  for (const Piece& piece : pieces) piece.AppendPart(out);
  return out;
}

std::string Quoted(std::string_view text) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string out = "'";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f) {
      out += {'\\', 'x', kHexDigits[byte / 16], kHexDigits[byte % 16]};
      continue;
    }
    if (c == '\\' || c == '\'') out += '\\';
    out += c;
  }
  return out + "'";
}

}  // namespace tensormeta
