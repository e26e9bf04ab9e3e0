#include "runtime/network.h"

#include <utility>

#include "runtime/plan/footprint.h"
#include "runtime/wiring/wiring.h"

namespace nnm::runtime {

Network::Network(Machine& machine)
    : machine_(machine),
      shapes_(read_shapes(machine)),
      tiling_(choose_tiling(machine, shapes_)),
      connections_(shapes_.connections.size()) {}

Layout Network::layout() const { return estimate_layout(machine_, shapes_, tiling_); }

void Network::build() {
  const Program& program = machine_.program();
  if (machine_.ranks() != nullptr) tiling_ = choose_tiling(machine_, shapes_);
  require_room_for_network(machine_, shapes_, tiling_);
  for (size_t index = 0; index < sizes().size(); ++index) allocate_fields(program.populations[index], sizes()[index]);
  machine_.call(program.initialise);
  for (size_t index = 0; index < connections_.size(); ++index) connection(index);
}

void Network::allocate_fields(const PopulationInfo& info, int64_t size) {
  // An odd number of cache lines each, so that one neuron's fields fall in different sets of the cache.
  const auto bytes_of = [size](const Field& field) {
    return round_up(size, alignment) * field.element_bytes | alignment;
  };
  int64_t bytes = 0;
  for (const Field& field : info.fields) bytes += bytes_of(field);
  auto* next = static_cast<std::byte*>(fields_.emplace_back(allocate_zeroed(bytes)).get());
  for (const Field& field : info.fields) machine_[field.slot].pointer = std::exchange(next, next + bytes_of(field));
}

void Network::connect(size_t index) {
  const ConnectionInfo& info = machine_.program().connections[index];
  ConnectionShape& shape = shapes_.connections[index] = read_connection(machine_, info);
  survey_where(machine_, shape);
  if (!std::exchange(are_tiles_fixed_, true)) tiling_ = choose_tiling(machine_, shapes_, &info);
  require_room_for_connection(machine_, shape, tiling_);
  connections_[index] = std::make_unique<Connection>(machine_, shape, tiling_.populations[info.target.population]);
}

Connection& Network::connection(size_t index) {
  if (connections_[index]) return *connections_[index];
  const ConnectionInfo& info = machine_.program().connections[index];
  throw model_error(info.site, "not-connected", "`{}` is used before its synapses are made", info.name);
}

}  // namespace nnm::runtime
