// Makes any text safe to write into Python source.
#pragma once

#include <string>
#include <string_view>

namespace tensormeta {

bool IsKeyword(std::string_view text);
std::string Identifier(std::string_view text);
// Text that stays on one line.
std::string CommentText(std::string_view text);

}  // namespace tensormeta
