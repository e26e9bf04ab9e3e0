#include "compiler/syntax/nmodl/execution.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace nnm::nmodl {
namespace {

constexpr size_t most_work = 3'000'000, most_formulas = 200'000;
constexpr int deepest_formula = 1000, deepest_execution = 2000;

}  // namespace

void Execution::run_on(Values& values, const std::function<void()>& work) {
  values_ = std::move(values);
  in_scope(true, work);
  for (const Variable& variable : variables_.all)
    if (variable.role == Variable::Role::Outside &&
        std::ranges::count(variables_.currents, variable.name, &Current::variable) == 0)
      values_[variable.name] = variable.given;
  values = std::move(values_);
}

void Execution::initialise(Values& values) {
  if (const Routine* initial = mechanism_.find("INITIAL")) run_on(values, [&] { run(initial->body); });
}

void Execution::find_currents(Values& values) {
  const Routine* breakpoint = mechanism_.find("BREAKPOINT");
  if (breakpoint == nullptr) return;
  run_on(values, [&] {
    for (const Statement& statement : breakpoint->body)
      if (!std::holds_alternative<Solve>(statement.node)) run(statement);
  });
}

void Execution::receive(Values& values, std::vector<Formula>& arguments, bool is_initial) {
  const Routine& handler = *mechanism_.find("NET_RECEIVE");
  is_receiving_ = true;
  run_on(values, [&] {
    // Only an event that a mechanism sends to itself has another.
    declare("flag", formulas_.number(0));
    for (size_t k = 0; k < arguments.size(); ++k) declare(handler.parameters[k].variable.text, arguments[k]);
    in_scope(false, [&] {
      for (const Statement& statement : handler.body) {
        const auto* initial = std::get_if<Initial>(&statement.node);
        if (initial != nullptr && is_initial) run(initial->body);
        if (initial == nullptr && (!is_initial || std::holds_alternative<Locals>(statement.node))) run(statement);
      }
    });
    for (size_t k = 0; k < arguments.size(); ++k) arguments[k] = values_[key_of(handler.parameters[k].variable)];
  });
  is_receiving_ = false;
}

void Execution::in_scope(bool starts_routine, const std::function<void()>& work) {
  scopes_.push_back({.starts_routine = starts_routine});
  work();
  for (const auto& [name, key] : scopes_.back().keys) values_.erase(key);
  scopes_.pop_back();
}

void Execution::declare(const std::string& name, Formula value) {
  values_[scopes_.back().keys[name] = fmt::format("{} {}", name, scopes_.size())] = value;
}

void Execution::count_work(Span span, size_t amount) {
  if ((work_ += amount) > most_work || formulas_.size() > most_formulas || depth_ > deepest_execution)
    exceed(span, "this mechanism is too large once its loops and calls are expanded");
}

void Execution::require_shallow(Formula value, Span span) {
  if (value->depth > deepest_formula)
    exceed(span, fmt::format("this expands to a chain of more than {} operations", deepest_formula));
}

int Execution::whole_number(const Expr& expr, const char* what) {
  constexpr double largest = 1e9;
  const Formula value = number(expr);
  if (!value->is_known) refuse(expr.span, fmt::format("{} that depends on a variable or a parameter", what));
  if (!(std::abs(value->sample) < largest)) reject(expr.span, fmt::format("this is too large for {}", what));
  return static_cast<int>(value->sample);
}

std::string Execution::key_of(const Expr& variable) {
  const std::string& name = variable.text;
  const bool is_indexed = !variable.operands.empty();
  const int index = is_indexed ? whole_number(variable.operands[0], "an index") : 0;
  const auto element = [&](const std::map<std::string, int>& lengths) {
    const auto length = lengths.find(name);
    if (is_indexed != (length != lengths.end()))
      reject(variable.span, fmt::format("`{}` is {} array", name, is_indexed ? "not an" : "an"));
    if (is_indexed && (index < 0 || index >= length->second))
      reject(variable.span, fmt::format("`{}` has {} elements, and the index is {}", name, length->second, index));
    return is_indexed ? element_name(name, index) : name;
  };
  const auto declares = [&](const Scope& scope) { return scope.keys.contains(name) || scope.lengths.contains(name); };
  const auto nearest = std::find_if(scopes_.rbegin(), scopes_.rend(),
                                    [&](const Scope& scope) { return scope.starts_routine || declares(scope); });
  if (declares(*nearest)) return nearest->keys.at(element(nearest->lengths));
  if (!variables_.places.contains(name) && !variables_.lengths.contains(name)) {
    std::vector<std::string> names;
    for (const Variable& each : variables_.all) names.push_back(each.name);
    reject(variable.span, fmt::format("`{}` is not declared", name), did_you_mean(name, names));
  }
  return element(variables_.lengths);
}

void Execution::run(const Block& block) {
  in_scope(false, [&] {
    for (const Statement& statement : block) run(statement);
  });
}

void Execution::run(const Statement& statement) {
  const auto& [span, node] = statement;
  ++depth_;
  count_work(span, 1);
  if (const auto* assignment = std::get_if<Assignment>(&node)) assign(*assignment);
  if (const auto* expr = std::get_if<Expr>(&node)) call(*expr);
  if (const auto* chain = std::get_if<If>(&node)) run_if(chain->branches, chain->otherwise);
  if (const auto* loop = std::get_if<FromLoop>(&node)) run_loop(*loop);
  if (const auto* solve = std::get_if<Solve>(&node)) solve_at_once(*solve);
  if (const auto* reaction = std::get_if<Reaction>(&node)) add_reaction(*reaction, span);
  if (const auto* equation = std::get_if<Equation>(&node)) add_equation(*equation, span);
  if (const auto* conservation = std::get_if<Conservation>(&node)) conserve(*conservation, span);
  if (const auto* compartment = std::get_if<Compartment>(&node)) add_compartment(*compartment, span);
  if (std::holds_alternative<Initial>(node)) reject(span, "only `NET_RECEIVE` has an `INITIAL` within it");
  if (const auto* loop = std::get_if<WhileLoop>(&node))
    for (Formula condition = number(loop->condition); !condition->is(0); condition = number(loop->condition)) {
      if (!condition->is_known) refuse(span, "a `WHILE` whose condition depends on a variable or a parameter");
      run(loop->body);
    }
  if (const auto* locals = std::get_if<Locals>(&node))
    for (const Expr& local : locals->variables) {
      if (local.operands.empty()) {
        declare(local.text, formulas_.number(0));
        continue;
      }
      const int length = scopes_.back().lengths[local.text] = length_of(local, mechanism_);
      count_work(span, length);
      for (int index = 0; index < length; ++index) declare(element_name(local.text, index), formulas_.number(0));
    }
  --depth_;
}

void Execution::assign(const Assignment& assignment) {
  const Expr& target = assignment.target;
  const Formula value = number(assignment.value);
  if (!assignment.is_derivative) return assign(target, value);
  open_system(target.span, "DERIVATIVE", "a differential equation");
  const std::string key = key_of(target);
  if (!is_state(key)) reject(target.span, fmt::format("`{}` is not a `STATE`", target.text));
  values_[key + "'"] = value;
}

void Execution::assign(const Expr& target, Formula value) {
  const std::string key = key_of(target);
  require_shallow(value, target.span);
  values_[key] = value;
  const std::string name = key.substr(0, key.find(' '));
  const bool is_result = !calls_.empty() && calls_.back()->name.text == name;
  suggest_name(value, name, open_choices_ == 0 && !is_result && !is_state(key));
}

void Execution::run_if(std::span<const Branch> branches, const Block& otherwise) {
  if (branches.empty()) return run(otherwise);
  const Expr& written = branches.front().condition;
  const Formula condition = evaluate(written);
  ++depth_;
  if (condition->is_known) {
    condition->is(0) ? run_if(branches.subspan(1), otherwise) : run(branches.front().body);
    --depth_;
    return;
  }
  count_work(written.span, values_.size());
  Values other = values_;
  ++open_choices_;
  run(branches.front().body);
  std::swap(values_, other);
  run_if(branches.subspan(1), otherwise);
  --open_choices_;
  --depth_;
  for (const auto& [key, value] : other) values_.try_emplace(key, formulas_.number(0));
  for (auto& [key, if_false] : values_) {
    const Formula if_true = other.try_emplace(key, formulas_.number(0)).first->second;
    if (if_true == if_false) continue;
    if_false = formulas_.apply("if", {condition, if_true, if_false});
    require_shallow(if_false, written.span);
    if (!key.ends_with('\''))
      suggest_name(if_false, key.substr(0, key.find(' ')), open_choices_ == 0 && !is_state(key));
  }
}

void Execution::run_loop(const FromLoop& loop) {
  std::vector<int> limits;
  limits.reserve(loop.limits.size());
  for (const Expr& limit : loop.limits) limits.push_back(whole_number(limit, "a loop's limit"));
  for (int turn = limits[0]; turn <= limits[1]; turn += limits.size() > 2 ? limits[2] : 1) {
    count_work(loop.counter.span, 1);
    if (turn < limits[0]) reject(loop.limits.back().span, "a loop counts upwards");
    in_scope(false, [&] {
      declare(loop.counter.text, formulas_.number(turn));
      run(loop.body);
    });
  }
}

}  // namespace nnm::nmodl
