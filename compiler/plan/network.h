// The planning of all that involves more than one neuron: synapse code, inputs, and reads of other neurons.
#pragma once
#include <memory>

#include "compiler/diagnostics/diagnostics.h"
#include "compiler/model/rewrite.h"
#include "compiler/plan/freshness.h"
#include "compiler/plan/plan.h"

namespace nnm::plan {

class Synapses;

/// The part of an input that is a neuron's own state times a sum over synapses, as in a gap junction.
struct Coupling {
  GroupId connection{};
  VariableId input{};
  ExprId state{}, sum{};
};

/// Which of the neurons' variables a snapshot copies. What takes work to compute is kept in any case.
enum class Copied : uint8_t { None, Changing, All };

class Network {
 public:
  Network(model::Model& model, Plan& plan, const Options& options, Diagnostics& diagnostics);
  ~Network();

  /// Places the synapses' variables, and replaces inputs and delayed values by what computes them.
  void resolve();
  /// Whether other code must see a population between the phases of a step, or it sees others.
  bool is_in_lockstep(GroupId population) const { return lockstep_.contains(make.model.owner_of(population)); }
  /// Takes over the first phases of a population's step.
  void adopt(GroupId population, PopulationPlan& plan);
  /// Puts the step together, and makes statements keep derived values up to date.
  void finish();
  /// Comes last.
  void plan_checkpoints();

  /// Appends to `before` what keeps the values of other elements that `code` reads, and what brings its inputs up to
  /// date. `code` then reads those.
  void snapshot(Block& code, Block& before, Copied copied = Copied::Changing);
  [[nodiscard]] ExprId snapshot(ExprId value, Block& before, Copied copied);
  void snapshot_equations(std::vector<model::Equation>& equations, Block& before);
  bool is_read_of_synapses(ExprId id) const;
  /// Appends a statement, with whatever must be done before and after it.
  void add_statement(model::Statement statement, Block& out);
  /// Integrates equations as those of `group`. Gives the updates, and appends to `before` what prepares for them.
  Block integrate(GroupId group, std::vector<model::Equation> equations, model::Method method, Block& before,
                  std::string& chosen);
  /// Has a group's coefficients worked out whenever they are out of date as `before` runs.
  void keep_prepared(GroupId group, Block shared, Block each, Block& before);
  void keep_prepared(GroupId group, PopulationPlan& plan);
  /// Whether synapses keep all their variables, and update them as written.
  bool is_plain() const { return options.plain || make.model.is_stepwise; }
  /// The field in which synapse code gathers what it sends to a neuron's variable.
  VariableId arriving(VariableId variable);

  Composer make;
  Freshness fresh;
  const Options& options;
  Diagnostics& diagnostics;
  /// The variables that statements assign other than all at once and alike.
  std::set<VariableId> assigned_in_part;
  std::set<GroupId> summed_by_source;
  std::optional<Span> first_learning;

 private:
  /// A sum over the synapses of one connection, for each neuron at one end.
  struct Sum {
    GroupId connection{};
    Side side{};
    ExprId value{};
    size_t derived = 0;
    Span span;
  };
  /// The recent values of an expression, for each neuron of a population.
  struct History {
    size_t derived = 0;
    GroupId connection{};
    ExprId original{}, values{}, delay{}, rows{}, newest{}, depth{}, shortest{};
    ExprId begins{};  ///< The step before which the values count as having been what they are at it.
    Span span;
  };

  // inputs.cpp
  void replace_inputs();
  ExprId input_value(VariableId input);
  ExprId add_sum(GroupId connection, const model::Flow& flow, ExprId value);
  void define_sums();
  /// Leaves every derived value as it is before the first statement.
  void forget_derived(Block& out);

  // histories.cpp
  void drop_needless_delays();
  ExprId past_value(const model::Expr& past);
  void define_histories();
  void start_histories(Block& out, std::optional<VariableId> changed_delay);
  /// Gives it room for its longest delay.
  Block allocate_history(const History& history);
  ExprId steps_remembered(const History& history);
  /// A copy that stood still has no values for those steps, so it cannot go on without a `reset`.
  void refuse_idle_past(const History& history, Block& out);
  /// Makes those of the connections to and from a population begin afresh.
  void restart_histories(GroupId population, Block& out);

  // checkpoints.cpp
  void resume_histories(Block& out);

  // lockstep.cpp
  void find_lockstep();
  void update_asynchronously(GroupId population, Block body, Block& out);

  // snapshots.cpp
  void keep_what_is_read(std::span<ExprId* const> roots, Block& before);

  // step_order.cpp
  Block collection(GroupId population);
  void advance_cables(Block& out);
  void compose_steps();

  // stepwise.cpp
  void fire_stepwise(Block& out);

  // protocol.cpp
  void rewrite_protocol();
  ExprId read_synapses(ExprId expr, Block& before);
  void prepare_for_change(VariableId variable, Block& out);
  void add_assignment(const model::Assign& assign, Block& out);
  void add_run(const model::Run& run, Block& out);

  Plan& plan_;
  std::map<GroupId, std::unique_ptr<Synapses>> synapses_;
  std::map<VariableId, std::vector<Synapses*>> waiting_readers_;  ///< Those whose waiting updates read each variable.
  bool may_pick_ = false;  ///< Whether reads may visit only some rows, which gradients cannot follow.
  std::set<VariableId> assigned_;
  std::set<GroupId> lockstep_;
  std::map<VariableId, ExprId> inputs_;
  std::vector<VariableId> open_inputs_;
  std::unique_ptr<model::Rewriter> without_inputs_;
  std::map<VariableId, Sum> sums_;
  std::vector<Coupling> couplings_;
  std::deque<History> histories_;
  std::map<VariableId, VariableId> arriving_;
  std::vector<std::pair<uint32_t, VariableId>> delay_changes_;  ///< The routines to run when statements assign delays.
  std::vector<std::pair<uint32_t, GroupId>> resets_;            ///< Those to run when they reset a population.
  uint32_t before_step_ = 0;
  /// The parts of a step, in the order that they run.
  Block at_start_, integration_, before_handlers_, neuron_handlers_, before_firing_;
};

}  // namespace nnm::plan
