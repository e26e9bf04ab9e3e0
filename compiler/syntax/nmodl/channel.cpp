// Works out which variables of a mechanism last from step to step. Most are scratch, or fixed by `INITIAL`.
#include "compiler/syntax/nmodl/channel.h"

#include <fmt/format.h>

#include <algorithm>

namespace nnm::nmodl {
namespace {

using Role = Variable::Role;

class Analysis {
 public:
  Analysis(Channel& channel, Formulas& formulas)
      : channel_(channel),
        variables_(channel.variables),
        formulas_(formulas),
        execution_(channel.mechanism, variables_, formulas),
        handler_(channel.mechanism.find("NET_RECEIVE")) {}

  void run() {
    for (const Variable& variable : variables_.all) first_[variable.name] = variable.given;
    execution_.initialise(first_);
    // A variable counts as fixed until a step is seen to change it.
    for (const Variable& variable : variables_.all) {
      const Formula first = first_[variable.name];
      const bool may_be_fixed = variable.role != Role::State && variable.path.empty() && first->is_setting;
      start_[variable.name] = may_be_fixed ? first : variable.stored;
    }
    do take_step();
    while (store_what_changed());
    for (const Current& current : variables_.currents)
      channel_.currents.emplace_back(current, flowing_[current.variable]);
    channel_.is_implicit = kinetics_.is_implicit;
    keep_what_is_read();
    sum_weights_if_linear();
    take_events_in_turn();
    choose_readable();
  }

 private:
  Formula event_leaf(const std::string& name) {
    return formulas_.leaf(
        {.kind = Node::Kind::Leaf, .text = "event " + name, .is_setting = false, .is_per_event = true});
  }

  /// NEURON works out currents twice in a step, to find their slope. What has none is run with the states.
  void take_step() {
    flowing_ = start_;
    if (!variables_.currents.empty())
      for (int pass = 0; pass < 2; ++pass) {
        restore_ion_currents(flowing_);
        execution_.find_currents(flowing_);
      }
    stepped_ = flowing_;
    restore_ion_currents(stepped_);
    kinetics_ = execution_.solve(stepped_);
    if (variables_.currents.empty()) execution_.find_currents(stepped_);
    received_ = start_;
    if (handler_ != nullptr) receive();
  }

  /// A current that is read as well as written starts as the sum of all channels'.
  void restore_ion_currents(Values& values) const {
    for (const Current& current : variables_.currents)
      if (const Variable& variable = variables_[current.variable]; variable.role == Role::Outside)
        values[variable.name] = variable.given;
  }

  void receive() {
    if (!channel_.mechanism.is_point || handler_->parameters.empty())
      reject(handler_->name.span, "`NET_RECEIVE` belongs in a `POINT_PROCESS`, and takes a weight");
    std::vector<Formula> leaves, first(handler_->parameters.size(), formulas_.number(0));
    for (const Declaration& parameter : handler_->parameters) leaves.push_back(event_leaf(parameter.variable.text));
    first[0] = leaves[0];
    Values initial = start_;
    initial["t"] = formulas_.number(0);
    execution_.receive(initial, first, true);
    if (initial != start_ || first[0] != leaves[0])
      refuse(handler_->name.span,
             "an `INITIAL` in `NET_RECEIVE` that assigns more than the connection's own variables");
    std::vector<Formula> next = leaves;
    received_["t"] = channel_.event_time = event_leaf("t");
    execution_.receive(received_, next, false);
    channel_.arguments.clear();
    for (size_t k = 0; k < leaves.size(); ++k)
      channel_.arguments.push_back({&handler_->parameters[k], leaves[k], first[k], next[k]});
  }

  bool store_what_changed() {
    bool found = false;
    for (const Variable& variable : variables_.all) {
      Formula& start = start_[variable.name];
      if (start == variable.stored || (stepped_[variable.name] == start && received_[variable.name] == start)) continue;
      start = variable.stored;
      found = true;
    }
    return found;
  }

  Kept keep(const Variable& variable) {
    const std::string& name = variable.name;
    Kept kept{&variable};
    if (first_[name] != variable.stored) kept.first = first_[name];
    if (kinetics_.conserved.contains(name)) {
      if (received_[name] != variable.stored)
        refuse(handler_->name.span, fmt::format("an event that changes `{}`, the last state of a `CONSERVE`", name));
      return {.variable = &variable, .tied = kinetics_.conserved[name]};
    }
    if (const auto rate = stepped_.find(name + "'"); rate != stepped_.end()) kept.derivative = rate->second;
    if (stepped_[name] != variable.stored) kept.next = stepped_[name];
    if (received_[name] == variable.stored) return kept;
    const auto form = linear_form(formulas_, received_[name], {&variable.stored, 1});
    kept.on_event =
        form && form->slopes[0]->is(1) ? form->constant : formulas_.subtract(received_[name], variable.stored);
    return kept;
  }

  void keep_what_is_read() {
    std::vector<Formula> roots;
    for (const auto& [current, value] : channel_.currents) roots.push_back(value);
    for (const EventArgument& argument : channel_.arguments) roots.insert(roots.end(), {argument.first, argument.next});
    for (const Variable& variable : variables_.all)
      if (variable.role == Role::State || !variable.path.empty() || is_visible_tally(variable))
        roots.push_back(variable.stored);
    for (bool is_growing = true; std::exchange(is_growing, false);) {
      const std::vector<Formula> nodes = reachable(roots);
      read_.insert(nodes.begin(), nodes.end());
      for (const Variable& variable : variables_.all) {
        if (variable.role == Role::Outside || !read_.contains(variable.stored) || !kept_.insert(variable.stored).second)
          continue;
        const Kept& kept = channel_.kept.emplace_back(keep(variable));
        for (const Formula part : {kept.first, kept.derivative, kept.next, kept.tied, kept.on_event})
          if (part != nullptr) roots.push_back(part);
        is_growing = true;
      }
    }
    std::ranges::sort(channel_.kept, {}, &Kept::variable);
  }

  bool is_visible(const Variable& variable) const {
    return std::ranges::count(channel_.mechanism.visible, variable.name.substr(0, variable.name.find('[')),
                              &Name::text) > 0;
  }

  /// One that nothing in the file reads, but that a user may, and that cannot be worked out afresh.
  bool is_visible_tally(const Variable& variable) {
    if (!is_visible(variable) || start_[variable.name] != variable.stored) return false;
    return std::ranges::count(reachable({&stepped_[variable.name], 1}), variable.stored) > 0;
  }

  void sum_weights_if_linear() {
    if (channel_.arguments.size() != 1 || channel_.arguments[0].next != channel_.arguments[0].leaf) return;
    std::vector<Kept> summed = channel_.kept;
    for (Kept& kept : summed) {
      if (kept.on_event == nullptr) continue;
      const auto form = linear_form(formulas_, kept.on_event, {&channel_.arguments[0].leaf, 1});
      if (!form || !form->constant->is(0) || !form->slopes[0]->is_setting) return;
      kept.on_event = form->slopes[0];
    }
    channel_.kept = std::move(summed);
    channel_.sums_weights = true;
  }

  void take_events_in_turn() {
    std::map<Formula, Formula> replaced;
    std::vector<Formula*> effects;
    for (EventArgument& argument : channel_.arguments) effects.push_back(&argument.next);
    for (Kept& kept : channel_.kept)
      if (kept.on_event != nullptr) effects.push_back(&kept.on_event);
    for (Kept& kept : channel_.kept) {
      const Formula stored = kept.variable->stored;
      const auto reads = [&](const Formula* effect) { return std::ranges::count(reachable({effect, 1}), stored) > 0; };
      if (kept.on_event != nullptr && std::ranges::any_of(effects, reads))
        replaced[stored] = kept.at_event = event_leaf("present_" + kept.variable->name);
    }
    if (replaced.empty()) return;
    for (Formula* effect : effects) *effect = formulas_.substitute(*effect, replaced);
  }

  void choose_readable() {
    std::set<Formula> lost;
    for (const Variable& variable : variables_.all)
      if (variable.role != Role::Outside && !kept_.contains(variable.stored)) lost.insert(variable.stored);
    for (const Variable& variable : variables_.all) {
      const bool is_current = std::ranges::count(variables_.currents, variable.name, &Current::variable) > 0;
      if (variable.role != Role::Assigned || kept_.contains(variable.stored)) continue;
      const Formula value = stepped_[variable.name];
      if (!is_current && !is_visible(variable) && (value->operands.empty() || !read_.contains(value))) continue;
      if (std::ranges::none_of(reachable({&value, 1}), [&](Formula part) { return lost.contains(part); }))
        channel_.readable.emplace_back(variable.name, value);
    }
  }

  Channel& channel_;
  const Variables& variables_;
  Formulas& formulas_;
  Execution execution_;
  const Routine* handler_;
  Values first_, start_;                 ///< After `INITIAL`, and as any step begins.
  Values flowing_, stepped_, received_;  ///< From there: after the currents, after the whole step, and after an event.
  Kinetics kinetics_;
  std::set<Formula> read_, kept_;  ///< All that the channel needs, and the variables among it.
};

}  // namespace

Channel make_channel(const Mechanism& mechanism, Formulas& formulas) {
  Channel channel{mechanism, declare_variables(mechanism, formulas)};
  Analysis(channel, formulas).run();
  return channel;
}

}  // namespace nnm::nmodl
