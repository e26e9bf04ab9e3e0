// What every node of a cell has: its geometry, its voltage, its ions, and the properties that `membrane` gives.
#include <algorithm>
#include <array>

#include "compiler/sema/access.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/concentrations.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/populations.h"
#include "compiler/sema/statements.h"
#include "compiler/sema/units.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using model::Type;
using Role = model::Variable::Role;

namespace {

constexpr double default_voltage = -0.065, default_temperature = 273.15 + 6.3;
constexpr double gas_constant = 8.31446261815324, faraday = 96485.33212331001;
/// Two spheres that touch have none between them.
constexpr double least_resistance = 1e-3;
constexpr std::array<std::string_view, 4> cable_properties{"c_m", "r_axial", "v_init", "temperature"};

/// Concentrations are in mol/m^3, which is mM.
struct Ion {
  std::optional<double> valence, inside, outside;
};

const std::map<std::string, Ion>& usual_ions() {
  static const std::map<std::string, Ion> ions{
      {"na", {1, 10, 140}}, {"k", {1, 54.4, 2.5}}, {"ca", {2, 5e-5, 2}}, {"cl", {-1, 4, 120}}};
  return ions;
}

class Membrane : public std::enable_shared_from_this<Membrane> {
 public:
  Membrane(Context& context, CellFacts& cell)
      : context_(context), cell_(cell), local_(*cell.local), span_(context.model[cell.cells].span) {}

  void declare(std::span<const CellItem> items, std::span<const Definition> channels, model::Cable& cable) {
    const Measure micrometres = unit_measure("um");
    local_.define({"distance"}, Quantity{geometry("distance", &morphology::Node::distance), micrometres});
    local_.define({"diameter"}, Quantity{geometry("diameter", &morphology::Node::diameter), micrometres});
    const ExprId area = geometry("area", &morphology::Node::area);
    local_.define({"area"}, Quantity{area, power(micrometres, 2)});
    for (const bool are_placed : {false, true})
      for (const auto& [scope, item] : items)
        if (const auto* membrane = item->as<ast::Membrane>();
            membrane != nullptr && membrane->placement.has_value() == are_placed)
          attempt([&, scope = scope] { take(*scope, *membrane); });
    for (const Definition& channel : channels) {
      with_concentrations_.merge(concentrations_in(channel.node->members));
      for (const ast::Item& item : channel.node->members)
        if (const auto* membrane = item.as<ast::Membrane>())
          attempt([&] { take_defaults(*channel.scope, *membrane, item.head); });
    }

    const Quantity v = changing("v", Role::State, unit_measure("mV"));
    add_first_value(context_, cell_.nodes, v.expr, property("v_init", default_voltage), span_);
    local_.define({"v"}, v);
    local_.define({"temperature"}, Quantity{property("temperature", default_temperature), unit_measure(celsius)});
    for (const auto& [name, ion] : ions_) declare_ion(name, ion);
    check_temperature(*items.front().scope);
    cell_.deferred.emplace_back([self = shared_from_this()] { self->check_ions_are_used(); });
    cable.voltage = id(v.expr);
    cable.area = id(area);
    cable.diagonal = id(changing("diagonal", Role::Internal, {}).expr);
    cable.right = id(changing("right side", Role::Internal, {}).expr);
    cable.capacitance =
        derived("capacitance", context_.apply(Op::Multiply, {positive("c_m", default_capacitance), area}));
    const ExprId parent = geometry("parent", &morphology::Node::parent);
    cable.parent = id(parent);
    cable.axial = derived("axial conductance", axial_conductance(parent));
  }

 private:
  struct Given {
    Operand value;
    std::optional<ExprId> applies;  ///< Whether to the current node.
  };

  model::VariableId id(ExprId own) const { return context_.model[own].variable(); }
  model::Population& nodes() { return context_.population(cell_.nodes); }

  ExprId field(const char* name, std::vector<double> values, Type type) {
    const ExprId own = add_variable(context_, {name, span_}, Role::Internal, {type}, 0, cell_.nodes).expr;
    context_.model.initialise.push_back(
        {span_, model::Assign{over(context_, cell_.nodes, own), data_table(context_, std::move(values), type, span_)}});
    return own;
  }

  template <class Number>
  ExprId geometry(const char* name, Number morphology::Node::* member) {
    std::vector<double> values;
    for (const morphology::Node& node : cell_.tree.nodes) values.push_back(static_cast<double>(node.*member));
    return field(name, std::move(values), std::is_integral_v<Number> ? Type::Int : Type::Real);
  }

  Quantity changing(const std::string& name, Role role, const Measure& measure) {
    Quantity own = add_variable(context_, {name, span_}, role, {Type::Real, measure}, 0, cell_.nodes);
    model::Variable& variable = context_.model[id(own.expr)];
    variable.varies_by_element = variable.changes_while_running = true;
    own.declared.reset();
    return own;
  }

  /// It counts as changing, so that nothing is worked out from it ahead of a run, when it may be out of date.
  model::VariableId derived(const char* name, ExprId value) {
    const ExprId own = changing(name, Role::Internal, {}).expr;
    nodes().derive.push_back({span_, model::Assign{own, value}});
    return id(own);
  }

  Measure measure_of(const ast::Name& name) {
    const Measure centimetres = unit_measure("cm");
    if (name.text == "c_m") return unit_measure("uF") / power(centimetres, 2);
    if (name.text == "r_axial") return unit_measure("ohm") * centimetres;
    if (name.text == "v_init") return unit_measure("mV");
    if (name.text == "temperature") return unit_measure(celsius);
    for (const auto& [suffix, unit] :
         {std::pair("_inside", "mM"), {"_outside", "mM"}, {"_e_rev", "mV"}, {"_valence", ""}}) {
      if (!name.text.ends_with(suffix)) continue;
      ions_.try_emplace(name.text.substr(0, name.text.size() - std::string_view(suffix).size()));
      return *unit != 0 ? unit_measure(unit) : Measure{};
    }
    const std::vector<std::string> names{"c_m",       "r_axial",    "v_init",   "temperature",
                                         "ca_inside", "ca_outside", "ca_e_rev", "ca_valence"};
    throw Reported(context_.error(name.span, "bad-arguments", "a membrane has no property `{}`", name.text)
                       .help(fmt::format("it has `{}`, and the last four for any ion", fmt::join(names, "`, `")))
                       .help(did_you_mean(name.text, names)));
  }

  Operand check_property(Scope& scope, const ast::Argument& argument) {
    if (!argument.name)
      throw Reported(context_.error(argument.value->span, "bad-arguments", "a membrane's properties are given by name")
                         .help("write `membrane(c_m = 1 uF/cm^2, r_axial = 100 ohm*cm)`"));
    const std::string subject = fmt::format("`{}`", argument.name->text);
    const Measure measure = measure_of(*argument.name);
    const Operand value = evaluate_operand(scope, *argument.value);
    require_measure(context_, value, {subject, measure});
    require_rank(context_, value, 0, subject);
    return value;
  }

  /// What a channel's `membrane` says of ions holds where the neuron says nothing.
  void take_defaults(Scope& file, const ast::Membrane& membrane, Span head) {
    Scope scope(&file);
    for (const ast::Argument& argument : membrane.arguments) {
      const Operand value = check_property(scope, argument);
      const ast::Name& name = argument.name.value();
      if (membrane.placement || std::ranges::count(cable_properties, name.text) > 0)
        throw Reported(context_.error(membrane.placement ? head : name.span, "misplaced",
                                      "a channel's `membrane` only gives defaults for ions, in the whole cell"));
      const auto [first, is_new] = defaults_.emplace(name.text, value);
      if (!is_new && first->second.expr != value.expr && !is_given_everywhere(name.text))
        throw Reported(context_.error(value.span, "given-twice", "two channels differ on `{}`", name.text)
                           .note(first->second.span, "this is the other's value")
                           .help(fmt::format("choose one in the neuron, with `membrane({} = ...)`", name.text)));
    }
  }

  void take(Scope& outer, const ast::Membrane& membrane) {
    std::optional<ExprId> applies;
    if (membrane.placement) {
      std::vector<double> flags(cell_.tree.nodes.size());
      for (const int64_t segment : select_segments(outer, cell_, *membrane.placement)) flags[segment] = 1;
      applies = context_.apply(Op::Less, {context_.real(0), field("is in region", std::move(flags), Type::Real)});
    }
    Scope scope(&outer);
    scope.place.element = cell_.nodes;
    scope.place.stream += " membrane";
    define_geometry(scope, local_);
    for (const ast::Argument& argument : membrane.arguments) {
      const Operand value = check_property(scope, argument);
      std::vector<Given>& given = given_[argument.name->text];
      if (!applies && !given.empty())
        throw Reported(context_.error(argument.name->span, "given-twice", "`{}` is given twice", argument.name->text)
                           .note(given.front().value.span, "it is first given here"));
      given.push_back({value, applies});
    }
  }

  /// A channel would silently read the default.
  void check_temperature(Scope& neuron) {
    if (const Symbol* declared = neuron.find({"temperature"}); declared != nullptr && given_["temperature"].empty())
      context_
          .error(declared->span, "missing-value", "this `temperature` does not reach the channels of `{}`",
                 context_.model[cell_.cells].model_name)
          .help("add `membrane(temperature = temperature)` to the neuron");
  }

  /// A misspelt property would otherwise declare an ion.
  void check_ions_are_used() {
    for (const auto& [name, given] : given_) {
      const std::string ion = name.substr(0, name.ends_with("_e_rev") ? name.size() - 6 : name.rfind('_'));
      const auto is_read = [&](const char* part) { return !local_.find_here(ion + part)->resolve; };
      if (!given.empty() && ions_.contains(ion) && !usual_ions().contains(ion) &&
          std::ranges::none_of(std::array{".inside", ".outside", ".current", ".e_rev"}, is_read))
        context_.error(given.front().value.span, "unknown-name", "no channel of this neuron uses an ion `{}`", ion)
            .help("the usual ions are `na`, `k`, `ca` and `cl`");
    }
  }

  bool is_given_everywhere(const std::string& name) { return !given_[name].empty() && !given_[name].front().applies; }

  ExprId property(const std::string& name, ExprId value) {
    for (const auto& [given, applies] : given_[name])
      value =
          applies ? context_.apply(Op::Select, {*applies, as_real(context_, given), value}) : as_real(context_, given);
    return value;
  }
  ExprId property(const std::string& name, double otherwise) { return property(name, context_.real(otherwise)); }

  ExprId positive(const std::string& name, double otherwise) {
    const ExprId value = property(name, otherwise);
    if (given_[name].empty()) return value;
    Scope scope(context_, nullptr, {.element = cell_.nodes, .block = &nodes().derive});
    add_requirement(scope, context_.apply(Op::Less, {context_.real(0), value}), given_[name].back().value.span,
                    "bad-shape", fmt::format("`{}` must be above 0", name));
    return value;
  }

  ExprId axial_conductance(ExprId parent) {
    const ExprId resistivity = positive("r_axial", default_resistivity);
    const ExprId at_parent = context_.model.at(cell_.nodes, resistivity, parent);
    const ExprId resistance = context_.apply(
        Op::Add,
        {context_.apply(Op::Multiply, {resistivity, geometry("own resistance", &morphology::Node::own_resistance)}),
         context_.apply(Op::Multiply,
                        {at_parent, geometry("parent's resistance", &morphology::Node::parent_resistance)})});
    return context_.apply(Op::Divide,
                          {context_.real(1), context_.apply(Op::Max, {resistance, context_.real(least_resistance)})});
  }

  ExprId ion_property(const std::string& ion, const char* what, std::optional<double> usual) {
    const std::string name = fmt::format("{}_{}", ion, what);
    if (defaults_.contains(name)) return property(name, as_real(context_, defaults_.at(name)));
    if (!usual && !is_given_everywhere(name))
      throw Reported(context_.error(span_, "missing-value", "the ion `{}` needs `membrane({} = ...)`", ion, name));
    return property(name, usual.value_or(0));
  }

  ExprId nernst(const std::string& ion, std::optional<double> valence) {
    const auto read = [&](const std::string& name) { return std::get<Quantity>(look_up(local_, {name})).expr; };
    const ExprId thermal = context_.apply(Op::Multiply, {context_.real(gas_constant / faraday), read("temperature")});
    const ExprId ratio = context_.apply(Op::Divide, {read(ion + ".outside"), read(ion + ".inside")});
    return context_.apply(Op::Multiply, {context_.apply(Op::Divide, {thermal, ion_property(ion, "valence", valence)}),
                                         context_.apply(Op::Log, {ratio})});
  }

  /// As in NEURON, a default gives way to the Nernst potential once anything has a use for the concentrations.
  ExprId unfixed_reversal(const std::string& name, const Ion& ion) {
    if (is_given_everywhere(name + "_e_rev")) return context_.real(0);
    const auto usual = defaults_.find(name + "_e_rev");
    const bool has_concentrations =
        with_concentrations_.contains(name) || !given_[name + "_inside"].empty() || !given_[name + "_outside"].empty();
    return usual == defaults_.end() || has_concentrations ? nernst(name, ion.valence)
                                                          : as_real(context_, usual->second);
  }

  /// An ion costs nothing until something mentions it.
  void declare_ion(const std::string& name, const Ion& ion) {
    const auto self = shared_from_this();
    for (const auto& [side, usual] : {std::pair("inside", ion.inside), std::pair("outside", ion.outside)})
      local_.declare({fmt::format("{}.{}", name, side), span_}, [=, this, self = self, side = side, usual = usual] {
        Quantity own = add_variable(context_, {fmt::format("{}.{}", name, side), span_}, Role::State,
                                    {Type::Real, unit_measure("mM")}, 0, cell_.nodes);
        add_first_value(context_, cell_.nodes, own.expr, ion_property(name, side, usual), span_);
        own.declared.reset();
        return own;
      });
    local_.declare({name + ".current", span_}, [=, this, self = self] {
      const Quantity own = changing(name + ".current", Role::Internal, current_density());
      context_.population(cell_.cells).cable.value().ion_currents.push_back(id(own.expr));
      return Quantity{own.expr, own.measure};
    });
    local_.declare({name + ".e_rev", span_}, [=, this, self = self] {
      return Quantity{property(name + "_e_rev", unfixed_reversal(name, ion)), unit_measure("mV")};
    });
  }

  Context& context_;
  CellFacts& cell_;
  Scope& local_;
  Span span_;
  std::map<std::string, std::vector<Given>> given_;
  std::map<std::string, Operand> defaults_;
  std::set<std::string> with_concentrations_;  ///< The ions whose concentrations some channel mentions.
  std::map<std::string, Ion> ions_ = usual_ions();
};

}  // namespace

Measure current_density() { return unit_measure("uA") / power(unit_measure("cm"), 2); }

void declare_membrane(Context& context, CellFacts& cell, std::span<const CellItem> items,
                      std::span<const Definition> channels, model::Cable& cable) {
  std::make_shared<Membrane>(context, cell)->declare(items, channels, cable);
}

void define_geometry(Scope& scope, Scope& local) {
  for (const char* name : {"distance", "diameter"}) scope.define({name}, look_up(local, {name}));
}

}  // namespace nnm::sema
