// A step of cells with compartments, one block of cells at a time: sum the currents, solve the tree for the new
// voltages, then take the channels' states on at those voltages.
#include "compiler/lower/cable_kernel.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/lower/element_code.h"
#include "compiler/lower/network.h"
#include "compiler/model/traverse.h"
#include "compiler/plan/composer.h"

namespace nnm::lower {

using kernel::Type;
using model::GroupId;
using model::Op;
using model::VariableId;

namespace {

model::Block after_solving(const Linker& linker, GroupId group) {
  const plan::PopulationPlan& plan = linker.plan.populations.at(group);
  model::Block code = plan.states;
  if (linker.model[group].patch() != nullptr) plan::append(code, plan.step);
  return code;
}

/// Fields of the nodes. The first two are used up, and the last may be the second.
struct Equations {
  VariableId diagonal, right, solution;
};

/// Gaussian elimination from the leaves in, which fills nothing (Hines 1984), for one cell of the block that starts at
/// `first`. What a subtree adds to its parent is written as two conductances in series, so that nothing cancels however
/// short the segments are.
void solve_tree(Evaluator& values, const model::Cable& cable, const Equations& of, Value first, Value lane,
                const std::function<void(Value node, Value value, bool is_root)>& on_solved) {
  Writer& out = values.out;
  const Value nodes = values.scalar(values.model[cable.patches.front()].patch()->length);
  const auto place = [&](model::ExprId table, Value turn) {
    return (first * nodes + values.element(table, {}, {turn}) * cable.block) + lane;
  };
  const auto field = [&](VariableId variable) { return out.field(out.linker.slot_of(variable)); };
  const auto load = [&](VariableId variable, Value at) {
    return out.load(out.linker.storage_type(variable), field(variable), at);
  };
  const auto store = [&](VariableId variable, Value at, Value value) { out.store(field(variable), at, value); };
  const Value last = nodes - 1;
  values.count(last, [&](Value turn) {
    const Value node = place(cable.order, turn), parent = place(cable.parents, turn);
    const Value axial = load(cable.axial, node), diagonal = load(of.diagonal, node), right = load(of.right, node);
    const Value inverse = 1 / (diagonal + axial), share = axial * inverse;
    store(of.diagonal, parent, multiply_add(diagonal, share, load(of.diagonal, parent)));
    store(of.right, parent, multiply_add(right, share, load(of.right, parent)));
    store(of.diagonal, node, share);
    store(of.right, node, right * inverse);
  });
  const auto finish = [&](Value node, Value value, bool is_root) {
    store(of.solution, node, value);
    on_solved(node, value, is_root);
  };
  const Value root = place(cable.order, last);
  finish(root, load(of.right, root) / load(of.diagonal, root), true);
  values.count(last, [&](Value back) {
    const Value turn = (last - 1) - back, node = place(cable.order, turn);
    finish(node,
           multiply_add(load(of.diagonal, node), load(of.solution, place(cable.parents, turn)), load(of.right, node)),
           false);
  });
}

/// On a GPU, what is outside lanes is done by a whole team, which would meet at every node.
bool is_scalar(const Writer& out, const model::Cable& cable) {
  return cable.block == 1 && !out.linker.plan.is_for_device;
}

void for_each_lane(Evaluator& values, const model::Cable& cable, const std::function<void(Value)>& visit) {
  if (is_scalar(values.out, cable)) return visit(values.out.integer(0));
  values.lanes(values.out.integer(0), values.out.integer(cable.block), visit);
}

class CableKernel {
 public:
  CableKernel(Linker& linker, GroupId cells)
      : out_(linker, "cable " + linker.model[cells].name, Phase::Step),
        values_(out_),
        linker_(linker),
        model_(linker.model),
        cells_(cells),
        cable_(*model_[cells].cable()),
        real_(linker.storage_type(cable_.voltage)) {}

  kernel::Kernel write() {
    values_.blame = model_[cells_].span;
    const Value begin = out_.argument(runtime::step_begin, Type::I64);
    end_ = out_.argument(runtime::step_end, Type::I64);
    values_.count((end_ - begin + (cable_.block - 1)) / cable_.block, [&](Value block) {
      first_ = begin + block * cable_.block;
      for (const GroupId patch : cable_.patches) pass(patch, linker_.plan.populations.at(patch).currents, false);
      clear_forks();
      pass(cells_, linker_.plan.populations.at(cells_).currents, false);
      for_each_lane(values_, cable_, [&](Value lane) { solve(lane); });
      pass(cells_, after_solving(linker_, cells_), true);
      // The nodes go last, as spikes may add to their voltages.
      std::for_each(cable_.patches.rbegin(), cable_.patches.rend(),
                    [&](GroupId patch) { pass(patch, after_solving(linker_, patch), true); });
    });
    return out_.finish();
  }

 private:
  /// Whether running this for the cells that fill up a block, whose values mean nothing, could fail or never end.
  bool needs_real_cells(const model::Block& block) {
    TraitTable traits(model_);
    bool needs = std::ranges::any_of(model::expressions_of(block), [&](auto root) { return traits[root].needs_guard; });
    model::for_each_statement(block, [&](const model::Statement& statement) {
      needs |= !std::holds_alternative<model::Assign>(statement.node);
    });
    return needs;
  }

  void pass(GroupId group, const model::Block& block, bool is_watched) {
    if (block.empty()) return;
    const std::vector<VariableId> watched = is_watched ? watched_variables(model_, block) : std::vector<VariableId>{};
    const auto run = [&](const Element& element) {
      ElementCode code(values_, element);
      code.run(block);
      code.store();
      if (watched.empty()) return;
      values_.when(
          code.is_any_not_finite(watched),
          [&] { values_.when(element.cell.value_or(element.index) < end_, [&] { code.check_finite(watched); }); },
          kernel::rarely_taken);
    };
    if (group == cells_) return for_each_cell(run);
    if (cable_.block == 1 || !needs_real_cells(block)) return values_.for_each_in_block(group, first_, false, run);
    values_.for_each_in_block(group, first_, false, [&](const Element& element) {
      values_.when(element.cell.value() < end_, [&] { run(element); });
    });
  }

  void for_each_cell(const std::function<void(const Element&)>& visit) {
    const auto visit_lane = [&](Value lane) {
      const Value cell = first_ + lane;
      visit({.index = cell, .key = cell, .in_block = std::pair(first_, lane)});
    };
    if (is_scalar(out_, cable_)) return visit_lane(out_.integer(0));
    values_.lanes(out_.integer(0), min(end_ - first_, cable_.block), visit_lane);
  }

  Value field(VariableId variable) { return out_.field(linker_.slot_of(variable)); }

  void clear_forks() {
    values_.for_each_in_block(cable_.patches.front(), first_, true, [&](const Element& fork) {
      for (const VariableId sum : {cable_.diagonal, cable_.right})
        out_.store(field(sum), fork.index, out_.constant(real_, 0));
    });
  }

  void solve(Value lane) {
    const VariableId solution = cable_.is_second_order ? cable_.right : cable_.voltage;
    const auto finish = [&](Value node, Value value, bool is_root) {
      // A fault anywhere in the tree has reached its root.
      if (is_root)
        out_.require(equal(value * 0, 0) | (first_ + lane >= end_), model_[cells_].span, "not-finite",
                     fmt::format("the voltage of `{}[{{0}}]` became {{1}}", literal(model_[cells_].name)),
                     {first_ + lane, value});
      const Value voltages = field(cable_.voltage);
      if (cable_.is_second_order) out_.store(voltages, node, multiply_add(value, 2, -out_.load(real_, voltages, node)));
    };
    solve_tree(values_, cable_, {cable_.diagonal, cable_.right, solution}, first_, lane, finish);
  }

  Writer out_;
  Evaluator values_;
  Linker& linker_;
  const model::Model& model_;
  GroupId cells_;
  const model::Cable& cable_;
  Type real_;
  Value first_, end_;  ///< Of the block that is being stepped, and of the tile.
};

/// For one cell. The runtime shares cells among threads and caches by these.
void estimate_costs(const Linker& linker, GroupId cells, runtime::PopulationInfo& info) {
  constexpr double solving_operations = 30, operations_of_function = 25;
  const model::Model& model = linker.model;
  const model::Cable& cable = *model[cells].cable();
  std::vector<GroupId> groups = cable.patches;
  groups.push_back(cells);
  for (const GroupId group : groups) {
    model::Block code = after_solving(linker, group);
    plan::append(code, linker.plan.populations.at(group).currents);
    const double segments = group == cells ? 1 : static_cast<double>(model[group].patch()->segments);
    if (group == cable.patches.front()) info.step_operations += segments * solving_operations;
    for (const model::ExprId id : model.expressions.reachable(model::expressions_of(code))) {
      const model::Expr& expr = model[id];
      info.step_operations += segments * (expr.op >= Op::Sqrt && expr.op <= Op::Erf ? operations_of_function : 1);
      if (expr.op == Op::Own && model[expr.variable()].group == group && linker.is_field(expr.variable()))
        info.step_bytes += segments * kernel::size_in_bytes(linker.storage_type(expr.variable()));
    }
  }
}

}  // namespace

void write_solve(Evaluator& values, const plan::SolveCable& solve) {
  Writer& out = values.out;
  const model::Cable& cable = *values.model[solve.cells].cable();
  const auto copy = [&](VariableId from, VariableId to, Value node) {
    out.store(out.field(out.linker.slot_of(to)), node,
              out.load(out.linker.storage_type(from), out.field(out.linker.slot_of(from)), node));
  };
  values.lanes(
      out.integer(0), values.size_of(cable.patches.front()),
      [&](Value node) {
        copy(cable.diagonal, solve.scratch, node);
        copy(solve.right, solve.solution, node);
      },
      kernel::padded);
  values.count((values.size_of(solve.cells) + (cable.block - 1)) / cable.block, [&](Value block) {
    for_each_lane(values, cable, [&](Value lane) {
      solve_tree(values, cable, {solve.scratch, solve.solution, solve.solution}, block * cable.block, lane,
                 [](Value, Value, bool) {});
    });
  });
}

void add_cable_kernel(Linker& linker, GroupId cells, runtime::PopulationInfo& info) {
  info.cable = {linker.add(CableKernel(linker, cells).write(), !linker.plan.is_for_device),
                linker.model[cells].cable()->block, linker.plan.populations.at(cells).is_in_lockstep};
  estimate_costs(linker, cells, info);
}

}  // namespace nnm::lower
