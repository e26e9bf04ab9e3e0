#pragma once
#include <memory>
#include <vector>

#include "runtime/plan/tiling.h"
#include "runtime/storage/connection.h"

namespace nnm::runtime {

/// The neurons and synapses of a simulation.
class Network {
 public:
  /// Reads and checks the sizes, and allocates nothing.
  explicit Network(Machine& machine);

  Layout layout() const;
  /// Allocates the fields and runs the kernel that initialises them, which calls `connect`.
  void build();
  void connect(size_t index);

  const std::vector<int64_t>& sizes() const { return shapes_.populations; }
  const Tiling& tiling() const { return tiling_; }
  /// Null until they are made.
  const std::vector<std::unique_ptr<Connection>>& connections() const { return connections_; }
  Connection& connection(size_t index);

 private:
  void allocate_fields(const PopulationInfo& info, int64_t size);

  Machine& machine_;
  Shapes shapes_;
  Tiling tiling_;
  bool are_tiles_fixed_ = false;
  std::vector<Memory> fields_;
  std::vector<std::unique_ptr<Connection>> connections_;
};

}  // namespace nnm::runtime
