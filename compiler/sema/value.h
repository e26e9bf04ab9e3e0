// What an expression can stand for while a model is elaborated.
#pragma once
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/model/model.h"
#include "compiler/sema/measure.h"
#include "compiler/syntax/ast.h"

namespace nnm::sema {

class Scope;
class Arguments;
struct Location;

/// A number, a truth value or an array of them.
struct Quantity {
  model::ExprId expr{};
  Measure measure;
  bool is_assignable = false;
  std::optional<Span> declared;  ///< Set if it is a name's value, or part of one.
};

/// Text that is known before the run.
struct String {
  std::string text;
  FileId origin{};  ///< Where it was written, which is what it is relative to as a path.
};

/// A population, or the part of it that some subscripts pick in turn.
struct Neurons {
  struct Pick {
    model::ExprId subscript;
    model::SiteId site;
  };
  model::GroupId group{};
  std::vector<Pick> picks;
  std::shared_ptr<const Location> location;  ///< Set for a place or a channel within each, as in `cells.soma`.
};

struct Spikes {
  Neurons neurons;
};

/// Something with named parts, such as a connection.
struct Bundle {
  std::string_view kind;  ///< For messages: "a connection".
  Scope* members = nullptr;
  std::optional<model::ExprId> size;
  std::optional<model::GroupId> group;      ///< Of a connection's synapses.
  std::optional<model::ExprId> is_enabled;  ///< Of a rule: the global that `enable` and `disable` set.
  /// Whether `members` are written for one element, and so must be read across `neurons` or the group.
  bool is_per_element = false;
  std::optional<Neurons> neurons;
  std::optional<model::ExprId> whole;  ///< Of a function's results: the one array that the members are parts of.
};

/// A declaration, with the names that it can see.
template <class Node>
struct Closure {
  const Node* node = nullptr;
  Scope* scope = nullptr;
};
using Function = Closure<ast::Function>;
using Definition = Closure<ast::Definition>;

struct Procedure : Closure<ast::Procedure> {
  std::optional<Neurons> receiver;
};

struct Builtin;

/// The model that fires at given times.
struct Replay {};

/// The things that are declared under one name with indices: `layer[0]`, `layer[1]`.
struct Family {
  std::string name;
  Scope* members = nullptr;  ///< Named with their indices.
};

using Value = std::variant<Quantity, String, Neurons, Spikes, Bundle, Function, Definition, Procedure, const Builtin*,
                           Replay, Family>;

struct Builtin {
  std::string_view name;
  std::vector<std::string> parameters;  ///< The last may be "...", for any number more.
  size_t required = 0;
  size_t positional = 0;  ///< The rest must be given by name.
  std::function<Value(Arguments&)> apply;
};

/// The neurons that a `Value` is, or whose spikes, rule or procedure it is. Null for any other.
template <class Held>
auto* neurons_of(Held& value) {
  if (auto* spikes = std::get_if<Spikes>(&value)) return &spikes->neurons;
  if (auto* rule = std::get_if<Bundle>(&value); rule != nullptr && rule->neurons) return &*rule->neurons;
  if (auto* procedure = std::get_if<Procedure>(&value); procedure != nullptr && procedure->receiver)
    return &*procedure->receiver;
  return std::get_if<Neurons>(&value);
}

/// For messages: "a population".
std::string_view kind_of(const Value& value);

}  // namespace nnm::sema
