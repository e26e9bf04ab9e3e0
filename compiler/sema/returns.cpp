// `return` assigns a flag, and the statements that could follow it test that.
#include "compiler/sema/expressions.h"
#include "compiler/sema/procedures.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Type;

namespace {

class Skipper {
 public:
  explicit Skipper(ExprId has_returned) : has_returned_(has_returned) {}

  /// Gives whether the block can return. In a loop, it then leaves the loop.
  bool rewrite(model::Block& block, bool in_loop) const {
    model::Block result;
    model::Block* rest = &result;
    bool returns = false;
    for (model::Statement& statement : block) {
      if (rest == nullptr)
        rest = &std::get<model::If>(result.emplace_back(statement.span, model::If{has_returned_}).node).if_false;
      const bool may_return = rewrite(statement, in_loop);
      const bool is_branch = std::holds_alternative<model::If>(statement.node);
      const Span span = statement.span;
      rest->push_back(std::move(statement));
      returns |= may_return;
      if (may_return && !in_loop) rest = nullptr;
      if (may_return && in_loop && !is_branch)
        result.push_back({span, model::If{has_returned_, {{span, model::Break{}}}}});
    }
    block = std::move(result);
    return returns;
  }

 private:
  bool rewrite(model::Statement& statement, bool in_loop) const {
    if (auto* loop = std::get_if<model::Loop>(&statement.node)) return rewrite(loop->body, true);
    if (auto* branch = std::get_if<model::If>(&statement.node)) {
      const bool returns = rewrite(branch->if_true, in_loop);
      return rewrite(branch->if_false, in_loop) || returns;
    }
    const auto* assign = std::get_if<model::Assign>(&statement.node);
    return assign != nullptr && assign->target == has_returned_;
  }

  ExprId has_returned_;
};

void store_result(Scope& scope, ProcedureBody& body, const Operand& value) {
  Context& context = scope.context;
  const model::Expr& given = context.model[value.expr];
  const ast::Name name{body.node->name.text, value.span};
  const Signature signature{given.type == Type::Bool ? Type::Bool : Type::Real, value.measure};
  if (!body.result)
    body.result = body.number ? add_variable(context, name, model::Variable::Role::State, signature, given.rank)
                              : add_local(scope, name, signature, given.rank);
  const model::Expr& result = context.model[body.result->expr];
  const auto differs = [&](const char* kind, const char* what) -> Diagnostic& {
    return context.error(value.span, kind, "`{}` must always return {}", name.text, what)
        .note(body.result->declared.value_or(Span{}), "its result is first met here");
  };
  if (result.rank != given.rank)
    throw Reported(differs("wrong-shape", "the same number of axes")
                       .help("a procedure that returns an array needs a `return` above its first recursive call"));
  if (result.type == Type::Bool && given.type != Type::Bool)
    throw Reported(differs("wrong-kind", "a condition, or always a number"));
  require_measure(context, value, {fmt::format("the result of `{}`", name.text), body.result->measure});
  if (body.result->measure.spelling.empty()) body.result->measure.spelling = value.measure.spelling;
  scope.add(value.span, model::Assign{body.result->expr, context.model.expressions.convert(value.expr, result.type)});
}

}  // namespace

void skip_after_returns(model::Block& block, ExprId has_returned) { Skipper(has_returned).rewrite(block, false); }

void check_return(Scope& scope, const ast::Command& command, Span span) {
  Context& context = scope.context;
  const std::vector<ProcedureBody*>& open = procedure_facts(context).open;
  if (open.empty())
    throw Reported(context.error(span, "misplaced", "`return` cannot stand here").help("it belongs in a `proc`"));
  ProcedureBody& body = *open.back();
  body.returns_value |= !command.arguments.empty();
  if (!command.arguments.empty())
    store_result(scope, body, evaluate_operand(scope, *command.arguments[0]));
  else
    body.bare_return = span;
  if (body.result && body.bare_return)
    throw Reported(context.error(*body.bare_return, "missing-value",
                                 "`{}` returns a value elsewhere, so it needs one here", body.node->name.text));
  if (!body.has_returned) body.has_returned = add_local(scope, {"has returned", span}, {Type::Bool}, 0).expr;
  scope.add(span, model::Assign{*body.has_returned, context.model.expressions.boolean(true)});
}

}  // namespace nnm::sema
