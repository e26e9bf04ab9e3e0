// The adjoints of the expressions of statements, which work on whole arrays.
#include <algorithm>

#include "compiler/model/copies.h"
#include "compiler/model/rewrite.h"
#include "compiler/plan/gradient/adjoints.h"

namespace nnm::plan {
namespace {

using model::Reduction;
using Extents = std::vector<ExprId>;

Extents extents_of(model::Model& model, ExprId array) {
  Extents extents;
  for (int axis = 0; axis < model[array].rank; ++axis) extents.push_back(extent_of(model, array, axis));
  return extents;
}

/// Each operation gathers its adjoint in a variable, and is passed on once all that use it have added to that.
class Propagation {
 public:
  Propagation(Adjoints& adjoints, Block& out)
      : adjoints_(adjoints), make_(adjoints.make), model_(make_.model), out_(out), stored_(model_, [this](ExprId id) {
          return store(id);
        }) {}

  void run(ExprId root, ExprId seed) {
    add(root, seed, false);
    // An operand's id is below its user's.
    while (!pending_.empty()) {
      const auto last = pending_.extract(std::prev(pending_.end()));
      pass_on(last.key(), last.mapped());
    }
  }

 private:
  struct Sink {
    ExprId adjoint{};
    bool is_conditional = true;
  };

  /// Whether only the branch that is taken may be evaluated.
  bool is_lazy_choice(ExprId id) const {
    const model::Expr& expr = model_[id];
    const auto is_costly = [](const model::Expr& part) { return part.op > Op::Draw; };
    return expr.op == Op::Select && model_[expr.operands[0]].rank == 0 &&
           (model_.expressions.contains(expr.operands[1], is_costly) ||
            model_.expressions.contains(expr.operands[2], is_costly));
  }

  /// A product or a reduction is worked out once, however many adjoints mention it.
  std::optional<ExprId> store(ExprId id) {
    const model::Expr& expr = model_[id];
    if (expr.op == Op::Over || is_lazy_choice(id)) return id;
    if (expr.op != Op::Reduce && expr.op != Op::Compute) return std::nullopt;
    const ExprId value = make_.global("value", expr.type, expr.rank);
    const ExprId computed = stored_.below(id);
    out_.push_back(make_.assign(value, computed));
    return value;
  }

  ExprId sink(ExprId id, bool is_conditional) {
    const model::Expr& expr = model_[id];
    if (expr.op == Op::Read || expr.op == Op::Own) return adjoints_.of(id);
    if (expr.op == Op::Subscript) {
      auto operands = expr.operands;
      for (size_t place = 0; place < operands.size(); ++place)
        operands[place] = place == 0 ? sink(operands[0], is_conditional) : stored_(operands[place]);
      return model_.expressions.rebuild(id, {operands.data(), operands.size()});
    }
    if (expr.op == Op::Over) {
      const model::Expr& member = model_[expr.operands[0]];
      const model::Expr& leaf = member.op == Op::At ? model_[member.operands[0]] : member;
      if (leaf.op == Op::Own && model_[leaf.variable()].varies_by_element &&
          model_[leaf.variable()].group == (member.op == Op::At ? member.group() : expr.group()))
        return adjoints_.of(id);
    }
    const auto [entry, is_new] = pending_.try_emplace(id);
    Sink& found = entry->second;
    found.is_conditional &= is_conditional;
    if (!is_new) return found.adjoint;
    if (expr.op == Op::Over) {
      const ExprId field = make_.field(expr.group(), "adjoint", Type::Real);
      model_[make_.id(field)].varies_by_copy = model::spans_copies(model_, expr);
      found.adjoint = model_.expressions.rebuild(id, {&field, 1});
    } else {
      found.adjoint = make_.global("adjoint", Type::Real, expr.rank);
    }
    const ExprId zeros = expr.op == Op::Over ? make_.real(0) : stored_(adjoints_.zeros_like(id));
    out_.push_back(make_.assign(found.adjoint, zeros));
    return found.adjoint;
  }

  void add(ExprId id, ExprId amount, bool is_conditional) {
    if (!adjoints_.is_active(id)) return;
    if (model_[id].rank == 0 && model_[amount].rank > 0) amount = make_.reduce(Reduction::Sum, amount);
    adjoints_.require_repeatable(amount);
    const ExprId target = sink(id, is_conditional);
    amount = model_[amount].op == Op::Reduce ? stored_.below(amount) : stored_(amount);
    out_.push_back(model_[target].operands.empty() && model_[target].rank == 0
                       ? make_.assign(target, make_.apply(Op::Add, {target, amount}))
                       : make_.perform(Accumulate{target, amount}));
  }

  ExprId like(const model::Expr& original, Op op, std::span<const ExprId> operands, size_t rank) {
    model::Expr expr{.op = op, .rank = static_cast<uint8_t>(rank), .id = original.id, .number = original.number};
    expr.operands.assign(operands.begin(), operands.end());
    return model_.expressions.intern(std::move(expr));
  }

  ExprId reshape(ExprId array, Extents extents) {
    extents.insert(extents.begin(), array);
    return like({.id = static_cast<int64_t>(model_.add(model::Site{make_.span}))}, Op::Reshape, extents,
                extents.size() - 1);
  }

  ExprId transpose(ExprId array) { return like({}, Op::Transpose, {&array, 1}, model_[array].rank); }

  void pass_on(ExprId id, const Sink& own) {
    const model::Expr& expr = model_[id];
    const ExprId adjoint = own.adjoint;
    const auto give = [&](size_t operand, ExprId amount) { add(expr.operands[operand], amount, own.is_conditional); };
    if (is_lazy_choice(id)) {
      std::array<Block, 2> branches;
      for (const size_t branch : {0, 1}) adjoints_.propagate(expr.operands[branch + 1], adjoint, branches.at(branch));
      out_.push_back(make_.when(expr.operands[0], std::move(branches[0]), std::move(branches[1])));
    } else if (model::is_elementwise(expr.op)) {
      for (const auto& [operand, amount, is_conditional] : adjoints_.shares(id, adjoint, own.is_conditional))
        add(operand, amount, is_conditional);
    } else if (expr.op == Op::Over) {
      adjoints_.reverse_over(expr.group(), expr.operands[0], model_[adjoint].operands[0], out_);
    } else if (expr.op == Op::Fill) {
      give(0, adjoint);
    } else if (expr.op == Op::Reshape) {
      give(0, model_[expr.operands[0]].rank == 0 ? adjoint : reshape(adjoint, extents_of(model_, expr.operands[0])));
    } else if (expr.op == Op::Transpose) {
      give(0, transpose(adjoint));
    } else if (expr.op == Op::Stack) {
      for (size_t row = 0; row < expr.operands.size(); ++row)
        give(row, make_.element(adjoint, {make_.integer(static_cast<int64_t>(row))}));
    } else if (expr.op == Op::Concatenate) {
      ExprId start = make_.integer(0);
      for (size_t part = 0; part < expr.operands.size(); ++part) {
        const ExprId stop = make_.apply(Op::Add, {start, extents_of(model_, expr.operands[part])[0]});
        give(part, make_.element(adjoint, {make_.slice(std::exchange(start, stop), stop, make_.integer(1))}));
      }
    } else if (expr.op == Op::Reduce) {
      give(0, of_reduction(id, adjoint));
    } else if (expr.op == Op::Compute &&
               static_cast<model::ArrayFunction>(expr.number) == model::ArrayFunction::Product) {
      for (const size_t side : {0, 1}) give(side, of_factor(expr, side, adjoint));
    } else {
      const model::Site& site = model_[expr.site()];
      adjoints_.refuse(site.span, expr.op == Op::Compute ? "`" + site.subject + "`" : "this array");
    }
  }

  ExprId of_reduction(ExprId id, ExprId adjoint) {
    const model::Expr& expr = model_[id];
    const ExprId values = expr.operands[0];
    const Extents extents = extents_of(model_, values);
    Extents kept = extents;
    ExprId count = make_.integer(1);
    for (size_t axis = 0; axis < kept.size(); ++axis)
      if (expr.number < 0 || static_cast<size_t>(expr.number) == axis)
        count = make_.apply(Op::Multiply, {count, std::exchange(kept[axis], make_.integer(1))});
    const auto spread = [&](ExprId reduced) { return expr.rank == 0 ? reduced : reshape(reduced, kept); };
    const auto reduced_by = [&](Reduction reduction, ExprId array) {
      const model::SiteId site = model_.add(model::Site{.span = make_.span, .reduction = reduction});
      return spread(
          like({.id = static_cast<int64_t>(site), .number = expr.number}, Op::Reduce, {&array, 1}, expr.rank));
    };
    const ExprId whole = make_.fill(spread(adjoint), extents);
    const ExprId even = make_.apply(Op::Divide, {whole, make_.as_real(count)});
    switch (model_[expr.site()].reduction) {
      case Reduction::Sum: return whole;
      case Reduction::Mean: return even;
      case Reduction::Std:
        return make_.apply(
            Op::Multiply,
            {even, make_.apply(Op::Divide, {make_.apply(Op::Subtract, {values, reduced_by(Reduction::Mean, values)}),
                                            spread(id)})});
      default: {
        // Equal extremes share it.
        const ExprId is_extreme = make_.as_real(make_.apply(Op::Equal, {values, spread(id)}));
        return make_.apply(Op::Multiply,
                           {whole, make_.apply(Op::Divide, {is_extreme, reduced_by(Reduction::Sum, is_extreme)})});
      }
    }
  }

  ExprId of_factor(const model::Expr& product, size_t side, ExprId adjoint) {
    const ExprId other = product.operands[1 - side];
    const auto times = [&](ExprId left, ExprId right) {
      return like(product, Op::Compute, std::array{left, right}, model_[left].rank + model_[right].rank - 2);
    };
    const auto outer = [&](ExprId left, ExprId right) {
      return make_.apply(Op::Multiply, {reshape(left, {extents_of(model_, left)[0], make_.integer(1)}), right});
    };
    if (model_[other].rank == 1) return side == 0 ? outer(adjoint, other) : outer(other, adjoint);
    if (product.rank == 1) return side == 0 ? times(other, adjoint) : times(adjoint, other);
    return side == 0 ? times(adjoint, transpose(other)) : times(transpose(other), adjoint);
  }

  Adjoints& adjoints_;
  Composer& make_;
  model::Model& model_;
  Block& out_;
  model::Rewriter stored_;
  std::map<ExprId, Sink> pending_;
};

}  // namespace

void Adjoints::propagate(ExprId expr, ExprId seed, Block& out) { Propagation(*this, out).run(expr, seed); }

ExprId Adjoints::zeros_like(ExprId array) {
  return make.model[array].rank == 0 ? make.real(0) : make.fill(make.real(0), extents_of(make.model, array));
}

}  // namespace nnm::plan
