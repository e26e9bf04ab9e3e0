#pragma once
#include "compiler/sema/context.h"

namespace nnm::sema {

/// Reports an index that is known to be outside its array, among what a statement is sure to evaluate. The mistake
/// then does not wait for a long `run` to end.
void check_known_bounds(Context& context, const model::Statement& statement);

}  // namespace nnm::sema
