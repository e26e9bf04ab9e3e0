// Putting values on a tape, and taking them off again.
#include "compiler/lower/copies.h"
#include "compiler/lower/network.h"

namespace nnm::lower {

using kernel::Type;
using model::Op;

void write_keep(Evaluator& values, const plan::Keep& keep) {
  if (!keep.is_needed) return;
  Writer& out = values.out;
  const model::Model& model = values.model;
  const auto transfer = [&](Value data, Value bytes) {
    out.service(keep.restores ? runtime::Service::Pop : runtime::Service::Push,
                {out.integer(static_cast<int64_t>(keep.tape)), data, bytes});
  };
  constexpr auto slot_bytes = static_cast<int64_t>(sizeof(runtime::Slot));
  const auto transfer_slots = [&](SlotIndex first, int64_t count) {
    transfer(out.apply(kernel::Op::Offset, {out.globals(), out.integer(first * slot_bytes)}),
             out.integer(count * slot_bytes));
  };
  if (model[keep.target].op == Op::Step) return transfer_slots(runtime::step_slot, 1);
  if (keep.buffer && !keep.restores) write_assignment(values, {*keep.buffer, keep.target});
  values.forget_all();

  const model::ExprId whole = keep.buffer.value_or(keep.target);
  const model::VariableId variable = model[whole].variable();
  const runtime::Operand operand = out.linker.operand_of(variable);
  if (out.linker.is_field(variable)) {
    Value size = values.size_of(model[variable].group.value());
    if (model[variable].varies_by_copy) size = size * active_copies(values);
    transfer(out.field(operand.slot), size * kernel::size_in_bytes(out.linker.storage_type(variable)));
  } else if (operand.rank == 0) {
    transfer_slots(operand.slot, 1);
  } else {
    const SlotIndex first_extent = operand.slot + runtime::Operand::extents_offset;
    if (keep.restores) transfer_slots(first_extent, operand.rank);
    const Values extents = out.read_extents(operand);
    const Value data =
        keep.restores ? out.resize(operand, extents, values.blame) : out.read(operand.slot, Type::Pointer);
    transfer(data, values.element_count(extents) * slot_bytes);
    if (!keep.restores) transfer_slots(first_extent, operand.rank);
  }
  if (keep.buffer && keep.restores) write_assignment(values, {keep.target, *keep.buffer});
}

}  // namespace nnm::lower
