// A statement that reads a few synapses again and again visits only their rows.
#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/plan/queries.h"
#include "compiler/plan/synapses.h"

namespace nnm::plan {
namespace {

/// Whether the subscripts of `pick` can be evaluated an extra time, before `whole`, at little cost and to no effect.
bool can_look_ahead(const model::Model& model, ExprId pick, ExprId whole) {
  const auto has_cost = [&](ExprId subscript) {
    return model::mentions(model, subscript, {Op::Over, Op::Draw, Op::Compute});
  };
  const auto holds_pick = [&](ExprId branch) {
    return model.expressions.contains(branch, [&](const model::Expr& part) { return &part == &model[pick]; });
  };
  const auto may_skip_pick = [&](const model::Expr& part) {
    return is_choice(part.op) && std::any_of(part.operands.begin() + 1, part.operands.end(), holds_pick);
  };
  return std::none_of(model[pick].operands.begin() + 1, model[pick].operands.end(), has_cost) &&
         !model.expressions.contains(whole, may_skip_pick);
}

}  // namespace

ExprId Synapses::rows_by_place(Block& before) {
  if (!rows_) {
    std::vector<ExprId> extents{make_.size_of(id_)};
    if (connection().is_matrix) extents = {connection().target.count, connection().source.count};
    const ExprId rows = make_.global("rows of synapses", Type::Int, static_cast<int>(extents.size()));
    Block code{make_.assign(rows, make_.fill(make_.integer(0), extents))};
    emit({.exported = {{make_.leaf(leaf_of(layout_.rows)), place(), make_.id(rows)}}}, code);
    rows_ = {rows, make_.add_routine("find rows of " + group_.name, std::move(code), Routine::Use::Occasional)};
  }
  const auto [rows, find] = *rows_;
  before.push_back(
      make_.when(make_.apply(Op::Equal, {extent_of(model_, rows), make_.integer(0)}), {make_.invoke(find)}));
  return rows;
}

std::optional<ExprId> Synapses::read_picked(ExprId pick, ExprId whole, Block& before) {
  const ExprId expr = model_[model_[pick].operands[0]].operands[0];
  const bool is_view = is_field(expr) && !is_narrow(model_[expr].variable());
  const bool may_wait = deferral_ && (!is_field(expr) || model_[model_[expr].variable()].changes_while_running);
  if ((is_view && !may_wait) || model_[pick].rank > 1 || model_.copies || layout_.share ||
      network_.options.is_for_device || network_.is_plain() || model::mentions(model_, expr, {Op::SynapseSum}) ||
      !can_look_ahead(model_, pick, whole))
    return std::nullopt;
  Block all, few, each, look;
  const ExprId array = read(expr, false, all);

  const ExprId rows = make_.global("picked rows", Type::Int, 1), row = make_.global("row", Type::Int);
  if (may_wait) settle_source(row, each);
  if (!is_view)
    emit({.domain = {Domain::Kind::OfNeuron, layout_.rows, row},
          .exported = {{prepare_to_read(expr, few, few), place(), make_.id(array)}}},
         each);
  const ExprId turn = make_.global("pick", Type::Int), count = extent_of(model_, rows);
  each.insert(each.begin(), make_.assign(row, make_.element(rows, {turn})));
  const uint32_t visit = make_.add_routine("read rows of " + group_.name, make_.count(turn, count, std::move(each)),
                                           Routine::Use::Occasional);
  few.push_back(make_.invoke(visit));

  model::Expr of_rows = model_[pick];
  of_rows.type = Type::Int;
  of_rows.operands[0] = rows_by_place(look);
  const ExprId picked = model_.expressions.intern(std::move(of_rows));
  const ExprId was_read = make_.global("was read", Type::Bool), are_few = make_.global("are few", Type::Bool);
  look.push_back(
      make_.assign(rows, model_[pick].rank == 1 ? picked : make_.fill(picked, std::array{make_.integer(1)})));
  look.push_back(make_.assign(are_few, make_.apply(Op::Less, {count, end_of(connection(), layout_.rows).count})));
  // The first time makes the array, and spares a read that never comes again the table of rows.
  before.push_back(make_.when(was_read, std::move(look), {make_.assign(was_read, make_.boolean(true))}));
  before.push_back(make_.when(are_few, std::move(few), std::move(all)));
  return make_.with_operand(pick, 0, array);
}

}  // namespace nnm::plan
