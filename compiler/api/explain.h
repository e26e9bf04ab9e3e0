#pragma once
#include "compiler/api/compilation.h"

namespace nnm {

/// Says which integrators, storage and schedule a lowered model gets, and how much memory it needs.
/// Throws `runtime::Error` if its sizes or values are wrong.
std::string explain(Compilation& compilation, const runtime::Options& options);

}  // namespace nnm
