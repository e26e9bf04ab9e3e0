#include "runtime/checkpoint/variables.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/checkpoint/source_order.h"
#include "runtime/output/text.h"
#include "runtime/ranks/ranks.h"
#include "runtime/storage/field_view.h"
#include "runtime/support/first_failure.h"
#include "runtime/support/huge_pages.h"

namespace nnm::runtime::checkpoint {
namespace {

using Kind = StoredVariable::Kind;

Record::Type type_of(const Operand& value) {
  if (value.type != Operand::Type::Real) return Record::Type::Int;
  return value.is_single ? Record::Type::Single : Record::Type::Real;
}

std::string record_name(const StoredVariable& variable) {
  return (variable.kind == Kind::Optional ? prefix::optional : prefix::variable) + variable.name;
}

Slot slot_of(const Operand& value, double number) {
  return value.type == Operand::Type::Real ? Slot{.real = number} : Slot{.integer = static_cast<int64_t>(number)};
}

bool all_are(const Record& record, Slot value) {
  return std::ranges::all_of(record.values, [&](Slot each) { return each.integer == value.integer; });
}

bool is_of_synapses(Spread spread) { return spread >= Spread::Sources; }

Field as_field(const Operand& value) {
  return {value.slot, static_cast<uint8_t>(value.is_single ? sizeof(float) : sizeof(Slot))};
}

/// Where a record has the values of this rank's synapses, if it is of a connection's.
const Slot* own_values(const Record& record, const Connection* connection) {
  return record.values.data() + (connection == nullptr || record.is_part ? 0 : connection->places().begin);
}

/// Which of its two values a connection without tables holds in a variable.
SynapseField field_of(const Connection& connection, const StoredVariable& variable) {
  return variable.value.slot == connection.info().weight.slot ? SynapseField::Weight : SynapseField::Delay;
}

}  // namespace

int64_t Variables::count(const StoredVariable& variable, Spread spread) const {
  if (spread <= Spread::Shared) return 1;
  if (spread == Spread::Neurons) return network_.sizes()[variable.group];
  const Connection& connection = network_.connection(variable.group);
  if (spread == Spread::Synapses) return connection.size();
  return network_.sizes()[(spread == Spread::Sources ? connection.info().source : connection.info().target).population];
}

const Connection* Variables::synapses_of(const StoredVariable& variable) const {
  return variable.spread == Spread::Synapses ? &network_.connection(variable.group) : nullptr;
}

bool Variables::is_by_source(const StoredVariable& variable) const {
  const Connection* const connection = synapses_of(variable);
  return connection != nullptr && is_stored_by_source(*connection);
}

const Part& Variables::part_of(uint32_t connection) {
  const Connection& synapses = network_.connection(connection);
  const auto [part, is_new] = parts_.try_emplace(connection, Part{synapses.size(), synapses.places()});
  if (is_new && is_stored_by_source(synapses)) part->second.runs = own_runs(machine_, synapses);
  return part->second;
}

Record Variables::filled(const StoredVariable& variable, Slot value, bool by_source) const {
  Record record{.type = type_of(variable.value), .spread = variable.spread, .is_by_source = by_source};
  int64_t size = count(variable, variable.spread);
  if (variable.spread > Spread::Shared) record.shape = {size};
  if (const Connection* connection = synapses_of(variable); connection != nullptr && connection->is_divided()) {
    record.is_part = true;
    size = by_source ? connection->tables().size() : connection->places().size();
  }
  reserve_in_huge_pages(record.values, size);
  record.values.assign(size, value);
  return record;
}

Record Variables::whole(const StoredVariable& variable, Record record) {
  if (!record.is_part) return record;
  const Part& part = part_of(variable.group);
  List<Slot> values(record.size());
  if (record.is_by_source) {
    List<Ranks::Piece> pieces;
    for (const Slot* next = record.values.data(); const Range run : part.runs.value()) {
      std::copy_n(std::exchange(next, next + run.size()), run.size(), &values[run.begin]);
      pieces.push_back({0, run.begin * sizeof(Slot), run.size() * sizeof(Slot)});
    }
    machine_.ranks()->spread(Topic::Synapses, std::array{std::as_writable_bytes(std::span(values))}, pieces);
  } else {
    std::ranges::copy(record.values, values.begin() + part.places.begin);
    network_.connection(variable.group).complete(values.data());
  }
  record.values = std::move(values);
  record.is_part = false;
  return record;
}

Parts Variables::own_parts() {
  Parts parts;
  const auto add = [&](const std::string& name, const StoredVariable& variable) {
    if (const Connection* connection = synapses_of(variable); connection != nullptr && connection->is_divided())
      parts[name] = &part_of(variable.group);
  };
  for (const StoredVariable& variable : info_.variables) {
    add(record_name(variable), variable);
    add(prefix::earlier + variable.name, variable);
  }
  for (const LazyVariables& lazy : info_.lazy) add(prefix::updated + lazy.updated.name, lazy.updated);
  return parts;
}

Record Variables::read(const StoredVariable& variable, bool by_source) const {
  machine_.poll();
  if (variable.spread <= Spread::Shared) {
    const std::span<const Slot> values = machine_.elements(variable.value);
    return {type_of(variable.value), variable.spread, machine_.shape(variable.value), {values.begin(), values.end()}};
  }
  Record record = filled(variable, {.integer = 0}, by_source);
  const FieldView field(machine_, as_field(variable.value));
  if (variable.spread != Spread::Synapses || by_source) {
    for (int64_t index = 0; index < std::ssize(record.values); ++index) record.values[index] = field.get(index);
  } else if (const Connection& connection = network_.connection(variable.group); connection.info().tables) {
    connection.read(as_field(variable.value), record.values.data());
  } else {
    connection.read(field_of(connection, variable), reinterpret_cast<double*>(record.values.data()));
  }
  return record;
}

void Variables::write(const StoredVariable& variable, const Record& record) {
  if (variable.value.rank > 0) return write_array(variable.value, record);
  if (variable.spread <= Spread::Shared) {
    machine_[variable.value.slot] = record.values[0];
    return;
  }
  const FieldView field(machine_, as_field(variable.value));
  if (variable.spread != Spread::Synapses || record.is_by_source) {
    for (int64_t index = 0; index < std::ssize(record.values); ++index) field.set(index, record.values[index]);
  } else if (Connection& connection = network_.connection(variable.group); connection.info().tables) {
    connection.write(as_field(variable.value), own_values(record, &connection));
  } else {
    connection.write(field_of(connection, variable), reinterpret_cast<const double*>(own_values(record, &connection)),
                     connection.info().site);
  }
}

void Variables::write_array(const Operand& array, const Record& record) {
  std::ranges::copy(record.values, arrays_.resize(&machine_[array.slot], record.shape, 0).begin());
}

void Variables::save_present(FileWriter& file, const StoredVariable& variable) {
  if (is_by_source(variable) && !synapses_of(variable)->is_divided() && !variable.usual) {
    machine_.poll();
    const Record head{type_of(variable.value), variable.spread, {count(variable, variable.spread)}, {}, true};
    return file.add(record_name(variable), head, machine_[variable.value.slot].pointer);
  }
  const Record record = whole(variable, read(variable));
  if (!variable.usual || !all_are(record, slot_of(variable.value, *variable.usual)))
    file.add(record_name(variable), record);
}

void Variables::save(FileWriter& file) {
  if (info_.settle) machine_.call(*info_.settle);
  // The present values suit any model. To go on with the same rounding takes those of the last update.
  std::vector<std::pair<const StoredVariable*, Record>> earlier;
  for (const LazyVariables& lazy : info_.lazy) {
    const auto keep = [&](const std::string& kind, const StoredVariable& variable) {
      const Record& own = earlier.emplace_back(&variable, read(variable)).second;
      own.is_part ? file.add(kind + variable.name, whole(variable, own)) : file.add(kind + variable.name, own);
    };
    keep(prefix::updated, lazy.updated);
    for (const uint32_t variable : lazy.variables) keep(prefix::earlier, info_.variables[variable]);
  }
  FirstFailure failure;
  failure.attempt([&] {
    if (info_.catch_up) machine_.call(*info_.catch_up);
    for (const StoredVariable& variable : info_.variables) save_present(file, variable);
  });
  for (const auto& [variable, record] : earlier) write(*variable, record);
  failure.rethrow();
  save_delayed(file);
}

void Variables::save_delayed(FileWriter& file) const {
  for (const DelayedValues& delayed : info_.delayed) {
    const std::span<const Slot> ring = machine_.elements(delayed.rows);
    Record record{type_of(delayed.rows), Spread::Whole, machine_.shape(delayed.rows), {ring.begin(), ring.end()}};
    const int64_t oldest = machine_[delayed.newest].integer + 1;
    std::ranges::rotate(record.values, record.values.begin() + oldest * record.shape[1]);
    if (machine_[delayed.begins].integer == machine_[step_slot].integer) {
      record.shape[0] = 0;
      record.values.clear();
    }
    file.add(prefix::delayed + delayed.name, record);
  }
}

List<double> Variables::ends(const StoredVariable& variable, Spread spread) const {
  const Connection& connection = network_.connection(variable.group);
  List<double> neurons(connection.size());
  connection.read(spread == Spread::Sources ? SynapseField::Pre : SynapseField::Post,
                  neurons.data() + connection.places().begin);
  connection.complete(neurons.data());
  return neurons;
}

Record Variables::for_each_synapse(const StoredVariable& variable, const Record& at_end) const {
  Record record{at_end.type, Spread::Synapses, {count(variable, Spread::Synapses)}};
  record.values.reserve(record.shape[0]);
  for (const double end : ends(variable, at_end.spread))
    record.values.push_back(at_end.values[static_cast<size_t>(end)]);
  return record;
}

std::optional<Record> Variables::for_each_end(const StoredVariable& variable, const Record& of_synapses) const {
  Record record = read(variable);
  const List<double> neurons = ends(variable, variable.spread);
  const auto at_end = [&](size_t place) -> Slot& { return record.values[static_cast<size_t>(neurons[place])]; };
  for (size_t place = 0; place < neurons.size(); ++place) at_end(place) = of_synapses.values[place];
  for (size_t place = 0; place < neurons.size(); ++place)
    if (at_end(place).integer != of_synapses.values[place].integer) return std::nullopt;
  return record;
}

Record Variables::fit(const Contents& contents, const StoredVariable& variable, Record record) const {
  const Spread spread = variable.spread;
  const auto refuse_kind = [&] { contents.refuse(fmt::format("`{}` is another kind of value in it", variable.name)); };
  const auto refuse_spread = [&] {
    contents.refuse_for_room(
        fmt::format("`{}` has values in it that differ where this model keeps only one", variable.name));
  };
  if (record.is_real() != (variable.value.type == Operand::Type::Real)) refuse_kind();
  if (spread == Spread::Whole || record.spread == Spread::Whole) {
    if (spread != record.spread || record.shape.size() != variable.value.rank) refuse_kind();
    return record;
  }
  if (spread == Spread::Shared && record.spread != Spread::Shared) {
    if (record.values.empty()) return read(variable);
    if (!all_are(record, record.values[0])) refuse_spread();
    record.values.resize(1);
    record.is_by_source = false;
    return record;
  }
  if (record.spread != Spread::Shared && is_of_synapses(record.spread) != is_of_synapses(spread)) refuse_kind();
  if (record.size() != count(variable, record.spread)) contents.refuse_record(variable.name);
  if (record.is_by_source && !is_by_source(variable))
    record = in_users_order(std::move(record), ends(variable, Spread::Sources), ends(variable, Spread::Targets));
  if (record.spread == spread) return record;
  if (record.spread == Spread::Shared) {
    Record each = filled(variable, record.values[0]);
    each.type = record.type;
    return each;
  }

  if (record.spread != Spread::Synapses) record = for_each_synapse(variable, record);
  if (spread == Spread::Synapses) return record;
  std::optional<Record> at_end = for_each_end(variable, record);
  if (!at_end) refuse_spread();
  return std::move(at_end).value();
}

bool Variables::check_constant(const Contents& contents, const StoredVariable& variable, const Record& record) const {
  // Restoring would silently undo a change to the model or its settings.
  const bool is_setting = variable.kind == Kind::Constant && variable.spread == Spread::Shared &&
                          !contents.has(prefix::assigned + variable.name);
  if (!is_setting && variable.kind != Kind::Structural) return true;
  // Another machine or release may round differently, as single precision does.
  const double tolerance = record.type == Record::Type::Single || variable.value.is_single ? 1e-6 : 1e-12;
  const Record own = read(variable, record.is_by_source);
  for (int64_t index = 0; index < std::ssize(own.values); ++index) {
    const auto number = [&](const Record& from) {
      const Slot value = own_values(from, synapses_of(variable))[index];
      return from.is_real() ? value.real : static_cast<double>(value.integer);
    };
    const double saved = number(record), here = number(own);
    if (saved == here || std::abs(saved - here) <= tolerance * std::min(std::abs(saved), std::abs(here))) continue;
    if (std::isnan(saved) && std::isnan(here)) continue;
    const std::string difference =
        fmt::format("`{}` is {} in it, but {} here", variable.name, show_real(saved, variable.value.unit),
                    show_real(here, variable.value.unit));
    if (contents.has(prefix::assigned + variable.name)) contents.refuse_for_room(difference);
    contents.refuse(difference,
                    is_setting ? "declare the value that was saved, and assign the new one after `restore`" : "");
  }
  return variable.kind != Kind::Structural;
}

void Variables::prepare(Contents& contents, int64_t step) {
  for (const StoredVariable& variable : info_.variables) {
    std::optional<Record> record = contents.take(record_name(variable));
    if (!record && variable.usual) record = filled(variable, slot_of(variable.value, *variable.usual));
    if (!record && variable.kind == Kind::Optional) continue;
    if (!record) contents.refuse(fmt::format("it lacks the variable `{}`", variable.name));
    Record fitted = fit(contents, variable, std::move(*record));
    if (check_constant(contents, variable, fitted)) prepared_[&variable] = std::move(fitted);
  }
  contents.require_none_left(prefix::variable, "the variable", Contents::advice_on_room);
  prepare_lazy(contents, step);
  prepare_delayed(contents);
}

void Variables::prepare_lazy(Contents& contents, int64_t step) {
  for (const LazyVariables& lazy : info_.lazy) {
    std::optional<Record> updated = contents.take(prefix::updated + lazy.updated.name);
    if (!updated || updated->spread != lazy.updated.spread) {
      prepared_[&lazy.updated] = filled(lazy.updated, {.real = static_cast<double>(step)});
      continue;
    }
    prepared_[&lazy.updated] = fit(contents, lazy.updated, std::move(*updated));
    for (const uint32_t index : lazy.variables) {
      const StoredVariable& variable = info_.variables[index];
      std::optional<Record> earlier = contents.take(prefix::earlier + variable.name);
      if (!earlier) contents.refuse_record(prefix::earlier + variable.name);
      prepared_[&variable] = fit(contents, variable, std::move(*earlier));
    }
  }
}

void Variables::prepare_delayed(Contents& contents) {
  for (const DelayedValues& delayed : info_.delayed) {
    const std::string name = prefix::delayed + delayed.name;
    const std::optional<Record>& record = prepared_delayed_.emplace_back(contents.take(name));
    if (record && (record->type != type_of(delayed.rows) || record->shape.size() != 2 ||
                   record->shape[1] != machine_.shape(delayed.rows)[1]))
      contents.refuse_record(name);
  }
  contents.require_none_left(prefix::delayed, "the delayed values", Contents::advice_on_room);
}

void Variables::restore() {
  for (const auto& [variable, record] : prepared_) write(*variable, record);
  for (size_t index = 0; index < info_.delayed.size(); ++index) {
    const DelayedValues& delayed = info_.delayed[index];
    const std::optional<Record>& record = prepared_delayed_[index];
    const int64_t depth = record ? record->shape[0] : 0;
    if (depth > 0) write_array(delayed.rows, *record);
    machine_[delayed.depth].integer = depth;
    machine_[delayed.newest].integer = std::max<int64_t>(depth - 1, 0);
    machine_[delayed.begins].integer = record && depth == 0 ? machine_[step_slot].integer : 0;
  }
}

}  // namespace nnm::runtime::checkpoint
