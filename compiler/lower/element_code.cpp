#include "compiler/lower/element_code.h"

#include <fmt/format.h>

#include "compiler/kernel/maths.h"
#include "compiler/model/traverse.h"

namespace nnm::lower {

using kernel::Type;

namespace {

/// Nothing can interrupt an element's code, so a loop there must end by itself.
constexpr int64_t most_passes = 10'000'000;

}  // namespace

ElementCode::ElementCode(Evaluator& values, const Element& element) : BlockWriter(values), frame_{element} {
  frame_.element.value().registers = &registers_;
  values.forget_element();
}

Value ElementCode::get(model::VariableId variable) { return values.variable(variable, frame_); }

void ElementCode::set(model::VariableId variable, Value value) {
  Registers::Entry& entry = registers_.entries[variable];
  if (model[variable].group && is_float(value.type()) && !values.widens)
    value = out.as(value, out.linker.storage_type(variable));
  if (is_nested())
    out.set(entry.value, out.as(value, entry.value.type()));
  else
    entry = {value};
  values.forget_element();
}

void ElementCode::check_finite(std::span<const model::VariableId> variables) {
  const Element& element = frame_.element.value();
  for (const model::VariableId variable : variables) {
    const std::string owner = literal(model[model.owner_of(model[variable].group.value())].name);
    const std::string name = literal(model[variable].name);
    const Value value = get(variable);
    if (element.pre && element.post)
      out.require(is_finite(value), model[variable].span, "not-finite",
                  fmt::format("`{}` of the synapse from {{0}} to {{1}} in `{}` became {{2}}", name, owner),
                  {*element.pre, *element.post, value});
    else
      out.require(is_finite(value), model[variable].span, "not-finite",
                  fmt::format("`{}[{{0}}].{}` became {{1}}", owner, name),
                  {element.cell.value_or(element.index), value});
  }
}

Value ElementCode::is_any_not_finite(std::span<const model::VariableId> variables) {
  // Zero times a value is NaN unless the value is finite.
  std::map<Type, Value> probes;
  for (const model::VariableId variable : variables) {
    const Value value = get(variable);
    const auto probe = probes.try_emplace(value.type(), out.constant(value.type(), 0)).first;
    probe->second = multiply_add(value, 0, probe->second);
  }
  Value result = out.constant(Type::Bool, 0);
  for (const auto& [type, probe] : probes) result = result | !equal(probe, probe);
  return result;
}

void ElementCode::store() {
  for (const auto& [variable, entry] : registers_.entries) {
    if (!model[variable].group) continue;
    const SlotIndex slot = out.linker.slot_of(variable);
    if (out.linker.is_field(variable))
      out.store(out.field(slot), values.place_in_field(variable, frame_.element.value().index_for(model, variable)),
                out.as(get(variable), out.linker.storage_type(variable)));
    else
      out.write(slot, get(variable));
  }
}

void ElementCode::perform(const model::Statement& statement) {
  const auto& assign = std::get<model::Assign>(statement.node);
  const model::Expr& target = model[assign.target];
  const Value value = evaluate(assign.value);
  if (target.op != model::Op::At) return set(target.variable(), value);
  const model::VariableId variable = model[target.operands[0]].variable();
  const Element part = values.patch_element(target.group(), frame_.element.value(), evaluate(target.operands[1]));
  out.store(out.field(out.linker.slot_of(variable)), part.index_for(model, variable),
            out.as(value, out.linker.storage_type(variable)));
  values.forget_element();
}

void ElementCode::before_control(const model::Statement& statement) {
  if (is_nested()) return;
  bool loops = false;
  std::set<model::VariableId> assigned;
  model::for_each_statement(statement, [&](const model::Statement& inner) {
    loops |= std::holds_alternative<model::Loop>(inner.node);
    if (const auto* assign = std::get_if<model::Assign>(&inner.node);
        assign != nullptr && model[assign->target].op != model::Op::At)
      assigned.insert(model[assign->target].variable());
  });
  for (const model::VariableId variable : assigned) {
    const auto entry = registers_.entries.find(variable);
    if (entry == registers_.entries.end() || !entry->second.is_local) {
      const Value local = out.local(get(variable));
      registers_.entries[variable] = {local, true};
    }
  }
  if (loops && !registers_.passes) registers_.passes = out.local(out.integer(0));
}

void ElementCode::begin_pass(Value /*passes*/, Span loop) {
  const Value counter = registers_.passes.value_or(Value{});
  out.set(counter, out.get(counter) + 1);
  out.require(out.get(counter) <= most_passes, loop, "endless-loop",
              fmt::format("this has repeated {} times for one neuron in one step", most_passes));
  values.forget_element();
}

}  // namespace nnm::lower
