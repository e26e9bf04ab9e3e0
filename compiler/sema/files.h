#pragma once
#include <filesystem>

#include "compiler/sema/context.h"
#include "compiler/sema/elaborate.h"

namespace nnm::sema {

/// The names that files declare: the model's own, those that it imports, the library's and the built-in ones.
class Files {
 public:
  Files(Context& context, std::span<const Override> overrides);

  /// Declares a file's top-level names, to be resolved on first use. Only the main file declares a network.
  Scope& declare(FileId file, const ast::Block& items, bool is_main);
  /// Resolves the parameters of every file, and reports overrides that match none.
  void finish_parameters();
  /// The statements that store a top-level `let` or `var`, for the place where it stands.
  model::Block take_statements(const ast::Binding& binding) { return std::move(statements_[&binding]); }

 private:
  void declare_item(Scope& scope, FileId file, const ast::Item& item, bool is_main);
  Scope& import(Scope& importer, FileId file, const ast::Expr& path);
  Scope* parse_and_declare(FileId file);
  Value resolve_binding(Scope& file, const ast::Item& item);
  Value resolve_parameter(Scope& scope, const ast::Binding& binding);

  Context& context_;
  std::span<const Override> overrides_;
  Scope* library_;
  std::deque<ast::Block> trees_;
  std::map<std::filesystem::path, Scope*> imported_;
  std::vector<std::pair<Scope*, const ast::Binding*>> parameters_;
  std::map<const ast::Binding*, model::Block> statements_;
};

}  // namespace nnm::sema
