// Where the copies share a matrix of weights, all their sums over it are one product of matrices.
#pragma once
#include "compiler/plan/composer.h"

namespace nnm::plan {

/// Whether the runtime could multiply by a connection's weights. It needs them in rows by source.
bool suits_products(const model::Model& model, const model::Connection& connection);

/// What does the work of a pass for all the copies, if it only sums weights times what their neurons send.
std::optional<Block> as_products(Composer& make, const SynapsePass& pass);

}  // namespace nnm::plan
