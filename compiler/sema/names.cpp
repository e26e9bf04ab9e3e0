// What a name stands for, and what to say of one that stands for nothing.
#include <algorithm>
#include <array>

#include "compiler/sema/calls.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/limits.h"
#include "compiler/sema/procedures.h"
#include "compiler/sema/units.h"
#include "compiler/syntax/unit_names.h"

namespace nnm::sema {

using model::Op;
using model::Type;

namespace {

/// Empty if `name` is not a well-known function of NumPy, C or Brian2 that NNM spells otherwise.
std::string_view in_place_of_function(std::string_view name) {
  struct Entry {
    std::string_view foreign, own;
  };
  static constexpr auto entries = std::to_array<Entry>({
      {"arange", "range(start, stop, step)"},
      {"arccos", "acos(x)"},
      {"arcsin", "asin(x)"},
      {"arctan", "atan(x)"},
      {"dot", "a @ b"},
      {"erfc", "1 - erf(x)"},
      {"heaviside", "x > 0"},
      {"int", "floor(x)"},
      {"len", "size(a)"},
      {"length", "size(a)"},
      {"ln", "log(x)"},
      {"maximum", "max(a, b)"},
      {"minimum", "min(a, b)"},
      {"pow", "x^y"},
      {"rand", "uniform(0, 1)"},
      {"randn", "normal(0, 1)"},
      {"random", "uniform(0, 1)"},
      {"sigmoid", "logistic(x)"},
      {"where", "if condition then a else b"},
  });
  const auto* found = std::ranges::find(entries, name, &Entry::foreign);
  return found == entries.end() ? std::string_view() : found->own;
}

void check_exists_yet(Scope& scope, const Symbol& symbol, const ast::Name& use) {
  if (!symbol.made_by_statement) return;
  Context& context = scope.context;
  const auto* quantity = symbol.value ? std::get_if<Quantity>(&*symbol.value) : nullptr;
  // Whether it exists before the first run is checked when its statement is reached.
  const bool is_indexed_by_member = scope.place.kind != Place::Kind::Declaration && scope.place.element &&
                                    quantity != nullptr && context.model[quantity->expr].rank > 0;
  symbol.is_read_by_member |= is_indexed_by_member;
  if (is_indexed_by_member) return;
  if (scope.place.kind != Place::Kind::Statement)
    throw Reported(
        context.error(use.span, "not-constant", "a declaration cannot use `{}`, which a statement computes", use.text)
            .note(symbol.span, fmt::format("`{}` is computed here", use.text))
            .help("for a value that statements set and the network reads, declare a `state`; for a formula, a `fn`"));
  const std::vector<ProcedureBody*>& calls = procedure_facts(context).open;
  if ((calls.empty() ? use.span : calls.front()->call) < *symbol.made_by_statement)
    throw Reported(context.error(use.span, "used-too-early", "`{}` is used before it has a value", use.text)
                       .note(symbol.span, "it gets one here"));
}

std::optional<Value> evaluate_special_name(Scope& scope, const ast::Name& name) {
  Context& context = scope.context;
  if (name.text == "t") return Quantity{context.node(Op::Time, Type::Real, 0), context.time(name.span)};
  if (name.text == "dt") return Quantity{context.node(Op::Dt, Type::Real, 0), context.time(name.span)};
  if (name.text == "noise") {
    if (scope.place.kind != Place::Kind::Equation)
      throw Reported(
          context.error(name.span, "misplaced-noise", "`noise` has a meaning only in a differential equation")
              .help("for a random number, use `normal(0, 1)`"));
    const Measure measure = power(context.time(name.span), Exponent(-1, 2));
    return Quantity{context.node(Op::Noise, Type::Real, 0, {}, context.random_site(name.span, scope.place.stream)),
                    measure};
  }
  if (name.text == celsius)
    throw Reported(context.error(name.span, "absolute-temperature", "`degC` is not a scale, so it cannot stand alone")
                       .help("for a temperature's number of degrees, write `(temperature - 0 degC) / 1 K`"));
  if (name.text.size() > 1 && name.text != "Ω" && syntax::parse_unit_name(name.text)) {
    const Measure measure = unit_measure(name.text);
    return Quantity{context.real(value_in_si("1", measure.spelling)), measure};
  }
  return std::nullopt;
}

}  // namespace

Value evaluate_name(Scope& scope, const ast::Name& name) {
  if (scope.find(name) == nullptr)
    if (auto special = evaluate_special_name(scope, name)) return *special;
  return look_up(scope, name);
}

const Value& look_up(Scope& scope, const ast::Name& name, std::string_view what) {
  Context& context = scope.context;
  if (Symbol* symbol = scope.find(name)) {
    const Value& value = scope.value_of(*symbol, name);
    check_exists_yet(scope, *symbol, name);
    return value;
  }
  if (scope.is_incomplete()) throw Reported();
  Diagnostic& error = context.error(name.span, "unknown-name", "unknown {} `{}`", what, name.text);
  if (scope.place.element && context.groups.contains(*scope.place.element) &&
      context.groups[*scope.place.element].members->find_here(name.text) != nullptr)
    throw Reported(error.help(fmt::format("write `self.{}` for the neuron's own", name.text)));
  if (what == "name" && syntax::parse_unit_name(name.text))
    throw Reported(error.help(fmt::format("a unit of one letter needs its number, as in `1 {}`", name.text)));
  if (const std::string_view own = in_place_of_function(name.text); what == "function" && !own.empty())
    throw Reported(error.help(fmt::format("write `{}`", own)));
  if ((name.text == "i" || name.text == "j") && scope.place.element &&
      context.model[*scope.place.element].connection() != nullptr)
    throw Reported(error.help("the source's number is `pre.index`, and the target's `post.index`"));
  if (context.diagnostics.size() > most_errors_with_guesses) throw Reported();
  std::vector<std::string> candidates = scope.visible_names();
  if (what == "name")
    std::erase_if(candidates, [&](const std::string& candidate) {
      const Symbol* builtin = context.builtins->find_here(candidate);
      return builtin != nullptr && can_be_called(*builtin) && scope.find({candidate}) == builtin;
    });
  if (name.text.size() > 1)
    for (const char* common : {"ms", "mV", "nA", "pA", "nS", "pF", "Hz", "dt", "noise"})
      candidates.emplace_back(common);
  throw Reported(error.help(did_you_mean(name.text, candidates)));
}

}  // namespace nnm::sema
