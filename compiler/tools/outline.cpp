#include "compiler/tools/outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "compiler/diagnostics/utf8.h"
#include "compiler/syntax/parse.h"

namespace nnm::cli {
namespace {

constexpr size_t longest_signature = 160;

class Outliner {
 public:
  Outliner(const Sources& sources, FileId file) : sources_(sources), text_(sources.text(file)) {}

  void add(const ast::Block& items, Outline& outline) const {
    for (const ast::Item& item : items) {
      Declaration entry{.extent = item.span, .keyword = sources_.text(item.head), .doc = item.doc};
      std::visit([&](const auto& node) { fill(node, entry); }, item.node);
      if (entry.name.text.empty() && entry.members.empty()) continue;
      if (entry.doc.empty()) entry.doc = comment_after(item.span);
      outline.push_back(std::move(entry));
    }
  }

 private:
  template <class Node>
  void fill(const Node& node, Declaration& entry) const {
    constexpr bool has_block = requires { add(node.body, entry.members); } || requires { node.members; };
    if constexpr (requires { node.name; }) entry.name = node.name;
    if constexpr (requires { node.label.name; }) entry.name = node.label.name;
    if constexpr (std::is_same_v<Node, ast::Connect>)
      if (node.label) entry.name = node.label->name;
    if constexpr (std::is_same_v<Node, ast::Population>) entry.model = node.model;

    std::string_view heading = sources_.text(entry.extent);
    if constexpr (has_block) heading = heading.substr(0, heading.find('{'));
    if constexpr (std::is_same_v<Node, ast::Function>) {
      heading = heading.substr(0, node.body->span.begin - entry.extent.begin);
      heading = heading.substr(0, heading.rfind('='));
    }
    entry.signature = one_line(heading);

    if constexpr (std::is_same_v<Node, ast::For>)
      entry.members.push_back({node.variable, node.variable.span, entry.keyword, entry.signature});
    if constexpr (requires { node.parameters; })
      for (const ast::Parameter& each : node.parameters) {
        const Span last = each.default_value ? each.default_value->span : each.type.value_or(each.name).span;
        const Span extent = join(each.name.span, last);
        entry.members.push_back({each.name, extent, "argument", one_line(sources_.text(extent))});
      }
    if constexpr (requires { add(node.body, entry.members); }) add(node.body, entry.members);
    if constexpr (requires { node.members; }) add(node.members, entry.members);
    if constexpr (std::is_same_v<Node, ast::If>) {
      add(node.if_true, entry.members);
      add(node.if_false, entry.members);
    }
  }

  static std::string one_line(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(" \t\n") + 1);
    std::string line;
    for (const char byte : text) {
      if (byte == '\n' || (line.size() >= longest_signature && starts_character(byte))) return line + " …";
      if (byte != ' ' || !line.ends_with(' ')) line += byte;
    }
    return line;
  }

  std::string comment_after(Span item) const {
    const size_t sign = text_.find_first_not_of(" \t", item.end);
    if (sign == std::string_view::npos || text_[sign] != '#') return {};
    const size_t begin = std::min(text_.find_first_not_of("# ", sign), text_.size());
    return std::string(text_.substr(begin, text_.find('\n', begin) - begin));
  }

  const Sources& sources_;
  std::string_view text_;
};

/// A comment may mark code with backquotes, and all else in it is shown as it stands.
std::string prose(std::string_view text) {
  const auto at = [&](size_t index) { return index < text.size() ? static_cast<unsigned char>(text[index]) : '\n'; };
  std::string markdown;
  for (size_t index = 0; index < text.size(); ++index) {
    const char sign = text[index];
    const bool starts_line = markdown.empty() || markdown.ends_with('\n');
    if (starts_line && (sign == ' ' || sign == '\t')) continue;
    if (const size_t end = text.find_first_of("`\n", index + 1); sign == '`' && at(end) == '`' && end > index + 1) {
      markdown += code_span(text.substr(index + 1, end - index - 1));
      index = end;
      continue;
    }
    const bool is_spaced = at(index - 1) == ' ' && std::isspace(at(index + 1)) != 0;
    const bool is_in_word = std::isalnum(at(index - 1)) != 0 && std::isalnum(at(index + 1)) != 0;
    const std::string_view marks = starts_line ? "\\`[&*_<~$#>+-=" : is_spaced ? "\\`[" : "\\`[&*_<~$";
    if (marks.find(sign) != std::string_view::npos && !(sign == '_' && is_in_word)) markdown += '\\';
    markdown += sign;
  }
  return markdown;
}

}  // namespace

Outline outline(const Sources& sources, FileId file) {
  Outline result;
  Outliner(sources, file).add(syntax::parse_leniently(sources, file), result);
  return result;
}

std::string code_span(std::string_view text) {
  std::string fence = "`";
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", text);
}

std::string describe(const Declaration& declaration) {
  std::vector<std::string> names, rows;
  bool has_docs = false;
  for (const Declaration& member : declaration.members) {
    const std::string_view keyword = member.keyword;
    if (keyword != "param" && keyword != "state" && keyword != "input" && keyword != "proc") continue;
    names.push_back(code_span(member.signature));
    const auto cell = [](const std::string& text) {
      return boost::replace_all_copy(boost::replace_all_copy(text, "|", "\\|"), "\n", " ");
    };
    rows.push_back(fmt::format("| {} | {} |", cell(names.back()), cell(prose(member.doc))));
    has_docs |= !member.doc.empty();
  }
  const std::string doc = prose(declaration.doc);
  if (names.empty()) return doc;
  const std::string members = has_docs ? fmt::format("| member | meaning |\n| --- | --- |\n{}", fmt::join(rows, "\n"))
                                       : fmt::to_string(fmt::join(names, ", "));
  return doc.empty() ? members : doc + "\n\n" + members;
}

}  // namespace nnm::cli
