#include "compiler/embed/definitions.h"

#include <fmt/format.h>

#include "compiler/embed/failure.h"
#include "compiler/model/traverse.h"

namespace nnm::embed {

using model::VariableId;

Definitions::Definitions(const Compilation& compilation) : compilation_(compilation) {
  const model::Model& model = compilation.model();
  for (size_t place = 0; place < model.statements.size(); ++place)
    model::for_each_statement(model.statements[place], [&](const model::Statement& statement) {
      const auto* assign = std::get_if<model::Assign>(&statement.node);
      if (assign == nullptr) return;
      const VariableId id = model::assigned_variable(model, assign->target);
      // A definition is the assignment that stands at the variable's own name.
      if (!model[id].group && model[id].role == model::Variable::Role::State && model[id].span == statement.span &&
          !model.lasting.contains(id))
        statements_needed_.try_emplace(id, place + 1);
    });
  if (statements_needed_.empty()) return;
  for (model::Group group : model.groups)
    model::for_each_expression(
        group, [&](model::ExprId& root) { include(network_, model::mentioned_variables(model, root)); });
}

Definitions::Need Definitions::of_procedure(uint32_t number) const {
  Need need;
  std::set<uint32_t> seen;
  include_procedure(need, number, seen);
  return need;
}

void Definitions::include(Need& need, std::span<const VariableId> used) const {
  for (const VariableId id : used)
    if (const auto found = statements_needed_.find(id);
        found != statements_needed_.end() && found->second > need.statements)
      need = {found->second, id};
}

void Definitions::include_procedure(Need& need, uint32_t number, std::set<uint32_t>& seen) const {
  if (!seen.insert(number).second) return;
  const model::Block& body = compilation_.model().procedures[number].body;
  include(need, model::mentioned_variables(compilation_.model(), body));
  model::for_each_statement(body, [&](const model::Statement& statement) {
    if (const auto* call = std::get_if<model::Call>(&statement.node)) include_procedure(need, call->procedure, seen);
    if (std::holds_alternative<model::Run>(statement.node) && network_.statements > need.statements) need = network_;
  });
}

void Definitions::refuse(VariableId id) const {
  const model::Variable& variable = compilation_.model()[id];
  throw Failure(NNM_USAGE_ERROR,
                Diagnostic{.span = variable.span,
                           .kind = "used-too-early",
                           .message = fmt::format("`{}` is used before this statement gives it a value", variable.name),
                           .advice = "execute the model's statements first, or declare it as a `state`"},
                compilation_.sources());
}

}  // namespace nnm::embed
