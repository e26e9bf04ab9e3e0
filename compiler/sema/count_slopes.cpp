// A count of spikes is a whole number, but the sum of the spikes has a slope, and so has what is worked out from it.
#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/sema/learn.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;

namespace {

class CountSlopes {
 public:
  CountSlopes(model::Model& model, std::map<ExprId, ExprId> twins) : model_(model), twins_(std::move(twins)) {}

  void run() {
    while (add_twins()) slopes_.clear();
    model::for_each_protocol(model_, [&](model::Block& block) {
      model::expand_statements(
          block, [&](const model::Statement& statement, model::Block& out) { keep_twin(statement, out); });
    });
    model::Rewriter rewrite(model_, [&](ExprId id) -> std::optional<ExprId> {
      const model::Expr& expr = model_[id];
      if (expr.op == Op::Surrogate && model_[expr.operands[0]].op == Op::Convert) return id;
      return expr.op == Op::Convert && expr.type == Type::Real ? sloped(expr.operands[0]) : std::nullopt;
    });
    model::for_each_expression(model_, [&](ExprId& expr) { expr = rewrite(expr); });
  }

 private:
  ExprId as_real(ExprId whole) { return model_.expressions.convert(whole, Type::Real); }
  ExprId without_slope(ExprId whole) {
    return model_.expressions.apply(Op::Surrogate, {as_real(whole), model_.expressions.real(0)});
  }
  ExprId leaf_of(ExprId target) { return model_.value_of(model::assigned_variable(model_, target)); }

  /// Gives a real twin to each whole variable that is assigned a value with a slope. False if there are no more.
  bool add_twins() {
    std::set<ExprId> found;
    std::set<model::VariableId> given_by_calls;
    for (const model::Procedure& procedure : model_.procedures)
      given_by_calls.insert(procedure.parameters.begin(), procedure.parameters.end());
    model::for_each_statement(model::protocol(model_), [&](const model::Statement& statement) {
      if (const auto* call = std::get_if<model::Call>(&statement.node); call != nullptr && call->result)
        given_by_calls.insert(*call->result);
      if (const auto* assign = std::get_if<model::Assign>(&statement.node); assign != nullptr && sloped(assign->value))
        found.insert(leaf_of(assign->target));
    });
    const size_t known = twins_.size();
    for (const ExprId leaf : found) {
      model::Variable twin = model_[model_[leaf].variable()];
      if (twin.group || twins_.contains(leaf) || given_by_calls.contains(model_[leaf].variable())) continue;
      twin.type = Type::Real;
      twin.name = "slope of " + twin.name;
      if (twin.role != model::Variable::Role::Local) twin.role = model::Variable::Role::Internal;
      twins_[leaf] = model_.value_of(model_.add(std::move(twin)));
    }
    return twins_.size() > known;
  }

  void keep_twin(const model::Statement& statement, model::Block& out) {
    out.push_back(statement);
    const auto* assign = std::get_if<model::Assign>(&statement.node);
    if (assign == nullptr) return;
    const ExprId leaf = leaf_of(assign->target);
    if (!twins_.contains(leaf)) return;
    const ExprId twin = model::retarget(model_, assign->target, twins_[leaf]);
    if (const auto value = sloped(assign->value))
      out.insert(out.end() - 1, {statement.span, model::Assign{twin, *value}});
    else
      out.push_back({statement.span, model::Assign{twin, without_slope(assign->target)}});
  }

  /// The same number as a real with a slope, if it is whole and has one.
  std::optional<ExprId> sloped(ExprId id) {
    if (model_[id].type != Type::Int) return std::nullopt;
    if (const auto known = slopes_.find(id); known != slopes_.end()) return known->second;
    ExprId leaf = id;
    while (model_[leaf].op == Op::Over || model_[leaf].op == Op::Subscript) leaf = model_[leaf].operands[0];
    if (twins_.contains(leaf))
      return slopes_[id] =
                 model_.expressions.apply(Op::Surrogate, {as_real(id), model::retarget(model_, id, twins_[leaf])});
    model::Expr expr = model_[id];
    bool has_slope = false;
    for (ExprId& operand : numbers_of(expr)) {
      const auto with_slope = sloped(operand);
      has_slope |= with_slope.has_value();
      operand = with_slope.value_or(as_real(operand));
    }
    expr.type = Type::Real;
    return slopes_[id] = has_slope ? std::optional(model_.expressions.intern(std::move(expr))) : std::nullopt;
  }

  /// The operands that an operation would treat alike if they were real.
  std::span<ExprId> numbers_of(model::Expr& expr) const {
    const std::span<ExprId> all(expr.operands.data(), expr.operands.size());
    switch (expr.op) {
      case Op::Add:
      case Op::Subtract:
      case Op::Multiply:
      case Op::Negate:
      case Op::Power:
      case Op::Min:
      case Op::Max:
      case Op::Abs:
      case Op::Over:
      case Op::Stack:
      case Op::Concatenate:
      case Op::Transpose: return all;
      case Op::Select: return all.subspan(1);
      case Op::Subscript:
      case Op::Reshape:
      case Op::Fill: return all.first(1);
      case Op::Reduce: {
        const model::Reduction kind = model_[expr.site()].reduction;
        return all.first(kind == model::Reduction::Argmin || kind == model::Reduction::Argmax ? 0 : 1);
      }
      default: return {};
    }
  }

  model::Model& model_;
  std::map<ExprId, ExprId> twins_;
  std::map<ExprId, std::optional<ExprId>> slopes_;
};

}  // namespace

void give_counts_slopes(model::Model& model, std::map<ExprId, ExprId> sums) {
  CountSlopes(model, std::move(sums)).run();
}

}  // namespace nnm::sema
