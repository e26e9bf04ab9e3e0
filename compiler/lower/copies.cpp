#include "compiler/lower/copies.h"

#include <algorithm>

#include "compiler/lower/network.h"
#include "compiler/model/copies.h"
#include "compiler/model/traverse.h"
#include "compiler/plan/copies.h"

namespace nnm::lower {

using kernel::Type;
using model::Op;
using model::VariableId;

namespace {

bool is_in_table(const Linker& linker, VariableId variable) {
  return linker.model[variable].varies_by_copy && !linker.is_field(variable);
}

/// The slots of the variables in the table that a statement mentions.
class Table {
 public:
  Table(Evaluator& values, const plan::Footprint& footprint) : out_(values.out) {
    const model::Model& model = values.model;
    Linker& linker = out_.linker;
    std::set mentioned(footprint.assigned.begin(), footprint.assigned.end());
    for (const model::ExprId root : footprint.roots)
      std::ranges::copy(model::mentioned_variables(model, root), std::inserter(mentioned, mentioned.end()));
    for (size_t index = 0; index < model.variables.size(); ++index) {
      const auto variable = static_cast<VariableId>(index);
      if (!is_in_table(linker, variable)) continue;
      const runtime::Operand operand = linker.operand_of(variable);
      for (SlotIndex offset = 0; offset < slot_count(operand); ++offset, ++width_)
        if (mentioned.contains(variable)) columns_.emplace_back(operand.slot + offset, width_);
    }
    if (columns_.empty()) return;
    if (!linker.table_of_copies) linker.table_of_copies = linker.new_operand(model::Type::Int, 1);
    data_ = out_.resize(*linker.table_of_copies, {values.scalar(model.copies.value().most) * width_}, values.blame);
  }

  void bring(Value copy) {
    for (const auto& [slot, column] : columns_) out_.write(slot, out_.load(Type::I64, data_, copy * width_ + column));
  }
  void put_back(Value copy) {
    for (const auto& [slot, column] : columns_) out_.store(data_, copy * width_ + column, out_.read(slot, Type::I64));
  }

 private:
  Writer& out_;
  std::vector<std::pair<SlotIndex, int64_t>> columns_;
  int64_t width_ = 0;
  Value data_;
};

/// Whether the neurons of all the copies can be taken as one population, which fills the lanes however few each has.
bool is_one_range(const Linker& linker, const plan::NeuronPass& pass, const plan::Footprint& footprint) {
  const model::Model& model = linker.model;
  const auto tells_neurons_apart = [&](model::ExprId id) {
    const model::Expr& part = model[id];
    if (part.op == Op::Own || part.op == Op::Read)
      return model[part.variable()].varies_by_copy != linker.is_field(part.variable());
    return part.op == Op::Index || part.op == Op::Over || part.op == Op::Draw;
  };
  return !pass.neuron && std::ranges::none_of(model.expressions.reachable(footprint.roots), tells_neurons_apart);
}

void write_as_one_range(Evaluator& values, const plan::NeuronPass& pass) {
  Writer& out = values.out;
  values.widens = pass.is_exact;
  for (const model::ExprId root : model::expressions_of(pass.body)) values.preload(root);
  const BoundInvariants invariants(values, pass.invariants, {out.integer(0), out.integer(0)});
  const std::vector<VariableId> watched = watched_variables(values.model, pass.body);
  const Value size = values.size_of(pass.group);
  values.lanes(out.integer(0), active_copies(values) * size, [&](Value index) {
    ElementCode code(values, index);
    invariants.bind(code);
    code.run(pass.body);
    const Value fails = code.is_any_not_finite(watched);
    code.store();
    if (watched.empty()) return;
    const auto report = [&] {
      ElementCode(values, {.index = index, .key = index, .cell = index - index / size * size}).check_finite(watched);
    };
    values.when(fails, report, kernel::rarely_taken);
  });
  values.widens = false;
  for (const VariableId variable : model::assigned_variables(values.model, pass.body)) note_assignment(out, variable);
}

/// What gives an array its room does so for idle copies too, as they may be the next to read it.
bool makes_room(const model::Model& model, const model::Statement& statement) {
  const auto* assign = std::get_if<model::Assign>(&statement.node);
  return assign != nullptr && model[assign->target].op == Op::Read && model[assign->value].op == Op::Fill &&
         !model::varies_by_copy(model, assign->value);
}

}  // namespace

Value active_copies(Evaluator& values) { return values.scalar(values.model.copies.value().active); }

Value Evaluator::place_in_field(VariableId field, Value index, std::optional<Value> copy) {
  if (!copy) copy = current_copy;
  if (!copy || !model[field].varies_by_copy) return index;
  const model::GroupId group = model[field].group.value();
  const model::Population* population = model[group].population();
  if (population == nullptr) return *copy * size_of(group) + index;
  return *copy * out.load_stable(Type::I64, out.globals(), out.integer(out.linker.operand_of(population->size).slot)) +
         index;
}

bool write_for_each_copy(Evaluator& values, const model::Statement& statement, const std::function<void()>& write) {
  const model::Model& model = values.model;
  if (!model.copies || values.current_copy) return false;
  const Linker& linker = values.out.linker;
  const plan::Footprint footprint = plan::footprint_of(model, linker.plan.network, statement);
  if (!footprint.is_for_each_copy) return false;
  const plan::Operation* operation = linker.plan.network.operation_of(statement);
  if (const auto* pass = std::get_if<plan::NeuronPass>(operation);
      pass != nullptr && is_one_range(linker, *pass, footprint)) {
    write_as_one_range(values, *pass);
    return true;
  }

  const auto* keep = std::get_if<plan::Keep>(operation);
  const Value count = makes_room(model, statement) ? values.scalar(model.copies->most) : active_copies(values);
  Table table(values, footprint);
  values.count(count, [&](Value turn) {
    const Value copy = keep != nullptr && keep->restores ? count - 1 - turn : turn;
    values.current_copy = copy;
    table.bring(copy);
    write();
    table.put_back(copy);
  });
  values.current_copy.reset();
  return true;
}

void allocate_states_of_synapses(Evaluator& values, model::GroupId connection) {
  Writer& out = values.out;
  const model::Model& model = values.model;
  for (const VariableId field : model[connection].variables) {
    if (!out.linker.is_field(field) || !model[field].varies_by_copy) continue;
    const Value count = out.real(values.scalar(model.copies.value().most)) * out.real(values.size_of(connection));
    const Value bytes = count * static_cast<double>(kernel::size_in_bytes(out.linker.storage_type(field)));
    const SlotIndex slot = out.linker.slot_of(field);
    out.write(slot, out.service(runtime::Service::Allocate,
                                {out.read(slot, Type::Pointer), bytes, out.site(model[field].span)}, Type::Pointer));
  }
}

void write_product(Evaluator& values, const plan::Product& product) {
  Writer& out = values.out;
  const model::Connection& connection = *values.model[product.connection].connection();
  const model::Selection &sources = connection.source, &targets = connection.target;
  const Type type = out.linker.storage_type(product.matrix);
  const auto first = [&](VariableId field, const model::Selection& selection) {
    return out.apply(kernel::Op::Offset, {out.field(out.linker.slot_of(field)),
                                          values.scalar(selection.start) * int64_t{kernel::size_in_bytes(type)}});
  };
  out.service(
      runtime::Service::Multiply,
      {out.integer(static_cast<int64_t>(product.result)), out.integer(product.replaces ? 1 : 0),
       out.integer(type == Type::F32 ? 1 : 0), active_copies(values), out.field(out.linker.slot_of(product.matrix)),
       first(product.at_sources, sources), values.scalar(sources.count), values.size_of(sources.population),
       first(product.at_targets, targets), values.scalar(targets.count), values.size_of(targets.population)});
  note_assignment(out, product[product.result]);
}

}  // namespace nnm::lower
