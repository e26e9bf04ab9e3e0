#pragma once
#include "compiler/plan/composer.h"

namespace nnm::plan {

/// The same loop with flags in place of `Break` and `Continue`, so that each pass can be undone from its end.
Block without_jumps(Composer& make, model::Loop loop);

}  // namespace nnm::plan
