#include <algorithm>
#include <numeric>

#include "compiler/sema/cell.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;

/// States are taken out one at a time, and the ways through each become rates between its neighbours (Grassmann, Taksar
/// and Heyman 1985). Nothing is subtracted, so rates that differ by many orders lose no digits.
std::optional<std::vector<ExprId>> steady_state(Context& context, size_t states,
                                                std::span<const Transition> transitions) {
  // A state that nothing leaves, at these rates, then takes all the occupancy instead of dividing by zero.
  constexpr double least_rate = 1e-15;
  const ExprId zero = context.real(0);
  const auto add_to = [&](ExprId& sum, ExprId term) { sum = context.apply(Op::Add, {sum, term}); };
  std::vector<std::map<size_t, ExprId>> rates(states);
  for (const auto& [from, to, rate] : transitions) add_to(rates[from].try_emplace(to, zero).first->second, rate);

  struct Removed {
    size_t state;
    std::vector<std::pair<size_t, ExprId>> shares;  ///< Its occupancy, for each unit of another's.
  };
  std::vector<Removed> removed;
  std::vector<size_t> left(states);
  std::iota(left.rbegin(), left.rend(), 0);
  while (left.size() > 1) {
    // The first state, which is usually the resting one, stays to the end if it can.
    const auto next = std::ranges::find_if(left, [&](size_t state) { return !rates[state].empty(); });
    if (next == left.end()) return std::nullopt;
    Removed& gone = removed.emplace_back(*next);
    left.erase(next);
    ExprId leaving = zero;
    for (const auto& [to, rate] : rates[gone.state]) add_to(leaving, rate);
    leaving = context.apply(Op::Max, {leaving, context.real(least_rate)});
    for (const size_t from : left) {
      const auto entering = rates[from].extract(gone.state);
      if (!entering) continue;
      const ExprId share =
          gone.shares.emplace_back(from, context.apply(Op::Divide, {entering.mapped(), leaving})).second;
      for (const auto& [to, rate] : rates[gone.state])
        if (to != from)
          add_to(rates[from].try_emplace(to, zero).first->second, context.apply(Op::Multiply, {share, rate}));
    }
  }

  std::vector<ExprId> occupancies(states, zero);
  ExprId total = occupancies[left.front()] = context.real(1);
  std::ranges::reverse(removed);
  for (const auto& [state, shares] : removed) {
    for (const auto& [from, share] : shares)
      add_to(occupancies[state], context.apply(Op::Multiply, {occupancies[from], share}));
    add_to(total, occupancies[state]);
  }
  for (ExprId& occupancy : occupancies) occupancy = context.apply(Op::Divide, {occupancy, total});
  return occupancies;
}

}  // namespace nnm::sema
