#pragma once
#include <set>

#include "compiler/sema/scope.h"

namespace nnm::sema {

/// An editor's question about one place in a model, which elaboration answers as it passes there. It may pass many
/// times, as in a function or a rule, or never, as in a definition that nothing uses. Errors elsewhere do no harm.
class Survey {
 public:
  /// `name` is a use or a declaration, and `subject` an expression of the tree. Either may be empty.
  Survey(ast::Name name, const ast::Expr* subject) : name_(std::move(name)), subject_(subject) {}

  std::optional<Span> declaration;  ///< Of the name.
  std::set<std::string> units;      ///< Of the name, or else of the subject. That of a plain number is empty.
  std::string builtin;              ///< How it is called, if the name is a function of the language.
  std::set<std::string> visible;    ///< The names that could stand in the subject's place.
  std::set<std::string> members;    ///< Those that could stand for the name, if it follows a `.` and is no member.

  void see_symbol(const Symbol& symbol, const ast::Name& use);
  void see_expression(Scope& scope, const ast::Expr& expr, const Value& value);
  void see_members(const ast::Name& missing, const std::vector<std::string>& names);
  /// Once all dimensions are inferred.
  void finish(const Context& context);

 private:
  ast::Name name_;
  const ast::Expr* subject_;
  std::vector<Measure> of_name_, of_subject_;
};

}  // namespace nnm::sema
