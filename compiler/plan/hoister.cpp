#include "compiler/plan/hoister.h"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/definedness.h"
#include "compiler/plan/queries.h"

namespace nnm::plan {

using model::Block;
using model::ExprId;
using model::Op;

void Hoister::hoist(Block& code, Block& before) {
  take_from(code, before, false);
  model::for_each_expression(code, [&](ExprId& root) { root = check_uses(root); });
}

ExprId Hoister::hoist(ExprId expr, Block& before) { return check_uses(take_from(expr, before, false)); }

bool Hoister::may_fail_needlessly(ExprId value) const { return has_doubtful_function(model_, value); }

ExprId Hoister::keep_if_defined(ExprId value, Block& before, bool is_guarded) {
  const auto doubt = may_fail_needlessly(value) ? definedness(model_, value) : std::nullopt;
  if (!doubt) return keep(value, before, is_guarded);
  model::If branch{keep(doubt->holds, before, is_guarded)};
  const ExprId kept = keep(value, branch.if_true, true);
  // With copies, the values of neurons are kept in a field.
  const ExprId leaf = model_[kept].op == Op::Over ? model_[kept].operands[0] : kept;
  doubts_.try_emplace(model_[leaf].variable(), branch.condition, model_.add(doubt->blame));
  before.push_back({doubt->blame.span, std::move(branch)});
  return kept;
}

ExprId Hoister::check_uses(ExprId root) {
  if (doubts_.empty()) return root;
  // The check of an array stands around what takes a number from it, so that nothing looks at its shape first.
  const auto checked = [&](ExprId use) {
    ExprId result = use;
    std::set<ExprId> seen;
    for (std::vector pending{use}; !pending.empty();) {
      const model::Expr& part = model_[pending.back()];
      pending.pop_back();
      if (const auto doubt = part.op == Op::Read || part.op == Op::Own ? doubts_.find(part.variable()) : doubts_.end();
          doubt != doubts_.end())
        result = or_failure(model_, result, doubt->second.first, doubt->second.second);
      std::ranges::copy_if(part.operands, std::back_inserter(pending), [&](ExprId operand) {
        return (model_[operand].rank > 0 || (part.op == Op::Over && model_[operand].op == Op::Own)) &&
               seen.insert(operand).second;
      });
    }
    return result;
  };
  root = model_.expressions.rewrite(root, [&](ExprId id) {
    return model_[id].rank == 0 && model_[id].op != Op::Own && model_[id].op != Op::Slice ? checked(id) : id;
  });
  return model_[root].rank > 0 ? checked(root) : root;
}

void Hoister::take_from(Block& code, Block& before, bool is_guarded) {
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
    for (const size_t side : {0, 1}) take_from(bodies[side], preparations[side], true);
    branch->condition = decide(branch->condition, std::move(preparations), before);
    branch->if_true = std::move(bodies[0]);
    branch->if_false = std::move(bodies[1]);
  }
}

ExprId Hoister::take_from(ExprId expr, Block& before, bool is_guarded) { return rewriter(before, is_guarded)(expr); }

bool Hoister::picks_computed_number(const model::Expr& expr) const {
  return expr.op == Op::Subscript && expr.rank == 0 && model_[expr.operands[0]].op == Op::Compute &&
         model_[expr.site()].subject.empty();
}

model::Rewriter Hoister::rewriter(Block& before, bool is_guarded) {
  return {model_, [this, &before, is_guarded](ExprId id) -> std::optional<ExprId> {
            if (should_hoist(id)) return keep_if_defined(id, before, is_guarded);

            // An array that an earlier hoisting made may be empty where its branch is not taken.
            const auto computes = [&](const model::Expr& part) {
              return part.op == Op::Compute || (part.op == Op::Read && part.rank > 0 &&
                                                model_[part.variable()].role == model::Variable::Role::Internal &&
                                                !model_[part.variable()].changes_while_running);
            };
            if (is_choice(model_[id].op) && model_.expressions.contains(id, computes))
              return hoist_from_choice(id, before, is_guarded);
            return std::nullopt;
          }};
}

ExprId Hoister::hoist_from_choice(ExprId choice, Block& before, bool is_guarded) {
  auto operands = model_[choice].operands;
  operands[0] = take_from(operands[0], before, is_guarded);
  const bool is_decided = is_decided_ahead(operands[0]);
  Preparations preparations;
  for (size_t place = 1; place < operands.size(); ++place) {
    Block& preparation = preparations[model_[choice].op == Op::Or ? 1 : place - 1];
    operands[place] = take_from(operands[place], is_decided ? preparation : before, is_decided || is_guarded);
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
  const ExprId is_taken = keep_if_defined(check_uses(condition), before, false);
  before.push_back({before.back().span, model::If{is_taken, std::move(preparations[0]), std::move(preparations[1])}});
  return is_taken;
}

}  // namespace nnm::plan
