#include <limits>

#include "compiler/sema/arrays.h"
#include "compiler/sema/builtins.h"
#include "compiler/sema/expressions.h"

namespace nnm::sema {

using model::Distribution;
using model::ExprId;
using model::Op;
using model::Type;
using Renewal = model::Site::Renewal;

namespace {

/// Checks a distribution's parameters, appends them to `operands`, and gives the measure of its values.
Measure take_parameters(Arguments& in, Distribution distribution, size_t count, std::vector<ExprId>& operands) {
  Context& context = in.context;
  std::vector<Operand> scaled;
  for (size_t position = 0; position < count; ++position) {
    const bool has_unit = distribution == Distribution::Uniform || distribution == Distribution::Normal ||
                          distribution == Distribution::Exponential ||
                          (distribution == Distribution::Gamma && position == 1);
    if (has_unit) scaled.push_back(in[position]);
    if (has_unit && distribution != Distribution::Uniform && position + 1 == count)
      refuse_celsius_as_amount(context, in[position]);
    if (const double value = context.model.expressions.constant(in[position].expr).value_or(0);
        distribution == Distribution::Bernoulli && (value < 0 || value > 1))
      throw Reported(context.error(in[position].span, "bad-distribution",
                                   "this draw needs a probability from 0 to 1, not {}", value));
    if (distribution == Distribution::Randint)
      operands.push_back(as_whole(context, in[position], "an argument of `randint`"));
    else
      operands.push_back(has_unit ? as_real(context, in[position]) : in.plain(position));
  }
  return scaled.empty() ? Measure{} : common_measure(context, scaled, fmt::format("`{}` cannot take", in.callee));
}

Quantity evaluate_draw(Arguments& in, Distribution distribution, size_t count) {
  Context& context = in.context;
  context.time(in.span);  // The seed must be set first.
  const model::SiteId site = context.random_site(in.span, in.scope.place.stream);
  std::vector<ExprId> operands;
  const Measure measure = take_parameters(in, distribution, count, operands);
  const size_t low = count;
  const size_t high = count + 1;
  const size_t shape = count + 2;
  if (in.has(low) || in.has(high)) {
    context.model[site].bounded = true;
    for (const size_t bound : {low, high}) {
      constexpr double infinity = std::numeric_limits<double>::infinity();
      if (in.has(bound)) require_measure(context, in[bound], {bound == low ? "`low`" : "`high`", measure});
      operands.push_back(in.has(bound) ? as_real(context, in[bound])
                                       : context.real(bound == low ? -infinity : infinity));
    }
  }
  if (in.has(shape)) {
    const std::vector<ExprId> extents = as_shape(context, in[shape]);
    for (size_t position = 0; position < shape; ++position)
      if (in.has(position))
        require_rank(context, in[position], static_cast<int>(extents.size()), "with this shape, an argument");
    operands[0] = fill(context, operands[0], extents, site);
  }
  context.model[site].subject = in.callee;
  return {draw(context, site, distribution, renewal_at(in.scope.place.kind), operands), measure};
}

Builtin distribution(std::string_view name, Distribution kind, std::vector<std::string> parameters) {
  const size_t count = parameters.size();
  parameters.insert(parameters.end(), {"low", "high", "shape"});
  return {name, parameters, count, count, [=](Arguments& in) { return evaluate_draw(in, kind, count); }};
}

}  // namespace

Renewal renewal_at(Place::Kind kind) {
  if (kind == Place::Kind::Declaration) return Renewal::Never;
  return kind == Place::Kind::Equation ? Renewal::EachStep : Renewal::EachExecution;
}

ExprId draw(Context& context, model::SiteId site, Distribution distribution, Renewal renewal,
            std::span<const ExprId> operands) {
  context.model[site].distribution = distribution;
  context.model[site].renewal = renewal;
  Type type = distribution == Distribution::Randint ? Type::Int : Type::Real;
  if (distribution == Distribution::Bernoulli) type = Type::Bool;
  return context.node(Op::Draw, type, 0, operands, static_cast<int64_t>(site));
}

const std::vector<Builtin>& random_builtins() {
  static const std::vector<Builtin> builtins{
      distribution("uniform", Distribution::Uniform, {"a", "b"}),
      distribution("normal", Distribution::Normal, {"mean", "sd"}),
      distribution("lognormal", Distribution::Lognormal, {"mu", "sigma"}),
      distribution("exponential", Distribution::Exponential, {"mean"}),
      distribution("gamma", Distribution::Gamma, {"k", "scale"}),
      distribution("bernoulli", Distribution::Bernoulli, {"p"}),
      distribution("poisson", Distribution::Poisson, {"mean"}),
      distribution("randint", Distribution::Randint, {"a", "b"}),
  };
  return builtins;
}

}  // namespace nnm::sema
