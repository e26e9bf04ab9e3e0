#pragma once
#include "compiler/sema/context.h"

namespace nnm::sema {

/// Reports the mistakes that only show once the whole model is known.
void validate(Context& context);

/// Reports each parameter that is set once from something that goes on to change, as if it would follow that. Needs the
/// file's statements, and none of a host's.
void check_changes_are_not_frozen(Context& context);

}  // namespace nnm::sema
