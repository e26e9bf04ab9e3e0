#include "runtime/delivery/ports.h"

#include <bit>

namespace nnm::runtime {
namespace {

/// A ring is worth its memory if it is small, or no larger than the synapses that use it.
constexpr int64_t small_ring_elements = 1 << 19;
constexpr int64_t ring_elements_for_each_synapse = 2;

Route best_route(const Machine& machine, const Connection& connection) {
  const ConnectionInfo& info = connection.info();
  if (connection.size() == 0 || info.tables) return Route::None;
  if (machine.options().plain || (info.delay.kernel && info.delay.is_assigned)) return Route::Queue;
  if (connection.longest_delay() == 0) return Route::Immediate;
  if (connection.shortest_delay() == connection.longest_delay()) return Route::Shared;
  const std::vector<PopulationInfo>& populations = machine.program().populations;
  // A ring sums the input of all sources, so one source's part could not be taken out again.
  if (populations[info.source.population].is_cleared && info.source.population != info.target.population)
    return Route::Queue;
  const bool has_inbox = populations[info.target.population].ports[info.port].inbox.has_value();
  return has_inbox && connection.shortest_delay() > 0 && !info.weight.is_assigned ? Route::Ring : Route::Queue;
}

int64_t ring_steps_for(const Connection& connection) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(connection.longest_delay() - connection.shortest_delay() + 1));
}

}  // namespace

Ports::Ports(Machine& machine, std::span<const int64_t> sizes,
             std::span<const std::unique_ptr<Connection>> connections) {
  const std::vector<PopulationInfo>& populations = machine.program().populations;
  struct Ring {
    int64_t synapses = 0, steps = 1;
  };
  std::vector<std::vector<Ring>> rings;
  rings.reserve(populations.size());
  for (const PopulationInfo& info : populations) rings.emplace_back(info.ports.size());
  const auto ring_of = [&](const ConnectionInfo& info) -> Ring& { return rings[info.target.population][info.port]; };

  for (const auto& connection : connections) {
    routes_.push_back(best_route(machine, *connection));
    if (routes_.back() == Route::Ring) ring_of(connection->info()).synapses += connection->size();
  }
  for (size_t index = 0; index < connections.size(); ++index) {
    if (routes_[index] != Route::Ring) continue;
    const ConnectionInfo& info = connections[index]->info();
    Ring& ring = ring_of(info);
    const int64_t steps = ring_steps_for(*connections[index]);
    const int64_t elements = steps * round_up(sizes[info.target.population], alignment);
    if (elements <= std::max(small_ring_elements, ring.synapses * ring_elements_for_each_synapse)) {
      ring.steps = std::max(ring.steps, steps);
    } else {
      routes_[index] = Route::Queue;
    }
  }

  destinations_.resize(populations.size());
  for (size_t population = 0; population < populations.size(); ++population) {
    for (size_t port = 0; port < rings[population].size(); ++port) {
      destinations_[population].push_back(
          open(machine, populations[population].ports[port], sizes[population], rings[population][port].steps));
    }
  }
}

void Ports::clear(uint32_t population) {
  for (const PortDestinations& port : destinations_[population]) {
    if (port.delayed.mask > 0) port.delayed.clear(0, port.delayed.mask + 1);
  }
}

void Ports::clear_inboxes() {
  for (const std::vector<PortDestinations>& ports : destinations_) {
    for (const PortDestinations& port : ports) port.delayed.clear(0, port.delayed.mask + 1);
  }
}

PortDestinations Ports::open(Machine& machine, const Port& port, int64_t size, int64_t ring_steps) {
  const Destination variable{
      .values = machine[port.variable].pointer,
      .is_single = port.is_single,
      .held_until = port.held_until ? static_cast<const int64_t*>(machine[*port.held_until].pointer) : nullptr};
  if (!port.inbox) return {variable, variable};

  // An odd multiple, so that one neuron's steps do not all compete for one set of the cache.
  const int64_t stride = round_up(size, alignment) | alignment;
  inboxes_.push_back(allocate_zeroed(ring_steps * stride * (port.is_single ? sizeof(float) : sizeof(double))));
  const Destination inbox{inboxes_.back().get(), port.is_single, ring_steps - 1, stride};
  machine[port.inbox->data].pointer = inbox.values;
  machine[port.inbox->mask].integer = inbox.mask;
  machine[port.inbox->stride].integer = inbox.stride;
  return {inbox, variable};
}

}  // namespace nnm::runtime
