// What keeps a model that is legal as written from giving a wrong answer in silence.
#pragma once
#include "compiler/plan/network.h"

namespace nnm::plan {

/// Stops the run if a neuron fires in two steps running, when nothing that its spike does could end its condition.
void refuse_repeated_spikes(model::Model& model);

/// Each neuron sees the other as it was a step ago, so two that both follow within a fraction of a step would swap
/// their states. Appends what refuses that to `out`, which runs once membranes are prepared. The equations must still
/// read their inputs.
void refuse_tight_couplings(Network& network, std::span<const Coupling> couplings, Block& out);

}  // namespace nnm::plan
