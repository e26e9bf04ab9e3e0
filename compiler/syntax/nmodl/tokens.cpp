#include "compiler/syntax/nmodl/tokens.h"

#include <NmodlLexer.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace nnm::nmodl {
namespace {

using Lexer = grammar::NmodlLexer;

constexpr size_t most_bytes = size_t{1} << 20;
constexpr size_t most_tokens = 100'000;
constexpr int most_includes = 16;
constexpr int deepest_nesting = 100;

struct Untranslated {
  std::string_view words;  ///< Each between spaces.
  std::string_view advice;
};
constexpr auto untranslated = std::to_array<Untranslated>({
    {" POINTER BBCOREPOINTER EXTERNAL JUNCTION_PROCESS ",
     "a mechanism sees only its own segment; join two with `connect`, as in `a.soma <-> b.soma { via Gap }`"},
    {" ARTIFICIAL_CELL WATCH net_event ", "write what fires as a `neuron` with `spike when`"},
    {" net_send net_move ", "a `synapse` can wait, with `on pre after 1 ms { ... }`"},
    {" FOR_NETCONS POST_EVENT ", "write the rule as `plasticity`, with `on post { ... }`"},
    {" FUNCTION_TABLE ", "write a `FUNCTION`, or use the library's `interpolate` in a `channel`"},
    {" RANDOM WHITE_NOISE ", "a `channel` can use `noise` and the random draws"},
    {" printf ", "`print` is a statement of the model"},
    {" LONGITUDINAL_DIFFUSION ", "in NNM, ions stay in their segment"},
    {" NONLINEAR DISCRETE PARTIAL CONSTRUCTOR DESTRUCTOR BEFORE AFTER LAG VOLTAGE_PROCESS ", ""},
});

/// Old files end a procedure with this, to give its C function a result.
bool only_returns_zero(std::string_view verbatim) {
  std::string code(verbatim);
  std::erase_if(code, [](char each) { return each == ' ' || each == '\t' || each == '\n'; });
  return code == "VERBATIMreturn0;ENDVERBATIM";
}

class Scanner {
 public:
  Scanner(const Sources& sources, const OpenFile& open, Diagnostics& diagnostics)
      : sources_(sources), open_(open), diagnostics_(diagnostics) {}

  std::optional<std::vector<Token>> run(FileId file) {
    const size_t earlier = diagnostics_.size();
    scan_file(file);
    if (diagnostics_.size() > earlier) return std::nullopt;
    const Span last = tokens_.empty() ? Span{file} : tokens_.back().span;
    tokens_.push_back({antlr4::Token::EOF, {last.file, last.end, last.end}});
    return std::move(tokens_);
  }

 private:
  void scan_file(FileId file) {
    const std::string_view text = sources_.text(file);
    if (text.size() > most_bytes)
      exceed({file}, fmt::format("an NMODL file may hold at most {} MiB", most_bytes >> 20));
    if (text.find('\0') != std::string_view::npos)
      reject({file}, "this file has a zero byte, so it is in UTF-16 or is not text", "save the file as UTF-8");
    antlr4::ANTLRInputStream input(as_ascii(text, '\x7F'));
    Lexer lexer(&input);
    for (auto token = lexer.nextToken(); token->getType() != antlr4::Token::EOF; token = lexer.nextToken())
      take({token->getType(),
            {file, static_cast<uint32_t>(token->getStartIndex()), static_cast<uint32_t>(input.index())}});
  }

  void take(Token token) {
    const std::string_view text = sources_.text(token.span);
    switch (token.type) {
      case Lexer::COMMENT: return require_end(token.span, "COMMENT");
      case Lexer::VERBATIM:
        require_end(token.span, "VERBATIM");
        if (!only_returns_zero(text)) return report(token.span, "VERBATIM", "it holds C, which NNM never compiles");
        token.type = Lexer::RETURN_ZERO;
        break;
      case Lexer::INCLUDE: return include(token.span);
      case Lexer::NAME: check_name(token.span, text); break;
      case Lexer::OPEN_PAREN:
      case Lexer::OPEN_BRACKET:
      case Lexer::OPEN_BRACE:
        if (++depth_ > deepest_nesting)
          exceed(token.span, fmt::format("this is nested more than {} levels deep", deepest_nesting));
        break;
      case Lexer::CLOSE_PAREN:
      case Lexer::CLOSE_BRACKET:
      case Lexer::CLOSE_BRACE: --depth_; break;
      default: break;
    }
    if (tokens_.size() == most_tokens)
      exceed(token.span, fmt::format("a mechanism may hold at most {} names, numbers and signs", most_tokens));
    tokens_.push_back(token);
  }

  static Span first_word(Span span, std::string_view word) {
    return {span.file, span.begin, static_cast<uint32_t>(span.begin + word.size())};
  }

  void require_end(Span span, const std::string& word) const {
    if (!sources_.text(span).ends_with("END" + word))
      reject(first_word(span, word), fmt::format("this `{0}` has no `END{0}`", word));
  }

  void check_name(Span span, std::string_view name) {
    const std::string spaced = fmt::format(" {} ", name);
    for (const auto& [words, advice] : untranslated)
      if (words.find(spaced) != std::string_view::npos) report(span, name, advice);
  }

  /// Once for each construct.
  void report(Span span, std::string_view word, std::string_view advice) {
    if (!reported_.insert(word).second) return;
    diagnostics_.error(first_word(span, word), "unsupported-nmodl", fmt::format("NNM does not translate `{}`", word))
        .help(std::string(advice));
  }

  void include(Span span) {
    std::string_view quoted = sources_.text(span);
    quoted.remove_prefix(quoted.find('"') + 1);
    quoted.remove_suffix(1);
    const auto path = std::filesystem::path(quoted).lexically_normal();
    if (path.empty() || path.is_absolute() || *path.begin() == "..")
      refuse(span, "an `INCLUDE` from outside the file's folder", "copy the included file beside this one");
    if (++includes_ > most_includes)
      exceed(span, fmt::format("a mechanism may use `INCLUDE` at most {} times", most_includes));
    if (const auto file = open_(std::filesystem::path(sources_.name(span.file)).parent_path() / path, span))
      scan_file(*file);
  }

  const Sources& sources_;
  const OpenFile& open_;
  Diagnostics& diagnostics_;
  std::vector<Token> tokens_;
  std::set<std::string_view> reported_;
  int depth_ = 0, includes_ = 0;
};

}  // namespace

std::string as_ascii(std::string_view text, char stand_in) {
  std::string result(text);
  std::ranges::replace_if(result, [](unsigned char byte) { return byte > '~'; }, stand_in);
  return result;
}

std::optional<std::vector<Token>> scan(const Sources& sources, FileId file, const OpenFile& open,
                                       Diagnostics& diagnostics) {
  return Scanner(sources, open, diagnostics).run(file);
}

}  // namespace nnm::nmodl
