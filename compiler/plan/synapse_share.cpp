// On several ranks, each holds the synapses of its own targets, and the usual passes run on those as if they were all.
// Statements see all of them through the runtime.
#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {

using runtime::RankService;

namespace {

std::optional<Span> first_send_to_sources(const model::Group& group) {
  const model::Connection& connection = *group.connection();
  for (const model::Flow& flow : connection.flows)
    if (flow.side == Side::Pre) return flow.span;
  std::optional<Span> found;
  const auto search = [&](const model::Statement& statement) {
    const auto* send = std::get_if<model::Send>(&statement.node);
    if (send != nullptr && send->side == Side::Pre && !found) found = statement.span;
  };
  for (const model::Handler& handler : connection.handlers) model::for_each_statement(handler.body, search);
  model::for_each_statement(group.on_step, search);
  return found;
}

}  // namespace

std::optional<Span> Synapses::obstacle_to_sharing() {
  if (model_.copies) return model_.copies->span;
  if (network_.first_learning) return network_.first_learning;
  // A sum for a source would be added in another order, and so round differently.
  if (const auto send = first_send_to_sources(group_)) return send;
  if (network_.summed_by_source.contains(id_)) return group_.span;
  // Its inputs are summed for one neuron at a time.
  const auto& asynchronous = model_[population(Side::Post)].population()->asynchronous;
  if (asynchronous && !connection().flows.empty()) return model_[*asynchronous].span;
  return std::nullopt;
}

void Synapses::choose_share() {
  layout_.sends_to_sources = first_send_to_sources(group_).has_value();
  if (network_.options.is_for_device) return;
  if (const auto obstacle = obstacle_to_sharing())
    note("on ranks", "each has all the synapses and does all their work, because of", obstacle);
  else if (network_.options.is_for_ranks)
    layout_.share = {connection().target, make_.global("earlier synapses", Type::Int)};
}

void Synapses::keep_to_share() {
  if (!layout_.share) return;
  connection().target.start = make_.global("first own target", Type::Int);
  connection().target.count = make_.global("own targets", Type::Int);
}

uint32_t Synapses::survey_of_delays() {
  if (!survey_of_delays_)
    survey_of_delays_ = make_.add_routine("delays of " + group_.name, {}, Routine::Use::Occasional);
  return *survey_of_delays_;
}

VariableId Synapses::stored(ExprId expr, Block& before) {
  if (is_field(expr)) return make_.id(expr);
  const Type type = model_[expr].type;
  const auto [scratch, is_new] = scratch_.try_emplace(type);
  if (is_new) scratch->second = make_.field(id_, "to be read", type, type == Type::Real);
  Block code;
  const ExprId value = prepare_to_read(expr, before, code);
  emit({.body = {make_.assign(scratch->second, value)}}, code);
  before.push_back(make_.invoke(make_.add_routine("read " + group_.name, std::move(code), Routine::Use::Occasional)));
  return make_.id(scratch->second);
}

ExprId Synapses::read_reduced(ExprId expr, model::Reduction how, const std::function<ExprId(ExprId)>& reduce,
                              Block& before, bool spans_copies) {
  // Generated code has its own order for a few values, and adds ints as ints.
  constexpr int64_t most_listed = 64;
  const Type type = model_[expr].type;
  const bool is_extreme = how == model::Reduction::Min || how == model::Reduction::Max;
  const bool is_test = how == model::Reduction::Any || how == model::Reduction::All;
  if (!layout_.share || is_test || type == Type::Bool || (type == Type::Int && !is_extreme))
    return reduce(read(expr, true, before, spans_copies));

  const ExprId array = make_.global("synapses", type, 1);
  const ExprId of_few = reduce(array);
  const ExprId of_many = make_.global("reduced", Type::Real);
  make_.span = group_.span;
  settle_for(expr, before);
  const VariableId field = stored(expr, before);
  const ExprId are_few = make_.apply(Op::LessEqual, {make_.size_of(id_), make_.integer(most_listed)});
  const RankRequest reduction{
      RankService::Reduce, id_, {field, make_.id(of_many)}, {static_cast<int64_t>(how), type == Type::Real ? 0 : 1}};
  before.push_back(make_.when(are_few, {make_.perform(RankRequest{RankService::List, id_, {field, make_.id(array)}})},
                              {make_.perform(reduction)}));
  return make_.apply(Op::Select,
                     {are_few, of_few, model_[of_few].type == Type::Real ? of_many : make_.whole(of_many, "this")});
}

}  // namespace nnm::plan
