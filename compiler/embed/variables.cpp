#include <algorithm>

#include "compiler/embed/simulation.h"
#include "compiler/model/traverse.h"

using namespace nnm;
using namespace nnm::embed;
using runtime::Slot;

namespace {

runtime::Unit unit_like(const runtime::Unit& declared, const char* text, const std::string& path) {
  if (text == nullptr || text == declared.name) return declared;
  Sources sources;
  Diagnostics errors;
  const auto wanted = sema::read_unit(sources, text, errors), own = sema::read_unit(sources, declared.name, errors);
  if (!wanted || !own) throw Failure(NNM_USAGE_ERROR, errors.sorted(), sources);
  if (wanted->dimension == own->dimension) return wanted->unit;
  const auto shown = [](const runtime::Unit& unit) { return unit.name.empty() ? "no unit" : "unit " + unit.name; };
  throw misuse("unit-mismatch",
               fmt::format("`{}` has {}, but was asked for with {}", path, shown(declared), shown(wanted->unit)));
}

/// Whether it assigns a global array. Those of a `Replay` do not count: they are lists, and one value is one spike.
bool assigns_global_array(const model::Model& model, const model::Procedure& writer) {
  return std::ranges::any_of(model::assigned_variables(model, writer.body), [&](model::VariableId id) {
    return model[id].rank > 0 && std::ranges::none_of(model.groups, [&](const model::Group& group) {
             const model::Population* population = group.population();
             return population != nullptr && population->replay &&
                    (id == population->replay->times || id == population->replay->indices);
           });
  });
}

nnm_variable& find(nnm_simulation& self, const char* path, const char* unit_name) {
  const Compilation& compilation = self.compilation();
  const auto& info =
      find_named(compilation.interface().variables, sema::without_blanks(path), &sema::Interface::Variable::path,
                 "exposed variable", "list a part of a variable, or an expression, in `exposed` when compiling");
  const auto& entries = compilation.lowered().entries;
  const runtime::Unit unit = unit_like(result_of(compilation, info.read)->unit, unit_name, info.path);
  for (nnm_variable& known : self.variables)
    if (known.item.name == info.path && known.unit == unit.name) return known;
  nnm_variable& variable =
      self.variables.emplace_back(self, unit.name, Scale(unit), describe(compilation, info), &entries.at(info.read),
                                  info.write ? &entries.at(*info.write) : nullptr);
  variable.item.unit = variable.unit.c_str();
  variable.need = self.definitions.of_procedure(info.read);
  const model::Model& model = compilation.model();
  variable.is_filled = variable.item.rank > 1 || (variable.item.rank == 1 && info.write &&
                                                  assigns_global_array(model, model.procedures[*info.write]));
  return variable;
}

/// In SI units.
std::span<const double> evaluate(const nnm_variable& variable) {
  Slot nothing{.integer = 0};
  variable.simulation.runtime->call(variable.read->kernel, &nothing);
  const std::span<const Slot> elements = variable.simulation.machine->elements(*variable.read->result);
  return {reinterpret_cast<const double*>(elements.data()), elements.size()};
}

Failure wrong_count(const nnm_variable& variable, size_t elements, size_t count) {
  return misuse("wrong-shape", fmt::format("`{}` has {} {}, not {}", variable.item.name, elements,
                                           elements == 1 ? "element" : "elements", count));
}

void check_whole(const nnm_variable& variable, std::span<const double> values) {
  for (const double value : values)
    if (!(std::abs(value) < 0x1p63) || value != std::round(value))
      throw misuse("not-whole", fmt::format("`{}` holds whole numbers, and {} is not one", variable.item.name, value));
}

void assign(nnm_variable& variable, std::span<const double> values) {
  const nnm_item& item = variable.item;
  if (variable.write == nullptr)
    throw misuse("not-writable", fmt::format("`{}` cannot be written", item.name),
                 "list a variable in `exposed` when compiling; give a `param` of the file as a setting");
  if (item.rank == 0 && values.size() != 1) throw wrong_count(variable, 1, values.size());
  if (item.type == NNM_INT) check_whole(variable, values);
  values = variable.scale.in_si(values, variable.given);
  if (variable.is_filled && values.size() == 1) {
    const double value = values[0];
    // An empty array with one axis takes it as its first element.
    variable.given.assign(std::max<size_t>(evaluate(variable).size(), item.rank == 1 ? 1 : 0), value);
    values = variable.given;
  }
  std::array<Slot, 2> arguments{Slot{.pointer = const_cast<double*>(values.data())},
                                Slot{.integer = std::ssize(values)}};
  if (item.rank == 0) arguments[0].real = values[0];
  try {
    variable.simulation.runtime->call(variable.write->kernel, arguments.data());
  } catch (const runtime::Error& error) {
    if (error.kind != "wrong-shape") throw;
    throw wrong_count(variable, evaluate(variable).size(), values.size());
  }
}

template <class Work>
nnm_status enter(nnm_variable* variable, Access access, Work work) {
  if (variable == nullptr) return guard([] { refuse_null("variable"); });
  return nnm_simulation::enter(&variable->simulation, access, [&](nnm_simulation& self) {
    self.require(variable->need);
    self.in_simulation_mode(work);
  });
}

}  // namespace

nnm_status nnm_find_variable(nnm_simulation* simulation, const char* path, const char* unit, nnm_variable** variable) {
  return nnm_simulation::enter(simulation, Access::Inspect, [&](nnm_simulation& self) {
    const runtime::FloatMode mode(runtime::FloatMode::standard);
    required(variable, "variable") = nullptr;
    *variable = &find(self, &required(path, "path"), unit);
  });
}

const nnm_item* nnm_describe(const nnm_variable* variable) { return variable != nullptr ? &variable->item : nullptr; }

nnm_status nnm_read(nnm_variable* variable, double* values, size_t count) {
  return enter(variable, Access::Read, [&] {
    const std::span<const double> elements = evaluate(*variable);
    if (elements.size() != count) throw wrong_count(*variable, elements.size(), count);
    variable->scale.from_si(elements, required(values, count, "values").data());
  });
}

nnm_status nnm_read_array(nnm_variable* variable, nnm_array* array) {
  return enter(variable, Access::Read, [&] {
    required(array, "array") = {};
    const std::span<const double> elements = evaluate(*variable);
    variable->lent.resize(elements.size());
    variable->scale.from_si(elements, variable->lent.data());
    const runtime::Operand& result = *variable->read->result;
    const Slot* slots = &(*variable->simulation.machine)[result.slot];
    *array = array_of(elements.size(), {slots + (result.rank > 0 ? runtime::Operand::extents_offset : 0), result.rank});
    array->values = variable->lent.data();
  });
}

nnm_status nnm_write(nnm_variable* variable, const double* values, size_t count) {
  return enter(variable, Access::Change, [&] { assign(*variable, required(values, count, "values")); });
}
