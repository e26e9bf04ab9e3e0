#pragma once
#include "compiler/sema/context.h"

namespace nnm::sema {

/// Reports the mistakes that only show once the whole model is known.
void validate(Context& context);

}  // namespace nnm::sema
