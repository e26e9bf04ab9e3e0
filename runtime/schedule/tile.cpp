#include "runtime/schedule/tile.h"

#include "runtime/output/text.h"

namespace nnm::runtime {
namespace {

void append_repeated(const Machine& machine, const Tile& tile, const Firing& firing, int64_t count, int64_t step,
                     List<int32_t>& neurons) {
  for (int64_t index = 0; index < count; ++index) {
    const int32_t neuron = firing.neurons[index], repeats = firing.repeats[index];
    if (repeats < 0 || repeats > most_repeats || neurons.size() + repeats > INT32_MAX) {
      const PopulationInfo& info = machine.program().populations[tile.population];
      throw run_error(info.site, "too-many-spikes",
                      "neuron {} of `{}` fires too often at {}: the limit is {} spikes in a step", neuron, info.name,
                      machine.clock().show_time(step), show_count(most_repeats));
    }
    neurons.insert(neurons.end(), repeats, neuron);
  }
}

}  // namespace

void Tile::advance_cable(Machine& machine, const Callable& which, int64_t step) const {
  std::array<Slot, step_argument_count> arguments{};
  arguments[step_begin].integer = neurons.begin;
  arguments[step_end].integer = neurons.end;
  arguments[step_number].integer = step;
  std::array<double, detail_count> details{};
  const Status status = which.entry(which.closure, machine.globals(), arguments.data(), details.data());
  if (status != 0) machine.raise(status, details.data(), step);
}

void Tile::advance(Machine& machine, const Epoch& epoch, Firing& firing, int64_t& done) {
  TileOutput& output = outputs[epoch.parity];
  output.neurons.clear();
  std::array<Slot, step_argument_count> arguments{};
  arguments[step_end].integer = neurons.end;
  arguments[step_fired].pointer = firing.neurons.data();
  arguments[step_repeats].pointer = firing.repeats.data();
  std::array<double, detail_count> details{};

  for (done = 0; done < epoch.length; ++done) {
    machine.poll();
    const int64_t step = epoch.start + done + 1;
    if (cable.entry != nullptr) advance_cable(machine, cable, step);
    for (Input* input : inputs_before) input->arrive(step);
    Spikes fired;
    if (replay != nullptr) {
      fired = replay->fire(step);
    } else if (kernel.entry != nullptr) {
      arguments[step_begin].integer = neurons.begin;
      arguments[step_number].integer = step;
      const Status status = kernel.entry(kernel.closure, machine.globals(), arguments.data(), details.data());
      if (status != 0) machine.raise(status, details.data(), step);
      const int64_t count = arguments[0].integer;
      if (fires_repeatedly) {
        append_repeated(machine, *this, firing, count, step, output.neurons);
      } else {
        fired = {firing.neurons.data(), static_cast<size_t>(count)};
      }
    }
    if (!fired.empty()) output.neurons.insert(output.neurons.end(), fired.begin(), fired.end());
    for (Input* input : inputs_after) input->arrive(step);
    output.ends[done + 1] = static_cast<uint32_t>(output.neurons.size());
  }
}

}  // namespace nnm::runtime
