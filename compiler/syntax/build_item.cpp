// Declarations, members and statements.
#include <fmt/core.h>

#include "compiler/syntax/item_keywords.h"
#include "compiler/syntax/tree_builder.h"

namespace nnm::syntax {
namespace {

/// The text of the `##` lines among `comments`.
std::string documentation(std::string_view comments) {
  std::string text;
  while (!comments.empty()) {
    std::string_view line = comments.substr(0, comments.find('\n'));
    comments.remove_prefix(std::min(line.size() + 1, comments.size()));
    line.remove_prefix(std::min(line.find('#'), line.size()));
    if (!line.starts_with("##") || line.starts_with("###")) continue;
    if (!text.empty()) text += '\n';
    text += line.substr(line.starts_with("## ") ? 3 : 2);
  }
  return text;
}

template <class Kind, size_t Count>
Kind kind_of(const antlr4::ParserRuleContext* context, const std::array<std::string_view, Count>& keywords) {
  return static_cast<Kind>(std::ranges::find(keywords, spelling(context->start->getType())) - keywords.begin());
}

}  // namespace

ast::Block TreeBuilder::items(Parser::ItemsContext* context) {
  ast::Block result;
  ++depth_;
  for (const Parser::ItemContext* item : context->item()) {
    if (item->exception) continue;
    auto* inner = static_cast<antlr4::ParserRuleContext*>(item->children.front());
    const Token& head = token(item->start);
    const std::string_view comments = head.doc.end == 0 ? "" : reporter_.text(head.doc);
    result.push_back({span(inner), head.span, documentation(comments), node(inner)});
  }
  --depth_;
  return result;
}

TreeBuilder::Node TreeBuilder::node(antlr4::ParserRuleContext* context) {
  switch (context->getRuleIndex()) {
    case Parser::RuleCommand: return build(static_cast<Parser::CommandContext*>(context));
    case Parser::RuleBinding: return build(static_cast<Parser::BindingContext*>(context));
    case Parser::RuleFunction: return build(static_cast<Parser::FunctionContext*>(context));
    case Parser::RuleProcedure: return build(static_cast<Parser::ProcedureContext*>(context));
    case Parser::RuleDefinition: return build(static_cast<Parser::DefinitionContext*>(context));
    case Parser::RulePopulation: return build(static_cast<Parser::PopulationContext*>(context));
    case Parser::RuleConnect: return build(static_cast<Parser::ConnectContext*>(context));
    case Parser::RuleSpike: return build(static_cast<Parser::SpikeContext*>(context));
    case Parser::RuleHold: return build(static_cast<Parser::HoldContext*>(context));
    case Parser::RuleHandler: return build(static_cast<Parser::HandlerContext*>(context));
    case Parser::RuleSend: return build(static_cast<Parser::SendContext*>(context));
    case Parser::RuleGate: return build(static_cast<Parser::GateContext*>(context));
    case Parser::RuleScheme: return build(static_cast<Parser::SchemeContext*>(context));
    case Parser::RuleCurrent: return build(static_cast<Parser::CurrentContext*>(context));
    case Parser::RuleCompartment: return build(static_cast<Parser::CompartmentContext*>(context));
    case Parser::RulePlacement: return build(static_cast<Parser::PlacementContext*>(context));
    case Parser::RuleMembrane: return build(static_cast<Parser::MembraneContext*>(context));
    case Parser::RuleInsert: return build(static_cast<Parser::InsertContext*>(context));
    case Parser::RuleIfChain: return build(static_cast<Parser::IfChainContext*>(context));
    case Parser::RuleForLoop: return build(static_cast<Parser::ForLoopContext*>(context));
    case Parser::RuleWhileLoop: return build(static_cast<Parser::WhileLoopContext*>(context));
    case Parser::RuleRun: return build(static_cast<Parser::RunContext*>(context));
    case Parser::RuleReport: return build(static_cast<Parser::ReportContext*>(context));
    case Parser::RuleRecord: return build(static_cast<Parser::RecordContext*>(context));
    case Parser::RuleLearn: return build(static_cast<Parser::LearnContext*>(context));
    default: return build(static_cast<Parser::ExpressionItemContext*>(context));
  }
}

ast::Block TreeBuilder::block(Parser::BlockContext* context) {
  return context != nullptr ? items(context->items()) : ast::Block();
}

ast::Label TreeBuilder::label(Parser::LabelContext* context) {
  ast::Label result{name(context->NAME())};
  if (auto* indices = context->expressionList()) result.indices = expressions(indices->expression());
  return result;
}

/// The label that the grammar had to take as an expression.
std::optional<ast::Label> TreeBuilder::label(Parser::ExpressionContext* context) {
  const ast::ExprPtr written = expression(context);
  auto* index = std::get_if<ast::Index>(&written->node);
  const auto is_slice = [](const ast::ExprPtr& subscript) { return subscript->as<ast::Slice>() != nullptr; };
  if (index != nullptr && std::ranges::none_of(index->subscripts, is_slice)) {
    if (const auto* base = index->object->as<ast::Name>()) return ast::Label{*base, std::move(index->subscripts)};
  }
  const std::optional<ast::Name> plain = plain_name(context);
  return plain ? std::optional(ast::Label{*plain}) : std::nullopt;
}

std::vector<ast::Parameter> TreeBuilder::parameters(Parser::ParametersContext* context) {
  std::vector<ast::Parameter> result;
  for (Parser::ParameterContext* parameter : context->parameter()) {
    result.push_back({name(parameter->name), std::nullopt, expression(parameter->expression())});
    if (parameter->type != nullptr) result.back().type = name(parameter->type);
  }
  return result;
}

std::optional<ast::Placement> TreeBuilder::optional_placement(Parser::PlacementContext* context) {
  return context != nullptr ? std::optional(build(context)) : std::nullopt;
}

ast::Command TreeBuilder::build(Parser::CommandContext* context) {
  return {kind_of<ast::Command::Kind>(context, command_keywords), expressions(context->expression())};
}

ast::Binding TreeBuilder::build(Parser::BindingContext* context) {
  return {kind_of<ast::Binding::Kind>(context, binding_keywords), label(context->label()),
          expression(context->annotation), expression(context->value)};
}

ast::Function TreeBuilder::build(Parser::FunctionContext* context) {
  return {name(context->NAME()), parameters(context->parameters()), expression(context->expression())};
}

ast::Procedure TreeBuilder::build(Parser::ProcedureContext* context) {
  return {name(context->NAME()), parameters(context->parameters()), block(context->block())};
}

ast::Definition TreeBuilder::build(Parser::DefinitionContext* context) {
  return {kind_of<ast::Definition::Kind>(context, definition_keywords), name(context->NAME()), block(context->block())};
}

ast::Population TreeBuilder::build(Parser::PopulationContext* context) {
  return {label(context->label()), name(context->NAME()), expressions(context->expressionList()->expression()),
          block(context->block())};
}

ast::Connect TreeBuilder::build(Parser::ConnectContext* context) {
  const bool named = context->second != nullptr;
  return {named ? label(context->first) : std::nullopt, expression(named ? context->second : context->first),
          expression(context->target), context->arrow->getType() == Lexer::TWO_WAY_ARROW, block(context->block())};
}

ast::Spike TreeBuilder::build(Parser::SpikeContext* context) {
  using enum ast::Spike::Kind;
  const ast::Spike::Kind on_condition = context->threshold != nullptr ? Crosses : When;
  return {context->RATE() != nullptr ? AtRate : on_condition, expression(context->value),
          expression(context->threshold), block(context->block())};
}

ast::Hold TreeBuilder::build(Parser::HoldContext* context) {
  ast::Hold result{{}, expression(context->expression())};
  for (antlr4::tree::TerminalNode* variable : context->NAME()) result.variables.push_back(name(variable));
  return result;
}

ast::Handler TreeBuilder::build(Parser::HandlerContext* context) {
  return {context->NAME() != nullptr ? name(context->NAME()) : name(context->start), expression(context->expression()),
          block(context->block())};
}

ast::Send TreeBuilder::build(Parser::SendContext* context) {
  return {expression(context->value), expression(context->target)};
}

ast::Gate TreeBuilder::build(Parser::GateContext* context) { return {name(context->NAME()), block(context->block())}; }

ast::Scheme TreeBuilder::build(Parser::SchemeContext* context) {
  ast::Scheme result;
  for (Parser::TransitionContext* transition : context->transition()) {
    result.transitions.push_back({name(transition->from), name(transition->to),
                                  transition->arrow->getType() == Lexer::TWO_WAY_ARROW,
                                  expressions(transition->expression())});
  }
  return result;
}

ast::Current TreeBuilder::build(Parser::CurrentContext* context) {
  if (context->second == nullptr) return {std::nullopt, expression(context->first)};
  return {plain_name(context->first), expression(context->second)};
}

ast::Compartment TreeBuilder::build(Parser::CompartmentContext* context) {
  return {label(context->label()), expression(context->shape), expression(context->origin)};
}

ast::Placement TreeBuilder::build(Parser::PlacementContext* context) {
  return {context->start->getType() == Lexer::AT, expressions(context->places), expression(context->condition)};
}

ast::Membrane TreeBuilder::build(Parser::MembraneContext* context) {
  return {arguments(context->arguments()->argument()), optional_placement(context->placement())};
}

ast::Insert TreeBuilder::build(Parser::InsertContext* context) {
  return {arguments(context->argument()), optional_placement(context->placement())};
}

/// Each `else if` becomes an item inside the branch before it.
ast::If TreeBuilder::build(Parser::IfChainContext* context) {
  const int outer_depth = depth_;
  ast::If first;
  ast::If* last = nullptr;
  for (Parser::BranchContext* branch : context->branch()) {
    ast::If next{expression(branch->expression()), block(branch->block())};
    if (last == nullptr) {
      last = &(first = std::move(next));
    } else {
      const Span head = tokens_[branch->start->getTokenIndex() - 1].span;
      last->if_false.push_back({join(head, span(context)), head, {}, std::move(next)});
      last = &std::get<ast::If>(last->if_false.back().node);
    }
    ++depth_;
  }
  if (last != nullptr) last->if_false = block(context->block());
  depth_ = outer_depth;
  return first;
}

ast::For TreeBuilder::build(Parser::ForLoopContext* context) {
  return {name(context->NAME()), expression(context->expression()), block(context->block())};
}

ast::While TreeBuilder::build(Parser::WhileLoopContext* context) {
  return {expression(context->expression()), block(context->block())};
}

ast::Run TreeBuilder::build(Parser::RunContext* context) {
  return {context->start->getType() == Lexer::STEP, expression(context->amount), expression(context->until)};
}

ast::Report TreeBuilder::build(Parser::ReportContext* context) {
  return {label(context->label()), expression(context->expression())};
}

ast::Record TreeBuilder::build(Parser::RecordContext* context) {
  const bool named = context->second != nullptr;
  return {named ? label(context->first) : std::nullopt, expression(named ? context->second : context->first),
          expression(context->interval)};
}

ast::Learn TreeBuilder::build(Parser::LearnContext* context) {
  return {expressions(context->variables), expression(context->optimiser), block(context->block())};
}

TreeBuilder::Node TreeBuilder::build(Parser::ExpressionItemContext* context) {
  ast::ExprPtr target = expression(context->target);
  if (context->value == nullptr) return ast::Evaluate{std::move(target)};

  const bool equation = context->prime != nullptr;
  if (!target->as<ast::Name>() && !target->as<ast::Member>() && !target->as<ast::Index>()) {
    const char* advice = target->as<ast::Call>() ? "define a function with `fn`, and index an array with `[ ]`"
                                                 : "only a variable can stand on the left";
    reporter_
        .error(
            target->span, "invalid-target",
            fmt::format("cannot {} {}", equation ? "give an equation to" : "assign to", reporter_.quoted(target->span)))
        .help(equation ? "solve for the derivative, as in `v' = (v_rest - v) / tau`" : advice);
  }
  if (equation) return ast::Equation{std::move(target), expression(context->value)};
  return ast::Assignment{std::move(target), binary_operator(context->op->getType()), expression(context->value)};
}

}  // namespace nnm::syntax
