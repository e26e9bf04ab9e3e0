// From tokens to a `Mechanism`. ANTLR's types stop here.
#include <NmodlParser.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

#include "compiler/syntax/nmodl/tokens.h"
#include "compiler/syntax/nmodl/units.h"

namespace nnm::nmodl {
namespace {

using Parser = grammar::NmodlParser;
using Terminal = antlr4::tree::TerminalNode;

constexpr size_t most_operators = 1000;
constexpr size_t longest_quotation = 40;

/// Ends the parse at its first error.
class StopAtError : public antlr4::BaseErrorListener {
 public:
  StopAtError(const Sources& sources, const std::vector<Token>& tokens) : sources_(sources), tokens_(tokens) {}

  void syntaxError(antlr4::Recognizer* /*parser*/, antlr4::Token* found, size_t /*line*/, size_t /*column*/,
                   const std::string& /*message*/, std::exception_ptr /*cause*/) override {
    const auto [type, span] = tokens_[found->getTokenIndex()];
    if (type == antlr4::Token::EOF) reject(span, "the file ends too soon", "a bracket or a block may be open");
    const std::string_view text = sources_.text(span);
    if (text[0] < ' ' || text[0] > '~')
      reject(span, "NMODL has no such character", "outside its comments, it is written in ASCII");
    reject(span, fmt::format("NMODL does not allow `{}` here",
                             as_ascii(text.substr(0, std::min(text.find('\n'), longest_quotation)), '?')));
  }

 private:
  const Sources& sources_;
  const std::vector<Token>& tokens_;
};

int precedence(std::string_view sign) {
  if (sign == "||") return 1;
  if (sign == "&&") return 2;
  if (sign == "+" || sign == "-") return 4;
  if (sign == "*" || sign == "/") return 5;
  return sign == "^" ? 6 : 3;
}

class Builder {
 public:
  Builder(const Sources& sources, const std::vector<Token>& tokens) : sources_(sources), tokens_(tokens) {}

  Mechanism build(Parser::FileContext* file) && {
    for (auto* item : file->topLevel()) top_level(item);
    return std::move(mechanism_);
  }

 private:
  Span span(antlr4::Token* token) const { return tokens_[token->getTokenIndex()].span; }
  /// Only its start, if it ends in another file.
  Span span(antlr4::ParserRuleContext* rule) const {
    const Span first = span(rule->getStart()), last = span(rule->getStop());
    return first.file == last.file && first.begin < last.end ? join(first, last) : first;
  }
  std::string text(antlr4::Token* token) const { return std::string(sources_.text(span(token))); }
  Name name(Terminal* token) const { return {text(token->getSymbol()), span(token->getSymbol())}; }
  std::vector<Name> names(const std::vector<Terminal*>& tokens) const {
    std::vector<Name> result;
    result.reserve(tokens.size());
    for (Terminal* token : tokens) result.push_back(name(token));
    return result;
  }
  std::vector<Name> names(Parser::NamesContext* list) const {
    return list != nullptr ? names(list->NAME()) : std::vector<Name>{};
  }
  std::string number(Parser::SignedNumberContext* node) const {
    if (node == nullptr) return {};
    return (text(node->getStart()) == "-" ? "-" : "") + text(node->NUMBER()->getSymbol());
  }
  std::string unit(Parser::UnitContext* node) const {
    if (node == nullptr) return {};
    std::string written = as_ascii(sources_.text(span(node)), '?');
    std::ranges::replace_if(written, [](char each) { return each < ' '; }, ' ');
    return boost::trim_copy(written.substr(1, written.size() - 2));
  }

  void top_level(Parser::TopLevelContext* node) {
    if (node->TITLE() != nullptr) {
      mechanism_.title = boost::trim_copy(as_ascii(name(node->TITLE()).text, '?').substr(sizeof "TITLE" - 1));
    } else if (node->NUMBER() != nullptr) {
      mechanism_.defines[name(node->NAME()).text] = name(node->NUMBER()).text;
    } else if (node->variables() != nullptr) {
      for (Expr& each : variables(node->variables()))
        mechanism_.declarations.push_back({Declaration::Kind::Assigned, std::move(each)});
    }
    for (auto* line : node->interfaceLine()) interface_line(line);
    for (auto* line : node->unitLine())
      if (line->NAME() != nullptr) named_constant(line);
    if (node->declarations() != nullptr) declarations(node->declarations());
    if (node->routine() != nullptr) routine(node->routine());
  }

  void interface_line(Parser::InterfaceLineContext* node) {
    const std::string kind = text(node->kind);
    if (kind == "USEION") {
      if (node->charge != nullptr) refuse(span(node->charge), "a `VALENCE` that is a name", "give the number");
      mechanism_.ions.push_back(
          {name(node->NAME(0)).text, names(node->read), names(node->written), number(node->signedNumber())});
      return;
    }
    const std::vector<Name> listed = names(node->names(0));
    if (kind == "SUFFIX" || kind == "POINT_PROCESS") {
      if (listed.size() != 1 || !mechanism_.name.text.empty()) reject(span(node->kind), "a mechanism has one name");
      mechanism_.name = listed.front();
      mechanism_.is_point = kind == "POINT_PROCESS";
      return;
    }
    auto& list = kind == "NONSPECIFIC_CURRENT" ? mechanism_.outward_currents
                 : kind == "ELECTRODE_CURRENT" ? mechanism_.electrode_currents
                                               : mechanism_.visible;
    list.insert(list.end(), listed.begin(), listed.end());
  }

  void named_constant(Parser::UnitLineContext* node) {
    const Name constant = name(node->NAME());
    std::string value = number(node->signedNumber());
    if (node->amount != nullptr)
      value = fmt::to_string(magnitude({unit(node->amount), span(node->amount)}) /
                             magnitude({unit(node->measure), span(node->measure)}));
    mechanism_.declarations.push_back({Declaration::Kind::Constant,
                                       {Expr::Kind::Variable, constant.span, constant.text},
                                       value,
                                       unit(node->measure)});
  }

  void declarations(Parser::DeclarationsContext* node) {
    const std::string keyword = text(node->kind);
    if (keyword == "INDEPENDENT") return;
    const auto kind = keyword == "PARAMETER"  ? Declaration::Kind::Parameter
                      : keyword == "CONSTANT" ? Declaration::Kind::Constant
                      : keyword == "STATE"    ? Declaration::Kind::State
                                              : Declaration::Kind::Assigned;
    for (auto* line : node->declaration())
      mechanism_.declarations.push_back(
          {kind, variable(line->variable()), number(line->signedNumber(0)), unit(line->unit(0))});
  }

  void routine(Parser::RoutineContext* node) {
    const std::string kind = text(node->kind);
    Routine made{kind, node->NAME() != nullptr ? name(node->NAME()) : Name{kind, span(node->kind)}};
    if (node->parameters() != nullptr)
      for (auto* parameter : node->parameters()->parameter()) {
        const Name given = name(parameter->NAME());
        made.parameters.push_back(
            {.variable = {Expr::Kind::Variable, given.span, given.text}, .unit = unit(parameter->unit())});
      }
    made.unknowns = names(node->names());
    if (!made.unknowns.empty() && kind != "LINEAR") refuse(made.unknowns[0].span, "`SOLVEFOR` outside `LINEAR`");
    auto statements = node->block()->statement();
    if (kind == "PROCEDURE" && !statements.empty() && statements.back()->RETURN_ZERO() != nullptr)
      statements.pop_back();
    made.body = block(statements);
    const Name key = made.name;
    if (!mechanism_.routines.emplace(key.text, std::move(made)).second)
      reject(key.span, fmt::format("`{}` is defined twice", key.text));
  }

  Block block(const std::vector<Parser::StatementContext*>& statements) {
    Block result;
    for (auto* each : statements)
      if (each->table() == nullptr) result.push_back({span(each->getStart()), statement(each)});
    return result;
  }
  Block block(Parser::BlockContext* node) { return node != nullptr ? block(node->statement()) : Block{}; }
  Branch branch(Parser::BranchContext* node) { return {expression(node->expression()), block(node->block())}; }

  decltype(Statement::node) statement(Parser::StatementContext* node) {
    if (auto* each = node->call()) return call(each);
    if (auto* each = node->assignment()) return assignment(each);
    if (auto* each = node->localList()) return Locals{variables(each->variables())};
    if (auto* each = node->block()) return If{{}, block(each)};
    if (auto* each = node->initial()) return Initial{block(each->block())};
    if (auto* each = node->reaction()) return reaction(each);
    if (auto* each = node->compartment()) return compartment(each);
    if (auto* each = node->whileLoop()) return WhileLoop{branch(each->branch())};
    if (auto* each = node->fromLoop())
      return FromLoop{name(each->NAME()), expressions(each->expression()), block(each->block())};
    if (auto* each = node->equation())
      return Equation{expression(each->expression(0)), expression(each->expression(1))};
    if (auto* each = node->conservation())
      return Conservation{reactants(each->reactants()), expression(each->expression())};
    if (auto* each = node->solve())
      return Solve{name(each->NAME(0)), each->how != nullptr ? name(each->NAME(1)).text : "",
                   each->how != nullptr && text(each->how) == "STEADYSTATE"};
    if (node->ifChain() == nullptr)
      refuse(span(node), "`VERBATIM`", "`return 0;` is accepted only at the end of a `PROCEDURE`");
    If chain{{}, block(node->ifChain()->block())};
    for (auto* each : node->ifChain()->branch()) chain.branches.push_back(branch(each));
    return chain;
  }

  Assignment assignment(Parser::AssignmentContext* node) {
    const Name target = name(node->NAME());
    Assignment made{{Expr::Kind::Variable, target.span, target.text},
                    expression(node->value),
                    node->early != nullptr || node->late != nullptr};
    if (node->index != nullptr) made.target.operands.push_back(expression(node->index));
    return made;
  }

  Reaction reaction(Parser::ReactionContext* node) {
    const std::string arrow = text(node->arrow);
    Reaction made{reactants(node->left), reactants(node->right), expressions(node->expression()), arrow == "<<"};
    if (made.rates.size() != (arrow == "<->" ? 2 : 1))
      reject(span(node->arrow), "`<->` takes a forward and a backward rate, and `->` and `<<` take one");
    return made;
  }

  std::vector<Reactant> reactants(Parser::ReactantsContext* node) {
    std::vector<Reactant> result;
    if (node == nullptr) return result;
    for (auto* each : node->reactant()) {
      const std::string count = each->NUMBER() != nullptr ? name(each->NUMBER()).text : "1";
      if (count.size() > 2 || count.find('.') != std::string::npos)
        reject(span(each), "a reactant is counted with a whole number below 100");
      result.push_back({std::stoi(count), variable(each->variable())});
    }
    return result;
  }

  Compartment compartment(Parser::CompartmentContext* node) {
    Compartment made{std::nullopt, expression(node->expression()), names(node->NAME())};
    if (node->children[1] != node->expression()) {
      made.counter = made.states.front();
      made.states.erase(made.states.begin());
    }
    return made;
  }

  std::vector<Expr> variables(Parser::VariablesContext* node) {
    std::vector<Expr> result;
    for (auto* each : node->variable()) result.push_back(variable(each));
    return result;
  }

  Expr variable(Parser::VariableContext* node) {
    Expr made{Expr::Kind::Variable, span(node), name(node->NAME()).text};
    if (node->expression() != nullptr) made.operands.push_back(expression(node->expression()));
    return made;
  }

  Expr call(Parser::CallContext* node) {
    const Name callee = name(node->NAME());
    return {Expr::Kind::Call, callee.span, callee.text, expressions(node->expression())};
  }

  std::vector<Expr> expressions(const std::vector<Parser::ExpressionContext*>& nodes) {
    std::vector<Expr> result;
    result.reserve(nodes.size());
    for (auto* each : nodes) result.push_back(expression(each));
    return result;
  }

  /// Operands and operators in turn, of which `next` have been read.
  struct Run {
    const std::vector<antlr4::tree::ParseTree*>& parts;
    size_t next = 0;
  };

  Expr expression(Parser::ExpressionContext* node) {
    if (nesting_++ == 0) operators_ = 0;
    Run run{node->children};
    Expr made = group(run, 0);
    --nesting_;
    return made;
  }

  Expr apply(antlr4::Token* sign, Expr first) {
    Expr made{Expr::Kind::Operator, span(sign), text(sign)};
    made.operands.push_back(std::move(first));
    return made;
  }

  void count_operators(antlr4::ParserRuleContext* node, size_t count) {
    if ((operators_ += count) > most_operators)
      exceed(span(node), fmt::format("an expression may have at most {} operators", most_operators));
  }

  /// Takes the next operand, and the operators after it that bind at least as tightly as `least`.
  Expr group(Run& run, int least) {
    auto* operand = dynamic_cast<Parser::OperandContext*>(run.parts[run.next++]);
    count_operators(operand, 1 + operand->prefixes.size());
    Expr left = extend(run, primary(operand), precedence("^"));
    std::for_each(operand->prefixes.rbegin(), operand->prefixes.rend(),
                  [&](antlr4::Token* prefix) { left = apply(prefix, std::move(left)); });
    return extend(run, std::move(left), least);
  }

  Expr extend(Run& run, Expr left, int least) {
    while (run.next < run.parts.size()) {
      antlr4::Token* sign = dynamic_cast<Terminal*>(run.parts[run.next])->getSymbol();
      const int level = precedence(text(sign));
      if (level < least) break;
      ++run.next;
      left = apply(sign, std::move(left));
      left.operands.push_back(group(run, std::min(level + 1, precedence("^"))));
    }
    return left;
  }

  Expr primary(Parser::OperandContext* node) {
    if (node->call() != nullptr) return call(node->call());
    if (node->variable() != nullptr) return variable(node->variable());
    if (node->expression() != nullptr) return expression(node->expression());
    const Name digits = name(node->NUMBER());
    return {Expr::Kind::Number, digits.span, digits.text};
  }

  const Sources& sources_;
  const std::vector<Token>& tokens_;
  Mechanism mechanism_;
  size_t nesting_ = 0, operators_ = 0;
};

}  // namespace

std::optional<Mechanism> read_mechanism(const Sources& sources, FileId file, const OpenFile& open,
                                        Diagnostics& diagnostics) {
  const auto tokens = scan(sources, file, open, diagnostics);
  if (!tokens) return std::nullopt;
  std::vector<std::unique_ptr<antlr4::Token>> types;
  for (const Token& token : *tokens) types.push_back(std::make_unique<antlr4::CommonToken>(token.type));
  antlr4::ListTokenSource source(std::move(types));
  antlr4::CommonTokenStream stream(&source);
  stream.fill();
  Parser parser(&stream);
  StopAtError listener(sources, *tokens);
  parser.removeErrorListeners();
  parser.addErrorListener(&listener);
  Mechanism mechanism = Builder(sources, *tokens).build(parser.file());
  if (mechanism.name.text.empty() && mechanism.routines.empty()) reject({file}, "this file holds no mechanism");
  if (mechanism.name.text.empty()) mechanism.name = {std::filesystem::path(sources.name(file)).stem(), {file}};
  return mechanism;
}

}  // namespace nnm::nmodl
