#include "compiler/plan/hoister.h"

#include <utility>

#include "compiler/model/usage.h"

namespace nnm::plan {

using model::Block;
using model::ExprId;
using model::Op;

void Hoister::hoist(Block& code, Block& before, bool is_guarded) {
  model::Rewriter rewrite = rewriter(before, is_guarded);
  std::vector<std::pair<model::If*, std::array<Block, 2>>> decided;
  for (model::Statement& statement : code)
    if (auto* branch = std::get_if<model::If>(&statement.node);
        branch != nullptr && is_decided_ahead(rewrite(branch->condition)))
      decided.push_back({branch, {std::exchange(branch->if_true, {}), std::exchange(branch->if_false, {})}});
  rewrite(code);
  complete(code, before);
  for (auto& [branch, bodies] : decided) {
    Preparations preparations;
    for (const size_t side : {0, 1}) hoist(bodies[side], preparations[side], true);
    branch->condition = decide(branch->condition, std::move(preparations), before);
    branch->if_true = std::move(bodies[0]);
    branch->if_false = std::move(bodies[1]);
  }
}

ExprId Hoister::hoist(ExprId expr, Block& before, bool is_guarded) { return rewriter(before, is_guarded)(expr); }

bool Hoister::picks_computed_number(const model::Expr& expr) const {
  return expr.op == Op::Subscript && expr.rank == 0 && model_[expr.operands[0]].op == Op::Compute &&
         model_[expr.site()].subject.empty();
}

model::Rewriter Hoister::rewriter(Block& before, bool is_guarded) {
  return {model_, [this, &before, is_guarded](ExprId id) -> std::optional<ExprId> {
            if (should_hoist(id)) return keep(id, before, is_guarded);
            const Op op = model_[id].op;
            // An array that an earlier hoisting made may be empty where its branch is not taken.
            const auto computes = [&](const model::Expr& part) {
              return part.op == Op::Compute || (part.op == Op::Read && part.rank > 0 &&
                                                model_[part.variable()].role == model::Variable::Role::Internal &&
                                                !model_[part.variable()].changes_while_running);
            };
            if ((op == Op::Select || op == Op::And || op == Op::Or) && model_.expressions.contains(id, computes))
              return hoist_from_choice(id, before, is_guarded);
            return std::nullopt;
          }};
}

ExprId Hoister::hoist_from_choice(ExprId choice, Block& before, bool is_guarded) {
  auto operands = model_[choice].operands;
  operands[0] = hoist(operands[0], before, is_guarded);
  const bool is_decided = is_decided_ahead(operands[0]);
  Preparations preparations;
  for (size_t place = 1; place < operands.size(); ++place) {
    Block& preparation = preparations[model_[choice].op == Op::Or ? 1 : place - 1];
    operands[place] = hoist(operands[place], is_decided ? preparation : before, is_decided || is_guarded);
  }
  operands[0] = decide(operands[0], std::move(preparations), before);
  return model_.expressions.rebuild(choice, {operands.data(), operands.size()});
}

bool Hoister::is_decided_ahead(ExprId condition) const {
  return !model::varies_by_element(model_, condition) &&
         !model_.expressions.contains(condition, [&](const model::Expr& part) { return !is_settled(part); });
}

/// Gives what the code should test. The decision is kept, since at another precision it could fall otherwise.
ExprId Hoister::decide(ExprId condition, Preparations preparations, Block& before) {
  if (preparations[0].empty() && preparations[1].empty()) return condition;
  const ExprId is_taken = keep(condition, before, false);
  before.push_back({before.back().span, model::If{is_taken, std::move(preparations[0]), std::move(preparations[1])}});
  return is_taken;
}

}  // namespace nnm::plan
