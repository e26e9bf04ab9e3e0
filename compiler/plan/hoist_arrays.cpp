#include "compiler/plan/hoist_arrays.h"

#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/hoister.h"

namespace nnm::plan {

using model::ExprId;
using model::Op;

namespace {

class ArrayHoister : public Hoister {
 public:
  ArrayHoister(model::Model& model, Span span, bool is_evaluated_once, bool is_all_used)
      : Hoister(model), span_(span), is_evaluated_once_(is_evaluated_once), is_all_used_(is_all_used) {}

 private:
  bool is_unknown_yet(const model::Expr& part) const {
    return (part.op == Op::Draw && part.rank == 0) ||
           (part.op == Op::Size && model_[part.group()].connection() != nullptr);
  }

  bool should_hoist(ExprId id) const override {
    return (needs_runtime(model_, model_[id]) || picks_computed_number(model_[id])) &&
           !model::depends_on_element(model_, id) &&
           !model_.expressions.contains(id, [&](const model::Expr& part) { return is_unknown_yet(part); }) &&
           (is_evaluated_once_ || !model::changes_while_running(model_, id));
  }

  ExprId keep(ExprId value, model::Block& before, bool /*is_guarded*/) override {
    const ExprId global = model_.value_of(model_.add(model::Variable{.name = "precomputed",
                                                                     .span = span_,
                                                                     .role = model::Variable::Role::Internal,
                                                                     .type = model_[value].type,
                                                                     .rank = model_[value].rank}));
    before.push_back({span_, model::Assign{global, value}});
    return global;
  }

  bool may_fail_needlessly(ExprId /*value*/) const override { return !is_all_used_; }

  bool is_settled(const model::Expr& part) const override {
    // A connection's own variables have no values until it is made.
    if (part.op == Op::Own && is_evaluated_once_) return false;
    if (part.op == Op::Own || part.op == Op::Read) return !model_[part.variable()].changes_while_running;
    return part.rank == 0 && !is_unknown_yet(part) && part.op != Op::Step && part.op != Op::Time;
  }

  Span span_;
  bool is_evaluated_once_, is_all_used_;
};

}  // namespace

bool needs_runtime(const model::Model& model, const model::Expr& expr) {
  if (expr.op == Op::Over) return model[expr.group()].connection() != nullptr;
  return expr.op == Op::Reduce || expr.op == Op::Stack || expr.op == Op::SpikeTimes || expr.op == Op::SpikeIndices ||
         expr.op == Op::Compute;
}

ExprId hoist_arrays(model::Model& model, ExprId expr, Span span, model::Block& before, bool is_evaluated_once) {
  // A check at the place of use would keep a coefficient within the step. A connection may have no synapses.
  const bool is_all_used = !is_evaluated_once && !model::mentions(model, expr, {Op::Select, Op::And, Op::Or});
  return ArrayHoister(model, span, is_evaluated_once, is_all_used).hoist(expr, before);
}

void hoist_arrays(model::Model& model, model::Block& code, Span span, model::Block& before) {
  ArrayHoister(model, span, false, false).hoist(code, before);
}

}  // namespace nnm::plan
