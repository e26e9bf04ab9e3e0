#include "compiler/plan/copies.h"

#include <algorithm>

#include "compiler/model/copies.h"
#include "compiler/model/traverse.h"
#include "compiler/plan/products.h"

namespace nnm::plan {
namespace {

using Role = model::Variable::Role;

Footprint of_code(const model::Model& model, const Block& code, const Invariants& invariants, bool is_marked) {
  Footprint all{model::expressions_of(code), model::assigned_variables(model, code), is_marked};
  for (const auto& [local, value] : invariants) all.roots.push_back(value);
  return all;
}

Footprint of_synapses(const model::Model& model, const SynapsePass& pass) {
  Footprint all = of_code(model, pass.body, pass.invariants, pass.is_for_each_copy);
  const auto fills = [&](VariableId variable) {
    all.assigned.push_back(variable);
    all.is_for_each_copy |= model[variable].varies_by_copy;
  };
  for (const Scatter& scatter : pass.scatters) {
    all.roots.push_back(scatter.value);
    fills(scatter.destination);
  }
  if (const auto& exported = pass.exported) {
    all.roots.insert(all.roots.end(), {exported->value, exported->place});
    // Otherwise the one array has room for all the copies.
    if (!model::mentions(model, exported->place, {Op::Copy})) fills(exported->array);
  }
  return all;
}

Footprint of_operation(const model::Model& model, const Operation& operation) {
  if (const auto* neurons = std::get_if<NeuronPass>(&operation))
    return of_code(model, neurons->body, neurons->invariants, neurons->is_for_each_copy);
  if (const auto* synapses = std::get_if<SynapsePass>(&operation)) return of_synapses(model, *synapses);
  if (const auto* added = std::get_if<Accumulate>(&operation))
    return {{added->target, added->value}, {model::assigned_variable(model, added->target)}};
  if (const auto* alias = std::get_if<Alias>(&operation))
    return {{}, {alias->array}, model[alias->field].varies_by_copy};
  // All the copies of a field are taped at once.
  if (const auto* keep = std::get_if<Keep>(&operation); keep != nullptr && keep->is_needed) {
    const model::Expr& target = model[keep->target];
    if (target.op != Op::Own || !model[target.variable()].varies_by_element) return {{keep->target}};
  }
  return {};
}

void for_each_block(Composer& make, const std::function<void(Block&)>& visit) {
  visit(make.model.initialise);
  model::for_each_protocol(make.model, visit);
  for (Routine& routine : make.plan.routines) visit(routine.body);
}

/// Has each copy change a local in place of a shared variable, and add up the differences. Gives what applies them.
Block collect_changes(Composer& make, GroupId group, Block& body, std::span<Scatter> scatters = {}) {
  model::Model& model = make.model;
  std::map<ExprId, ExprId> locals;
  Block before, after, average;
  for (const VariableId id : model::assigned_variables(model, body)) {
    const model::Variable& variable = model[id];
    if (variable.role != Role::Param || variable.varies_by_copy) continue;
    const ExprId shared = model.value_of(id), local = make.local(variable.name, Type::Real, variable.is_time);
    const ExprId change = make.field(group, "change of " + variable.name, Type::Real, variable.is_time);
    locals[shared] = local;
    before.push_back(make.assign(local, shared));
    after.push_back(make.assign(change, make.apply(Op::Add, {change, make.apply(Op::Subtract, {local, shared})})));
    const ExprId mean = make.apply(Op::Divide, {change, make.as_real(model.copies.value().active)});
    append(average, {make.assign(shared, make.apply(Op::Add, {shared, mean})), make.assign(change, make.real(0))});
  }
  model::Rewriter rename(model, [&](ExprId id) -> std::optional<ExprId> {
    if (model[id].op == Op::Over) return id;
    return locals.contains(id) ? std::optional(locals[id]) : std::nullopt;
  });
  model::for_each_expression(body, [&](ExprId& expr) { expr = rename(expr); });
  for (Scatter& scatter : scatters) scatter.value = rename(scatter.value);
  body.insert(body.begin(), before.begin(), before.end());
  append(body, std::move(after));
  return average;
}

class Spreader {
 public:
  /// `is_in_routine` for the plan's own code, as against the file's.
  Spreader(Network& network, bool is_in_routine)
      : network_(network), make_(network.make), model_(make_.model), is_in_routine_(is_in_routine) {}

  void spread(Block& block) {
    for (model::Statement& statement : std::exchange(block, {})) {
      if (!std::holds_alternative<model::Each>(statement.node))
        for (Block* inner : model::blocks_within(statement)) spread(*inner);
      const Footprint footprint = footprint_of(model_, make_.plan, statement);
      footprint.is_for_each_copy ? add(std::move(statement), footprint, block) : block.push_back(std::move(statement));
    }
  }

 private:
  /// Appends what does the work of a statement that runs for each copy.
  void add(model::Statement statement, const Footprint& footprint, Block& out) {
    make_.span = statement.span;
    if (!is_sound(statement, footprint)) return;
    Block average;
    if (const auto* invoke = std::get_if<model::Invoke>(&statement.node)) {
      const auto [known, is_new] = operations_.try_emplace(invoke->routine);
      if (is_new) known->second = spread(statement, *make_.plan.operation_of(*invoke));
      return append(out, known->second);
    }
    if (auto* loop = std::get_if<model::Loop>(&statement.node)) repeat_while_any(*loop);
    if (auto* each = std::get_if<model::Each>(&statement.node))
      make_.pass(each->group, collect_changes(make_, each->group, each->body), average);
    out.push_back(std::move(statement));
    append(out, std::move(average));
  }

  bool is_sound(const model::Statement& statement, const Footprint& footprint) {
    const auto refuse = [&](const std::string& message, const char* advice) {
      network_.diagnostics.error(statement.span, "shared-by-copies", message)
          .note(model_.copies.value().span, "the network has copies")
          .help(advice);
      return false;
    };
    const bool is_of_elements =
        std::holds_alternative<model::Invoke>(statement.node) || std::holds_alternative<model::Each>(statement.node);
    const auto is_shared = [&](VariableId id) { return model_[id].role != Role::Local && !model_[id].varies_by_copy; };
    const bool is_of_plan = std::holds_alternative<model::Assign>(statement.node)
                                ? !is_shared(footprint.assigned.front())
                                : std::holds_alternative<model::Loop>(statement.node) && is_in_routine_;
    if (!is_of_elements && !is_of_plan)
      return refuse("this needs one value for all the copies, but reads one that differs between them",
                    "make it from a `param`, or read the states themselves");
    for (const VariableId id : footprint.assigned)
      if (is_shared(id) && model_[id].type != Type::Real)
        return refuse("the copies' changes to `" + model_[id].name + "` are averaged, so it must be real",
                      "declare it with `state`, for each copy to have its own");
    return true;
  }

  Block spread(const model::Statement& statement, Operation& operation) {
    Block code{statement};
    if (auto* neurons = std::get_if<NeuronPass>(&operation)) {
      neurons->is_for_each_copy = true;
      make_.pass(neurons->group, collect_changes(make_, neurons->group, neurons->body), code);
    } else if (auto* synapses = std::get_if<SynapsePass>(&operation)) {
      if (auto products = network_.options.plain ? std::nullopt : as_products(make_, *synapses)) return *products;
      synapses->is_for_each_copy = true;
      Block average = collect_changes(make_, synapses->group, synapses->body, synapses->scatters);
      if (!average.empty()) code.push_back(make_.perform(SynapsePass{.group = synapses->group, .body = average}));
    }
    return code;
  }

  /// The plan's own loops do nothing in a copy that has no need of them.
  void repeat_while_any(model::Loop& loop) {
    const ExprId count = make_.global("copies that repeat", Type::Int);
    const ExprId repeats = model_.expressions.convert(std::exchange(loop.condition, make_.boolean(true)), Type::Int);
    loop.body.insert(
        loop.body.begin(),
        {make_.assign(count, make_.integer(0)), make_.assign(count, make_.apply(Op::Add, {count, repeats})),
         make_.when(make_.apply(Op::Equal, {count, make_.integer(0)}), {{make_.span, model::Break{}}})});
  }

  Network& network_;
  Composer& make_;
  model::Model& model_;
  bool is_in_routine_;
  std::map<uint32_t, Block> operations_;
};

}  // namespace

Footprint footprint_of(const model::Model& model, const NetworkPlan& plan, const model::Statement& statement) {
  Footprint all;
  if (const auto* invoke = std::get_if<model::Invoke>(&statement.node)) {
    if (const Operation* operation = plan.operation_of(*invoke)) all = of_operation(model, *operation);
  } else if (const auto* branch = std::get_if<model::If>(&statement.node)) {
    all.roots = {branch->condition};
  } else if (const auto* loop = std::get_if<model::Loop>(&statement.node)) {
    all.roots = {loop->condition};
  } else {
    all = of_code(model, {statement}, {}, false);
  }
  all.is_for_each_copy |= model::varies_by_copy(model, all.roots);
  return all;
}

void separate_copies(Composer& make, const std::function<bool(VariableId)>& is_settled) {
  model::Model& model = make.model;
  for (bool has_found = model.copies.has_value(); std::exchange(has_found, false);)
    for_each_block(make, [&](const Block& block) {
      model::for_each_statement(block, [&](const model::Statement& statement) {
        const Footprint footprint = footprint_of(model, make.plan, statement);
        if (!footprint.is_for_each_copy) return;
        for (const VariableId id : footprint.assigned)
          if (model[id].role == Role::Internal && !model[id].varies_by_copy && !is_settled(id))
            has_found = model[id].varies_by_copy = true;
      });
    });
}

void spread_over_copies(Network& network) {
  Composer& make = network.make;
  if (!make.model.copies) return;
  separate_copies(make, [](VariableId) { return false; });
  Spreader of_file(network, false), of_plan(network, true);
  of_file.spread(make.model.initialise);
  model::for_each_protocol(make.model, [&](Block& block) { of_file.spread(block); });
  for (Routine& routine : make.plan.routines) of_plan.spread(routine.body);
}

ExprId store_in_field(Network& network, ExprId over, Block& before) {
  Composer& make = network.make;
  model::Model& model = make.model;
  const model::Expr& expr = model[over];
  const bool is_wide = model.expressions.contains(over, [&](const model::Expr& part) {
    return part.op == Op::Time || (part.op == Op::Own && model[part.variable()].is_time);
  });
  const ExprId field = make.field(expr.group(), "snapshot", expr.type, is_wide);
  model[make.id(field)].varies_by_copy = model::varies_by_copy(model, expr.operands[0]);
  Block code{make.assign(field, expr.operands[0])};
  network.snapshot(code, before, Copied::None);
  make.pass(expr.group(), std::move(code), before);
  return model.expressions.rebuild(over, {&field, 1});
}

bool may_vary_by_copy(const model::Model& model, const model::Expr& part) {
  if (!model.copies) return false;
  if (part.op != Op::Read) return part.op == Op::Over;
  return model[part.variable()].role == Role::Internal && model[part.variable()].changes_while_running;
}

}  // namespace nnm::plan
