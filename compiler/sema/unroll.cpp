#include "compiler/sema/unroll.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/sema/arrays.h"
#include "compiler/sema/expressions.h"
#include "compiler/syntax/walk.h"

namespace nnm::sema {

using model::ExprId;

namespace {

constexpr int most_unrolled_passes = 20'000;
constexpr const char* pass_mark = " pass";

double require_known(Context& context, ExprId expr, Span span) {
  if (const auto value = known_value(context, expr)) return *value;
  throw Reported(
      context.error(span, "not-constant", "the network's structure depends on this, so it must be known before the run")
          .help("use numbers, parameters, ranges and arrays written out in brackets"));
}

/// A block's `if` holds for all its elements, so its condition cannot name one.
void require_same_for_all(Scope& file, const ast::Expr& condition) {
  static constexpr std::array own_names{"index", "row", "column", "self", "pre", "post"};
  syntax::for_each_expression(condition, [&](const ast::Expr& part) {
    const auto* name = part.as<ast::Name>();
    if (name == nullptr || std::ranges::find(own_names, name->text) == own_names.end()) return;
    throw Reported(file.context.error(part.span, "not-constant", "this `if` cannot depend on `{}`", name->text)
                       .help("for values that differ, write `member = if condition then a else b`"));
  });
}

}  // namespace

bool has_indexed_label(const ast::Item& item) {
  if (const auto* binding = item.as<ast::Binding>()) return !binding->label.indices.empty();
  if (const auto* population = item.as<ast::Population>()) return !population->label.indices.empty();
  const auto* connect = item.as<ast::Connect>();
  return connect != nullptr && connect->label && !connect->label->indices.empty();
}

bool encloses_declarations(const ast::Item& item) {
  const auto declares = [](const ast::Block& body) {
    return std::ranges::any_of(body, [](const ast::Item& inner) {
      return inner.as<ast::Population>() != nullptr || inner.as<ast::Connect>() != nullptr ||
             has_indexed_label(inner) || encloses_declarations(inner);
    });
  };
  if (const auto* loop = item.as<ast::For>()) return declares(loop->body);
  const auto* branch = item.as<ast::If>();
  return branch != nullptr && (declares(branch->if_true) || declares(branch->if_false));
}

bool picks_declarations(Scope& scope, const ast::For& loop) {
  bool picks = false;
  syntax::for_each_expression(loop.body, [&](const ast::Expr& expr) {
    const auto* index = expr.as<ast::Index>();
    const auto* name = index != nullptr ? index->object->as<ast::Name>() : nullptr;
    const Symbol* symbol = name != nullptr ? scope.find(*name) : nullptr;
    if (symbol == nullptr || !symbol->value || !std::holds_alternative<Family>(*symbol->value)) return;
    for (const auto& subscript : index->subscripts)
      syntax::for_each_expression(*subscript, [&](const ast::Expr& part) {
        picks |= part.as<ast::Name>() != nullptr && part.as<ast::Name>()->text == loop.variable.text;
      });
  });
  return picks;
}

void unroll(Scope& scope, const ast::Item& item, const std::function<void(Scope&, const ast::Block&)>& visit) {
  Context& context = scope.context;
  if (const auto* branch = item.as<ast::If>()) {
    const bool holds =
        require_known(context, evaluate_condition(scope, *branch->condition), branch->condition->span) != 0;
    return visit(context.keep_scope(&scope, scope.place), holds ? branch->if_true : branch->if_false);
  }
  const auto& loop = std::get<ast::For>(item.node);
  const Operand values = evaluate_operand(scope, *loop.values);
  const model::Expr& array = context.model[values.expr];
  if (array.rank == 0)
    throw Reported(
        context.error(values.span, "wrong-shape", "`for` needs an array or a range").help("count with `0..n`"));
  const auto known = [&](ExprId expr) { return require_known(context, expr, values.span); };
  const bool is_range = array.op == model::Op::Range;
  const double count =
      is_range ? std::ceil((known(array.operands[1]) - known(array.operands[0])) / known(array.operands[2]) - 1e-9)
               : known(extent(context, values.expr, 0));
  for (int64_t pass = 0; static_cast<double>(pass) < count; ++pass) {
    if (++context.unrolled_passes > most_unrolled_passes) {
      if (context.unrolled_passes == most_unrolled_passes + 1)
        context
            .error(item.head, "too-complex", "loops that shape the network can have {} passes in all",
                   most_unrolled_passes)
            .help("use one population, with values that differ by neuron");
      throw Reported();
    }
    const ExprId position = context.integer(pass);
    ExprId value = subscript(context, values.expr, {&position, 1}, context.site(values.span));
    if (is_range) {
      const double number = known(array.operands[0]) + static_cast<double>(pass) * known(array.operands[2]);
      value = array.type == model::Type::Int ? context.integer(static_cast<int64_t>(number)) : context.real(number);
    }
    Scope& inside = context.keep_scope(&scope, scope.place);
    inside.define(loop.variable, Quantity{value, values.measure, false, loop.variable.span});
    const auto number = is_range ? context.model.expressions.constant(value) : std::nullopt;
    inside.define({pass_mark}, String{number ? fmt::format("{} = {:.15g}", loop.variable.text, *number)
                                             : fmt::format("{} number {}", loop.variable.text, pass)});
    visit(inside, loop.body);
  }
}

std::string describe_passes(Scope& scope) {
  std::string passes;
  for (Scope* around = &scope; around != nullptr; around = around->parent())
    if (Symbol* mark = around->find_here(pass_mark))
      passes.insert(0, ", " + std::get<String>(around->value_of(*mark, {})).text);
  return passes.empty() ? passes : " (" + passes.substr(2) + ")";
}

std::vector<std::reference_wrapper<const ast::Item>> chosen_items(Scope& file, const ast::Block& block) {
  std::vector<std::reference_wrapper<const ast::Item>> items;
  for (const ast::Item& item : block) {
    const auto* branch = item.as<ast::If>();
    if (branch == nullptr) {
      items.emplace_back(item);
      continue;
    }
    require_same_for_all(file, *branch->condition);
    unroll(file, item, [&](Scope& /*inside*/, const ast::Block& taken) {
      std::ranges::copy(chosen_items(file, taken), std::back_inserter(items));
    });
  }
  return items;
}

}  // namespace nnm::sema
