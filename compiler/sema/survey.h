#pragma once
#include <set>

#include "compiler/sema/scope.h"

namespace nnm::sema {

/// An editor's question about one name in a model, which elaboration answers as it passes there. It may pass many
/// times, as in a function or a rule, or never, as in a definition that nothing uses. Errors elsewhere do no harm.
class Survey {
 public:
  /// The name is a use or a declaration.
  explicit Survey(ast::Name name) : name_(std::move(name)) {}

  std::optional<Span> declaration;
  std::set<std::string> units;  ///< That of a plain number is empty.
  std::string builtin;          ///< How it is called, if it is a function of the language.
  /// The names that could stand in its place, and where they are declared if that is known.
  std::map<std::string, Span> alternatives;

  void see_scope(Scope& scope, const ast::Name& use);
  void see_symbol(const Symbol& symbol, const ast::Name& use);
  void see_expression(Scope& scope, const ast::Expr& expr, const Value& value);
  void see_members(const ast::Name& missing, const std::vector<std::string>& names);
  /// Once all dimensions are inferred.
  void finish(const Context& context);

 private:
  /// If this is the name, what stands before it: an ion's properties are looked up as "ca.inside". The span alone does
  /// not tell, since the compiler's own look-ups borrow those of other names.
  std::optional<std::string_view> prefix_in(const ast::Name& use) const;

  ast::Name name_;
  std::vector<Measure> measures_;
};

}  // namespace nnm::sema
