#include "compiler/model/traverse.h"

#include <algorithm>
#include <set>

namespace nnm::model {
namespace {

/// Calls `visit` on each expression within a part of a model, which may be const.
template <class Visit>
struct Roots {
  const Visit& visit;

  template <class... Parts>
  void of(Parts&... parts) const {
    ((*this)(parts), ...);
  }

  template <class Part>
  void operator()(Part& part) const {
    using Kind = std::remove_const_t<Part>;
    if constexpr (std::is_same_v<Kind, ExprId>) {
      visit(part);
    } else if constexpr (requires { part.has_value(); }) {
      if (part) of(*part);
    } else if constexpr (std::ranges::range<Kind>) {
      for (auto& element : part) of(element);
    } else if constexpr (std::is_same_v<Kind, Statement>) {
      std::visit(*this, part.node);
    } else if constexpr (std::is_same_v<Kind, TextPiece>) {
      of(part.value);
    } else if constexpr (std::is_same_v<Kind, Assign>) {
      of(part.target, part.value);
    } else if constexpr (std::is_same_v<Kind, If>) {
      of(part.condition, part.if_true, part.if_false);
    } else if constexpr (std::is_same_v<Kind, Loop>) {
      of(part.condition, part.body, part.next);
    } else if constexpr (std::is_same_v<Kind, Run>) {
      of(part.steps, part.until);
    } else if constexpr (std::is_same_v<Kind, Print> || std::is_same_v<Kind, Fail>) {
      of(part.text);
    } else if constexpr (std::is_same_v<Kind, Report> || std::is_same_v<Kind, Write>) {
      of(part.name, part.value);
    } else if constexpr (std::is_same_v<Kind, Checkpoint>) {
      of(part.name);
    } else if constexpr (std::is_same_v<Kind, Call>) {
      of(part.arguments);
    } else if constexpr (std::is_same_v<Kind, RecordSpikes>) {
      of(part.indices);
    } else if constexpr (std::is_same_v<Kind, RecordValues>) {
      of(part.value, part.interval, part.indices);
    } else if constexpr (std::is_same_v<Kind, Equation>) {
      of(part.derivative);
    } else if constexpr (std::is_same_v<Kind, Firing>) {
      of(part.before_test, part.condition, part.after_test, part.on_spike, part.surrogate);
    } else if constexpr (std::is_same_v<Kind, Population>) {
      of(part.size, part.firing, part.backgrounds, part.currents, part.derive, part.after_firing);
    } else if constexpr (std::is_same_v<Kind, Background>) {
      of(part.target, part.rate);
    } else if constexpr (std::is_same_v<Kind, Each>) {
      of(part.indices, part.body);
    } else if constexpr (std::is_same_v<Kind, SetClock>) {
      of(part.dt, part.seed);
    } else if constexpr (std::is_same_v<Kind, Selection>) {
      of(part.start, part.count, part.stride);
    } else if constexpr (std::is_same_v<Kind, Connection>) {
      of(part.source, part.target, part.rule_arguments, part.where, part.first_values, part.handlers, part.flows);
    } else if constexpr (requires { part.second; }) {
      of(part.second);
    } else if constexpr (std::is_same_v<Kind, Handler>) {
      of(part.wait, part.body);
    } else if constexpr (std::is_same_v<Kind, Flow> || std::is_same_v<Kind, Current>) {
      of(part.value);
    } else if constexpr (std::is_same_v<Kind, Send>) {
      of(part.value, part.segment);
    } else if constexpr (std::is_same_v<Kind, Procedure>) {
      of(part.body);
    } else if constexpr (std::is_same_v<Kind, Group>) {
      of(part.equations, part.on_step);
      std::visit(*this, part.kind);
    } else {
      static_assert(std::is_empty_v<Kind> || std::is_same_v<Kind, Connect> || std::is_same_v<Kind, Refuse> ||
                        std::is_same_v<Kind, ClearSpikes> || std::is_same_v<Kind, Invoke> ||
                        std::is_same_v<Kind, Learn>,
                    "a new part of the model must list its expressions here");
    }
  }
};

template <class Visit, class... Parts>
void visit_roots(const Visit& visit, Parts&... parts) {
  Roots<Visit>{visit}.of(parts...);
}

template <class Part>
std::vector<ExprId> roots_of(const Part& part) {
  std::vector<ExprId> roots;
  visit_roots([&](ExprId root) { roots.push_back(root); }, part);
  return roots;
}

std::vector<VariableId> variables_under(const Model& model, std::span<const ExprId> roots) {
  std::vector<VariableId> found;
  for (const ExprId id : model.expressions.reachable(roots))
    if (model[id].op == Op::Own || model[id].op == Op::Read) found.push_back(model[id].variable());
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

bool any_under(const Model& model, std::span<const ExprId> roots, std::initializer_list<Op> ops) {
  return std::ranges::any_of(model.expressions.reachable(roots),
                             [&](ExprId part) { return std::ranges::find(ops, model[part].op) != ops.end(); });
}

}  // namespace

void for_each_statement(const Statement& statement, const std::function<void(const Statement&)>& visit) {
  visit(statement);
  if (const auto* branch = std::get_if<If>(&statement.node)) {
    for_each_statement(branch->if_true, visit);
    for_each_statement(branch->if_false, visit);
  } else if (const auto* loop = std::get_if<Loop>(&statement.node)) {
    for_each_statement(loop->body, visit);
    for_each_statement(loop->next, visit);
  } else if (const auto* each = std::get_if<Each>(&statement.node)) {
    for_each_statement(each->body, visit);
  }
}

void for_each_statement(const Block& block, const std::function<void(const Statement&)>& visit) {
  for (const Statement& statement : block) for_each_statement(statement, visit);
}

void for_each_protocol(Model& model, const std::function<void(Block&)>& visit) {
  visit(model.statements);
  for (Procedure& procedure : model.procedures) visit(procedure.body);
}

Block protocol(const Model& model) {
  Block all = model.statements;
  for (const Procedure& procedure : model.procedures)
    all.insert(all.end(), procedure.body.begin(), procedure.body.end());
  return all;
}

void for_each_expression(Statement& statement, const std::function<void(ExprId&)>& visit) {
  visit_roots(visit, statement);
}

void for_each_expression(Block& block, const std::function<void(ExprId&)>& visit) { visit_roots(visit, block); }

void for_each_expression(Group& group, const std::function<void(ExprId&)>& visit) { visit_roots(visit, group); }

void for_each_expression(Model& model, const std::function<void(ExprId&)>& visit) {
  visit_roots(visit, model.settings, model.initialise, model.groups, model.statements, model.procedures);
}

std::vector<ExprId> expressions_of(const Block& block) { return roots_of(block); }
std::vector<ExprId> expressions_of(const Statement& statement) { return roots_of(statement); }

VariableId assigned_variable(const Model& model, ExprId target) {
  while (!model[target].operands.empty()) target = model[target].operands.front();
  return model[target].variable();
}

std::vector<VariableId> assigned_variables(const Model& model, const Block& block) {
  std::set<VariableId> found;
  for_each_statement(block, [&](const Statement& statement) {
    if (const auto* assign = std::get_if<Assign>(&statement.node))
      found.insert(assigned_variable(model, assign->target));
  });
  return {found.begin(), found.end()};
}

std::vector<VariableId> mentioned_variables(const Model& model, ExprId root) {
  return variables_under(model, {&root, 1});
}

std::vector<VariableId> mentioned_variables(const Model& model, const Block& block) {
  return variables_under(model, expressions_of(block));
}

bool mentions(const Model& model, ExprId root, std::initializer_list<Op> ops) {
  return any_under(model, {&root, 1}, ops);
}

bool mentions(const Model& model, const Block& block, std::initializer_list<Op> ops) {
  return any_under(model, expressions_of(block), ops);
}

}  // namespace nnm::model
