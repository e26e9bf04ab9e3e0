#include "compiler/embed/simulation.h"
#include "runtime/schedule/runner.h"

using namespace nnm;
using namespace nnm::embed;

namespace {

uint32_t find_population(const nnm_simulation& self, const char* name) {
  const auto& populations = self.machine->program().populations;
  const auto& found =
      find_named(populations, &required(name, "population"), &runtime::PopulationInfo::name, "population", "");
  return static_cast<uint32_t>(&found - populations.data());
}

}  // namespace

nnm_status nnm_inject(nnm_simulation* simulation, const char* population, const int32_t* neurons, size_t count) {
  return nnm_simulation::enter(simulation, Access::Change, [&](nnm_simulation& self) {
    const uint32_t index = find_population(self, population);
    const runtime::PopulationInfo& info = self.machine->program().populations[index];
    if (!info.replay)
      throw misuse("wrong-kind", fmt::format("`{}` is not a `Replay`, so it fires only by its own rule", info.name),
                   "declare `population source: Replay[n]`, and connect it");
    const int64_t size = (*self.machine)[info.size].integer;
    for (const int32_t neuron : required(neurons, count, "neurons"))
      if (neuron < 0 || neuron >= size)
        throw misuse("out-of-bounds", fmt::format("`{}` has no neuron {}: its size is {}", info.name, neuron, size));
    if (count == 0) return;
    runtime::Runner& runner = self.runtime->runner();
    runner.scheduler().replay(index).inject({neurons, count});
    self.in_simulation_mode([&] { runner.run(0, std::nullopt, 0); });
  });
}

nnm_status nnm_listen(nnm_simulation* simulation, const char* population) {
  return nnm_simulation::enter(simulation, Access::Change, [&](nnm_simulation& self) {
    const uint32_t index = find_population(self, population);
    self.runtime->runner().scheduler().listen(index, self.listeners[index].coming);
  });
}

nnm_status nnm_take_spikes(nnm_simulation* simulation, const char* population, nnm_spikes* spikes) {
  return nnm_simulation::enter(simulation, Access::Inspect, [&](nnm_simulation& self) {
    required(spikes, "spikes") = {};
    const auto listener = self.listeners.find(find_population(self, population));
    if (listener == self.listeners.end())
      throw misuse("not-listening", fmt::format("the spikes of `{}` are not being kept", population),
                   "listen to it before the run");
    auto& [coming, taken] = listener->second;
    std::swap(coming, taken);
    coming.times.clear();
    coming.neurons.clear();
    *spikes = {taken.times.data(), taken.neurons.data(), taken.neurons.size()};
  });
}
