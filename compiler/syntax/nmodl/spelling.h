// Formulas as NNM's expressions, and the names that they use.
#pragma once
#include <set>

#include "compiler/syntax/nmodl/formula.h"

namespace nnm::nmodl {

class Spelling {
 public:
  Spelling();

  /// The name that is most like this one, and that nothing else has.
  std::string new_name(const std::string& wanted);
  bool is_taken(const std::string& name) const { return taken_.contains(name); }

  void name(Formula value, std::string text) { names_[value] = std::move(text); }
  bool has_name(Formula value) const { return names_.contains(value); }
  /// Gives names to the functions under these roots, to the parts that the file had names for, and to large parts that
  /// recur. Gives the parts that have a name, in an order fit to define them.
  std::vector<Formula> name_parts(std::span<const Formula> roots);

  /// By its name, if it has one. A connection reaches the channel's names through `post`.
  std::string use(Formula value, bool from_connection = false) const;
  /// Never by its own name.
  std::string define(Formula value) const;
  /// `fn name(arguments) = body`, for each.
  std::vector<std::string> define_functions() const;
  std::string times(const std::string& name, Formula factor) const;
  /// `value * 1 unit`.
  std::string with_unit(Formula value, const std::string& unit, bool from_connection = false) const;

 private:
  /// How tightly a text binds, from `if` up to a name.
  enum Level : uint8_t { choice, either, both, negation, comparison, sum, product, minus, power, atom };
  struct Text {
    std::string text;
    Level level;
  };
  static std::string at_least(Level level, const Text& text);
  Text write(Formula value, bool from_connection) const;
  Text write_parts(Formula value, bool from_connection) const;

  std::set<std::string> taken_;
  std::map<std::string, int> last_numbers_;
  std::map<Formula, std::string> names_;
  std::vector<Formula> calls_;                                        ///< One of each function.
  std::map<std::pair<std::string, Formula>, std::string> functions_;  ///< By NMODL's name and the body.
};

}  // namespace nnm::nmodl
