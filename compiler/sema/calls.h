// Calls, and the matching of arguments to parameters.
#pragma once
#include <filesystem>

#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// The evaluated arguments of one call, in the order of the parameters.
class Arguments {
 public:
  struct Given {
    Value value;
    Span span;
  };

  /// `signature.apply` is not used.
  Arguments(Scope& scope, const Builtin& signature, std::span<const ast::Argument> arguments, Span call);

  size_t size() const { return given_.size(); }
  bool has(size_t position) const { return position < given_.size() && given_[position].has_value(); }
  const Given& at(size_t position) const { return given_.at(position).value(); }
  Operand operator[](size_t position) const { return as_operand(context, at(position).value, at(position).span); }
  /// An argument that must have no unit, as a real.
  model::ExprId plain(size_t position) const;
  /// An argument that is text, as the path of a file.
  std::filesystem::path path(size_t position) const;

  Scope& scope;
  Context& context;
  std::string_view callee;
  Span span;

 private:
  std::vector<std::optional<Given>> given_;
};

/// A variable called `gamma` or `norm` does not hide the function, since it could not be called.
Value evaluate_callee(Scope& scope, const ast::Expr& callee, std::string_view what);
Value evaluate_call(Scope& scope, const ast::Call& call, Span span);

/// Whether a name stands for a function or a procedure, or for something in the library.
bool can_be_called(const Symbol& symbol);

/// Defines a function's or a procedure's parameters in `inside`. `keep` turns an argument into a parameter's value.
void bind_parameters(Scope& caller, Scope& inside, const ast::Name& callee, std::span<const ast::Parameter> parameters,
                     const ast::Call& call, Span span, const std::function<Value(const ast::Name&, Value)>& keep);

}  // namespace nnm::sema
