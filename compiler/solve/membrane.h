// The membrane's part in the implicit step of a cable.
#pragma once
#include "compiler/solve/solve.h"

namespace nnm::solve {

/// Code that adds the currents of a patch, or those at the points of a cell, to the equations of their nodes:
///
///     (diagonal + axial conductances) * x - axial conductances * neighbours' x = right
///
/// Each current is made linear around the present voltage, and x is the voltage at the end of the step or, for a cable
/// of second order, in its middle. The patch of all nodes starts the sums, with the capacitance.
Integration add_currents(model::Model& model, model::GroupId group, const Options& options);

}  // namespace nnm::solve
