#include "compiler/plan/gradient/reversal.h"

#include <algorithm>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/gradient/cable_step.h"
#include "compiler/plan/gradient/jumps.h"
#include "compiler/plan/gradient/repeat.h"
#include "compiler/plan/gradient/walk.h"

namespace nnm::plan {
namespace {

using Variables = std::set<VariableId>;

/// Some code on the way forward, and what undoes it on the way back.
struct Sweeps {
  Block forward, back;
};

class Reversal {
 public:
  Reversal(Composer& make, Freshness& fresh, uint32_t cables, Diagnostics& diagnostics)
      : make_(make), model_(make.model), fresh_(fresh), cables_(cables), adjoints_(make, diagnostics) {}

  /// Gives the block's statements, with the gradients worked out and all else as they leave it.
  Block run(const model::Learn& learn, const Block& body) {
    Walk(make_, cables_, [&](std::optional<VariableId> variable, ExprId value) {
      if (variable) adjoints_.note_flow(*variable, value);
    })(body);
    adjoints_.choose_active(learn);
    if (!adjoints_.is_active(learn.loss)) return {};
    if (model_.copies) needed_.insert(make_.id(model_.copies->active));
    const Sweeps sweeps = of(body);
    make_.span = learn.span;
    Block back;
    adjoints_.clear(back);
    back.push_back(make_.assign(adjoints_.of(model_.value_of(learn.loss)), make_.real(1)));
    append(back, sweeps.back);

    Variables changed = keep_only_needed();
    if (repetition_) changed.merge(finish_repetition());
    Sweeps outcome = keep_all(changed, Keep::Tape::Outcome);
    append(outcome.forward, std::move(back));
    append(outcome.forward, std::move(outcome.back));
    // What was derived before the block must be derived again, for its dependence on what is learned to be seen.
    Block out;
    fresh_.expire_all(out);
    append(out, sweeps.forward);
    out.push_back(
        make_.invoke(make_.add_routine("find gradients", std::move(outcome.forward), Routine::Use::Occasional)));
    fresh_.expire_all(out);
    return out;
  }

  /// Once that code is in place. An adjoint is shared if its variable is, and all the copies add to it.
  void separate_temporaries() {
    Variables adjoints;
    for (const auto& [variable, adjoint] : adjoints_.all()) adjoints.insert(adjoint);
    separate_copies(make_, [&](VariableId id) { return id < first_variable_ || adjoints.contains(id); });
  }

 private:
  struct Usage {
    Variables read, assigned;
  };

  /// The routines for steps that are taken again.
  struct Repetition {
    Sweeps state, step;
    Block whole_step;
    Variables assigned;
  };

  Usage usage_of(const Block& code) {
    Usage usage;
    Block reads;
    Walk(make_, cables_, [&](std::optional<VariableId> variable, ExprId value) {
      if (variable && model_[*variable].role != model::Variable::Role::Local)
        usage.assigned.insert(adjoints_.canonical(*variable));
      reads.push_back(make_.when(value, {}));
    })(code);
    for (const VariableId variable : model::mentioned_variables(model_, reads))
      usage.read.insert(adjoints_.canonical(variable));
    return usage;
  }

  Sweeps keep(ExprId target, Keep::Tape tape = Keep::Tape::Undo) {
    Keep kept{.target = target, .tape = tape};
    if (!model_[target].operands.empty()) kept.buffer = make_.global("kept", model_[target].type, model_[target].rank);
    const model::Statement forward = make_.perform(kept);
    kept.restores = true;
    return {{forward}, {make_.perform(kept)}};
  }

  static void chain(Sweeps& earlier, Sweeps later) {
    append(earlier.forward, std::move(later.forward));
    append(later.back, std::move(earlier.back));
    earlier.back = std::move(later.back);
  }

  Sweeps keep_all(const Variables& variables, Keep::Tape tape) {
    Sweeps all = keep(make_.leaf(Op::Step), tape);
    for (const VariableId variable : variables) chain(all, keep(model_.value_of(variable), tape));
    return all;
  }

  /// Which variables need this is known only once all the adjoints are written.
  Sweeps keep_if_needed(ExprId target) {
    const model::Expr& expr = model_[target];
    const VariableId variable = model::assigned_variable(model_, target);
    const bool is_whole = (expr.op == Op::Over && model_[expr.operands[0]].op == Op::Own) ||
                          (model_[variable].group && !model_[variable].varies_by_element);
    if (!is_whole && !expr.operands.empty()) needed_.merge(usage_of({make_.assign(target, make_.real(0))}).read);
    Sweeps sweeps = keep(is_whole ? model_.value_of(variable) : target);
    latest_.emplace_back(adjoints_.canonical(variable), make_.plan.operations.size() - 2);
    return sweeps;
  }

  void set_needed(size_t first_keep, bool is_needed) {
    for (const size_t direction : {0, 1})
      std::get<Keep>(make_.plan.operations[first_keep + direction]).is_needed = is_needed;
  }

  /// A statement that runs once need not keep what neither its own adjoint nor anything before it has a use for.
  void judge_latest_keeps() {
    for (const auto& [variable, index] : std::exchange(latest_, {}))
      if (may_repeat_ || needed_.contains(variable) || tentative_.contains(variable))
        tentative_[variable].push_back(index);
      else
        set_needed(index, false);
  }

  /// Gives the variables that the way back changes.
  Variables keep_only_needed() {
    Variables changed;
    for (const auto& [variable, operations] : tentative_) {
      if (needed_.contains(variable)) changed.insert(variable);
      for (const size_t index : operations) set_needed(index, needed_.contains(variable));
    }
    return changed;
  }

  void add_adjoint(Sweeps& sweeps, Block adjoint) {
    needed_.merge(usage_of(adjoint).read);
    append(sweeps.back, std::move(adjoint));
  }

  Sweeps of(const Block& block) {
    Sweeps all;
    std::vector<Block> backs;
    for (const model::Statement& statement : block) {
      if (statement.span != Span{}) make_.span = statement.span;
      Sweeps each = std::visit([&](const auto& node) { return of(node, statement); }, statement.node);
      judge_latest_keeps();
      append(all.forward, std::move(each.forward));
      backs.push_back(std::move(each.back));
    }
    for (; !backs.empty(); backs.pop_back()) append(all.back, std::move(backs.back()));
    return all;
  }

  Sweeps of_repeated(const Block& block) {
    const bool outer = std::exchange(may_repeat_, true);
    Sweeps sweeps = of(block);
    may_repeat_ = outer;
    return sweeps;
  }

  /// Output, and checks.
  Sweeps of(const auto& /*node*/, const model::Statement& statement) { return {{statement}, {}}; }

  Sweeps of(const model::Assign& assign, const model::Statement& statement) {
    Sweeps sweeps = keep_if_needed(assign.target);
    sweeps.forward.push_back(statement);
    const VariableId variable = model::assigned_variable(model_, assign.target);
    if (!adjoints_.is_active(variable)) return sweeps;
    const bool is_shared = model_[variable].group && !model_[variable].varies_by_element;
    const ExprId target = is_shared ? model_.value_of(variable) : assign.target;
    const ExprId value = is_shared ? model::shared_value(model_, assign.value).value_or(assign.value) : assign.value;
    const ExprId adjoint = adjoints_.of(target), seed = make_.global("adjoint", Type::Real, model_[target].rank);
    Block code;
    if (adjoints_.is_active(value)) code.push_back(make_.assign(seed, adjoint));
    code.push_back(make_.assign(adjoint, model_[target].op == Op::Read ? adjoints_.zeros_like(target) : make_.real(0)));
    adjoints_.propagate(value, seed, code);
    add_adjoint(sweeps, std::move(code));
    return sweeps;
  }

  /// Puts a number on the tape, which the way back finds in `variable`.
  Block remember(ExprId variable, ExprId value) {
    Block code{make_.assign(variable, value)};
    append(code, keep(variable).forward);
    return code;
  }

  Sweeps of(const model::If& branch, const model::Statement& statement) {
    Sweeps if_true = of(branch.if_true), if_false = of(branch.if_false);
    Block back;
    if (!if_true.back.empty() || !if_false.back.empty()) {
      const ExprId taken = make_.global("taken", Type::Bool);
      append(if_true.forward, remember(taken, make_.boolean(true)));
      append(if_false.forward, remember(taken, make_.boolean(false)));
      back = keep(taken).back;
      back.push_back(make_.when(taken, std::move(if_true.back), std::move(if_false.back)));
    }
    return {{{statement.span, model::If{branch.condition, std::move(if_true.forward), std::move(if_false.forward)}}},
            std::move(back)};
  }

  /// A loop that counts its passes, and one that undoes as many.
  Sweeps counted(ExprId condition, Sweeps body) {
    const ExprId passes = make_.global("passes", Type::Int);
    const auto add = [&](int64_t amount) {
      return make_.assign(passes, make_.apply(Op::Add, {passes, make_.integer(amount)}));
    };
    const Sweeps count = keep(passes);
    Sweeps loops{{make_.assign(passes, make_.integer(0)),
                  {make_.span, model::Loop{condition, std::move(body.forward), {add(1)}}}},
                 {{make_.span,
                   model::Loop{make_.apply(Op::Less, {make_.integer(0), passes}), std::move(body.back), {add(-1)}}}}};
    chain(loops, count);
    return loops;
  }

  Sweeps of(const model::Loop& original, const model::Statement& /*statement*/) {
    Block code = without_jumps(make_, original);
    auto loop = std::get<model::Loop>(std::move(code.back().node));
    code.pop_back();
    append(loop.body, std::move(loop.next));
    Sweeps sweeps = of(code);
    chain(sweeps, counted(loop.condition, of_repeated(loop.body)));
    return sweeps;
  }

  /// Keeps the whole state about the square root of the number of steps times.
  Sweeps of(const model::Run& run, const model::Statement& statement) {
    if (!make_.plan.before_step) {
      Sweeps sweeps = keep(make_.leaf(Op::Step));
      sweeps.forward.push_back(statement);
      return sweeps;
    }
    const Block one_step{make_.invoke(*make_.plan.before_step)};
    if (!repetition_) {
      const Usage usage = usage_of(one_step);
      // Steps that are done again need all that statements give them, and start from a state of their own.
      std::ranges::set_difference(usage.read, usage.assigned, std::inserter(needed_, needed_.end()));
      const Sweeps whole = of(one_step);
      repetition_ = {as_routines("state", {}), as_routines("step again", {{}, whole.back}), whole.forward,
                     usage.assigned};
      for (const auto& [name, routine] : make_.plan.before_samples)
        repetition_->assigned.merge(usage_of({make_.invoke(routine)}).assigned);
    }
    const Sweeps step = repetition_->step;
    make_.span = statement.span;
    const auto number = [&](const char* name) { return make_.global(name, Type::Int); };
    const ExprId now = make_.leaf(Op::Step), end = number("end of run"), longest = number("longest piece"),
                 length = number("piece");
    const ExprId root =
        make_.apply(Op::Ceil, {make_.apply(Op::Sqrt, {make_.as_real(make_.apply(Op::Subtract, {end, now}))})});
    // Cutting a short run would save less than its pieces' own states take.
    constexpr double shortest_piece = 8;
    const ExprId most_steps =
        make_.whole(make_.apply(Op::Max, {root, make_.real(shortest_piece)}), "a number of steps");
    // What a recording derives leaves nothing on the tape, so it must be derived again.
    Block distrust_samples;
    if (!make_.plan.before_samples.empty()) fresh_.expire_all(distrust_samples);

    Sweeps piece = repetition_->state;
    append(piece.forward,
           {make_.assign(length, now),
            {statement.span,
             model::Run{make_.apply(Op::Min, {longest, make_.apply(Op::Subtract, {end, now})}), run.until}}});
    if (run.until) piece.forward.push_back(make_.when(*run.until, {make_.assign(end, now)}));
    piece.forward.push_back(make_.assign(length, make_.apply(Op::Subtract, {now, length})));
    chain(piece, keep(length));
    append(piece.back, distrust_samples);
    for (const Block* sweep : {&step.forward, &step.back})
      append(piece.back, make_.count(number("step"), length, *sweep));

    Sweeps sweeps{{make_.assign(end, make_.apply(Op::Add, {now, run.steps})), make_.assign(longest, most_steps)}};
    chain(sweeps, counted(make_.apply(Op::Less, {now, end}), std::move(piece)));
    append(sweeps.forward, std::move(distrust_samples));
    return sweeps;
  }

  Block& body_of(const Block& invocation) {
    return make_.plan.routines[std::get<model::Invoke>(invocation.front().node).routine].body;
  }

  /// Once all the adjoints are written. Gives the part of a step's state that the way back restores and works on.
  Variables finish_repetition() {
    const auto& [state, step, whole_step, assigned] = repetition_.value();
    Variables needed = needed_, canonical, kept;
    body_of(step.forward) = cut_down(make_, cables_, body_of(whole_step), needed);
    for (const VariableId variable : needed) canonical.insert(adjoints_.canonical(variable));
    std::ranges::set_intersection(assigned, canonical, std::inserter(kept, kept.end()));
    // A cable's equations mean nothing between steps.
    for (const Operation& operation : make_.plan.operations)
      if (const auto* solve = std::get_if<SolveCable>(&operation)) {
        const model::Cable& cable = *model_[solve->cells].cable();
        for (const VariableId variable : {cable.diagonal, cable.right, solve->solution}) kept.erase(variable);
      }
    const Sweeps sweeps = keep_all(kept, Keep::Tape::Undo);
    body_of(state.forward) = sweeps.forward;
    body_of(state.back) = sweeps.back;
    return kept;
  }

  Sweeps as_routines(const std::string& name, Sweeps sweeps) {
    const auto invoke = [&](const char* verb, Block body) -> Block {
      return {make_.invoke(make_.add_routine(verb + name, std::move(body), Routine::Use::Occasional))};
    };
    return {invoke("tape ", std::move(sweeps.forward)), invoke("reverse ", std::move(sweeps.back))};
  }

  Sweeps of_routine(uint32_t number) {
    if (const auto known = routines_.find(number); known != routines_.end()) return known->second;
    // It may invoke itself.
    const size_t first = make_.plan.routines.size();
    routines_[number] = as_routines(make_.plan.routines[number].name, {});
    Sweeps sweeps = of_repeated(Block(make_.plan.routines[number].body));
    make_.plan.routines[first].body = std::move(sweeps.forward);
    make_.plan.routines[first + 1].body = std::move(sweeps.back);
    // Even a few steps of a cable take longer to interpret than to compile.
    if (number == cables_) make_.plan.routines[first].use = make_.plan.routines[first + 1].use = Routine::Use::EachStep;
    return routines_[number];
  }

  /// A statement that may change any part of the variables that it assigns.
  Sweeps keeping_assigned(const model::Statement& statement) {
    Sweeps sweeps;
    for (const VariableId variable : usage_of({statement}).assigned)
      chain(sweeps, keep_if_needed(model_.value_of(variable)));
    sweeps.forward.push_back(statement);
    return sweeps;
  }

  Sweeps of(const model::Each& each, const model::Statement& statement) {
    Sweeps sweeps = keeping_assigned(statement);
    Block adjoint;
    const bool is_for_each_copy = footprint_of(model_, make_.plan, statement).is_for_each_copy;
    adjoints_.reverse(NeuronPass{.group = each.group, .body = each.body, .is_for_each_copy = is_for_each_copy},
                      adjoint);
    if (adjoint.empty()) return sweeps;
    if (each.indices) adjoints_.refuse(statement.span, "a procedure that runs on part of a population");
    for (const ExprId root : model::expressions_of(each.body)) adjoints_.require_repeatable(root);
    add_adjoint(sweeps, std::move(adjoint));
    return sweeps;
  }

  Sweeps of(const model::Invoke& invoke, const model::Statement& statement) {
    if (make_.plan.operation_of(invoke) == nullptr) return of_routine(invoke.routine);
    const Operation& operation = *make_.plan.operation_of(invoke);
    const auto* request = std::get_if<Request>(&operation);
    if (request != nullptr && request->service == runtime::NetworkService::AdvanceCables) return of_routine(cables_);
    Sweeps sweeps = keeping_assigned(statement);
    Block adjoint;
    if (std::holds_alternative<Advance>(operation)) {
      sweeps = keep(make_.leaf(Op::Step));
      sweeps.forward.push_back(statement);
    } else if (const auto* neurons = std::get_if<NeuronPass>(&operation)) {
      adjoints_.reverse(*neurons, adjoint);
    } else if (const auto* synapses = std::get_if<SynapsePass>(&operation)) {
      adjoints_.reverse(*synapses, adjoint);
    } else if (const auto* product = std::get_if<Product>(&operation)) {
      adjoints_.reverse(*product, adjoint);
    } else if (const auto* solve = std::get_if<SolveCable>(&operation)) {
      reverse_solve(adjoints_, *solve, adjoint);
      const Block restore = std::exchange(sweeps.back, {});
      add_adjoint(sweeps, std::exchange(adjoint, {}));
      append(sweeps.back, restore);
    }
    add_adjoint(sweeps, std::move(adjoint));
    return sweeps;
  }

  Composer& make_;
  model::Model& model_;
  Freshness& fresh_;
  uint32_t cables_;
  Adjoints adjoints_;
  VariableId first_variable_ = static_cast<VariableId>(model_.variables.size());
  std::map<uint32_t, Sweeps> routines_;
  std::map<VariableId, std::vector<size_t>> tentative_;  ///< The first of each pair of `Keep`s.
  std::vector<std::pair<VariableId, size_t>> latest_;    ///< Those of the present statement.
  Variables needed_;                                     ///< On the way back.
  bool may_repeat_ = false;  ///< Whether what follows the present statement may also have preceded it.
  std::optional<Repetition> repetition_;
};

}  // namespace

void differentiate(Composer& make, Freshness& fresh, const Plan& plan, Diagnostics& diagnostics) {
  std::optional<uint32_t> cables;
  const auto is_marker = [](const model::Statement& statement) {
    return std::holds_alternative<model::Learn>(statement.node);
  };
  const std::function<void(Block&)> replace = [&](Block& block) {
    for (model::Statement& statement : block)
      for (Block* inner : model::blocks_within(statement)) replace(*inner);
    for (auto begin = std::ranges::find_if(block, is_marker); begin != block.end();
         begin = std::ranges::find_if(block, is_marker)) {
      const auto end = std::find_if(begin + 1, block.end(), is_marker);
      if (!cables)
        cables = make.add_routine("cables", make.model.is_stepwise ? cable_step(make, plan) : Block{},
                                  Routine::Use::Occasional);
      Reversal reversal(make, fresh, *cables, diagnostics);
      const Block code = reversal.run(std::get<model::Learn>(begin->node), {begin + 1, end});
      block.insert(block.erase(begin, end + 1), code.begin(), code.end());
      reversal.separate_temporaries();
    }
  };
  model::for_each_protocol(make.model, replace);
}

}  // namespace nnm::plan
