// `load_nodes`, `load_edges` and `load_spikes`.
#pragma once
#include "compiler/sema/calls.h"

namespace nnm::sema {

std::vector<Builtin> sonata_builtins();

/// If one value is a column of text and the other is text, a condition for each row: whether they are the same.
std::optional<Quantity> compare_column(Context& context, const Value& left, const Value& right, Span span);

}  // namespace nnm::sema
