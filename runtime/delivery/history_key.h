#pragma once
#include "runtime/program.h"

namespace nnm::runtime {

/// The population whose spikes a history holds, and another whose clearing empties it too. If a connection's other end
/// can be cleared, it needs a history that the population's other readers do not share.
inline std::pair<uint32_t, uint32_t> history_key(const Program& program, uint32_t population,
                                                 const ConnectionInfo* connection) {
  uint32_t other = population;
  if (connection != nullptr) {
    for (const uint32_t end : {connection->source.population, connection->target.population}) {
      if (end != population && program.populations[end].is_cleared) other = end;
    }
  }
  return {population, other};
}

}  // namespace nnm::runtime
