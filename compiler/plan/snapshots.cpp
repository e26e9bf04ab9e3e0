// Code that runs for many elements reads copies of whatever belongs to others, or takes a whole array to compute.
#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/hoist_arrays.h"
#include "compiler/plan/hoister.h"
#include "compiler/plan/network.h"

namespace nnm::plan {
namespace {

class Snapshots : public Hoister {
 public:
  /// `is_same_step` says whether the copies are made at the time that the code runs at.
  Snapshots(Network& network, Copied copied, bool is_same_step)
      : Hoister(network.make.model),
        network_(network),
        make_(network.make),
        copied_(copied),
        is_same_step_(is_same_step) {}

 private:
  bool is_of_neurons(const model::Expr& expr) const {
    return expr.op == Op::Over && model_[expr.group()].population() != nullptr;
  }

  bool should_hoist(ExprId id) const override {
    const model::Expr& expr = model_[id];
    const bool is_scalar_read = expr.op == Op::Subscript && expr.rank == 0 && model_[expr.operands[0]].op == Op::Over &&
                                model_[expr.operands[1]].op == Op::Constant;
    const bool is_whole =
        expr.op == Op::Over || is_scalar_read || picks_computed_number(expr) || needs_runtime(model_, expr);
    if (!is_whole || model::depends_on_element(model_, id) ||
        model::mentions(make_.model, id, {Op::SynapseSum}) != network_.is_read_of_synapses(id))
      return false;
    const bool is_stored = is_of_neurons(expr) && model_[expr.operands[0]].operands.empty();
    return !is_stored || copied_ == Copied::All ||
           (copied_ == Copied::Changing && model::changes_while_running(model_, id));
  }

  ExprId keep(ExprId value, Block& before, bool is_guarded) override {
    const model::Expr& expr = model_[value];
    if (model_.copies && is_of_neurons(expr)) return store_in_field(network_, value, before);
    const ExprId copy = make_.global("snapshot", expr.type, expr.rank);
    network_.add_statement(make_.assign(copy, value), before);
    // A load by a neuron's own index is not checked, and may be hoisted out of its branch, so it must find an array.
    if (is_guarded && is_of_neurons(expr) && expr.rank == 1)
      model_.initialise.push_back(
          make_.assign(copy, make_.fill(make_.zero(expr.type), std::array{make_.size_of(expr.group())})));
    return copy;
  }

  bool is_settled(const model::Expr& part) const override {
    if (part.op == Op::Own) return !model_[part.variable()].changes_while_running && copied_ != Copied::All;
    return part.rank == 0 && !may_vary_by_copy(model_, part) &&
           (is_same_step_ || (part.op != Op::Step && part.op != Op::Time));
  }

  void complete(const Block& code, Block& before) override { network_.fresh.ensure(code, before); }

  Network& network_;
  Composer& make_;
  Copied copied_;
  bool is_same_step_;
};

}  // namespace

void Network::snapshot(Block& code, Block& before, Copied copied) {
  Snapshots(*this, copied, &before != &at_start_).hoist(code, before);
}

ExprId Network::snapshot(ExprId value, Block& before, Copied copied) {
  Block code{make.when(value, {})};
  snapshot(code, before, copied);
  return std::get<model::If>(code.front().node).condition;
}

void Network::keep_what_is_read(std::span<ExprId* const> roots, Block& before) {
  Block code;
  for (const ExprId* root : roots) code.push_back(make.when(*root, {}));
  snapshot(code, before);
  for (size_t index = 0; index < roots.size(); ++index) *roots[index] = std::get<model::If>(code[index].node).condition;
}

void Network::snapshot_equations(std::vector<model::Equation>& equations, Block& before) {
  std::vector<ExprId*> roots;
  for (model::Equation& equation : equations) roots.push_back(&equation.derivative);
  keep_what_is_read(roots, before);
}

}  // namespace nnm::plan
