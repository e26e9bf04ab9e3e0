// Order, counts, and measures of spike trains.
#include "compiler/sema/access.h"
#include "compiler/sema/arrays.h"
#include "compiler/sema/builtins.h"
#include "compiler/sema/expressions.h"

namespace nnm::sema {

using model::ArrayFunction;
using model::ExprId;
using model::Op;
using model::Reduction;
using model::Type;

namespace {

model::SiteId site_of(Arguments& in) { return in.context.site(in.span, std::string(in.callee)); }

/// Without an axis, as in NumPy, sorting takes the last one and the other functions take all the elements in turn.
Quantity along_axis(Arguments& in, ArrayFunction function) {
  Context& context = in.context;
  Operand array = array_argument(in, 0);
  const bool sorts = function == ArrayFunction::Sort || function == ArrayFunction::Argsort;
  if (!in.has(1) && !sorts && context.model[array.expr].rank > 1)
    array.expr = reshape(context, array.expr, std::array{element_count(context, array.expr)}, site_of(in));
  const int rank = context.model[array.expr].rank;
  const int axis = in.has(1) ? axis_argument(in, 1, rank) : rank - 1;
  const bool gives_places = function == ArrayFunction::Argsort;
  const ExprId result = compute(context, function, gives_places ? Type::Int : Type::Real, rank,
                                {array.expr, context.real(axis)}, site_of(in));
  return {function == ArrayFunction::Median ? pick_along(context, result, axis, 0, in.span) : result,
          gives_places ? Measure{} : array.measure};
}

Builtin along_axis(std::string_view name, ArrayFunction function) {
  return {name, {"array", "axis"}, 1, 1, [function](Arguments& in) { return along_axis(in, function); }};
}

Quantity variance(Arguments& in) {
  const Operand deviation{reduce(in, Reduction::Std, 1), in.span};
  return combine(in.context, ast::BinaryOperator::Multiply, deviation, deviation);
}

Quantity histogram(Arguments& in) {
  Context& context = in.context;
  const Operand array = array_argument(in, 0);
  require_rank(context, in[1], 0, "the number of bins");
  const auto limit = [&](size_t position, Reduction otherwise) {
    if (!in.has(position)) return reduce(context, otherwise, as_real(context, array), -1, Type::Real, site_of(in));
    require_rank(context, in[position], 0, "a limit");
    require_measure(context, in[position], {"a limit", array.measure});
    return in[position].expr;
  };
  return {compute(
      context, ArrayFunction::Histogram, Type::Int, 1,
      {array.expr, as_whole(context, in[1], "the number of bins"), limit(2, Reduction::Min), limit(3, Reduction::Max)},
      site_of(in))};
}

Quantity nonzero(Arguments& in) {
  return {compute(in.context, ArrayFunction::Nonzero, Type::Int, 1, {array_argument(in, 0, 1).expr}, site_of(in))};
}

/// The arguments of a function of recorded spikes: the spikes, and times that may be left out.
class SpikeArguments {
 public:
  explicit SpikeArguments(Arguments& in) : in_(in), context_(in.context) {
    const auto* spikes = std::get_if<Spikes>(&in.at(0).value);
    if (spikes == nullptr)
      throw Reported(context_
                         .error(in.at(0).span, "wrong-kind", "`{}` needs spikes, but {} is {}", in.callee,
                                context_.quote(in.at(0).span), kind_of(in.at(0).value))
                         .help("pass `cells.spikes`, and record them"));
    neurons_ = spikes->neurons;
    if (context_.model.copies && !neurons_.picks.empty())
      context_.refuse_unimplemented(in.at(0).span, "measures of the spikes of part of a population that has copies");
    context_.spike_reads.emplace_back(neurons_.group,
                                      context_.expanding.empty() ? in.at(0).span : context_.outermost_call);
  }

  ExprId time(size_t position, ExprId otherwise) const {
    if (!in_.has(position)) return otherwise;
    require_rank(context_, in_[position], 0, "a time");
    require_measure(context_, in_[position], {"a time", context_.time(in_.span)});
    return as_real(context_, in_[position]);
  }
  ExprId since() const { return recorded_since(context_, neurons_, in_.span); }
  ExprId start() const { return time(1, since()); }
  ExprId stop() const { return time(2, context_.node(Op::Time, Type::Real, 0)); }

  /// The function's row for each of the chosen neurons.
  ExprId measure(ArrayFunction function, Type type, int rank, ExprId window) const {
    const model::GroupId group = neurons_.group;
    ExprId size = context_.node(Op::Size, Type::Int, 0, {}, group);
    if (const auto& copies = context_.model.copies) size = context_.apply(Op::Multiply, {size, copies->most});
    const ExprId result = compute(context_, function, type, rank,
                                  {context_.node(Op::SpikeTimes, Type::Real, 1, {}, group),
                                   context_.node(Op::SpikeIndices, Type::Real, 1, {}, group), size, start(), stop(),
                                   window, since(), context_.node(Op::Time, Type::Real, 0)},
                                  site_of(in_));
    return rows_of(context_, neurons_, result);
  }

 private:
  Arguments& in_;
  Context& context_;
  Neurons neurons_;
};

Quantity spike_counts(Arguments& in) {
  Context& context = in.context;
  const SpikeArguments given(in);
  const ExprId window = given.time(3, context.apply(Op::Subtract, {given.stop(), given.start()}));
  const ExprId counts = given.measure(ArrayFunction::SpikeCounts, Type::Int, 2, window);
  return {in.has(3) ? counts : pick_along(context, counts, context.model[counts].rank - 1, 0, in.span)};
}

Quantity isi_cv(Arguments& in) {
  Context& context = in.context;
  const ExprId all = SpikeArguments(in).measure(ArrayFunction::IntervalCv, Type::Real, 1, context.real(0));
  if (context.model[all].rank != 1) return {all};
  return {subscript(context, all, std::array{context.apply(Op::Equal, {all, all})}, context.site(in.span))};
}

}  // namespace

std::vector<Builtin> statistics_builtins() {
  return {
      along_axis("sort", ArrayFunction::Sort),
      along_axis("argsort", ArrayFunction::Argsort),
      along_axis("cumsum", ArrayFunction::Cumsum),
      along_axis("median", ArrayFunction::Median),
      {"variance", {"array", "axis"}, 1, 1, variance},
      {"histogram", {"array", "bins", "low", "high"}, 2, 4, histogram},
      {"nonzero", {"array"}, 1, 1, nonzero},
      {"spike_counts", {"spikes", "start", "stop", "window"}, 1, 3, spike_counts},
      {"isi_cv", {"spikes", "start", "stop"}, 1, 3, isi_cv},
  };
}

}  // namespace nnm::sema
