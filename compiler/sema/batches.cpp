// `for batch in batches(n, size)`. It is no array, since the last batch may be short.
#include <algorithm>

#include "compiler/model/rewrite.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/copies.h"
#include "compiler/sema/procedures.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::Assign;
using model::ExprId;
using model::Op;
using model::Type;

namespace {

constexpr std::string_view batches_name = "batches";

/// Starts the loop, and gives the batch of each pass.
Quantity begin_batches(Scope& scope, const ast::Name& name, Arguments& in, model::Loop& loop) {
  Context& context = scope.context;
  const auto fixed = [&](ExprId value) { return std::get<Quantity>(freeze(scope, name, Quantity{value})).expr; };
  const Operand items = in[0];
  const bool is_listed = context.model[items.expr].rank > 0;
  const ExprId given = fixed(is_listed ? items.expr : as_whole(context, items, "the number of items"));
  const ExprId total = is_listed ? extent(context, given, 0) : given;
  require_rank(context, in[1], 0, "the size of a batch");
  const ExprId size = fixed(as_whole(context, in[1], "the size of a batch"));
  const ExprId zero = context.integer(0), start = add_local(scope, name, {Type::Int}, 0).expr;
  add_requirement(scope, context.apply(Op::LessEqual, {zero, total}), items.span, "bad-size",
                  "the number of items cannot be negative");
  add_requirement(scope, context.apply(Op::Less, {zero, size}), in[1].span, "bad-size",
                  "a batch must hold at least one item");
  scope.add(in.span, Assign{start, zero});
  const ExprId stop =
      context.apply(Op::Add, {start, context.apply(Op::Min, {size, context.apply(Op::Subtract, {total, start})})});
  loop.condition = context.apply(Op::Less, {start, total});
  loop.next.push_back({in.span, Assign{start, stop}});
  if (is_listed) return {rows_between(context, given, start, stop, in.span), items.measure, false, name.span};
  return {whole_range(context, {{start}, in.span}, {{stop}, in.span}).expr, {}, false, name.span};
}

/// A `return` skips the statements after the loop.
void do_before_returns(Context& context, model::Block& body, const model::Statement& action) {
  const std::vector<ProcedureBody*>& open = procedure_facts(context).open;
  if (open.empty()) return;
  model::expand_statements(body, [&](model::Statement statement, model::Block& out) {
    if (const auto* assign = std::get_if<Assign>(&statement.node);
        assign != nullptr && assign->target == open.back()->has_returned)
      out.push_back(action);
    out.push_back(std::move(statement));
  });
}

}  // namespace

Builtin batches_builtin() {
  return {batches_name, {"n", "size"}, 2, 2, [](Arguments& in) -> Value {
            throw Reported(in.context.error(in.span, "misplaced", "`batches` stands only in a statement's `for`")
                               .help("write `for batch in batches(n, size) { }`"));
          }};
}

bool check_batches(Scope& scope, const ast::For& node, Span span) {
  Context& context = scope.context;
  const auto* call = node.values->as<ast::Call>();
  const auto* name = call != nullptr ? call->callee->as<ast::Name>() : nullptr;
  if (name == nullptr || name->text != batches_name || scope.place.element ||
      !std::holds_alternative<const Builtin*>(evaluate_callee(scope, *call->callee, "function")))
    return false;
  Arguments in(scope, batches_builtin(), call->arguments, node.values->span);
  model::Loop loop;
  const Quantity batch = begin_batches(scope, node.variable, in, loop);
  Scope inside(&scope);
  inside.place.in_loop = true;
  inside.define(node.variable, batch);
  loop.body = check_block(inside, node.body);
  if (!context.model.copies) {
    scope.add(span, std::move(loop));
    return true;
  }

  // Only as many copies work as the batch has items.
  const ExprId active = context.model.copies->active;
  const ExprId earlier = add_local(scope, {"copies at work", span}, {Type::Int}, 0).expr;
  const Assign resume{active, earlier};
  do_before_returns(context, loop.body, {span, resume});
  loop.body.insert(loop.body.begin(),
                   {span, Assign{active, context.apply(Op::Min, {earlier, extent(context, batch.expr, 0)})}});
  scope.add(span, Assign{earlier, active});
  scope.add(span, std::move(loop));
  scope.add(span, resume);
  return true;
}

}  // namespace nnm::sema
