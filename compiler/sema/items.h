#pragma once
#include "compiler/sema/context.h"

namespace nnm::sema {

/// Reports an item that cannot stand `where` it does ("in a neuron"), and says where it can.
[[noreturn]] void refuse_item(Context& context, const ast::Item& item, std::string_view where);

/// The item as a command of this kind, or null.
const ast::Command* as_command(const ast::Item& item, ast::Command::Kind kind);

/// The parts of a use that is written as `Name` or as `Name(arguments)`.
const ast::Expr& callee_of(const ast::Expr& use);
std::span<const ast::Argument> arguments_of(const ast::Expr& use);

/// Reports the second of two items of which a block can have one.
void require_first(Context& context, const ast::Item*& first, const ast::Item& item);

/// The declared name with the values of its indices: `link[0, 1]`.
ast::Name label_name(Scope& scope, const ast::Label& label);
ast::Name with_indices(Scope& scope, const ast::Name& name, std::span<const ast::ExprPtr> indices);
/// The declared name, which must have no indices.
const ast::Name& plain_name(Context& context, const ast::Label& label);

}  // namespace nnm::sema
