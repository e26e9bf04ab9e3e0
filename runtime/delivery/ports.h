#pragma once
#include <memory>
#include <span>
#include <vector>

#include "runtime/delivery/routes.h"

namespace nnm::runtime {

/// Chooses each connection's route and makes the inboxes. Routes affect rounding, so they depend on the model's values
/// alone.
class Ports {
 public:
  /// The populations' fields must exist. Fills the slots of the inboxes.
  Ports(Machine& machine, std::span<const int64_t> sizes, std::span<const std::unique_ptr<Connection>> connections);

  Route route(size_t connection) const { return routes_[connection]; }
  const PortDestinations& destinations(uint32_t population, uint32_t port) const {
    return destinations_[population][port];
  }
  /// Drops the input that waits in the rings of a population.
  void clear(uint32_t population);
  /// Also drops what a step that failed has left.
  void clear_inboxes();

 private:
  PortDestinations open(Machine& machine, const Port& port, int64_t size, int64_t ring_steps);

  std::vector<Route> routes_;
  std::vector<std::vector<PortDestinations>> destinations_;
  std::vector<Memory> inboxes_;
};

}  // namespace nnm::runtime
