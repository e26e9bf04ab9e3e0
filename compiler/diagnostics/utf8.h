// Stepping through UTF-8 text by characters.
#pragma once
#include <algorithm>
#include <cstddef>
#include <string_view>

namespace nnm {

/// Whether the byte is the first of a character.
inline bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

inline size_t count_characters(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, starts_character));
}

/// The offset of the character after the one at `offset`.
inline size_t next_character(std::string_view text, size_t offset) {
  do {
    ++offset;
  } while (offset < text.size() && !starts_character(text[offset]));
  return offset;
}

}  // namespace nnm
