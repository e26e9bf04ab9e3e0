// A procedure is a kernel. Its variables are globals, which a recursive one puts aside for the length of each call.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/lower/statements.h"
#include "compiler/model/traverse.h"

namespace nnm::lower {

using kernel::Type;
using model::ExprId;
using model::Op;
using runtime::KernelIndex;
using runtime::Operand;

namespace {

/// Far from what would exhaust the stack.
constexpr int64_t deepest_recursion = 2000;

/// The procedures that this one calls, directly or through others.
std::set<uint32_t> reached_from(const model::Model& model, uint32_t procedure) {
  std::set<uint32_t> reached;
  for (std::vector pending{procedure}; !pending.empty();) {
    const model::Block& body = model.procedures[pending.back()].body;
    pending.pop_back();
    model::for_each_statement(body, [&](const model::Statement& statement) {
      const auto* call = std::get_if<model::Call>(&statement.node);
      if (call != nullptr && reached.insert(call->procedure).second) pending.push_back(call->procedure);
    });
  }
  return reached;
}

/// Whether a call can change an array that lies in memory already.
bool can_change(const model::Model& model, uint32_t procedure, ExprId array) {
  if (model[array].op == Op::Reshape) return can_change(model, procedure, model[array].operands[0]);
  if (model[array].op != Op::Read) return is_fetched(model, model[array]);
  const model::VariableId variable = model[array].variable();
  if (model[variable].role == model::Variable::Role::Internal || model::may_be_restored(model, variable)) return true;
  std::set<uint32_t> callees = reached_from(model, procedure);
  callees.insert(procedure);
  return std::ranges::any_of(callees, [&](uint32_t number) {
    const model::Procedure& callee = model.procedures[number];
    return std::ranges::count(callee.locals, variable) == 0 &&
           std::ranges::binary_search(model::assigned_variables(model, callee.body), variable);
  });
}

void take_arguments(Writer& out, const model::Procedure& procedure) {
  int64_t position = 0;
  for (const model::VariableId parameter : procedure.parameters) {
    const Operand operand = out.linker.operand_of(parameter);
    const bool is_real = operand.rank == 0 && operand.type == Operand::Type::Real;
    const Value value = out.argument(position++, is_real ? Type::F64 : Type::I64);
    Values extents;
    for (SlotIndex axis = 0; axis < operand.rank; ++axis) extents.push_back(out.argument(position++, Type::I64));
    // Each run sends a GPU all the arrays that its steps can name, so none may be on loan.
    if (operand.rank > 0 && out.linker.plan.is_for_device) {
      const Value own = out.resize(operand, extents, procedure.span), lent = out.reinterpret(value, Type::Pointer);
      out.lanes(out.integer(0), Evaluator(out).element_count(extents),
                [&](Value index) { out.store(own, index, out.load(Type::I64, lent, index)); });
      continue;
    }
    out.write(operand.slot, value);
    out.write_extents(operand, extents);
  }
}

/// Runs `body` with the variables that the last call at this depth left, so that their memory is used again.
void in_own_frame(Writer& out, const model::Procedure& procedure, std::vector<Operand> variables,
                  const std::function<void()>& body) {
  for (const auto* list : {&procedure.parameters, &procedure.locals})
    for (const model::VariableId variable : *list) variables.push_back(out.linker.operand_of(variable));
  std::vector<SlotIndex> slots;
  for (const Operand& variable : variables)
    for (SlotIndex offset = 0; offset < slot_count(variable); ++offset) slots.push_back(variable.slot + offset);

  const Value depth = out.read(out.linker.call_depth, Type::I64);
  out.require(depth < deepest_recursion, procedure.span, "recursion-too-deep",
              fmt::format("calls of `{}` are nested more than {} deep", literal(procedure.name), deepest_recursion));
  const Value frames = out.resize(out.linker.new_operand(model::Type::Int, 1),
                                  {out.integer(deepest_recursion * std::ssize(slots))}, procedure.span);
  const Value frame =
      out.apply(kernel::Op::Offset, {frames, depth * static_cast<int64_t>(slots.size() * sizeof(runtime::Slot))});
  const auto change_frame = [&](Value new_depth) {
    for (int64_t place = 0; place < std::ssize(slots); ++place) {
      const Value present = out.read(slots[place], Type::I64);
      out.write(slots[place], out.load(Type::I64, frame, out.integer(place)));
      out.store(frame, out.integer(place), present);
    }
    out.write(out.linker.call_depth, new_depth);
  };
  change_frame(depth + 1);
  body();
  change_frame(depth);
}

}  // namespace

KernelIndex procedure_kernel(Linker& linker, uint32_t number) {
  if (const auto known = linker.procedures.find(number); known != linker.procedures.end()) return known->second;
  const KernelIndex entry = linker.procedures[number] = linker.add({}, false);
  const model::Procedure& procedure = linker.model.procedures[number];
  const bool recurses = reached_from(linker.model, number).contains(number);
  Writer out(linker, fmt::format("procedure {}#{}", procedure.name, number), Phase::Statement);
  Evaluator values(out);
  StatementCode code(values);
  if (!recurses) take_arguments(out, procedure);
  keep_variables_at_hand(values, procedure.body, procedure.parameters);
  out.poll_after(1);
  code.run(procedure.body);
  if (!recurses) {
    linker.define(entry, out.finish(), has_loop(procedure.body));
    return entry;
  }
  const KernelIndex body = linker.add(out.finish(), true);
  Writer outer(linker, fmt::format("frame of {}#{}", procedure.name, number), Phase::Statement);
  in_own_frame(outer, procedure, code.lent(), [&] {
    take_arguments(outer, procedure);
    outer.call_kernel(body);
  });
  linker.define(entry, outer.finish(), true);
  return entry;
}

void keep_variables_at_hand(Evaluator& values, const model::Block& block,
                            std::span<const model::VariableId> parameters) {
  // Many more would only be copied to the stack and back.
  constexpr size_t most_kept = 64;
  const model::Model& model = values.model;
  const std::vector<model::VariableId> mentioned = model::mentioned_variables(model, block);
  if (mentioned.size() > most_kept) return;
  std::set<model::VariableId> own;
  for (const model::VariableId variable : model::assigned_variables(model, block))
    if (model[variable].rank == 0 && model[variable].role == model::Variable::Role::State) own.insert(variable);
  for (const model::Procedure& procedure : model.procedures)
    for (const model::VariableId variable : model::assigned_variables(model, procedure.body))
      if (std::ranges::count(procedure.locals, variable) == 0) own.erase(variable);
  std::erase_if(own, [&](model::VariableId variable) { return model::may_be_restored(model, variable); });
  own.insert(parameters.begin(), parameters.end());
  for (const model::VariableId variable : mentioned)
    if (!model[variable].group && own.contains(variable)) values.keep_at_hand(variable);
}

void StatementCode::write(const model::Call& call) {
  const auto earlier_temporaries = std::ssize(values.temporaries);
  Values arguments;
  for (const ExprId argument : call.arguments) {
    if (model[argument].rank == 0) {
      arguments.push_back(out.as(values.scalar(argument), cell_type(model[argument].type)));
      continue;
    }
    const Shape array =
        can_change(model, call.procedure, argument) ? values.copy(argument) : values.materialise(argument);
    arguments.push_back(array.data.value_or(Value{}));
    arguments.insert(arguments.end(), array.extents.begin(), array.extents.end());
  }
  lent_.insert(lent_.end(), values.temporaries.begin() + earlier_temporaries, values.temporaries.end());
  out.call_kernel(procedure_kernel(out.linker, call.procedure), arguments);
  const auto result = model.procedures[call.procedure].result;
  if (!result || !call.result) return;
  const Operand from = out.linker.operand_of(*result);
  const Operand to = out.linker.operand_of(*call.result);
  if (from.rank > 0) return out.exchange(from, to);
  values.assign(*call.result, values.variable(*result, {}));
}

}  // namespace nnm::lower
