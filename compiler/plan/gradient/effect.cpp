#include "compiler/plan/gradient/effect.h"

#include "compiler/model/rewrite.h"
#include "compiler/plan/keyed_draws.h"

namespace nnm::plan {

Effect::Effect(Composer& make, const Invariants& invariants) : make_(make) {
  for (const auto& [local, value] : invariants) values_[make.model.value_of(local)] = value;
}

ExprId Effect::distribute(const model::Expr& at) {
  model::Model& model = make_.model;
  return model::Rewriter(model, [&](ExprId id) -> std::optional<ExprId> {
    const model::Expr& part = model[id];
    const auto group = part.op == Op::Own ? model[part.variable()].group : std::nullopt;
    const bool is_of_segment = group && model[*group].patch() != nullptr && model[part.variable()].varies_by_element;
    if (is_of_segment || part.op == Op::Draw) return model.at(at.group(), id, at.operands[1]);
    return part.op == Op::Over || part.op == Op::At ? std::optional(id) : std::nullopt;
  })(at.operands[0]);
}

ExprId Effect::placed(ExprId id) {
  const model::Expr& expr = make_.model[id];
  return expr.op == Op::At ? make_.model.at(expr.group(), expr.operands[0], value(expr.operands[1])) : id;
}

ExprId Effect::value(ExprId expr) {
  model::Model& model = make_.model;
  model::Rewriter substitute(model, [&](ExprId id) -> std::optional<ExprId> {
    if (const auto known = values_.find(id); known != values_.end()) return known->second;
    const model::Expr& part = model[id];
    if (part.op == Op::Over) return id;
    if (part.op != Op::At) return std::nullopt;
    const ExprId spread = distribute(model[placed(id)]);
    return spread == id ? id : substitute(spread);
  });
  return substitute(expr);
}

void Effect::merge(ExprId condition, const Values& otherwise) {
  // A local has no value before it is assigned.
  const auto unassigned = [&](ExprId target) {
    return make_.model[target].op == Op::Read ? make_.zero(make_.model[target].type) : target;
  };
  for (const auto& [target, value] : otherwise) values_.try_emplace(target, unassigned(target));
  for (auto& [target, value] : values_) {
    const ExprId other = otherwise.contains(target) ? otherwise.at(target) : unassigned(target);
    if (other != value) value = make_.apply(Op::Select, {condition, value, other});
  }
}

std::optional<Span> Effect::run(const model::Loop& loop, Span span) {
  constexpr size_t most_passes = 100;
  std::vector<std::pair<ExprId, Values>> passes;
  while (true) {
    Block test{make_.when(loop.condition, {})}, body = loop.body;
    append(body, loop.next);
    key_draws(make_.model, test, make_.integer(std::ssize(passes)));
    key_draws(make_.model, body, make_.integer(std::ssize(passes) + 1));
    const ExprId condition = value(std::get<model::If>(test.front().node).condition);
    if (make_.model.expressions.constant(condition) == 0.0) break;
    // `a and false` is not folded, as `a` may fail.
    const model::Expr& both = make_.model[condition];
    if (both.op == Op::And && make_.model.expressions.constant(both.operands[1]) == 0.0) break;
    passes.emplace_back(condition, values_);
    if (passes.size() > most_passes || run(body)) return span;
  }
  for (; !passes.empty(); passes.pop_back()) merge(passes.back().first, passes.back().second);
  return std::nullopt;
}

std::optional<Span> Effect::run(const Block& block) {
  for (const model::Statement& statement : block) {
    std::optional<Span> obstacle;
    if (const auto* assign = std::get_if<model::Assign>(&statement.node)) {
      const ExprId result = value(assign->value);
      values_[placed(assign->target)] = result;
    } else if (const auto* branch = std::get_if<model::If>(&statement.node)) {
      const ExprId condition = value(branch->condition);
      Values other = values_;
      obstacle = run(branch->if_false);
      std::swap(other, values_);
      if (!obstacle) obstacle = run(branch->if_true);
      merge(condition, other);
    } else if (const auto* loop = std::get_if<model::Loop>(&statement.node)) {
      obstacle = run(*loop, statement.span);
    } else if (!std::holds_alternative<model::Refuse>(statement.node)) {
      obstacle = statement.span;
    }
    if (obstacle) return obstacle;
  }
  return std::nullopt;
}

}  // namespace nnm::plan
