// The first values of synapses, and how statements read and write them.
#include <algorithm>

#include "compiler/model/copies.h"
#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {

ExprId Synapses::steps_of(ExprId delay) {
  const auto [entry, is_new] = steps_.try_emplace(delay);
  if (is_new)
    entry->second = model::varies_by_element(model_, delay) ? make_.field(id_, "delay in steps", Type::Int)
                                                            : make_.global("delay in steps", Type::Int);
  return entry->second;
}

void Synapses::measure_delays(Block& out) {
  for (const auto& [delay, steps] : steps_) {
    const Span span = model_[make_.id(delay)].span;
    const Span outer = std::exchange(make_.span, span);
    const ExprId rounded = make_.steps(delay, "a delay");
    make_.span = outer;
    const ExprId survives = make_.apply(
        Op::Or, {make_.apply(Op::Equal, {delay, make_.real(0)}), make_.apply(Op::Less, {make_.integer(0), steps})});
    Block code{make_.assign(steps, rounded),
               make_.refuse_unless(survives, span, "bad-duration", "this delay is above 0, but would round to 0 steps"),
               make_.refuse_unless(make_.apply(Op::LessEqual, {steps, make_.integer(1'000'000)}), span, "bad-duration",
                                   "a delay can be at most 1,000,000 steps")};
    model_[steps].op == Op::Own ? emit({.body = std::move(code)}, out) : append(out, std::move(code));
    if (layout_.share && model_[steps].op == Op::Own) out.push_back(make_.invoke(survey_of_delays()));
  }
}

ExprId Synapses::extreme_steps(ExprId delay, model::Reduction extreme) {
  const ExprId steps = steps_of(delay);
  if (model_[steps].op != Op::Own) return steps;
  const auto [entry, is_new] = extreme_steps_.try_emplace({steps, extreme});
  if (!is_new) return entry->second;
  Block code;
  const auto reduce = [&](ExprId array) { return make_.reduce(extreme, array); };
  const ExprId whole = make_.whole(read_reduced(steps, extreme, reduce, code), "a delay");
  const ExprId value =
      make_.apply(Op::Select, {make_.apply(Op::Less, {make_.integer(0), make_.size_of(id_)}), whole, make_.integer(1)});
  if (!layout_.share) return entry->second = value;
  entry->second = make_.global("extreme delay", Type::Int);
  code.push_back(make_.assign(entry->second, value));
  append(make_.plan.routines[survey_of_delays()].body, std::move(code));
  return entry->second;
}

void Synapses::initialise(Block& out) {
  make_.span = group_.span;
  // What the copies share is set once.
  std::array<Block, 2> first;
  for (const auto& [variable, value] : connection().first_values) {
    const ExprId own = model_.value_of(variable);
    const Side side = end(Side::Pre).fields.contains(variable) ? Side::Pre : Side::Post;
    if (const auto moved = end(side).fields.find(variable); moved != end(side).fields.end())
      make_.pass(population(side), {make_.assign(moved->second, value)}, out, std::nullopt, true);
    else if (model_[variable].varies_by_element)
      first.at(model_[variable].varies_by_copy ? 1 : 0)
          .push_back({model_[variable].span,
                      model::Assign{own, model::Rewriter(model_, [&](ExprId id) -> std::optional<ExprId> {
                                      if (model_[id].op == Op::Over) return id;
                                      return model_[id].op == Op::Index ? std::optional(place()) : std::nullopt;
                                    })(value)}});
  }
  for (Block& body : first)
    if (!body.empty()) emit({.body = std::move(body), .is_exact = true}, out);
  steps_of(model_.value_of(connection().delay));
  measure_delays(out);
  append(out, setup_);
}

bool Synapses::is_field(ExprId expr) {
  return model_[expr].op == Op::Own && model_[model_[expr].variable()].varies_by_element && present_value(expr) == expr;
}

bool Synapses::is_narrow(VariableId field) const {
  return model_[field].type == Type::Real && network_.options.precision == Precision::F32 && !model_[field].is_time;
}

ExprId Synapses::view_of(VariableId variable, const std::vector<ExprId>& extents) {
  const auto [view, is_new] = views_.try_emplace({variable, extents.size() == 2});
  if (is_new) {
    view->second = make_.global(model_[variable].name, model_[variable].type, static_cast<int>(extents.size()));
    if (!layout_.share) setup_.push_back(make_.perform(Alias{make_.id(view->second), variable, extents}));
  }
  return view->second;
}

ExprId Synapses::numbers_by_place(const std::vector<ExprId>& extents) {
  if (numbers_) return *numbers_;
  const ExprId numbers = make_.global("numbers of synapses", Type::Int, static_cast<int>(extents.size()));
  setup_.push_back(make_.assign(numbers, make_.fill(make_.integer(0), extents)));
  emit({.exported = {{make_.leaf(Op::Index), place(), make_.id(numbers)}}}, setup_);
  numbers_ = numbers;
  return numbers;
}

ExprId Synapses::among_copies(ExprId place) {
  return make_.apply(Op::Add, {make_.apply(Op::Multiply, {make_.leaf(Op::Copy), make_.size_of(id_)}), place});
}

void Synapses::settle_for(ExprId expr, Block& before) {
  if (!is_field(expr) || model_[model_[expr].variable()].changes_while_running) settle(before);
}

ExprId Synapses::prepare_to_read(ExprId expr, Block& before, Block& sums) {
  return compute_sums(network_.snapshot(present_value(expr), before, Copied::None), {}, sums);
}

ExprId Synapses::read(ExprId expr, bool in_any_order, Block& before, bool spans_copies) {
  make_.span = group_.span;
  const model::Expr& node = model_[expr];
  settle_for(expr, before);
  std::vector<ExprId> extents{make_.size_of(id_)};
  if (connection().is_matrix && !in_any_order) extents = {connection().target.count, connection().source.count};
  if (spans_copies) extents.insert(extents.begin(), model_.copies.value().active);
  const bool is_view = is_field(expr) && !is_narrow(node.variable()) && !spans_copies;
  if (is_view && !layout_.share) {
    if (is_stored_in_order() || in_any_order) return view_of(node.variable(), extents);
    return make_.element(view_of(node.variable(), {make_.size_of(id_)}), {numbers_by_place(extents)});
  }
  const ExprId array = is_view && !in_any_order ? view_of(node.variable(), extents)
                                                : make_.global("synapses", node.type, static_cast<int>(extents.size()));
  if (layout_.share) {
    const auto service = in_any_order ? runtime::RankService::List : runtime::RankService::View;
    const VariableId field = stored(expr, before);
    before.push_back(make_.perform(RankRequest{service, id_, {field, make_.id(array)}}));
    return array;
  }
  Block code{make_.assign(array, make_.fill(make_.zero(node.type), extents))};
  const ExprId exported = prepare_to_read(expr, before, code);
  const ExprId where = in_any_order ? make_.leaf(Op::Index) : place();
  emit({.exported = {{exported, spans_copies ? among_copies(where) : where, make_.id(array)}}}, code);
  before.push_back(make_.invoke(make_.add_routine("read " + group_.name, std::move(code), Routine::Use::Occasional)));
  return array;
}

void Synapses::write(const model::Assign& assign, Block& out) {
  const Span span = make_.span;
  const VariableId variable = model::assigned_variable(model_, assign.target);
  const ExprId own = model_.value_of(variable);
  const bool is_whole = model_[assign.target].op == Op::Over;
  const ExprId value = is_whole ? model::shared_value(model_, assign.value).value_or(assign.value) : assign.value;
  const auto add = [&](ExprId target, ExprId stored) {
    network_.add_statement({span, model::Assign{target, stored}}, out);
  };
  for (const Side side : {Side::Pre, Side::Post})
    if (const auto moved = end(side).fields.find(variable); moved != end(side).fields.end())
      return add(make_.over(population(side), moved->second), value);
  if (!model_[variable].varies_by_element) return add(own, value);

  settle(out);
  ExprId whole = assign.target;
  while (model_[whole].op != Op::Over) whole = model_[whole].operands[0];
  const bool spans_copies = model::spans_copies(model_, model_[whole]);
  const ExprId array = read(own, false, out, spans_copies);
  const std::function<ExprId(ExprId)> in_array = [&](ExprId target) {
    return model_[target].op == Op::Over ? array : make_.with_operand(target, 0, in_array(model_[target].operands[0]));
  };
  // A slice keeps the array's shape, whatever is assigned to it.
  const ExprId target = is_whole ? make_.element(array, {make_.everything()}) : in_array(assign.target);
  add(target, model::Rewriter(model_, [&](ExprId id) {
        return id == assign.target ? std::optional(target) : std::nullopt;
      })(value));

  Block code;
  if (std::ranges::none_of(
          views_, [&](const auto& view) { return make_.id(view.second) == model::assigned_variable(model_, array); })) {
    const ExprId written = make_.flat_element(array, spans_copies ? among_copies(place()) : place());
    change({}, {{span, model::Assign{own, written}}}, code);
  } else if (layout_.share) {
    out.push_back(make_.perform(RankRequest{runtime::RankService::Change, id_, {make_.id(array)}}));
  }
  if (steps_.contains(own)) measure_delays(code);
  if (!code.empty())
    out.push_back(make_.invoke(make_.add_routine("write " + group_.name, std::move(code), Routine::Use::Occasional)));
}

void Synapses::run_for_each(Block body, Block& out) {
  Block code;
  settle(code);
  run_block({}, std::move(body), code);
  out.push_back(make_.invoke(make_.add_routine("update " + group_.name, std::move(code), Routine::Use::Occasional)));
}

void Synapses::share_dependents() {
  auto& dependents = make_.plan.dependents;
  for (const auto& [key, view] : views_) {
    std::ranges::copy(std::vector(dependents[make_.id(view)]), std::back_inserter(dependents[key.first]));
  }
  for (const auto& [key, view] : views_) dependents[make_.id(view)] = dependents[key.first];
}

}  // namespace nnm::plan
