#pragma once
#include "compiler/plan/composer.h"

namespace nnm::plan {

/// Joins the passes over one population that follow each other in a routine, so that its fields are read once. It comes
/// after differentiation, which needs them apart, and drops what was only there to carry a slope. No result changes.
void fuse_passes(Composer& make);

/// The pass that a statement makes over all of a population without compartments, if it is one.
const NeuronPass* plain_pass(const Composer& make, const model::Statement& statement);

}  // namespace nnm::plan
