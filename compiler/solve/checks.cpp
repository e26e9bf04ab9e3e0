#include "compiler/solve/checks.h"

#include <fmt/core.h>

#include <algorithm>

namespace nnm::solve {
namespace {

/// A prime, so as not to fall in step with an oscillation.
constexpr int steps_between_checks = 31;

/// Steps of this many time constants no longer damp a decay.
constexpr double euler_limit = 2 - 1e-9, runge_kutta_limit = 2.785;
/// Nor does Runge-Kutta damp any oscillation that turns by this many radians in a step.
constexpr double runge_kutta_radius = 2.97;
/// Of a squared amplitude in a step. Euler's method adds less than this to any oscillation that it resolves well.
constexpr double least_growth = 1e-4;
/// A limit cycle passes briefly through states where its damping is too weak to outweigh that, and comes to no harm.
constexpr double least_passing_growth = 0.02;
/// An exponential step moves each state with the others fixed. If this share of a change comes back from another
/// within the step, the two move together a sixth too slowly.
constexpr double greatest_loop_gain = 0.5;

/// These keep the checks quick to compile.
constexpr size_t most_operations_to_check = 64, most_pairs_to_check = 32;

std::string full_name(const model::Model& model, const State& state) {
  return fmt::format("`{}.{}`", model[model.owner_of(model[state.value->variable()].group.value())].name, state.name);
}

model::Statement when(const State& state, Term condition, model::Statement then) {
  return {state.span, model::If{condition.id(), {std::move(then)}, {}}};
}

ExprId step_number(model::Expressions& pool) { return pool.intern({.op = Op::Step, .type = model::Type::Int}); }

Term is_first_step(StepBuilder& builder) {
  model::Expressions& pool = builder.model().expressions;
  return {pool, pool.apply(Op::LessEqual, {step_number(pool), pool.integer(1)})};
}

Term is_due(StepBuilder& builder) {
  model::Model& model = builder.model();
  model::Expressions& pool = model.expressions;
  const ExprId phase = pool.intern({.op = Op::Modulo,
                                    .type = model::Type::Int,
                                    .id = static_cast<int64_t>(model.add(model::Site{})),
                                    .operands = {step_number(pool), pool.integer(steps_between_checks)}});
  return {pool, pool.apply(Op::Equal, {phase, pool.integer(1)})};
}

/// Whether an Euler step of this state alone passes where it is heading, and is then sent back with much the same
/// force, or on with more. A steep slope need not mean that, as with a root that ends at zero.
Term overshoots(StepBuilder& builder, const System& system, size_t k) {
  const State& state = system.states[k];
  const Term drift = system.stage(0)(state.drift);
  std::vector<Term> values = system.values();
  values[k] = state.value + builder.dt() * drift;
  const Term onwards = call(Op::Sign, drift) * system.stage(0, values)(state.drift);
  const Term force = call(Op::Abs, drift);
  return call(Op::Or, call(Op::Less, onwards, force.real(-0.5) * force), call(Op::Less, force, onwards));
}

/// A slope as it is within any bounds on the state, beyond which its terms are 0.
Term switched_on(Term slope) {
  return Rewriter(stage_operands, [](Term /*original*/, Term part) {
    if (part->op != Op::Select) return part;
    return part.operand(1).is(0) ? part.operand(2) : part.operand(2).is(0) ? part.operand(1) : part;
  })(slope);
}

/// The terms of a sum that take only a few operations, as conductances do.
Term cheap_terms(StepBuilder& builder, Term sum) {
  const auto is_costly = [&](Term part) {
    const bool is_cheap = part->op <= Op::MultiplyAdd || part->op == Op::Min || part->op == Op::Max;
    return part->op == Op::Divide ? builder.variation(part.operand(1)).changing
                                  : !is_cheap && builder.variation(part).changing;
  };
  const auto cheap = [&](size_t place) { return cheap_terms(builder, sum.operand(place)); };
  const auto is_fixed = [&](size_t place) { return !builder.variation(sum.operand(place)).changing; };
  if (sum->op == Op::Divide && is_fixed(1)) return cheap(0) * (1 / sum.operand(1));
  const std::vector<Term> parts = reached({&sum, 1}, all_operands);
  if (std::ranges::none_of(parts, is_costly)) return sum;
  if (parts.size() > most_operations_to_check) return sum.real(0);
  switch (sum->op) {
    case Op::Add: return cheap(0) + cheap(1);
    case Op::Subtract: return cheap(0) - cheap(1);
    case Op::Negate: return -cheap(0);
    case Op::Multiply: return is_fixed(0) || is_fixed(1) ? cheap(0) * cheap(1) : sum.real(0);
    default: return sum.real(0);
  }
}

class StabilityChecks {
 public:
  StabilityChecks(StepBuilder& builder, System& system)
      : builder_(builder), system_(system), is_due_(is_due(builder)) {}

  void add(Scheme scheme, const Members& members) {
    if (scheme == Scheme::BackwardEuler || scheme == Scheme::CrankNicolson) return;
    for (const size_t k : members) {
      if (is_explicit(scheme)) check_alone(scheme, k);
      for (const size_t other : system_.states[k].reads)
        if (other > k && std::ranges::binary_search(members, other) &&
            std::ranges::binary_search(system_.states[other].reads, k) && pairs_++ < most_pairs_to_check)
          check_pair(scheme, k, other);
    }
  }

  void finish() {
    if (now_and_then_.empty()) return;
    model::Block& advance = builder_.block(Phase::Advance);
    advance.insert(advance.begin(), builder_.statement(model::If{is_due_.id(), std::move(now_and_then_), {}}));
  }

 private:
  static bool is_explicit(Scheme scheme) { return scheme == Scheme::Euler || scheme == Scheme::Rk4; }
  static double limit_of(Scheme scheme) { return scheme == Scheme::Euler ? euler_limit : runge_kutta_limit; }
  static const char* name_of(Scheme scheme) {
    return scheme == Scheme::Euler ? "Euler's method"
           : scheme == Scheme::Rk4 ? "Runge-Kutta"
                                   : "the exponential method";
  }

  Term rate(size_t of, size_t by) const { return system_.stage(0)(system_.forms->slope(system_.states[of].drift, by)); }
  bool is_curved(size_t of, size_t in) const { return system_.forms->shape(system_.states[of].drift).curved.test(in); }
  bool is_constant(Term term) const {
    return builder_.phase(term) != Phase::Advance && !builder_.variation(term).fallible;
  }

  void refuse_if(Term is_wrong, const State& state, const std::string& fault) {
    const model::Refuse refusal{"unstable-step", fault + "; use a smaller `dt`, or `method backward_euler`"};
    (is_constant(is_wrong) ? builder_.block(builder_.phase(is_wrong)) : now_and_then_)
        .push_back(when(state, is_wrong, {state.span, refusal}));
  }

  // A held state counts too: an unstable one fires, and so is held at most checks.
  void check_alone(Scheme scheme, size_t k) {
    const State& state = system_.states[k];
    const Term own_rate = rate(k, k);
    if (own_rate.is(0)) return;
    const auto is_too_fast = [&](Term value) {
      return call(Op::Less, value, value.real(-limit_of(scheme)) / builder_.dt());
    };
    Term is_unstable = is_too_fast(own_rate);
    if (!is_constant(is_unstable) && is_curved(k, k))
      is_unstable = call(Op::And, is_unstable, overshoots(builder_, system_, k));
    refuse_if(is_unstable, state,
              fmt::format("{} is unstable for {}, as a step lasts over {:.2g} of its time constants", name_of(scheme),
                          full_name(builder_.model(), state), limit_of(scheme)));
    // A conductance can come and go between two checks, so a large one calls for a check at once.
    if (const Term sign = cheap_terms(builder_, switched_on(own_rate)); builder_.variation(sign).changing)
      is_due_ = call(Op::Or, is_due_, is_too_fast(sign));
  }

  /// Two states that drive each other, with the rates `a b` and `c d` over a step.
  void check_pair(Scheme scheme, size_t first, size_t second) {
    // A gate pulls hard on its voltage, but only for the instant of a spike.
    if (!is_explicit(scheme) && (is_curved(first, second) || is_curved(second, first))) return;
    const Term dt = builder_.dt(), a = dt * rate(first, first), d = dt * rate(second, second);
    const Term bc = (dt * rate(first, second)) * (dt * rate(second, first));
    if (bc.is(0) || reached({&bc, 1}, all_operands).size() > most_operations_to_check) return;
    const Term is_wrong = is_explicit(scheme) ? grows(scheme, a, d, bc)
                                              : call(Op::Less, a.real(greatest_loop_gain),
                                                     call(Op::Abs, bc) * call(Op::Exprel, a) * call(Op::Exprel, d));
    refuse_if(is_wrong, system_.states[first],
              fmt::format("{} cannot follow {} and {}, which drive each other too fast for one step", name_of(scheme),
                          full_name(builder_.model(), system_.states[first]),
                          full_name(builder_.model(), system_.states[second])));
  }

  /// Whether an explicit step amplifies a mode of two states that each decay within its limit.
  Term grows(Scheme scheme, Term a, Term d, Term bc) const {
    const Term zero = a.real(0), room_a = limit_of(scheme) + a, room_d = limit_of(scheme) + d;
    const Term each_decays = call(Op::And, call(Op::LessEqual, call(Op::Max, a, d), zero),
                                  call(Op::LessEqual, zero, call(Op::Min, room_a, room_d)));
    const Term determinant = a * d - bc, growth = a + d + determinant;
    const Term allowed = is_constant(growth) ? a.real(least_growth)
                                             : call(Op::Select, is_first_step(builder_), a.real(least_growth),
                                                    a.real(least_passing_growth));
    const Term rings = scheme == Scheme::Euler
                           ? call(Op::And, call(Op::Less, a + d, zero), call(Op::Less, allowed, growth))
                           : call(Op::Less, a.real(runge_kutta_radius * runge_kutta_radius), determinant);
    return call(Op::And, each_decays, call(Op::Or, call(Op::Less, room_a * room_d, bc), rings));
  }

  StepBuilder& builder_;
  System& system_;
  Term is_due_;
  model::Block now_and_then_;
  size_t pairs_ = 0;
};

}  // namespace

void check_stability(StepBuilder& builder, System& system, const Partition& partition) {
  StabilityChecks checks(builder, system);
  for (const auto& [scheme, members] : partition.approximate) checks.add(scheme, members);
  checks.finish();
}

void check_rounding(StepBuilder& builder, System& system) {
  for (size_t k = 0; k < system.states.size(); ++k) {
    const State& state = system.states[k];
    const Term share = call(Op::Abs, builder.dt() * system.forms->slope(state.drift, k));
    const Variation variation = builder.variation(share);
    if (builder.variation(state.value).wide || variation.changing || variation.fallible) continue;
    const Term is_lost =
        call(Op::And, call(Op::Less, share.real(0), share), call(Op::Less, share, share.real(least_narrow_share)));
    const model::Refuse refusal{"lost-to-rounding",
                                fmt::format("the time constant of {} is over {} steps, so its changes would be lost in "
                                            "32 bits; use `--precision f64`",
                                            full_name(builder.model(), state), most_narrow_steps)};
    builder.block(builder.phase(share)).push_back(when(state, is_lost, {state.span, refusal}));
  }
}

}  // namespace nnm::solve
