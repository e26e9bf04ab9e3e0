// Lays out a diagnostic for a terminal.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "compiler/diagnostics/diagnostics.h"
#include "compiler/diagnostics/utf8.h"

namespace nnm {
namespace {

constexpr size_t tab_width = 4;
// A longer line is cut down to a window around the start of the span.
constexpr size_t longest_line = 160;
constexpr size_t context_before = 60;

constexpr std::string_view bold = "1";
constexpr std::string_view red = "1;31";
constexpr std::string_view green = "1;32";
constexpr std::string_view cyan = "1;36";

/// Text to show and how many terminal columns it takes.
struct Shown {
  std::string text;
  size_t width = 0;

  /// Tabs become spaces; control characters, which could drive the terminal, and broken ones become U+FFFD.
  void append(std::string_view source) {
    for (size_t offset = 0; offset < source.size();) {
      const std::string_view character = source.substr(offset, next_character(source, offset) - offset);
      offset += character.size();
      if (character == "\t") {
        const size_t spaces = tab_width - width % tab_width;
        text.append(spaces, ' ');
        width += spaces;
      } else if (!printable(character)) {
        text += "\uFFFD";
        ++width;
      } else {
        text += character;
        width += columns(character);
      }
    }
  }

  static bool printable(std::string_view character) {
    const auto first = static_cast<unsigned char>(character[0]);
    if (character.size() == 1) return first >= 0x20 && first < 0x7F;
    return static_cast<size_t>(std::countl_one(first)) == character.size() && character >= "\u00A0";
  }

  static size_t columns(std::string_view character) {
    const bool combining = character >= "\u0300" && character <= "\u036F";
    if (combining) return 0;
    // fmt pads by display width, so a character that needs no padding to fill two columns is a wide one.
    return fmt::formatted_size("{:2}", character) == character.size() ? 2 : 1;
  }
};

class Renderer {
 public:
  Renderer(const Sources& sources, bool colour) : sources_(sources), colour_(colour) {}

  std::string render(const Diagnostic& diagnostic) const {
    std::string text = fmt::format("{} {} {} [{}]\n", paint(bold, diagnostic.span ? place(*diagnostic.span) : "nnmc:"),
                                   paint(red, "error:"), paint(bold, diagnostic.message), diagnostic.kind);
    if (diagnostic.span) text += excerpt(*diagnostic.span);
    for (const Diagnostic::Note& note : diagnostic.notes) {
      text += fmt::format("{} {} {}\n{}", paint(bold, place(note.span)), paint(cyan, "note:"), note.message,
                          excerpt(note.span));
    }
    if (!diagnostic.advice.empty()) text += fmt::format("{} {}\n", paint(green, "help:"), diagnostic.advice);
    return text;
  }

 private:
  std::string paint(std::string_view style, std::string_view text) const {
    return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
  }

  std::string place(Span span) const {
    const Position position = sources_.position(span.file, span.begin);
    return fmt::format("{}:{}:{}:", sources_.name(span.file), position.line, position.column);
  }

  /// The line on which the span starts, marked up to the span's end or its own.
  std::string excerpt(Span span) const {
    const uint32_t number = sources_.position(span.file, span.begin).line;
    const std::string_view line = sources_.line(span.file, number);
    const auto line_start = static_cast<size_t>(line.data() - sources_.text(span.file).data());
    const size_t begin = std::min(span.begin - line_start, line.size());

    size_t left = line.size() > longest_line && begin > context_before ? begin - context_before : 0;
    while (left > 0 && left < begin && !starts_character(line[left])) ++left;
    size_t right = std::min(line.size(), left + longest_line);
    while (right < line.size() && right > begin && !starts_character(line[right])) --right;
    const size_t end = std::clamp(span.end - line_start, begin, right);

    Shown shown;
    if (left > 0) shown.append("...");
    shown.append(line.substr(left, begin - left));
    const size_t indent = shown.width;
    shown.append(line.substr(begin, end - begin));
    const std::string marks = "^" + std::string(std::max<size_t>(shown.width - indent, 1) - 1, '~');
    shown.append(line.substr(end, right - end));
    if (right < line.size()) shown.append("...");

    const std::string gutter = fmt::format("{:5}", number);
    return fmt::format("{} | {}\n{} | {}{}\n", gutter, shown.text, std::string(gutter.size(), ' '),
                       std::string(indent, ' '), paint(green, marks));
  }

  const Sources& sources_;
  bool colour_;
};

}  // namespace

std::string render(const Diagnostic& diagnostic, const Sources& sources, bool colour) {
  return Renderer(sources, colour).render(diagnostic);
}

}  // namespace nnm
