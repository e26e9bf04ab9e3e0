#pragma once
#include "compiler/plan/composer.h"

namespace nnm::plan {

/// A step that is taken a second time has only to give what the way back reads. Adds to `needed` all that this depends
/// on, and gives the step without its neurons' other assignments. `cables` is as for `Walk`.
Block cut_down(Composer& make, uint32_t cables, const Block& step, std::set<VariableId>& needed);

}  // namespace nnm::plan
