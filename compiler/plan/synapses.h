#pragma once
#include <array>

#include "compiler/plan/network.h"

namespace nnm::plan {

/// The plan for one connection whose synapses run code.
///
/// The modeller says what each synapse does at each step. Three things spare most of that work: a variable that is the
/// same for all the synapses of a neuron is kept once for it; one with a closed form is updated only at events; and
/// what a target's spike does to a synapse waits until its source next fires.
class Synapses {
 public:
  Synapses(Network& network, GroupId id);

  /// Decides where each variable lives and how it is updated, and rewrites the code that reads it.
  void place_variables();

  /// Once inputs have been replaced: splits the handlers, and decides whether `on post` can wait.
  void plan_events();

  // What it adds to each part of a step.
  void integrate(Block& before, Block& out);
  void run_step_handlers(Block& before, Block& out);
  void handle_arrivals(Block& out);
  void handle_firing(bool arrivals, Block& out);
  void handle_stepwise(const std::function<bool(const model::Handler&)>& is_due, Block& out);
  /// Runs after `Connect`.
  void initialise(Block& out);

  /// Appends a pass that sums `value` into a variable of the neurons at one end.
  void sum(ExprId value, Side side, VariableId destination, const Domain& domain, Block& out);
  /// The number of steps in one of its delays, for the current synapse.
  ExprId steps_of(ExprId delay);
  /// The least or the most of them, among all the synapses.
  ExprId extreme_steps(ExprId delay, model::Reduction extreme);

  /// Whether it keeps one of its own variables in this field of a population.
  bool keeps(VariableId field) const;
  /// Visits the equations that are no longer the group's.
  void for_each_moved_equation(const std::function<void(model::Equation&)>& visit);

  // For statements.
  /// A global array with the value of `expr` at each synapse, which `before` fills if it has to.
  ExprId read(ExprId expr, bool in_any_order, Block& before, bool spans_copies = false);
  /// What `reduce` makes of such an array in any order. It must be the reduction `how`.
  ExprId read_reduced(ExprId expr, model::Reduction how, const std::function<ExprId(ExprId)>& reduce, Block& before,
                      bool spans_copies = false);
  /// The value of `pick`, a subscript of such an array within the expression `whole`, if it can spare other synapses.
  std::optional<ExprId> read_picked(ExprId pick, ExprId whole, Block& before);
  void write(const model::Assign& assign, Block& out);
  void run_for_each(Block body, Block& out);
  /// The variables that updates which are waiting depend on.
  std::vector<VariableId> read_by_waiting_updates();
  /// Appends what must precede an assignment to one of them.
  void prepare_for_change(Block& out);
  /// Appends what applies all the updates that are waiting.
  void settle(Block& out);
  /// Lets assignments through a view count as assignments to its variable.
  void share_dependents();
  /// Appends its part of the routines around a checkpoint. Comes last.
  void plan_checkpoints(Block& settling, Block& catching_up, Block& resuming);
  /// Confines all the passes to this rank's targets. Nothing may be planned afterwards.
  void keep_to_share();

 private:
  /// Variables that are brought up to date only when needed, from a closed form.
  struct Lazy {
    std::vector<model::Equation> equations;
    ExprId updated{};  ///< The step that their stored values are for.
  };
  /// The variables that are kept once for each neuron at one end.
  struct End {
    std::map<VariableId, ExprId> fields;
    std::vector<model::Equation> stepped;
    Lazy lazy;
  };
  /// What each target remembers of its latest spikes, newest first.
  struct Deferral {
    Block effect;                                    ///< Of one spike on one synapse.
    ExprId step{};                                   ///< The local that holds the step of that spike.
    std::vector<std::pair<ExprId, ExprId>> columns;  ///< Each local that `effect` reads, and its value at the target.
    std::vector<ExprId> logs;                        ///< An array for each.
    ExprId pending_from{};                           ///< For each source: the first step whose spikes it has not seen.
    ExprId logged_until{}, oldest_pending{};
    uint32_t settle = 0;
    ExprId pays{};  ///< If not, which the sizes decide, `on post` runs at once and nothing is logged.
  };
  /// A handler with sums runs for the first spike of every neuron in a step, then for the second, and so on.
  struct Rounds {
    ExprId present{}, count{};
    ExprId seen{};  ///< For each neuron: how many of its spikes a pass has come to.
  };

  model::Connection& connection() { return std::get<model::Connection>(group_.kind); }
  GroupId population(Side side) { return end_of(connection(), side).population; }
  End& end(Side side) { return ends_[static_cast<size_t>(side)]; }
  void note(std::string topic, std::string text, std::optional<Span> cause = std::nullopt);
  std::string names(const std::vector<model::Equation>& equations) const;

  // synapse_variables.cpp
  void move_to_end(Side side, const std::set<VariableId>& variables);
  std::optional<Span> needed_at_every_step(const std::vector<VariableId>& variables, bool by_own_equations);
  std::optional<Span> choose_lazy(std::vector<model::Equation>& equations, Lazy& lazy, GroupId owner,
                                  const std::vector<VariableId>& variables);
  std::vector<ExprId> lazy_values(const Lazy& lazy, ExprId step);
  /// Keeps code that reads a neuron's own variables from running for one outside the connection.
  Block within_selection(Side side, Block code);
  Block catch_up(const Lazy& lazy, ExprId step);
  void catch_up_all(Block& out);
  ExprId value_at_end(Side side, VariableId variable, ExprId step);
  /// `expr` with the variables that live at the ends read from there.
  ExprId from_ends(ExprId expr, ExprId step);
  /// Likewise, and with lazy variables at their present values.
  ExprId present_value(ExprId expr);

  // synapse_passes.cpp
  void for_spikes(uint32_t tap, ExprId neuron, Block each, Block& out);
  void emit(SynapsePass pass, Block& out);
  void change(const Domain& domain, Block body, Block& out);
  void run_block(const Domain& domain, Block body, Block& out);
  void lift(const Domain& domain, const Block& block, Block& out);
  Block promote_locals(Block block);
  /// Whether a statement of `on step` runs only at some steps, as that of `every` does, or changes nothing.
  bool is_occasional(const model::Statement& statement) const;
  bool is_uniform(ExprId expr) const;
  ExprId compute_sums(ExprId expr, const Domain& domain, Block& out);
  bool mentions_lazy(const Block& block) const;
  /// Whether the synapses lie in the order that users see.
  bool is_stored_in_order();
  ExprId place();

  // synapse_access.cpp
  /// A synapse's place in an array that has an axis of copies, from its place in one.
  ExprId among_copies(ExprId place);
  void measure_delays(Block& out);
  /// Whether `expr` is just a variable that each synapse stores as it is now.
  bool is_field(ExprId expr);
  bool is_narrow(VariableId field) const;
  void settle_for(ExprId expr, Block& before);
  /// What a pass must evaluate for the present value of `expr`, once `before` and then `sums` have run.
  ExprId prepare_to_read(ExprId expr, Block& before, Block& sums);
  /// A global array that shares a variable's memory, or on several ranks stands for it.
  ExprId view_of(VariableId variable, const std::vector<ExprId>& extents);
  /// The number of the synapse at each place in the order that users see.
  ExprId numbers_by_place(const std::vector<ExprId>& extents);

  // synapse_share.cpp
  void choose_share();
  std::optional<Span> obstacle_to_sharing();
  /// A field of this rank's synapses with the value of `expr`, which `before` fills if it has to.
  VariableId stored(ExprId expr, Block& before);
  /// The routine that finds the extremes of the delays that differ, over all the ranks.
  uint32_t survey_of_delays();

  // synapse_picks.cpp
  /// The neuron in whose row the synapse at each place is.
  ExprId rows_by_place(Block& before);

  // synapse_events.cpp and synapse_deferral.cpp
  void split_handlers();
  void choose_deferral();
  void empty_logs(Block& out);
  std::optional<Span> obstacle_to_deferral(const model::Handler& handler, const Block& effect);
  ExprId first_unlogged_step();
  Block replay();
  void make_room_in_log(ExprId target, Block& out);
  void log_spike(ExprId target, Block& out);
  void note_all_settled(Block& out);
  void settle_row(ExprId source, Block& out);
  /// Also notes that the row is up to date.
  void settle_source(ExprId source, Block& out);
  struct Event;
  void plan_routine(Event& event);
  void handle(Event& event, bool after_firing, Block& out);

  /// Handlers that run together.
  struct Event {
    model::Handler handler;  ///< With only what each synapse does.
    Block at_neuron;         ///< What happens to the variables that are kept for the neuron that fired.
    std::optional<uint32_t> queue, routine;
    ExprId lag{}, count{};
  };

  Network& network_;
  Composer& make_;
  model::Model& model_;
  GroupId id_;
  model::Group& group_;
  SynapseLayout& layout_;
  std::array<End, 2> ends_;
  Lazy lazy_;
  std::vector<Event> events_;
  std::optional<Deferral> deferral_;
  std::optional<Rounds> rounds_;  ///< While such a handler is planned.
  std::map<ExprId, ExprId> steps_;
  std::map<std::pair<VariableId, bool>, ExprId> views_;
  std::set<VariableId> promoted_;  ///< The locals of handlers that are kept for each synapse.
  Block setup_;
  std::optional<ExprId> numbers_;
  std::optional<std::pair<ExprId, uint32_t>> rows_;  ///< With the routine that fills it.
  std::map<Type, ExprId> scratch_;
  std::optional<uint32_t> flush_, survey_of_delays_;
  std::map<std::pair<ExprId, model::Reduction>, ExprId> extreme_steps_;
  ExprId flushed_at_{};
};

}  // namespace nnm::plan
