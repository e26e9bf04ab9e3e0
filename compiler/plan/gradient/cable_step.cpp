#include "compiler/plan/gradient/cable_step.h"

#include <algorithm>

namespace nnm::plan {

Block cable_step(Composer& make, const Plan& plan) {
  model::Model& model = make.model;
  Block out;
  const auto pass = [&](GroupId group, Block body) {
    if (body.empty()) return;
    make.pass(group, std::move(body), out);
    std::get<NeuronPass>(make.plan.operations.back()).skips_forks = true;
  };
  for (const auto& [cells, own] : plan.populations) {
    const model::Cable* cable = model[cells].cable();
    if (cable == nullptr) continue;
    make.span = model[cells].span;
    const GroupId nodes = cable->patches.front();
    // The forks' sums stay 0, as only a solve's own copies are changed.
    const auto cleared = [&](VariableId sum) { return make.assign(model.value_of(sum), make.real(0)); };
    make.pass(nodes, {cleared(cable->diagonal), cleared(cable->right)}, out);
    for (const GroupId patch : cable->patches) pass(patch, plan.populations.at(patch).currents);
    pass(cells, own.currents);

    const ExprId solution = make.field(nodes, "solution", Type::Real), voltage = model.value_of(cable->voltage);
    out.push_back(make.perform(
        SolveCable{cells, cable->right, make.id(solution), make.id(make.field(nodes, "scratch", Type::Real))}));
    const ExprId beyond = make.apply(Op::MultiplyAdd, {solution, make.real(2), make.apply(Op::Negate, {voltage})});
    make.pass(nodes, {make.assign(voltage, cable->is_second_order ? beyond : solution)}, out);

    pass(cells, own.states);
    std::for_each(cable->patches.rbegin(), cable->patches.rend(), [&](GroupId patch) {
      Block code = plan.populations.at(patch).states;
      append(code, plan.populations.at(patch).step);
      pass(patch, std::move(code));
    });
  }
  return out;
}

/// The matrix is symmetric, so the adjoint of the right side comes from the same solve.
void reverse_solve(Adjoints& adjoints, const SolveCable& solve, Block& out) {
  if (!adjoints.is_active(solve.solution)) return;
  Composer& make = adjoints.make;
  model::Model& model = make.model;
  const model::Cable& cable = *model[solve.cells].cable();
  const GroupId nodes = cable.patches.front();
  const ExprId solution = model.value_of(solve.solution), response = adjoints.of(solution);
  out.push_back(make.perform(SolveCable{solve.cells, make.id(response), make.id(response), solve.scratch}));

  const auto across_link = [&](ExprId own) {
    return make.apply(Op::Subtract, {own, model.at(nodes, own, model.value_of(cable.parent))});
  };
  Block body;
  const auto add = [&](VariableId variable, Op sign, ExprId a, ExprId b) {
    if (!adjoints.is_active(variable)) return;
    const ExprId adjoint = adjoints.of(model.value_of(variable));
    body.push_back(make.assign(adjoint, make.apply(sign, {adjoint, make.apply(Op::Multiply, {a, b})})));
  };
  add(solve.right, Op::Add, response, make.real(1));
  add(cable.diagonal, Op::Subtract, response, solution);
  add(cable.axial, Op::Subtract, across_link(response), across_link(solution));
  make.pass(nodes, std::move(body), out);
  make.pass(nodes, {make.assign(response, make.real(0))}, out);
}

}  // namespace nnm::plan
