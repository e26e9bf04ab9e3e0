#pragma once
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/schedule/tile.h"

namespace nnm::runtime {

/// One thread's share of the network: its tiles, and its own copy of the recent spikes that they need.
class alignas(alignment) Worker {
 public:
  struct Failure {
    int64_t step = 0;
    const Tile* tile = nullptr;  ///< Tiles lie in one array, by population and then neuron.
    std::exception_ptr error;

    bool precedes(const Failure& other) const { return step != other.step ? step < other.step : tile < other.tile; }
  };

  void own(Tile& tile);
  /// Keeps a population's spikes for `depth` steps, gathering them from its tiles. `forget` drops them when given
  /// either of the two populations, which may be the same. Later calls with those two return the same history.
  const SpikeHistory& follow(uint32_t population, uint32_t other, std::span<const Tile> tiles, int64_t depth);
  /// The history that `follow` has made for these two, if any.
  SpikeHistory* find(uint32_t population, uint32_t other) const;
  Input* keep(std::unique_ptr<Input> input) { return inputs_.emplace_back(std::move(input)).get(); }
  /// Hands an input the spikes of a followed population as soon as they are exchanged.
  void listen(uint32_t population, const SpikeHistory& history, Input* input) {
    listeners_.push_back({population, &history, input});
  }

  /// Takes its tiles through an epoch. One that fails stops, but the others go on, in case they fail sooner.
  void advance(Machine& machine, const Epoch& epoch);
  /// Likewise, but only the cables that are advanced on request, and by one step.
  void advance_cables(Machine& machine, int64_t step);
  /// Once all workers have advanced: gathers the epoch's spikes, and does item 4 of its steps.
  void exchange(const Epoch& epoch);
  /// Adds spikes to the latest step, and does its item 4 for them.
  void inject(uint32_t population, int64_t step, Spikes spikes);
  void restart_at(int64_t step);
  void forget(uint32_t population, int64_t latest_step);

  const std::optional<Failure>& failure() const { return failure_; }
  /// Keeps the current exception, unless an earlier failure is kept already.
  void note_failure(int64_t step, const Tile* tile);
  void forget_failure() { failure_.reset(); }

 private:
  struct Followed {
    uint32_t population, other;
    std::unique_ptr<SpikeHistory> history;
    std::span<const Tile> tiles;
  };
  struct Listener {
    uint32_t population;
    const SpikeHistory* history;
    Input* input;
  };

  std::vector<Tile*> tiles_;
  Firing firing_;
  int64_t largest_tile_ = 0;
  std::vector<Followed> followed_;
  std::vector<std::unique_ptr<Input>> inputs_;
  std::vector<Listener> listeners_;
  std::optional<Failure> failure_;
};

}  // namespace nnm::runtime
