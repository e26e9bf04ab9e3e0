#include "compiler/plan/rounding.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "compiler/model/precision.h"
#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/composer.h"
#include "compiler/solve/checks.h"
#include "compiler/solve/slope.h"

namespace nnm::plan {
namespace {

using solve::Term;

/// Rounding is made good at one step in this many, for all of them, so that it costs little.
constexpr double steps_for_each_refund = 32;
/// This share of a 32-bit number, added to it or taken from it, rounds to its neighbour.
constexpr double one_place = 0.6 * 0x1p-23;

/// The first values that are plain numbers. A setting of the file is not one, so that code is the same for any value.
class FirstValues {
 public:
  explicit FirstValues(model::Model& model) : model_(model) {
    for (const model::Statement& statement : model.settings)
      if (const auto* clock = std::get_if<model::SetClock>(&statement.node)) dt_ = clock->dt;
    for (const model::Statement& statement : model.initialise) {
      if (const auto* assign = std::get_if<model::Assign>(&statement.node)) {
        const model::Expr& value = model[assign->value];
        note(model::assigned_variable(model, assign->target), value.op == Op::Over ? value.operands[0] : assign->value);
      } else if (const auto* connect = std::get_if<model::Connect>(&statement.node)) {
        for (const auto& [variable, value] : model[connect->group].connection()->first_values) note(variable, value);
      }
    }
  }

  std::optional<double> operator()(ExprId root) {
    return model_.expressions.constant(model::Rewriter(model_, [&](ExprId id) -> std::optional<ExprId> {
      if (model_[id].op == Op::Dt) return dt_;
      const auto found = model_[id].op == Op::Own ? known_.find(model_[id].variable()) : known_.end();
      return found != known_.end() ? std::optional(found->second) : std::nullopt;
    })(root));
  }

 private:
  void note(VariableId variable, ExprId value) {
    const auto number = model_[variable].type == Type::Real ? (*this)(value) : std::nullopt;
    known_.erase(variable);
    if (number) known_.emplace(variable, model_.expressions.real(*number));
  }

  model::Model& model_;
  std::optional<ExprId> dt_;
  std::map<VariableId, ExprId> known_;
};

/// Visits each assignment to a real variable of the current element.
void for_each_update(const model::Model& model, const Block& block,
                     const std::function<void(VariableId, ExprId)>& visit) {
  model::for_each_statement(block, [&](const model::Statement& statement) {
    const auto* assign = std::get_if<model::Assign>(&statement.node);
    if (assign != nullptr && model[assign->target].op == Op::Own && model[assign->target].type == Type::Real)
      visit(model[assign->target].variable(), assign->value);
  });
}

/// The variables that spikes add to, less the voltages of cables, which the membrane restores.
std::set<VariableId> receivers(const model::Model& model) {
  std::set<VariableId> found;
  for (const model::Group& group : model.groups) {
    if (const model::Population* population = group.population()) {
      for (const model::Background& background : population->backgrounds) found.insert(background.target_variable);
      continue;
    }
    const model::Connection& connection = *group.connection();
    if (connection.target_variable) found.insert(*connection.target_variable);
    Block code = group.on_step;
    for (const model::Handler& handler : connection.handlers) append(code, handler.body);
    model::for_each_statement(code, [&](const model::Statement& statement) {
      if (const auto* send = std::get_if<model::Send>(&statement.node)) found.insert(send->variable);
    });
  }
  for (const model::Group& group : model.groups)
    if (const model::Cable* cable = group.cable()) found.erase(cable->voltage);
  return found;
}

void widen_slow_variables(model::Model& model, FirstValues& first_value) {
  model::Expressions& pool = model.expressions;
  const auto is_slow = [&](ExprId rate, ExprId duration, bool if_unknown) {
    const auto share = pool.constant(rate) == 0.0 ? 0 : first_value(pool.apply(Op::Multiply, {rate, duration}));
    return share ? std::abs(*share) < solve::least_narrow_share : if_unknown;
  };
  // Only an equation's rate is checked again once it is known.
  const auto forgets = [&](VariableId variable, ExprId value) {
    const ExprId lost = pool.apply(Op::Subtract, {pool.real(1), solve::slope_of(model, value, variable)});
    return !is_slow(lost, pool.real(1), true);
  };
  std::map<VariableId, bool> decays;
  for (const VariableId variable : receivers(model)) decays[variable] = false;
  for (const model::Group& group : model.groups) {
    for (const auto& [variable, derivative, span] : group.equations)
      decays[variable] = !is_slow(solve::slope_of(model, derivative, variable), pool.intern({.op = Op::Dt}), false);
    const model::Population* population = group.population();
    if (population == nullptr) continue;
    for_each_update(model, group.on_step,
                    [&](VariableId variable, ExprId value) { decays[variable] |= forgets(variable, value); });
    // Spikes may be too rare to count as a decay.
    if (population->firing && !model.is_stepwise)
      for_each_update(model, population->firing->on_spike, [&](VariableId variable, ExprId value) {
        if (!forgets(variable, value)) decays.try_emplace(variable, false);
      });
  }
  for (const auto& [variable, is_fast] : decays) model[variable].is_time |= !is_fast;
  // The runtime stores weights as it does their target.
  for (const model::Group& group : model.groups)
    if (const model::Connection* connection = group.connection(); connection != nullptr && connection->target_variable)
      model[connection->weight].is_time |= model[*connection->target_variable].is_time;
}

/// Puts a refund before each small update of a synapse's slow variable. It is a whole number of the variable's last
/// places, and its mean over the steps is what rounding takes from the update.
class Refunds {
 public:
  Refunds(model::Model& model, model::Group& group, FirstValues& first_value, std::span<const VariableId> assigned)
      : model_(model), group_(group), first_value_(first_value), assigned_(assigned) {}

  void add() {
    auto& handlers = std::get<model::Connection>(group_.kind).handlers;
    for (const model::Handler& handler : handlers)
      for_each_update(model_, handler.body, [&](VariableId variable, ExprId value) { note_jump(variable, value); });
    for (model::Handler& handler : handlers) add_to(handler.body, {});
    // A trace says nothing of the size of a change that is made at every step.
    jumps_.clear();
    add_to(group_.on_step, {});
  }

 private:
  using Substitutions = std::map<ExprId, ExprId>;

  Term term(ExprId id) const { return {model_.expressions, id}; }
  Term at_bits(Term value, int bits) const { return term(model::with_bits(model_.expressions, value.id(), bits)); }
  Term rounded(Term value) const { return at_bits(at_bits(value, 32), 64); }
  bool reads(ExprId value, ExprId own) const {
    return model::any_own_part(model_, value, [&](const model::Expr& part) { return &part == &model_[own]; });
  }
  bool decays(VariableId variable) const {
    return !model_[variable].is_time && std::ranges::count(group_.equations, variable, &model::Equation::variable) > 0;
  }

  ExprId substitute(ExprId value, const Substitutions& values) const {
    return model::Rewriter(model_, [&](ExprId id) -> std::optional<ExprId> {
      if (model_[id].op == Op::Over || model_[id].op == Op::SynapseSum) return id;
      return values.contains(id) ? std::optional(values.at(id)) : std::nullopt;
    })(value);
  }

  void note_jump(VariableId variable, ExprId value) {
    const ExprId own = model_.value_of(variable);
    const ExprId jump = substitute(value, {{own, model_.expressions.real(0)}});
    if (decays(variable) && !model::changes_while_running(model_, jump)) jumps_.emplace(own, jump);
  }

  /// An update without the `min` and `max` around it, and the greatest size of their bounds, which is 0 for none.
  struct Bounded {
    ExprId update;
    Term bound;
  };
  Bounded take_bounds(ExprId value, ExprId own) const {
    const model::Expr& expr = model_[value];
    if ((expr.op != Op::Min && expr.op != Op::Max) || reads(expr.operands[0], own) == reads(expr.operands[1], own))
      return {value, term(value).real(0)};
    const size_t inner = reads(expr.operands[0], own) ? 0 : 1;
    const auto [update, bound] = take_bounds(expr.operands[inner], own);
    return {update, call(Op::Max, bound, call(Op::Abs, term(expr.operands[1 - inner])))};
  }

  bool accumulates(ExprId own, ExprId value) const {
    const model::Expr& target = model_[own];
    return target.op == Op::Own && target.type == Type::Real && !model_[target.variable()].is_time &&
           !decays(target.variable()) && reads(value, own) && take_bounds(value, own).update != own;
  }

  Term exactly(ExprId value) const {
    return term(model::Rewriter(model_, [&](ExprId id) -> std::optional<ExprId> {
      const model::Expr& part = model_[id];
      if (part.op == Op::Constant || (model::is_elementwise(part.op) && part.op != Op::Draw)) return std::nullopt;
      return part.type == Type::Real && part.rank == 0 ? at_bits(term(id), 64).id() : id;
    })(value));
  }

  static Term is_small(Term change, Term size) {
    return call(Op::Less, call(Op::Abs, change), solve::least_narrow_share * call(Op::Abs, size));
  }

  /// A rule that makes a large change just after its traces jump loses only their far tails, and needs no refund. Gives
  /// the conditions for a small one. Parameters alone decide the first, so that most rules pay for nothing more.
  std::vector<Term> signs_of_small_peak(ExprId own, ExprId value) const {
    const auto [update, bound] = take_bounds(value, own);
    const ExprId peak = substitute(update, jumps_);
    const Term from_zero = term(substitute(peak, {{own, bound.real(0).id()}}));
    if (model::changes_while_running(model_, substitute(peak, {{own, bound.real(1).id()}}))) return {};
    const Term slope = term(solve::slope_of(model_, peak, model_[own].variable()));
    const Term adds_little = call(Op::Or, call(Op::Equal, bound, bound.real(0)), is_small(from_zero, bound));
    return {call(Op::And, is_small(1 - slope, slope.real(1)), adds_little),
            is_small(term(peak) - term(own), term(own))};
  }

  /// Whether first values rule a condition out. One of its variables may be unknown, if it is only a scale, as a
  /// greatest weight is.
  bool never_holds(Term condition) const {
    std::vector<VariableId> unknown = model::mentioned_variables(model_, condition.id());
    std::erase_if(unknown, [&](VariableId id) {
      return !std::ranges::binary_search(assigned_, id) && first_value_(model_.value_of(id));
    });
    if (unknown.size() > 1) return false;
    return std::ranges::all_of(std::array{0x1p-60, 1.0, 0x1p60}, [&](double scale) {
      Substitutions values;
      for (const VariableId id : unknown)
        if (model_[id].type == Type::Real && model_[id].rank == 0)
          values[model_.value_of(id)] = condition.real(scale).id();
      return first_value_(substitute(condition.id(), values)) == 0.0;
    });
  }

  std::optional<model::Statement> refund(ExprId own, ExprId value, Span span) const {
    std::vector<Term> conditions = signs_of_small_peak(own, value);
    if (!conditions.empty() && never_holds(conditions.front())) return std::nullopt;
    model::Expressions& pool = model_.expressions;
    // Multiples of the golden ratio spread evenly over the events of any regular train.
    const Term turns =
        std::numbers::phi * term(pool.convert(pool.intern({.op = Op::Step, .type = Type::Int}), Type::Real));
    const Term chance = steps_for_each_refund * (turns - call(Op::Floor, turns));
    const Term before = at_bits(term(own), 64), after = exactly(value);
    const Term owed = before + steps_for_each_refund * (after - rounded(term(value)));
    // The rest moves it to its neighbour, with a probability that is its share of the way there.
    const Term rest = (owed - rounded(owed)) * (0.5 / (1 - chance)), place = one_place * call(Op::Abs, owed);
    const Term repaid = rounded(owed) + call(Op::Max, call(Op::Min, rest, place), -place);
    const Term next = at_bits(select(is_small(after - before, before), repaid, before), 32);
    model::Statement statement{span, model::Assign{own, next.id()}};
    conditions.push_back(call(Op::Less, chance, chance.real(1)));
    for (const Term condition : conditions | std::views::reverse)
      statement = {span, model::If{condition.id(), {std::move(statement)}, {}}};
    return statement;
  }

  /// `locals` has the values of those that are known as the block begins.
  void add_to(Block& block, Substitutions locals) const {
    Block result;
    size_t first_local = 0;  // Where the latest run of assignments to locals began.
    for (model::Statement& statement : block) {
      const auto* assign = std::get_if<model::Assign>(&statement.node);
      if (assign != nullptr && model_[assign->target].op == Op::Read) {
        locals[assign->target] = substitute(assign->value, locals);
        result.push_back(std::move(statement));
        continue;
      }
      if (assign == nullptr) {
        for (const VariableId variable : model::assigned_variables(model_, Block{statement}))
          locals.erase(model_.value_of(variable));
        for (Block* inner : model::blocks_within(statement)) add_to(*inner, locals);
      } else if (const ExprId value = substitute(assign->value, locals); accumulates(assign->target, value)) {
        // The sum may have been made in a `let`.
        if (auto code = refund(assign->target, value, statement.span))
          result.insert(result.begin() + static_cast<ptrdiff_t>(first_local), *std::move(code));
      }
      result.push_back(std::move(statement));
      first_local = result.size();
    }
    block = std::move(result);
  }

  model::Model& model_;
  model::Group& group_;
  FirstValues& first_value_;
  std::span<const VariableId> assigned_;  ///< By statements, in ascending order.
  Substitutions jumps_;                   ///< What an event makes of each trace that was at 0.
};

}  // namespace

void protect_slow_variables(model::Model& model) {
  FirstValues first_value(model);
  widen_slow_variables(model, first_value);
  if (model.is_stepwise) return;
  const std::vector<VariableId> assigned = model::assigned_variables(model, model::protocol(model));
  for (model::Group& group : model.groups)
    if (group.connection() != nullptr) Refunds(model, group, first_value, assigned).add();
}

}  // namespace nnm::plan
