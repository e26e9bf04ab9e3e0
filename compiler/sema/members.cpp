#include "compiler/sema/members.h"

#include <algorithm>

#include "compiler/sema/access.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/variables.h"
#include "compiler/syntax/item_keywords.h"

namespace nnm::sema {

using Binding = ast::Binding::Kind;
using Role = model::Variable::Role;

Host::Use Host::find_use(Scope& scope, const ast::Expr& use, ast::Definition::Kind kind) {
  const ast::Expr& callee = callee_of(use);
  const auto* name = callee.as<ast::Name>();
  const Value found = name != nullptr ? look_up(scope, *name, "model") : evaluate(scope, callee);
  const auto* definition = std::get_if<Definition>(&found);
  if (definition == nullptr || definition->node->kind != kind)
    throw Reported(context_
                       .error(callee.span, "wrong-kind", "a `{}` definition is needed here, and {} is not one",
                              syntax::keyword(kind), context_.quote(callee.span))
                       .help("a `synapse` goes after `via`, and a `plasticity` rule after `with`"));
  return {*definition, callee.span, arguments_of(use)};
}

bool Host::take_line(const ast::Item& item) {
  if (const auto* let = item.as<ast::Binding>(); let != nullptr && let->kind == Binding::Let) {
    block_->declare(plain_name(context_, let->label), [block = block_, let] {
      Scope scope(block);
      scope.place.stream += " let " + let->label.name.text;
      return evaluate_let(scope, *let);
    });
    return true;
  }
  const auto* assignment = item.as<ast::Assignment>();
  if (assignment == nullptr) return false;
  const auto* name = assignment->target->as<ast::Name>();
  if (name == nullptr || assignment->op)
    throw Reported(context_.error(assignment->target->span, "misplaced", "this block gives members their first values")
                       .help("write `member = value`"));
  const auto [first, is_new] = lines_.emplace(name->text, Given{name->span, assignment->value.get()});
  if (!is_new)
    throw Reported(context_.error(name->span, "given-twice", "`{}` is given twice", name->text)
                       .note(first->second.name, "it is first given here"));
  return true;
}

void Host::add_model(const Use& use) {
  declare_members(parts_.emplace_back(use.definition.node, members_, use.span), use);
}

void Host::add_rule(const Use& use) {
  const std::string& name = use.definition.node->name.text;
  Place place = members_->place;
  place.stream += " " + name;
  Scope& earlier_rules = context_.keep_scope(use.definition.scope, place);
  for (const MixedRule& rule : facts().rules) earlier_rules.import(*rule.members);
  Scope& members = context_.keep_scope(&earlier_rules, place);
  members.import(*members_);
  const Quantity is_enabled = add_variable(context_, {fmt::format("{}.{} enabled", name_.text, name), use.span},
                                           Role::State, {model::Type::Bool});
  context_.model.settings.push_back(
      {use.span, model::Assign{is_enabled.expr, context_.model.expressions.boolean(true)}});
  facts().rules.push_back({name, &members, is_enabled.expr});
  declare_members(parts_.emplace_back(use.definition.node, &members, use.span, is_enabled.expr), use);
}

void Host::declare_members(Part& part, const Use& use) {
  context_.used_declarations.insert(part.definition);
  std::vector<std::string> parameters;
  for (const ast::Item& item : part.definition->members)
    attempt([&] {
      if (const auto* function = item.as<ast::Function>())
        part.members->define(function->name, Function{function, part.members});
      if (const auto* procedure = item.as<ast::Procedure>())
        part.members->define(procedure->name, Procedure{{procedure, part.members}});
      const auto* binding = item.as<ast::Binding>();
      if (binding == nullptr) return;
      if (binding->kind == Binding::Var ||
          (binding->kind == Binding::Input && context_.model[group_].population() == nullptr))
        refuse_item(context_, item, fmt::format("in a {}", syntax::keyword(part.definition->kind)));
      part.members->declare(plain_name(context_, binding->label), [self = shared_from_this(), &part, binding] {
        return self->resolve_member(part, *binding);
      });
      declared_.emplace_back(&part, binding);
      if (binding->kind == Binding::Param) parameters.push_back(binding->label.name.text);
    });
  for (size_t position = 0; position < use.arguments.size(); ++position) {
    const ast::Argument& argument = use.arguments[position];
    if (!argument.name && position >= parameters.size())
      throw Reported(context_.error(argument.value->span, "bad-arguments", "too many arguments for `{}`",
                                    part.definition->name.text));
    const ast::Name name = argument.name ? *argument.name : ast::Name{parameters[position], argument.value->span};
    if (!part.arguments.emplace(name.text, Given{name.span, argument.value.get(), true}).second)
      throw Reported(context_.error(name.span, "given-twice", "`{}` is given twice", name.text));
  }
}

const Host::Given* Host::given_for(const Part& part, const std::string& member) {
  if (const auto argument = part.arguments.find(member); argument != part.arguments.end()) return &argument->second;
  const auto line = lines_.find(member);
  const bool is_hidden_by_host = part.members != members_ && members_->find_here(member) != nullptr;
  return line == lines_.end() || is_hidden_by_host ? nullptr : &line->second;
}

void Host::initialise(const Quantity& own, Span name, Operand value) {
  if (context_.model[value.expr].rank > 0) value.expr = own_element(value);
  add_first_value(context_, group_, own.expr, check_stored_value(context_, {own, name}, value), value.span);
}

model::ExprId Host::own_element(const Operand& array) {
  throw Reported(context_
                     .error(array.span, "wrong-shape",
                            "an argument that follows a variable is one value for each synapse, but {} is an array",
                            context_.quote(array.span))
                     .help("pick the synapse's own, as in `values[post.index]`; for first values, write a line "
                           "`member = values` in the connection's block"));
}

void Host::give(const Given& given, const std::string& member, Quantity& own) {
  used_.insert(&given);
  Scope scope(block_);
  scope.place.stream += fmt::format(".{} given", member);
  Operand value = evaluate_operand(scope, *given.value);
  const model::VariableId variable = context_.model[own.expr].variable();
  if (given.is_argument && context_.model[variable].role == Role::Param && !is_setting(context_, value.expr)) {
    if (context_.model[value.expr].rank > 0) value.expr = own_element(value);
    context_.bound_parameters.emplace(variable, check_stored_value(context_, {own, given.name}, value));
    bound_.push_back(variable);
  } else {
    initialise(own, given.name, value);
  }
  if (own.measure.spelling.empty()) own.measure.spelling = value.measure.spelling;
}

bool Host::apply_line(const std::string& member, Quantity& own) {
  const auto line = lines_.find(member);
  if (line != lines_.end()) give(line->second, member, own);
  return line != lines_.end();
}

/// Text, such as the name of a morphology's file, is the same for all elements and is no variable.
std::optional<Value> Host::text_parameter(Scope& scope, const Part& part, const ast::Binding& binding) {
  const auto is_text = [](Scope& in, const ast::Expr* expr) {
    const auto* name = expr != nullptr ? expr->as<ast::Name>() : nullptr;
    if (name != nullptr && in.find(*name) != nullptr) return std::holds_alternative<String>(look_up(in, *name));
    return expr != nullptr && expr->as<ast::Text>() != nullptr;
  };
  if (binding.kind != Binding::Param) return std::nullopt;
  const Given* given = given_for(part, binding.label.name.text);
  if (!(binding.value ? is_text(scope, binding.value.get()) : given != nullptr && is_text(*block_, given->value)))
    return std::nullopt;
  used_.insert(given);
  return given == nullptr ? evaluate_string(scope, *binding.value) : evaluate_string(*block_, *given->value);
}

Value Host::resolve_member(const Part& part, const ast::Binding& binding) {
  const ast::Name& name = binding.label.name;
  Scope scope(part.members);
  scope.place.stream += "." + name.text;
  if (binding.kind == Binding::Let) {
    scope.place.kind = Place::Kind::Equation;
    return evaluate_let(scope, binding);
  }
  // `param tau = tau` takes the file's.
  Scope* beyond = part.is_enabled ? part.members->parent() : part.members;
  if (Symbol* outer = beyond->find_outside(name))
    scope.declare(name, [&, outer] { return part.members->value_of(*outer, name); });
  if (auto text = text_parameter(scope, part, binding)) return *text;
  const auto value = binding.value ? std::optional(evaluate_operand(scope, *binding.value)) : std::nullopt;
  const Role role = binding.kind == Binding::Param   ? Role::Param
                    : binding.kind == Binding::State ? Role::State
                                                     : Role::Input;
  Quantity own =
      add_variable(context_, {prefix_ + name.text, name.span}, role, signature_of(scope, binding, value), 0, group_);
  if (role == Role::Input) {
    if (value) throw Reported(context_.error(value->span, "misplaced", "an `input` has no value of its own"));
    own.is_assignable = false;
    return own;
  }
  if (value) initialise(own, name.span, *value);
  const Given* given = given_for(part, name.text);
  if (given == nullptr && !value && is_real_)
    context_.error(part.use, "missing-value", "`{}` needs a value for `{}`", part.definition->name.text, name.text)
        .note(name.span, "it has no default")
        .help(part.definition->kind == ast::Definition::Kind::Neuron
                  ? fmt::format("give one in a block after the size: `{{ {} = ... }}`", name.text)
                  : fmt::format("write `{}({} = ...)`", part.definition->name.text, name.text));
  if (given == nullptr) return own;
  // From here on `self.v` is the default, which the given value may build on.
  if (value) part.members->find_here(name.text)->provisional = own;
  attempt([&] { give(*given, name.text, own); });
  return own;
}

void Host::in_use(const Part& part, const std::function<void()>& check) {
  const size_t earlier = context_.diagnostics.size();
  attempt(check);
  const bool is_reused =
      part.definition->kind != ast::Definition::Kind::Neuron || part.definition->name.span.file != part.use.file;
  if (is_real_ && is_reused)
    context_.diagnostics.note_since(earlier, part.use, fmt::format("in this use of `{}`", part.definition->name.text));
}

void Host::resolve_members(bool lets) {
  for (const auto& [part, binding] : declared_) {
    const auto resolve = [&, part = part, binding = binding] { look_up(*part->members, binding->label.name); };
    if (binding->kind != Binding::Let)
      attempt(resolve);
    else if (lets)
      in_use(*part, resolve);
  }
  if (!lets) return;
  for (const std::string& name : block_->names_here()) attempt([&] { look_up(*block_, {name, name_.span}); });
  const auto settable_in = [&](const Scope* rule) {
    std::vector<std::string> names;
    for (const auto& [part, binding] : declared_)
      if (part->members == rule && (binding->kind == Binding::Param || binding->kind == Binding::State))
        names.push_back(binding->label.name.text);
    return names;
  };
  const auto refuse = [&](const std::string& member, const Given& given, Scope* rule) {
    if (used_.contains(&given)) return;
    if (rule == nullptr) own_member(context_, group_, {member, given.name});
    if (rule != nullptr && rule->find_here(member) == nullptr)
      throw Reported(context_.error(given.name, "unknown-member", "this model has no parameter `{}`", member)
                         .help(did_you_mean(member, settable_in(rule))));
    if (rule != nullptr) look_up(*rule, {member, given.name});
    context_.error(given.name, "not-assignable",
                   "only a `param` or a `state` can be given a value, once, and `{}` is not one", member);
  };
  for (const auto& line : lines_) attempt([&] { refuse(line.first, line.second, nullptr); });
  for (const Part& part : parts_)
    for (const auto& argument : part.arguments) attempt([&] { refuse(argument.first, argument.second, part.members); });
}

}  // namespace nnm::sema
