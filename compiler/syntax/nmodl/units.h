// NMODL's units. NEURON converts none but those of the named constants in a `UNITS` block.
#pragma once
#include "compiler/syntax/nmodl/mechanism.h"

namespace nnm::nmodl {

/// The size of a unit, or of a constant such as `faraday`, in SI units. As in NEURON, a mole is a number.
double magnitude(const Name& unit);

/// A unit as NNM spells it, or nothing if it is a plain number's or NNM has none like it. NNM reads a factor of one
/// letter as a unit only where it comes first, or no variable has that name.
std::string nnm_unit(const std::string& unit, const std::function<bool(const std::string&)>& is_variable);

}  // namespace nnm::nmodl
