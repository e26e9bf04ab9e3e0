// Where the elements of a patch lie.
//
// Cells come in blocks. Within a block's part of an array, the cells of one segment stand side by side, and the
// segments follow each other. So a run of segments is a plain range, and one segment of a whole block is one vector.
#include <bit>

#include "compiler/lower/device/device.h"

namespace nnm::lower {

using kernel::Type;
using model::GroupId;

namespace {

const model::Cable& cable_of(const model::Model& model, GroupId patch) { return *model[model.owner_of(patch)].cable(); }

}  // namespace

Value Element::index_for(const model::Model& model, model::VariableId variable) const {
  if (!cell || !node) return index;
  const GroupId group = model[variable].group.value();
  if (model[group].patch() == nullptr) return *cell;
  return group == cable_of(model, group).patches.front() ? *node : index;
}

Element Evaluator::patch_element(GroupId id, const Element& within, Value segment) {
  const model::Patch& patch = *model[id].patch();
  const model::Cable& cable = cable_of(model, id);
  const Value cell = within.cell.value_or(within.index);
  const auto [first, lane] =
      within.in_block ? *within.in_block : std::pair(cell & -cable.block, cell & (cable.block - 1));
  const auto place = [&, first = first, lane = lane](GroupId group, Value at) {
    return (first * scalar(model[group].patch()->length) + at * cable.block) + lane;
  };
  const Value index = place(id, segment);
  const GroupId nodes = cable.patches.front();
  return {.index = index,
          .key = cell * scalar(patch.length) + segment,
          .registers = within.registers,
          .cell = cell,
          .node = id == nodes ? index : place(nodes, element(patch.nodes, {}, {segment})),
          .in_block = std::pair(first, lane)};
}

void Evaluator::for_each_in_block(GroupId id, Value first, bool forks,
                                  const std::function<void(const Element&)>& visit) {
  const model::Patch& patch = *model[id].patch();
  const model::Cable& cable = cable_of(model, id);
  const Value length = scalar(patch.length);
  const auto visit_run = [&](Value begin, Value end) {
    const Element start = patch_element(id, {.index = first, .in_block = std::pair(first, out.integer(0))}, begin);
    lanes(out.integer(0), (end - begin) * cable.block, [&](Value offset) {
      const Value lane = cable.block == 1 ? out.integer(0) : offset & (cable.block - 1);
      const Value index = start.index + offset;
      visit({.index = index,
             .key = start.key + lane * length + (offset >> std::countr_zero(static_cast<uint64_t>(cable.block))),
             .cell = first + lane,
             .node = id == cable.patches.front() ? index : start.node.value() + offset,
             .in_block = std::pair(first, lane)});
    });
  };
  const auto bound = [&](Value run) { return element(patch.runs, {}, {run}); };
  const Value runs = shape(patch.runs).extents[0] - 1;
  if (forks) return visit_run(bound(runs), length);
  count(runs, [&](Value run) { visit_run(bound(run), bound(run + 1)); });
}

void Evaluator::for_each_element(GroupId id, const std::function<void(const Element&)>& visit, int64_t flags,
                                 bool skips_forks) {
  const Value size = scalar(model[model.owner_of(id)].population()->size);
  if (model[id].patch() == nullptr)
    return lanes(out.integer(0), size, [&](Value index) { visit({index, index}); }, flags);
  const model::Cable& cable = cable_of(model, id);
  spread(*this, (size + (cable.block - 1)) / cable.block, kernel::Team::Block, [&](Value block) {
    for (const bool forks : {false, true}) {
      if (forks && (skips_forks || id != cable.patches.front())) continue;
      for_each_in_block(id, block * cable.block, forks,
                        [&](const Element& each) { when(each.cell.value() < size, [&] { visit(each); }); });
    }
  });
}

}  // namespace nnm::lower
