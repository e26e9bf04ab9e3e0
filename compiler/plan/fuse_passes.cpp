#include "compiler/plan/fuse_passes.h"

#include <algorithm>
#include <ranges>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/plan/copies.h"

namespace nnm::plan {
namespace {

using Variables = std::set<VariableId>;

bool overlap(const Variables& some, const Variables& others) {
  return std::ranges::any_of(some, [&](VariableId variable) { return others.contains(variable); });
}

struct Access {
  Variables mentioned, assigned;
  bool is_for_each_copy = false, reads_others = false;

  bool conflicts_with(const Access& other) const {
    return overlap(assigned, other.mentioned) || overlap(mentioned, other.assigned);
  }
};

/// Gives nothing for a statement that no pass may move across.
std::optional<Access> access_of(Composer& make, const model::Statement& statement) {
  const model::Model& model = make.model;
  const Operation* operation = make.plan.operation_of(statement);
  if (const auto* product = std::get_if<Product>(operation))
    return Access{{product->matrix, product->at_sources, product->at_targets}, {(*product)[product->result]}};
  if (const auto* keep = std::get_if<Keep>(operation); keep != nullptr && model[keep->target].op == Op::Own) {
    const Variables kept{model[keep->target].variable()};
    return Access{kept, keep->restores ? kept : Variables{}};
  }
  if (plain_pass(make, statement) == nullptr) return std::nullopt;
  const Footprint footprint = footprint_of(model, make.plan, statement);
  Access access{{}, {footprint.assigned.begin(), footprint.assigned.end()}, footprint.is_for_each_copy};
  for (const ExprId id : model.expressions.reachable(footprint.roots)) {
    if (model[id].op == Op::Own || model[id].op == Op::Read) access.mentioned.insert(model[id].variable());
    access.reads_others |= model[id].op == Op::Over;
  }
  return access;
}

bool can_join(const model::Model& model, const Access& first, const Access& second) {
  // A state is checked at the end of each pass that assigns it, before another can hide that it was not finite.
  const auto is_checked_twice = [&](VariableId id) {
    return model[id].group && model[id].role != model::Variable::Role::Internal && second.assigned.contains(id);
  };
  return first.is_for_each_copy == second.is_for_each_copy && !first.reads_others && !second.reads_others &&
         std::ranges::none_of(first.assigned, is_checked_twice);
}

/// Gives whether the pass could become part of an earlier one.
bool join_earlier(Composer& make, const model::Statement& statement, Block& earlier) {
  const NeuronPass& pass = *plain_pass(make, statement);
  const Access own = access_of(make, statement).value();
  for (model::Statement& other : std::views::reverse(earlier)) {
    const auto access = access_of(make, other);
    if (!access) return false;
    const NeuronPass* first = plain_pass(make, other);
    if (first != nullptr && first->group == pass.group && first->is_exact == pass.is_exact &&
        can_join(make.model, *access, own)) {
      NeuronPass both = *first;
      append(both.body, pass.body);
      both.invariants.insert(both.invariants.end(), pass.invariants.begin(), pass.invariants.end());
      both.is_for_each_copy |= pass.is_for_each_copy;
      other.node = make.perform(std::move(both)).node;
      return true;
    }
    if (own.conflicts_with(*access)) return false;
  }
  return false;
}

bool only_carries_slope(const model::Model& model, const model::Statement& statement) {
  const auto* assign = std::get_if<model::Assign>(&statement.node);
  if (assign == nullptr || model[assign->target].op != Op::Own || model[assign->value].op != Op::Surrogate)
    return false;
  return model[model[assign->target].variable()].role == model::Variable::Role::Internal &&
         model.expressions.constant(model[assign->value].operands[0]) == 0.0;
}

void fuse(Composer& make, Block& block) {
  for (model::Statement& statement : std::exchange(block, {})) {
    for (Block* inner : model::blocks_within(statement)) fuse(make, *inner);
    if (const auto* keep = std::get_if<Keep>(make.plan.operation_of(statement)); keep != nullptr && !keep->is_needed)
      continue;
    if (const NeuronPass* pass = plain_pass(make, statement)) {
      NeuronPass rest = *pass;
      if (std::erase_if(rest.body, [&](const auto& each) { return only_carries_slope(make.model, each); }) > 0)
        statement.node = make.perform(rest).node;
      if (rest.body.empty() || join_earlier(make, statement, block)) continue;
    }
    block.push_back(std::move(statement));
  }
}

}  // namespace

const NeuronPass* plain_pass(const Composer& make, const model::Statement& statement) {
  const auto* pass = std::get_if<NeuronPass>(make.plan.operation_of(statement));
  return pass != nullptr && !pass->neuron && make.model[make.model.owner_of(pass->group)].cable() == nullptr ? pass
                                                                                                             : nullptr;
}

void fuse_passes(Composer& make) {
  for (Routine& routine : make.plan.routines) fuse(make, routine.body);
}

}  // namespace nnm::plan
