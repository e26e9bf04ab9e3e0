// The arrays that the runtime gives: the results of its functions, recorded spikes, and static synapses' variables.
#include "compiler/lower/device/device.h"

namespace nnm::lower {

using kernel::Type;
using model::ExprId;
using model::Op;
using runtime::Operand;
using runtime::Service;

Shape Evaluator::compute(const model::Expr& expr) {
  const model::Site& site = model[expr.site()];
  runtime::Computation info{.function = static_cast<runtime::ArrayFunction>(expr.number),
                            .site = out.linker.site(site.span),
                            .subject = site.subject,
                            .result = temporary(expr.type, expr.rank),
                            .table = site.table};
  if (!out.can_call()) {
    out.require(out.constant(Type::Bool, 0), site.span, "misplaced",
                literal("`" + site.subject +
                        "` works on whole arrays, so it cannot be computed here; give it to a `let` first"));
    return stored_shape(info.result);
  }
  if (out.is_for_device && info.function == runtime::ArrayFunction::Product) {
    multiply_on_device(*this, expr, info.result);
    return stored_shape(info.result);
  }
  for (const ExprId argument : expr.operands) {
    const Operand view = info.arguments.emplace_back(out.linker.new_operand(model::Type::Real, model[argument].rank));
    const Shape array = view.rank > 0 ? materialise(argument) : Shape{};
    out.write(view.slot, array.data ? *array.data : scalar(argument));
    out.write_extents(view, array.extents);
  }
  auto& computations = out.linker.program.computations;
  computations.push_back(info);
  out.service(Service::Compute, {out.integer(std::ssize(computations) - 1)});
  return stored_shape(info.result);
}

Values Evaluator::fetched_extents(const model::Expr& expr) {
  if (expr.op != Op::Over)
    return {out.service(Service::SpikeCount, {out.integer(out.linker.index_of(expr.group()))}, Type::I64)};
  const model::Connection& connection = *model[expr.group()].connection();
  if (connection.is_matrix) return {scalar(connection.target.count), scalar(connection.source.count)};
  return {size_of(expr.group())};
}

Shape Evaluator::fetch(const model::Expr& expr) {
  const Value group = out.integer(out.linker.index_of(expr.group()));
  if (expr.op != Op::Over) {
    const Value wants_times = out.integer(expr.op == Op::SpikeTimes ? 1 : 0);
    return {fetched_extents(expr), out.service(Service::ReadSpikes, {group, wants_times}, Type::Pointer)};
  }
  const Value field = out.integer(static_cast<int64_t>(synapse_field(model, expr)));
  return {fetched_extents(expr), out.service(Service::ReadSynapses, {group, field}, Type::Pointer)};
}

runtime::SynapseField synapse_field(const model::Model& model, const model::Expr& over) {
  const model::Expr& part = model[over.operands[0]];
  if (part.op != Op::Own) return part.op == Op::Pre ? runtime::SynapseField::Pre : runtime::SynapseField::Post;
  return part.variable() == model[over.group()].connection()->weight ? runtime::SynapseField::Weight
                                                                     : runtime::SynapseField::Delay;
}

}  // namespace nnm::lower
