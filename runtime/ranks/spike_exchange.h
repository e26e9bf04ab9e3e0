#pragma once
#include "runtime/ranks/ranks.h"
#include "runtime/schedule/worker.h"

namespace nnm::runtime {

/// Tells every rank the spikes of every tile, an epoch at a time.
class SpikeExchange {
 public:
  /// The earliest step at which a tile of any rank failed.
  struct Failure {
    int64_t step = 0;
    const Tile* tile = nullptr;
    int rank = 0;
  };

  /// `own` are the places of this rank's among all the `tiles`.
  SpikeExchange(Ranks& ranks, std::span<const Tile> tiles, std::vector<uint32_t> own, size_t populations)
      : ranks_(ranks), tiles_(tiles), own_(std::move(own)), heard_(populations) {}

  /// One tile, whose outputs are those of the whole population.
  std::span<const Tile> heard(uint32_t population) const { return {&heard_[population], 1}; }

  void send(const Epoch& epoch, const std::optional<Worker::Failure>& failure);
  /// Fills the epoch's outputs of the `heard` tiles, which after a failure hold only the steps before it.
  std::optional<Failure> receive(const Epoch& epoch);

 private:
  /// What a message says of one tile.
  struct Part {
    uint32_t tile;
    const uint32_t* ends;  ///< One for each step.
    const int32_t* neurons;
  };

  Ranks& ranks_;
  std::span<const Tile> tiles_;
  std::vector<uint32_t> own_;
  std::vector<Tile> heard_;
  List<uint32_t> message_;
  std::vector<Part> parts_;
};

}  // namespace nnm::runtime
