// Builds messages from anything that has an AppendTo overload.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace tensormeta {

// Numbers are spelled as Python spells them, since that is where most messages are read.
void AppendTo(std::string& out, std::string_view text);
inline void AppendTo(std::string& out, const std::string& text) { out += text; }
inline void AppendTo(std::string& out, const char* text) { out += text; }
void AppendTo(std::string& out, double number);
void AppendInteger(std::string& out, int64_t number);

template <std::integral T>
void AppendTo(std::string& out, T number) {
  if constexpr (std::same_as<T, bool>) {
    out += number ? "True" : "False";
  } else if constexpr (std::same_as<T, char>) {
    out += number;
  } else {
    AppendInteger(out, static_cast<int64_t>(number));
  }
}

template <class T>
concept PrintsAsList = !std::convertible_to<T, std::string_view> && requires(const T& items) {
  items.begin();
  items.end();
};

template <PrintsAsList T>
void AppendTo(std::string& out, const T& items) {
  out += '[';
  const char* separator = "";
  for (const auto& item : items) {
    out += separator;
    AppendTo(out, item);
    separator = ", ";
  }
  out += ']';
}

template <class T>
void AppendTo(std::string& out, const std::optional<T>& maybe) {
  if (maybe) {
    AppendTo(out, *maybe);
  } else {
    out += "None";
  }
}

// A reference to one part of a message. Two words, so that a check adds little code to its op.
class Piece {
 public:
  template <class T>
  Piece(const T& part) : part_(&part), append_(&Append<T>) {}
  Piece(const char* text) : part_(text), append_(&AppendText) {}

  void AppendPart(std::string& out) const { append_(out, part_); }

 private:
  template <class T>
  static void Append(std::string& out, const void* part) {
    AppendTo(out, *static_cast<const T*>(part));
  }
  static void AppendText(std::string& out, const void* text);

  const void* part_;
  void (*append_)(std::string&, const void*);
};

std::string Join(std::initializer_list<Piece> pieces);

template <class... T>
std::string Text(const T&... parts) {
  return Join({parts...});
}

// `text` as a Python string literal.
std::string Quoted(std::string_view text);

}  // namespace tensormeta
