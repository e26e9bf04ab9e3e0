#include "compiler/syntax/nmodl/variables.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace nnm::nmodl {
namespace {

using Role = Variable::Role;

constexpr size_t most_variables = 5000;

class Declarer {
 public:
  Declarer(const Mechanism& mechanism, Formulas& formulas) : mechanism_(mechanism), formulas_(formulas) {}

  Variables run() && {
    add_outside({"v"}, "v", "mV", -65, false);
    add_outside({"t"}, "t", "ms", 0, false);
    add_outside({"dt"}, "dt", "ms", 0.025, true);
    add_outside({"celsius"}, "temperature", "degC", 6.3, true);
    add_outside({"diam"}, "diameter", "um", 1, true);
    add_outside({"area"}, "area", "um^2", 1, true);
    for (const Ion& ion : mechanism_.ions) add_ion(ion);
    for (const Name& name : mechanism_.outward_currents) result_.currents.push_back({name.text});
    for (const Name& name : mechanism_.electrode_currents) result_.currents.push_back({name.text, "", true});
    for (const Declaration& declaration : mechanism_.declarations) add_declared(declaration);
    for (const Current& current : result_.currents) add_implied({current.variable, mechanism_.name.span});
    for (const Name& name : mechanism_.visible) add_implied(name);
    for (Variable& state : result_.all)
      if (const auto start = result_.places.find(state.name + "0");
          state.role == Role::State && state.path.empty() && start != result_.places.end())
        state.given = result_.all[start->second].given;
    return std::move(result_);
  }

 private:
  Formula leaf(const std::string& name, double sample, bool is_setting, bool is_known = false) {
    return formulas_.leaf(
        {.kind = Node::Kind::Leaf, .text = name, .sample = sample, .is_known = is_known, .is_setting = is_setting});
  }

  Variable& add(const Name& name, Role role) {
    if (result_.all.size() == most_variables)
      exceed(name.span, fmt::format("a mechanism may have at most {} variables", most_variables));
    result_.places[name.text] = result_.all.size();
    return result_.all.emplace_back(Variable{.name = name.text,
                                             .role = role,
                                             .span = name.span,
                                             .given = formulas_.number(0),
                                             .stored = leaf("stored " + name.text, 0.5, false)});
  }

  void add_outside(const Name& name, std::string path, std::string unit, double sample, bool is_setting) {
    if (result_.places.contains(name.text)) return;
    Variable& variable = add(name, Role::Outside);
    variable.path = std::move(path);
    variable.unit = std::move(unit);
    variable.given = variable.stored = leaf(name.text, sample, is_setting);
  }

  void add_ion_variable(const std::string& ion, const Name& name) {
    if (name.text == "i" + ion) return add_outside(name, ion + ".current", "mA/cm^2", 0, false);
    if (name.text == "e" + ion) return add_outside(name, ion + ".e_rev", "mV", 0, false);
    if (name.text == ion + "i") return add_outside(name, ion + ".inside", "mM", 1e-4, false);
    if (name.text == ion + "o") return add_outside(name, ion + ".outside", "mM", 2, false);
    refuse(name.span, fmt::format("`{}`", name.text),
           fmt::format("the ion `{0}` has `i{0}`, `e{0}`, `{0}i` and `{0}o`", ion));
  }

  void add_ion(const Ion& ion) {
    for (const Name& name : ion.read) add_ion_variable(ion.name, name);
    for (const Name& name : ion.written) {
      if (name.text == "i" + ion.name) {
        if (std::ranges::count(result_.currents, name.text, &Current::variable) == 0)
          result_.currents.push_back({name.text, ion.name});
        continue;
      }
      add_ion_variable(ion.name, name);
      if (name.text == "e" + ion.name)
        refuse(name.span, fmt::format("`WRITE {}`", name.text),
               fmt::format("it is the Nernst potential, unless `membrane({}_e_rev = ...)` fixes it", ion.name));
      if (mechanism_.is_point)
        refuse(name.span, "a `POINT_PROCESS` that writes a concentration", "let it write the ion's current instead");
      result_.all[result_.places[name.text]].role = Role::Assigned;
    }
  }

  void add_declared(const Declaration& declaration) {
    const Expr& written = declaration.variable;
    if (written.operands.empty()) return add_element(declaration, written.text);
    const int length = result_.lengths[written.text] = length_of(written, mechanism_);
    for (int index = 0; index < length; ++index) add_element(declaration, element_name(written.text, index));
  }

  void add_element(const Declaration& declaration, const std::string& name) {
    using Kind = Declaration::Kind;
    const Span span = declaration.variable.span;
    if (const auto place = result_.places.find(name); place != result_.places.end()) {
      // Declaring what the simulator provides gives it no value.
      Variable& known = result_.all[place->second];
      if (known.path.empty()) reject(span, fmt::format("`{}` is declared twice", name));
      if (declaration.kind != Kind::State) return;
      if (known.role == Role::Outside) refuse(span, fmt::format("`{}` as a `STATE`", name), "it is only read");
      known.role = Role::State;
      return;
    }
    const bool is_constant = declaration.kind == Kind::Constant;
    Variable& variable = add({name, span}, is_constant                           ? Role::Constant
                                           : declaration.kind == Kind::Parameter ? Role::Parameter
                                           : declaration.kind == Kind::State     ? Role::State
                                                                                 : Role::Assigned);
    const double value = declaration.value.empty() ? 0 : read_number(declaration.value, span);
    variable.unit = declaration.unit;
    variable.value = fmt::to_string(value);
    variable.given = is_constant || variable.role == Role::Parameter ? leaf(name, value, true, is_constant)
                                                                     : formulas_.number(value);
  }

  /// What the `NEURON` block lists needs no other declaration.
  void add_implied(const Name& name) {
    if (!result_.places.contains(name.text) && !result_.lengths.contains(name.text)) add(name, Role::Assigned);
  }

  const Mechanism& mechanism_;
  Formulas& formulas_;
  Variables result_;
};

}  // namespace

double read_number(const std::string& digits, Span span) {
  double value = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc() || !std::isfinite(value))
    reject(span, "this number is too large or too small to compute with");
  return value;
}

int length_of(const Expr& array, const Mechanism& mechanism) {
  const Expr& written = array.operands.front();
  const auto defined = mechanism.defines.find(written.text);
  if (defined == mechanism.defines.end() && written.kind != Expr::Kind::Number)
    reject(written.span, "the length of an array is a number, or a name from `DEFINE`");
  const double length = read_number(defined != mechanism.defines.end() ? defined->second : written.text, written.span);
  if (length < 1 || length > longest_array || length != std::floor(length))
    exceed(written.span, fmt::format("an array has a whole number of elements, from 1 to {}", longest_array));
  return static_cast<int>(length);
}

std::string element_name(const std::string& array, int index) { return fmt::format("{}[{}]", array, index); }

Variables declare_variables(const Mechanism& mechanism, Formulas& formulas) {
  return Declarer(mechanism, formulas).run();
}

}  // namespace nnm::nmodl
