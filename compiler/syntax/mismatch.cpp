#include "compiler/syntax/mismatch.h"

#include <NnmParser.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/syntax/unit_names.h"

namespace nnm::syntax {
namespace {

using Parser = grammar::NnmParser;

struct Example {
  size_t key;
  std::string_view text;
};

/// By the rule that failed.
constexpr auto rule_examples = std::to_array<Example>({
    {Parser::RuleBinding, "state v = -65 mV"},
    {Parser::RuleFunction, "fn square(x) = x^2"},
    {Parser::RuleDefinition, "neuron Cell { ... }"},
    {Parser::RulePopulation, "population cells: Cell[100]"},
    {Parser::RuleConnect, "connect source -> target.v { ... }"},
    {Parser::RuleSpike, "spike when v > -50 mV` or `spike at rate 10 Hz"},
    {Parser::RuleHold, "hold v for 2 ms"},
    {Parser::RuleTransition, "C <-> O (alpha, beta)"},
    {Parser::RuleCompartment, "compartment soma = sphere(diameter = 20 um)"},
    {Parser::RuleForLoop, "for k in 0..n { ... }"},
    {Parser::RuleReport, "report total = sum(cells.spike_count)"},
});

struct ForeignKeyword {
  std::string_view word;
  std::string_view advice;
};
constexpr auto foreign_keywords = std::to_array<ForeignKeyword>({
    {"elif", "write `else if`"},
    {"elseif", "write `else if`"},
    {"def", "write `fn` for a formula, or `proc` for statements"},
    {"function", "write `fn` for a formula, or `proc` for statements"},
    {"const", "write `param` or `let`"},
    {"parameter", "write `param`"},
    {"include", "write `import`"},
});

class Explainer {
 public:
  Explainer(const Mismatch& mismatch, const Tokens& tokens, Reporter& reporter)
      : mismatch_(mismatch), tokens_(tokens), reporter_(reporter), found_(tokens[mismatch.index]) {}

  void report() {
    if (found_.type == Lexer::INVALID || report_unknown_keyword()) return;
    const std::string wanted = expectation();
    Diagnostic& error = reporter_.error(found_.span, "syntax",
                                        wanted.empty() ? fmt::format("unexpected {}", description())
                                                       : fmt::format("expected {}, found {}", wanted, description()));
    error.help(example()).help(misspelling()).help(advice());
    add_note(error);
  }

 private:
  bool expects(TokenType type) const { return std::ranges::count(mismatch_.expected, type) > 0; }
  bool expects_expression() const { return expects(Lexer::NAME) && expects(Lexer::NUMBER); }
  TokenType leader() const { return tokens_[mismatch_.item_start].type; }
  TokenType previous() const { return mismatch_.index > 0 ? tokens_[mismatch_.index - 1].type : end_of_file; }
  std::string_view found_text() const { return reporter_.text(found_.span); }
  bool found_operand() const { return is_one_of(found_.type, Lexer::NAME, Lexer::NUMBER, Lexer::QUOTE); }

  /// A name at the start of an item that is followed by an operand or a block was meant as a keyword.
  bool report_unknown_keyword() const {
    if (leader() != Lexer::NAME || mismatch_.rule != Parser::RuleItem) return false;
    if (mismatch_.index != mismatch_.item_start + 1 || !(found_operand() || found_.type == Lexer::OPEN_BRACE)) {
      return false;
    }
    const Span span = tokens_[mismatch_.item_start].span;
    const std::string_view word = reporter_.text(span);
    const auto* foreign = std::ranges::find(foreign_keywords, word, &ForeignKeyword::word);
    const auto leads = [](TokenType type) { return starts_item(type) || type == Lexer::ELSE; };
    reporter_.error(span, "unknown-keyword", "no declaration or statement starts with " + reporter_.quoted(span))
        .help(foreign != foreign_keywords.end() ? std::string(foreign->advice) : did_you_mean(word, keywords(leads)));
    return true;
  }

  std::string description() const {
    if (found_.span.begin == found_.span.end) return "the end of the line";
    return found_.type == Lexer::QUOTE ? "a string" : reporter_.quoted(found_.span);
  }

  std::string expectation() const {
    if (mismatch_.rule == Parser::RuleItems) return "a declaration or a statement";
    if (expects_expression()) return "an expression";
    std::vector<std::string> choices;
    const bool closes_list = (expects(Lexer::CLOSE_PAREN) || expects(Lexer::CLOSE_BRACKET)) && !expects(Lexer::COMMA);
    if (closes_list && mismatch_.rule != Parser::RuleGroup && !is_opener(previous())) choices.emplace_back("`,`");
    for (const TokenType type : mismatch_.expected) {
      switch (type) {
        case Lexer::NAME: choices.emplace_back("a name"); break;
        case Lexer::END: choices.emplace_back("the end of the line"); break;
        case Lexer::FORMAT: choices.emplace_back("a format such as `.3f`"); break;
        case Lexer::HOLE_CLOSE: choices.emplace_back("`}`"); break;
        default: choices.push_back(fmt::format("`{}`", spelling(type)));
      }
    }
    return fmt::format("{}", fmt::join(choices, " or "));
  }

  std::string example() const {
    // The size of a population is a rule of its own.
    const size_t rule = leader() == Lexer::POPULATION && expects(Lexer::OPEN_BRACKET) && !expects_expression()
                            ? size_t{Parser::RulePopulation}
                            : mismatch_.rule;
    const auto* found = std::ranges::find(rule_examples, rule, &Example::key);
    return found == rule_examples.end() ? "" : fmt::format("write it as in `{}`", found->text);
  }

  std::string misspelling() const {
    if (found_.type != Lexer::NAME) return {};
    std::vector<std::string> candidates =
        ends_operand(previous()) ? keywords(is_infix_keyword) : decltype(candidates){};
    for (const TokenType type : mismatch_.expected) candidates.push_back(spelling(type));
    return did_you_mean(found_text(), candidates);
  }

  std::string advice() const {
    const std::optional<size_t> opener = enclosing_opener();
    if (opener && tokens_[*opener].type == Lexer::HOLE_OPEN) return "show a value as `{value}`, or a brace as `{{`";
    switch (found_.type) {
      case Lexer::PRIME:
        if (expects_expression()) return "a string is written in double quotes";
        if (previous() == Lexer::PRIME) return "write a second-order equation as two of first order";
        return "a derivative stands alone on the left, as in `v' = ...`";
      case Lexer::ASSIGN: return expects(Lexer::OPEN_BRACE) || expects(Lexer::THEN) ? "to compare, write `==`" : "";
      case Lexer::EQUAL: return expects(Lexer::ASSIGN) || expects(Lexer::END) ? "to give a value, write `=`" : "";
      case Lexer::THEN:
      case Lexer::COLON:
        if (expects(Lexer::OPEN_BRACE)) return "put the body in `{ }`";
        if (found_.type == Lexer::THEN || !expects(Lexer::END)) return {};
        return "a unit follows its number, as in `state v = -65 mV`";
      case Lexer::ELSE: return mismatch_.rule == Parser::RuleItems ? "`else` must follow the `}` of an `if`" : "";
      case Lexer::SEMICOLON: return "separate elements with `,`; a matrix is written `[[1, 2], [3, 4]]`";
      case Lexer::COMMA: return expects(Lexer::END) ? "separate statements with `;` or a new line" : "";
      case Lexer::OPEN_BRACE:
        return expects_expression() && previous() == Lexer::ASSIGN ? "write an array in `[ ]`" : "";
      default: return found_operand() && ends_operand(previous()) ? advice_for_adjacent_operands() : "";
    }
  }

  std::string advice_for_adjacent_operands() const {
    if (found_text() == "if") return "write a choice as `if condition then a else b`";
    if (!expects(Lexer::END) && !expects(Lexer::CLOSE_PAREN) && !expects(Lexer::CLOSE_BRACKET)) return {};
    const bool starts_another = is_assignment(type_at(tokens_, mismatch_.index + 1)) ||
                                starts_item(keyword_type(found_text()).value_or(Lexer::END));
    if (expects(Lexer::END) && starts_another) return "separate statements with `;` or a new line";
    if (found_text().size() > 1 && parse_unit_name(found_text())) {
      return fmt::format("a unit can only follow a number; multiply by it with `* {}`", found_text());
    }
    return misspelling().empty() ? "an operator or a comma may be missing before this" : "";
  }

  std::optional<size_t> enclosing_opener() const {
    int depth = 0;
    for (size_t index = mismatch_.index; index-- > mismatch_.item_start;) {
      depth += static_cast<int>(is_closer(tokens_[index].type)) - static_cast<int>(is_opener(tokens_[index].type));
      if (depth < 0) return index;
    }
    return std::nullopt;
  }

  /// When an item runs over several lines, the mistake is often whatever joined them.
  void add_note(Diagnostic& error) const {
    const std::optional<size_t> opener = enclosing_opener();
    for (size_t index = mismatch_.index; index > opener.value_or(mismatch_.item_start); --index) {
      if (!tokens_[index].starts_line) continue;
      const Token& cause = tokens_[opener.value_or(index - 1)];
      if (cause.type != Lexer::OPEN_BRACE && (opener || continues_line(cause.type))) {
        error.note(cause.span, fmt::format("the line goes on because of this {}", reporter_.quoted(cause.span)));
      }
      return;
    }
  }

  const Mismatch& mismatch_;
  const Tokens& tokens_;
  Reporter& reporter_;
  const Token& found_;
};

}  // namespace

void report_mismatch(const Mismatch& mismatch, const Tokens& tokens, Reporter& reporter) {
  Explainer(mismatch, tokens, reporter).report();
}

}  // namespace nnm::syntax
