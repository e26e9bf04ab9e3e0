// Small questions about a model's code, which both planning and lowering ask.
#pragma once
#include "compiler/model/traverse.h"

namespace nnm::plan {

/// Whether the first operand decides which of the others count.
constexpr bool is_choice(model::Op op) {
  return op == model::Op::Select || op == model::Op::And || op == model::Op::Or;
}

inline bool is_jump(const model::Statement& statement) {
  return std::holds_alternative<model::Break>(statement.node) ||
         std::holds_alternative<model::Continue>(statement.node);
}

/// Whether a statement assigns a variable of no group, which in an element's code is a local.
inline bool assigns_local(const model::Model& model, const model::Statement& statement) {
  const auto* assign = std::get_if<model::Assign>(&statement.node);
  return assign != nullptr && model[assign->target].op == model::Op::Read;
}

/// Whether a statement or a block holds one of these kinds, at any depth.
template <class... Kinds>
bool has_statement(const auto& code) {
  bool found = false;
  model::for_each_statement(
      code, [&](const model::Statement& each) { found |= (std::holds_alternative<Kinds>(each.node) || ...); });
  return found;
}

}  // namespace nnm::plan
