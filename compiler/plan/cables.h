#pragma once
#include "compiler/plan/plan.h"

namespace nnm::plan {

/// Stops summing the currents of the ions that nothing reads them for.
void drop_unread_ion_currents(model::Model& model);

/// Writes the currents, the states' updates and their preparation, for a cell with compartments or for a patch.
void plan_membrane(model::Model& model, model::GroupId group, const Options& options, Diagnostics& diagnostics,
                   PopulationPlan& plan);

}  // namespace nnm::plan
