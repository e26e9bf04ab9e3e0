#pragma once
#include <cstdint>
#include <functional>

namespace nnm::runtime {

/// A synapse, both as it is stored and as users see it.
struct Synapse {
  uint32_t block = 0;              ///< 0 for a connection with tables.
  int64_t number = 0;              ///< Within its block or its tables.
  int64_t place = 0;               ///< In the order that users see.
  int32_t source = 0, target = 0;  ///< Indices into the whole populations.
};

using SynapseVisitor = std::function<void(const Synapse&)>;

}  // namespace nnm::runtime
