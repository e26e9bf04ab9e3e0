#include "compiler/sema/checkpoints.h"

#include <algorithm>
#include <array>
#include <limits>

#include "compiler/model/traverse.h"
#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/known.h"
#include "compiler/sema/learn.h"
#include "runtime/checkpoint/contents.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::VariableId;
using Role = model::Variable::Role;

namespace {

/// The compiler's own variables count only if they carry something from one step to the next, or tell cells apart.
bool is_lasting(const model::Model& model, VariableId id) {
  const model::Variable& variable = model[id];
  if (variable.role != Role::Internal) return variable.role != Role::Input;
  const model::Cable* cable = model[model.owner_of(variable.group.value())].cable();
  if (cable != nullptr && (id == cable->area || id == cable->diagonal || id == cable->right)) return id == cable->area;
  return variable.changes_while_running;
}

void name_variables(Context& context) {
  model::Model& model = context.model;
  model::UniqueNames names;
  const auto add = [&](VariableId variable, const std::string& name) -> model::Lasting& {
    return model.lasting[variable] = {names(name)};
  };
  const std::vector<std::string> group_names = model::lasting_group_names(model);
  for (size_t index = 0; index < model.groups.size(); ++index) {
    const model::Group& group = model.groups[index];
    for (const VariableId variable : group.variables)
      if (is_lasting(model, variable)) add(variable, group_names[index] + "." + model[variable].name);
    if (const model::Population* population = group.population(); population != nullptr && population->replay)
      for (const VariableId array : {population->replay->times, population->replay->indices})
        add(array, model[array].name);
  }
  // The currents of ions are summed only if something reads them.
  for (const model::Group& group : model.groups) {
    if (group.cable() == nullptr) continue;
    for (const VariableId current : group.cable()->ion_currents) {
      model::Lasting& lasting = model.lasting.at(current);
      lasting.usual = 0;
      lasting.is_optional = true;
    }
  }
  for (const auto& [group, facts] : context.groups)
    for (const MixedRule& rule : facts.rules) {
      const VariableId is_enabled = model[rule.is_enabled].variable();
      add(is_enabled, model[is_enabled].name).usual = 1;
    }
  for (const VariableId variable : model::assigned_variables(model, model.settings))
    if (model[variable].role == Role::State && !model.lasting.contains(variable))
      add(variable, model[variable].name).is_optional = true;
  // A network is the same with or without the optimisers that trained it.
  if (context.learning)
    for (const VariableId state : context.learning->optimiser_states)
      (model.lasting.contains(state) ? model.lasting.at(state) : add(state, model[state].name)).is_optional = true;
}

/// The files that `restore` names and that were there before this run.
std::vector<std::filesystem::path> earlier_checkpoints(const model::Model& model) {
  std::vector<std::filesystem::path> found;
  std::set<std::string> saved;
  model::for_each_statement(model::protocol(model), [&](const model::Statement& statement) {
    const auto* checkpoint = std::get_if<model::Checkpoint>(&statement.node);
    if (checkpoint == nullptr || !checkpoint->known_path) return;
    if (saved.insert(*checkpoint->known_path).second && checkpoint->restores)
      found.emplace_back(*checkpoint->known_path);
  });
  return found;
}

/// An assignment that has the same bearing on storage as those of other statements had.
model::Assign like_assignment(Context& context, VariableId id, const runtime::checkpoint::Usage& usage) {
  model::Model& model = context.model;
  const model::Variable& variable = model[id];
  const ExprId own = model.value_of(id);
  if (!variable.group) return {own, own};
  const auto is_in_part = [&](const std::string& name) {
    return usage.assigned.contains(name) && usage.assigned.at(name) == runtime::Assigned::InPart;
  };
  const std::string& name = model.lasting.at(id).name;
  const model::SiteId site = context.site(variable.span);
  const ExprId whole = over(context, *variable.group, own);
  const ExprId value = model.expressions.convert(model.expressions.boolean(false), variable.type);
  if (is_in_part(name + model::is_assigned_suffix))
    return {subscript(context, whole, std::array{context.integer(0)}, site), value};
  return {whole, is_in_part(name) ? fill(context, value, std::array{context.integer(1)}, site) : value};
}

void adopt_usage(Context& context, const runtime::checkpoint::Usage& usage) {
  model::Model& model = context.model;
  model::Block body;
  for (const auto& [variable, lasting] : model.lasting)
    if (usage.assigned.contains(lasting.name) && !context.fixed_members.contains(variable))
      body.push_back({model[variable].span, like_assignment(context, variable, usage)});
  const std::vector<std::string> names = model::lasting_group_names(model);
  for (size_t index = 0; index < names.size(); ++index)
    if (model.groups[index].population() != nullptr && usage.reset.contains(names[index]))
      body.push_back({model.groups[index].span, model::ClearSpikes{static_cast<model::GroupId>(index)}});
  if (!body.empty()) model.procedures.push_back({.name = "before a checkpoint", .body = std::move(body)});
}

/// The spikes that statements can read start again at a restore.
void restart_recordings(Context& context) {
  const ExprId never = context.real(std::numeric_limits<double>::infinity());
  for (const auto& [group, facts] : context.groups) {
    if (!facts.recorded_since) continue;
    const ExprId since = context.apply(Op::Select, {context.apply(Op::Less, {*facts.recorded_since, never}),
                                                    context.node(Op::Time, model::Type::Real, 0), never});
    context.model.after_restore.push_back(
        {context.model[group].span,
         model::Assign{over(context, group, *facts.recorded_since), over(context, group, since)}});
  }
}

}  // namespace

bool check_checkpoint(Scope& scope, const ast::Item& item) {
  const ast::Command* restore = as_command(item, ast::Command::Kind::Restore);
  const ast::Command* command = restore != nullptr ? restore : as_command(item, ast::Command::Kind::Save);
  if (command == nullptr) return false;
  Context& context = scope.context;
  const ast::Expr& name = *command->arguments[0];
  if (name.as<ast::Text>() == nullptr) evaluate_string(scope, name);
  const auto folder = std::filesystem::path(context.sources.name(item.span.file)).parent_path();
  model::Checkpoint checkpoint{restore != nullptr, folder.string(), evaluate_text(scope, name)};
  const auto is_known = [&](const model::TextPiece& piece) {
    return !piece.value || (context.model[*piece.value].rank == 0 && known_value(context, *piece.value));
  };
  if (std::ranges::all_of(checkpoint.name, is_known))
    checkpoint.known_path = (folder / evaluate_string(scope, name).text).string();
  scope.add(item.span, std::move(checkpoint));
  return true;
}

void prepare_for_checkpoints(Context& context, std::span<const std::filesystem::path> of_host) {
  name_variables(context);
  restart_recordings(context);
  std::vector<std::filesystem::path> files = earlier_checkpoints(context.model);
  files.insert(files.end(), of_host.begin(), of_host.end());
  for (const std::filesystem::path& file : files) adopt_usage(context, runtime::checkpoint::read_usage(file));
}

}  // namespace nnm::sema
