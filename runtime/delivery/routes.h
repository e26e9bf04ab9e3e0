// The ways in which a connection's spikes wait out their delays.
#pragma once
#include <memory>
#include <string>

#include "runtime/delivery/destination.h"
#include "runtime/delivery/input.h"
#include "runtime/storage/connection.h"

namespace nnm::runtime {

enum class Route : uint8_t {
  None,       ///< There are no synapses, or generated code runs them.
  Immediate,  ///< Every delay is 0.
  Shared,     ///< Spikes wait in the history for the one delay.
  Ring,       ///< They wait there for the shortest delay, and their weights wait in the inbox for the rest.
  Queue,      ///< Each synapse waits by itself. Slower, but it allows anything.
};

constexpr bool has_arrivals(Route route) { return route != Route::None && route != Route::Immediate; }
constexpr bool has_emissions(Route route) { return route == Route::Immediate || route == Route::Queue; }
/// How many steps of the source's history tell all that is on its way. A checkpoint keeps those rather than a ring.
int64_t history_reach(Route route, const Connection& connection);
std::string describe(Route route, const Connection& connection);

/// Where the input of one port goes.
struct PortDestinations {
  Destination delayed, undelayed;
};

/// The input that a connection gives to one of its target's tiles. `weight` is where a shared weight is kept.
std::unique_ptr<Input> make_input(Route route, const Connection& connection, const Block& block, const double& weight,
                                  const PortDestinations& port, const SpikeHistory& history);

}  // namespace nnm::runtime
