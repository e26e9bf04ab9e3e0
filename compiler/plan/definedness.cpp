#include "compiler/plan/definedness.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/model/usage.h"
#include "compiler/plan/composer.h"
#include "compiler/plan/queries.h"

namespace nnm::plan {
namespace {

using model::ArrayFunction;
using model::Reduction;

/// The failure that `or_failure` makes.
bool is_failure(const model::Model& model, const model::Expr& expr) {
  return expr.op == Op::Whole && model[expr.operands[0]].type == Type::Bool;
}

bool computes(const model::Expr& expr, std::initializer_list<ArrayFunction> functions) {
  return expr.op == Op::Compute && std::ranges::count(functions, static_cast<ArrayFunction>(expr.number)) > 0;
}

/// What a function needs, if only the runtime can tell whether it has that.
std::optional<std::string_view> hidden_need(ArrayFunction function) {
  switch (function) {
    case ArrayFunction::Solve: return "a finite, square matrix that is not singular";
    case ArrayFunction::Qr: return "a finite matrix with at least as many rows as columns";
    case ArrayFunction::Eigh: return "a finite, symmetric matrix";
    case ArrayFunction::Histogram: return "at least one bin, and finite limits in order";
    case ArrayFunction::SpikeCounts:
    case ArrayFunction::IntervalCv: return "a span of time in which the spikes were recorded";
    default: return std::nullopt;
  }
}

class Tests {
 public:
  explicit Tests(model::Model& model) : model_(model), pool_(model.expressions) {}

  ExprId operator()(ExprId id) {
    if (const auto found = known_.find(id); found != known_.end()) return found->second;
    return known_[id] = test(id);
  }

  model::Site blame() const { return {.span = span_, .subject = fmt::to_string(fmt::join(faults_, ", or "))}; }

 private:
  ExprId both(ExprId first, ExprId second) { return pool_.apply(Op::And, {first, second}); }
  ExprId has_length(ExprId array, int axis) {
    return pool_.apply(Op::Less, {pool_.integer(0), extent_of(model_, array, axis)});
  }
  void note(const model::Site& site, std::string fault) {
    if (faults_.empty()) span_ = site.span;
    if (std::ranges::count(faults_, fault) == 0) faults_.push_back(std::move(fault));
  }

  ExprId test(ExprId id) {
    const model::Expr& expr = model_[id];
    const ExprId always = pool_.boolean(true);
    if (is_choice(expr.op)) {
      const ExprId condition = expr.operands[0], known = (*this)(condition);
      if (model_[condition].rank > 0 || model::depends_on_element(model_, condition)) return known;
      const ExprId if_true = expr.op == Op::Or ? always : (*this)(expr.operands[1]);
      const ExprId if_false = expr.op == Op::And ? always : (*this)(expr.operands.back());
      return both(known, if_true == if_false ? if_true : pool_.apply(Op::Select, {condition, if_true, if_false}));
    }
    ExprId all = always;
    for (const ExprId operand : expr.operands) all = both(all, (*this)(operand));
    return model::depends_on_element(model_, id) ? all : both(all, test_operation(expr));
  }

  /// Its operands have values.
  ExprId test_operation(const model::Expr& expr) {
    if (is_failure(model_, expr)) {
      note(model_[expr.site()], model_[expr.site()].subject);
      return expr.operands[0];
    }
    if (expr.op == Op::Subscript && !model_[expr.site()].subject.empty()) return has_indices(expr);
    if (computes(expr, {ArrayFunction::Median})) return has_values(expr, *pool_.constant(expr.operands[1]));
    if (expr.op == Op::Reduce && std::ranges::count(std::array{Reduction::Sum, Reduction::Any, Reduction::All},
                                                    model_[expr.site()].reduction) == 0)
      return has_values(expr, expr.number);
    const auto need = expr.op == Op::Compute ? hidden_need(static_cast<ArrayFunction>(expr.number)) : std::nullopt;
    if (!need) return pool_.boolean(true);
    const model::Site& site = model_[expr.site()];
    note(site, fmt::format("`{}` needs {}", site.subject, *need));
    // Without a name to blame, the runtime gives an empty array where it would fail.
    model::Expr trial = expr;
    trial.id = static_cast<int64_t>(model_.add(model::Site{.span = site.span}));
    return has_length(pool_.intern(std::move(trial)), 0);
  }

  ExprId has_values(const model::Expr& reduction, double along) {
    const model::Site& site = model_[reduction.site()];
    note(site, fmt::format("`{}` needs at least one value", site.subject));
    ExprId all = pool_.boolean(true);
    for (int axis = 0; axis < model_[reduction.operands[0]].rank; ++axis)
      if (along < 0 || axis == along) all = both(all, has_length(reduction.operands[0], axis));
    return all;
  }

  ExprId has_indices(const model::Expr& subscript) {
    ExprId all = pool_.boolean(true);
    for (size_t place = 1; place < subscript.operands.size(); ++place) {
      const ExprId index = subscript.operands[place];
      if (model_[index].op == Op::Slice || model_[index].rank > 0) continue;
      note(model_[subscript.site()], "an index is outside " + model_[subscript.site()].subject);
      const ExprId length = extent_of(model_, subscript.operands[0], static_cast<int>(place) - 1);
      all = both(all, both(pool_.apply(Op::Less, {index, length}),
                           pool_.apply(Op::LessEqual, {pool_.apply(Op::Negate, {length}), index})));
    }
    return all;
  }

  model::Model& model_;
  model::Expressions& pool_;
  std::unordered_map<ExprId, ExprId> known_;
  Span span_;
  std::vector<std::string> faults_;
};

}  // namespace

bool has_doubtful_function(const model::Model& model, ExprId value) {
  return model.expressions.contains(value, [&](const model::Expr& part) {
    return is_failure(model, part) ||
           (part.op == Op::Compute && !computes(part, {ArrayFunction::Product, ArrayFunction::Table}));
  });
}

std::optional<Definedness> definedness(model::Model& model, ExprId value) {
  const auto has_effect = [](const model::Expr& part) {
    return part.op == Op::Draw || computes(part, {ArrayFunction::Host, ArrayFunction::Load});
  };
  if (model.expressions.contains(value, has_effect)) return std::nullopt;
  Tests tests(model);
  const ExprId holds = tests(value);
  return model.expressions.constant(holds) ? std::nullopt : std::optional(Definedness{holds, tests.blame()});
}

ExprId or_failure(model::Model& model, ExprId value, ExprId holds, model::SiteId blame) {
  model::Expressions& pool = model.expressions;
  const ExprId failure =
      pool.intern({.op = Op::Whole, .type = Type::Int, .id = static_cast<int64_t>(blame), .operands = {holds}});
  const Type type = model[value].type;
  return pool.apply(
      Op::Select,
      {holds, value, type == Type::Bool ? pool.apply(Op::Equal, {failure, failure}) : pool.convert(failure, type)});
}

}  // namespace nnm::plan
