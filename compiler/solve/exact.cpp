#include "compiler/solve/exact.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/solve/propagator.h"
#include "compiler/solve/relaxation.h"

namespace nnm::solve {
namespace {

/// States that are held together, and read within their block. While they are, it follows other equations.
struct Hold {
  Term condition;
  Members members;
};

std::vector<Hold> holds_within(const System& system, const Members& block) {
  std::vector<Hold> holds;
  for (const size_t k : block) {
    const State& state = system.states[k];
    const auto is_in_block = [&](size_t reader) { return std::ranges::binary_search(block, reader); };
    if (!state.held || std::ranges::none_of(state.readers, is_in_block)) continue;
    auto hold = std::ranges::find(holds, *state.held, &Hold::condition);
    if (hold == holds.end()) hold = holds.insert(hold, {*state.held, {}});
    hold->members.push_back(k);
  }
  return holds;
}

class BlockStepper {
 public:
  BlockStepper(StepBuilder& builder, System& system, const Members& block, double fraction)
      : builder_(builder),
        system_(system),
        block_(block),
        duration_(fraction * builder.dt()),
        middle_(system.stage(fraction / 2)) {
    for (size_t i = 0; i < block.size(); ++i)
      for (const State::Noise& noise : state(i).noises)
        amplitudes_[noise.site].emplace_back(i, middle_(noise.amplitude));
    for (const auto& [site, uses] : amplitudes_) sites_.push_back(site);
  }

  std::vector<Term> run() {
    std::vector<Term> next = block_.size() == 1 ? std::vector{step_alone()} : step(holds_within(system_, block_), {});
    for (size_t i = 0; i < next.size(); ++i) next[i] = state(i).unless_held(next[i]);
    return next;
  }

 private:
  const State& state(size_t i) const { return system_.states[block_[i]]; }
  size_t position(size_t member) const { return std::ranges::lower_bound(block_, member) - block_.begin(); }

  Term step_alone() {
    Term next = relax(system_, block_[0], state(0).drift, middle_, duration_);
    if (sites_.empty()) return next;
    const Term rate = middle_(system_.forms->slope(state(0).drift, block_[0]));
    const Term deviation = call(Op::Sqrt, duration_ * call(Op::Exprel, 2 * duration_ * rate));
    for (const auto& [site, uses] : amplitudes_)
      next = next + deviation * uses.front().second * normal_draw(builder_.model(), site);
    return next;
  }

  /// Chooses between a step for each combination of the holds.
  std::vector<Term> step(std::span<const Hold> holds, Members frozen) {
    if (holds.empty()) return step_with_frozen(frozen);
    const Hold& hold = holds.front();
    std::vector<Term> next = step(holds.subspan(1), frozen);
    frozen.insert(frozen.end(), hold.members.begin(), hold.members.end());
    const std::vector<Term> held = step(holds.subspan(1), frozen);
    // The two steps mix their draws differently, so all that is noisy must follow the same one.
    const Members affected = sites_.empty() ? system_.closure(hold.members, &State::readers) : block_;
    for (size_t i = 0; i < next.size(); ++i)
      if (std::ranges::binary_search(affected, block_[i]) && state(i).held != hold.condition)
        next[i] = select(hold.condition, held[i], next[i]);
    return next;
  }

  std::vector<Term> step_with_frozen(const Members& frozen) {
    const size_t size = block_.size();
    const Term zero = duration_.real(0);
    const auto is_free = [&](size_t i) { return std::ranges::find(frozen, block_[i]) == frozen.end(); };
    LinearSystem linear{square_matrix(size, zero), std::vector<bool>(size), square_matrix(size, zero)};
    std::vector<Term> forcing(size, zero);
    for (size_t i = 0; i < size; ++i) {
      if (!is_free(i)) continue;
      const Term drift = state(i).drift;
      for (const size_t k : system_.forms->mentioned(drift))
        linear.rates[i][position(k)] = middle_(system_.forms->slope(drift, k));
      forcing[i] = middle_(system_.forms->intercept(drift));
      linear.forced[i] = !forcing[i].is(0);
    }
    for (const auto& [site, uses] : amplitudes_)
      for (const auto& [i, first] : uses)
        for (const auto& [j, second] : uses)
          if (is_free(i) && is_free(j)) linear.diffusion[i][j] = linear.diffusion[i][j] + first * second;

    const Propagator propagator = propagate(builder_, linear, duration_);
    std::vector<Term> next;
    for (size_t i = 0; i < size; ++i) {
      Term change = zero;
      for (size_t j = 0; j < size; ++j) change = change + propagator.response[i][j] * forcing[j];
      for (size_t j = 0; j < size; ++j) {
        change = change + propagator.change[i][j] * state(j).value;
        if (!propagator.spread[i][j].is(0)) change = change + propagator.spread[i][j] * draw(j);
      }
      next.push_back(state(i).value + change);
    }
    return next;
  }

  /// Noise that passes through several variables needs a number for each, which may be more than it has sites.
  Term draw(size_t column) {
    model::Model& model = builder_.model();
    while (sites_.size() <= column) {
      model::Site extra = model[sites_.back()];
      extra.stream += 0x9E3779B97F4A7C15;
      sites_.push_back(model.add(std::move(extra)));
    }
    return normal_draw(model, sites_[column]);
  }

  StepBuilder& builder_;
  System& system_;
  const Members& block_;
  Term duration_;
  Rewriter middle_;
  std::map<model::SiteId, std::vector<std::pair<size_t, Term>>> amplitudes_;
  std::vector<model::SiteId> sites_;
};

}  // namespace

std::vector<Term> step_exactly(StepBuilder& builder, System& system, const Members& block, double fraction) {
  return BlockStepper(builder, system, block, fraction).run();
}

double exact_code_size(const System& system, const Members& block) {
  if (block.size() == 1) return 0;
  // Squaring makes a product for each path from an upstream state, through this one, to a downstream one.
  double products = 0;
  for (const size_t k : block)
    products += static_cast<double>(system.closure({k}, &State::reads).size() *
                                    std::min(block.size(), system.closure({k}, &State::readers).size()));
  return std::ldexp(products * (system.is_noisy(block) ? 3 : 1), static_cast<int>(holds_within(system, block).size()));
}

}  // namespace nnm::solve
