#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/host_text.h"
#include "compiler/sema/items.h"
#include "compiler/sema/procedures.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"
#include "compiler/syntax/walk.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using Role = model::Variable::Role;

namespace {

bool returns_value(const ast::Block& block) {
  return syntax::any_item(block, [](const ast::Item& item) {
    const ast::Command* command = as_command(item, ast::Command::Kind::Return);
    return command != nullptr && !command->arguments.empty();
  });
}

/// A procedure that only the host calls.
class Entry {
 public:
  Entry(Scope& file, std::string name, Span span)
      : procedure_{std::move(name), span},
        scope(&file, {.kind = Place::Kind::Statement, .stream = procedure_.name, .block = &procedure_.body}) {}

  Quantity add_parameter(const Measure& measure, int rank) {
    const ExprId value = add("argument", {.measure = measure}, rank);
    procedure_.parameters.push_back(scope.context.model[value].variable());
    return {value, measure};
  }

  /// An expression that stands for the value here.
  ast::ExprPtr mention(const Quantity& value) {
    const ast::Name name{fmt::format("value {}", mentions_++), procedure_.span};
    scope.define(name, value);
    return make_expression(name.span, name);
  }

  void set_result(const Quantity& value) {
    const model::Expr& expr = scope.context.model[value.expr];
    const ExprId result = add("result", {expr.type, value.measure}, expr.rank);
    scope.add(procedure_.span, model::Assign{result, value.expr});
    procedure_.result = scope.context.model[result].variable();
  }

  uint32_t finish() {
    auto& procedures = scope.context.model.procedures;
    procedures.push_back(std::move(procedure_));
    return static_cast<uint32_t>(procedures.size() - 1);
  }

 private:
  ExprId add(const char* name, const Signature& signature, int rank) {
    return add_variable(scope.context, {name, procedure_.span}, Role::State, signature, rank).expr;
  }

  model::Procedure procedure_;
  int mentions_ = 0;

 public:
  Scope scope;
};

class Exposer {
 public:
  Exposer(Scope& file, Interface& interface) : file_(file), context_(file.context), interface_(interface) {}

  void add_listed(const std::string& text) {
    ast::ExprPtr expr = parse_host_text(context_, add_host_text(context_, text));
    if (const auto* call = expr->as<ast::Call>()) {
      Entry trial(file_, text, expr->span);
      const Value callee = evaluate_callee(trial.scope, *call->callee, "procedure or function");
      if (const auto* procedure = std::get_if<Procedure>(&callee)) return add_procedure(*procedure, *call, expr->span);
    }
    add_variable(std::move(expr), true);
  }

  void add_defaults() {
    for (const std::string& name : file_.names_here()) add_default_global(name, *file_.find_here(name));
    for (const auto& [group, facts] : context_.groups) {
      const std::string& owner = context_.model[group].name;
      if (facts.members == nullptr || file_.find_here(owner.substr(0, owner.find('['))) == nullptr) continue;
      const auto add_members = [&](const std::string& prefix, const Scope& members) {
        for (const std::string& name : members.names_here()) add_default_variable(prefix + "." + name);
      };
      add_members(owner, *facts.members);
      for (const MixedRule& rule : facts.rules) {
        add_members(owner, *rule.members);
        add_members(owner + "." + rule.name, *rule.members);
      }
    }
  }

 private:
  void add_default_global(const std::string& name, const Symbol& symbol) {
    if (!symbol.value) return;
    if (std::holds_alternative<Quantity>(*symbol.value)) add_default_variable(name);
    if (const auto* family = std::get_if<Family>(&*symbol.value))
      for (const std::string& member : family->members->names_here())
        add_default_global(member, *family->members->find_here(member));
    const auto* procedure = std::get_if<Procedure>(&*symbol.value);
    const auto is_optional = [](const ast::Parameter& parameter) { return parameter.default_value != nullptr; };
    if (procedure != nullptr && std::ranges::all_of(procedure->node->parameters, is_optional) &&
        std::ranges::count(interface_.functions, name, &Interface::Function::name) == 0)
      attempt([&] { add_listed(name + "()"); });
  }

  /// A member that a statement could not read, such as a function, is left out.
  void add_default_variable(const std::string& path) {
    Diagnostics earlier = std::exchange(context_.diagnostics, {});
    attempt([&] { add_variable(parse_host_text(context_, add_host_text(context_, path)), false); });
    context_.diagnostics = std::move(earlier);
  }

  bool is_synaptic(ExprId value) const {
    const model::Expr& expr = context_.model[value];
    if (expr.op == Op::Transpose) return is_synaptic(expr.operands[0]);
    return expr.op == Op::Over && context_.model[expr.group()].connection() != nullptr;
  }

  /// Whether reading it needs nothing that a model does not keep anyway.
  bool is_read_by_default(ExprId value) const {
    const auto& expressions = context_.model.expressions;
    if (expressions.contains(value, [](const model::Expr& part) { return part.op == Op::Noise; })) return false;
    // A parameter that follows an expression has no axis for the copies, though that may differ between them.
    const auto is_bound = [&](const model::Expr& part) {
      return part.op == Op::Own && context_.bound_parameters.contains(part.variable());
    };
    if (context_.model.copies && expressions.contains(value, is_bound)) return false;
    if (!is_synaptic(value)) return true;
    while (!expressions[value].operands.empty() && is_synaptic(value)) value = expressions[value].operands[0];
    return expressions[value].operands.empty();
  }

  bool is_written_by_default(ExprId value) const {
    const model::Variable& variable = context_.model[model::assigned_variable(context_.model, value)];
    return !is_synaptic(value) && (variable.role == Role::State || !variable.group);
  }

  void add_variable(ast::ExprPtr expr, bool is_listed) {
    const std::string path = without_blanks(context_.sources.text(expr->span));
    if (paths_.contains(path)) return;
    Entry read(file_, "read " + path, expr->span);
    const Operand value = evaluate_operand(read.scope, *expr);
    if (!is_listed && !is_read_by_default(value.expr)) return;
    read.set_result({as_real(context_, value), value.measure});
    Interface::Variable variable{path, context_.model[value.expr].type, read.finish()};
    if (value.is_assignable && (is_listed || is_written_by_default(value.expr)))
      variable.write = add_writer(path, std::move(expr), value);
    paths_.insert(path);
    interface_.variables.push_back(std::move(variable));
  }

  uint32_t add_writer(const std::string& path, ast::ExprPtr expr, const Operand& target) {
    Entry write(file_, "write " + path, target.span);
    const int rank = context_.model[target.expr].rank;
    Quantity given = write.add_parameter(target.measure, std::min(rank, 1));
    if (rank > 1) {
      const std::vector<ExprId> extents = extents_of(context_, target.expr);
      given.expr = reshape(context_, given.expr, extents,
                           context_.site(target.span, "there are {0} values here, for {1} elements"));
    }
    check_assignment(write.scope, {std::move(expr), std::nullopt, write.mention(given)}, target.span);
    return write.finish();
  }

  void add_procedure(const Procedure& procedure, const ast::Call& signature, Span span) {
    Interface::Procedure described{without_blanks(context_.sources.text(signature.callee->span)),
                                   std::string(context_.sources.text(span))};
    if (std::ranges::count(interface_.procedures, described.name, &Interface::Procedure::name) > 0) return;
    Entry entry(file_, "call " + described.name, span);
    ast::Call call;
    for (const auto& [name, unit] : signature.arguments) {
      const HostType type = read_host_type(file_, *unit);
      described.arguments.push_back(type.describe());
      call.arguments.push_back(
          {name, entry.mention(entry.add_parameter(type.measure, described.arguments.back().rank))});
    }
    const bool has_result = !procedure.receiver && returns_value(procedure.node->body);
    if (const auto result = call_procedure(entry.scope, procedure, call, span, has_result)) entry.set_result(*result);
    described.number = entry.finish();
    interface_.procedures.push_back(std::move(described));
  }

  Scope& file_;
  Context& context_;
  Interface& interface_;
  std::set<std::string> paths_;
};

}  // namespace

void expose(Scope& file, const Embedding& embedding, Interface& interface) {
  Exposer exposer(file, interface);
  for (const std::string& text : embedding.exposed) attempt([&] { exposer.add_listed(text); });
  if (embedding.exposes_defaults && file.context.diagnostics.empty()) exposer.add_defaults();
}

}  // namespace nnm::sema
