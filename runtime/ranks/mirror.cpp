#include "runtime/ranks/mirror.h"

#include <algorithm>

#include "runtime/support/first_failure.h"

namespace nnm::runtime {

Mirror::Mirror(Machine& machine, const Network& network)
    : division_(*machine.division()), statements_(machine.program().statements) {
  const Program& program = machine.program();
  for (const std::optional<KernelIndex> routine : {program.before_step, program.after_step}) {
    if (routine) routines_.push_back(*routine);
  }
  for (const RecordingInfo& recording : program.recordings) {
    if (!recording.spikes_of) samples_.push_back(recording.sample);
  }
  for (const PopulationInfo& population : program.populations) {
    if (population.prepare) statements_.push_back(*population.prepare);
  }
  for (size_t population = 0; population < program.populations.size(); ++population)
    add_copies(machine, network, population);
  for (auto* slots : {&changing_, &for_routines_, &for_samples_, &for_statements_}) std::ranges::sort(*slots);

  for (const uint32_t connection : division_.separable_connections) {
    const TableShare& share = tables_.emplace_back(machine, network, connection);
    if (!std::ranges::all_of(routines_, [&](KernelIndex kernel) { return share.allows(kernel, true); }) ||
        !std::ranges::all_of(samples_, [&](KernelIndex kernel) { return share.allows(kernel, false); }))
      tables_.pop_back();
  }
}

void Mirror::add_copies(Machine& machine, const Network& network, size_t population) {
  const uint32_t cells = division_.populations[population].cells;
  const PopulationInfo &info = machine.program().populations[population], &owner = machine.program().populations[cells];
  if (network.sizes()[cells] == 0) return;
  // A patch has the segments of each block of cells together, even in a last block that is not full.
  const int64_t block = info.is_patch ? owner.cable.value().block : 1;
  const int64_t elements = network.sizes()[population] / round_up(network.sizes()[cells], block);
  const Tiling::Population& tiling = network.tiling().populations[cells];

  for (const Field& field : info.fields) {
    Copy copy{.slot = field.slot,
              .memory = {static_cast<std::byte*>(machine[field.slot].pointer),
                         static_cast<size_t>(network.sizes()[population] * field.element_bytes)},
              .is_stepped = division_.uses(owner.step, field.slot, &Division::Use::written) ||
                            std::ranges::count(info.ports, field.slot, &Port::variable) > 0};
    if (owner.cable && division_.uses(owner.cable->kernel, field.slot, &Division::Use::written))
      (owner.cable->is_on_request ? copy.is_changed_on_request : copy.is_stepped) = true;
    if (!copy.is_stepped && !copy.is_changed_on_request) continue;
    const int64_t bytes = elements * field.element_bytes;
    for (size_t tile = 0; tile < tiling.tiles.size(); ++tile) {
      if (tiling.ranks[tile] == division_.ranks.rank())
        copy.own.push_back({tiling.tiles[tile].begin * bytes, round_up(tiling.tiles[tile].end, block) * bytes});
    }
    copies_.push_back(std::move(copy));

    const auto add_if_used = [&](const std::vector<KernelIndex>& kernels, std::vector<SlotIndex>& slots) {
      if (std::ranges::any_of(kernels, [&](KernelIndex kernel) { return division_.uses(kernel, field.slot); }))
        slots.push_back(field.slot);
    };
    changing_.push_back(field.slot);
    // Routines only add input to any other population, and what they add to another rank's neurons is never read.
    if (division_.populations[cells].is_in_lockstep) add_if_used(routines_, for_routines_);
    add_if_used(samples_, for_samples_);
    add_if_used(statements_, for_statements_);
  }
}

void Mirror::run(int64_t steps, std::optional<KernelIndex> until, const std::function<void()>& advance) {
  std::vector<TableShare*> entered;
  FirstFailure failure;
  failure.attempt([&] {
    for (TableShare& share : tables_) {
      if (steps < division_.least_steps_for_separating || (until && !share.allows(*until, false))) continue;
      share.enter();
      entered.push_back(&share);
    }
    is_running_ = true;
    fetch(for_routines_);
    advance();
  });
  is_running_ = false;
  for (TableShare* share : entered) share->leave();
  failure.rethrow();
  for (TableShare* share : entered) share->merge();
  fetch(for_statements_);
}

void Mirror::note_change(bool Copy::* cause) {
  for (Copy& copy : copies_) copy.is_stale |= copy.*cause;
  fetch(is_running_ ? for_routines_ : for_statements_);
}

void Mirror::fetch(std::span<const SlotIndex> wanted) {
  std::vector<std::span<std::byte>> arrays;
  std::vector<Ranks::Piece> pieces;
  for (Copy& copy : copies_) {
    if (!copy.is_stale || !std::ranges::binary_search(wanted, copy.slot)) continue;
    copy.is_stale = false;
    for (const Range own : copy.own)
      pieces.push_back({arrays.size(), static_cast<size_t>(own.begin), static_cast<size_t>(own.size())});
    arrays.push_back(copy.memory);
  }
  if (!arrays.empty()) division_.ranks.spread(Topic::State, arrays, pieces);
}

}  // namespace nnm::runtime
