#include "runtime/schedule/worker.h"

namespace nnm::runtime {

void Worker::own(Tile& tile) {
  tiles_.push_back(&tile);
  const int64_t padded = round_up(tile.neurons.size(), alignment);
  if (padded <= largest_tile_) return;
  largest_tile_ = padded;
  firing_ = {Buffer<int32_t>(padded), Buffer<int32_t>(padded)};
}

SpikeHistory* Worker::find(uint32_t population, uint32_t other) const {
  for (const Followed& followed : followed_) {
    if (followed.population == population && followed.other == other) return followed.history.get();
  }
  return nullptr;
}

const SpikeHistory& Worker::follow(uint32_t population, uint32_t other, std::span<const Tile> tiles, int64_t depth) {
  if (const SpikeHistory* history = find(population, other)) return *history;
  followed_.push_back({population, other, std::make_unique<SpikeHistory>(depth), tiles});
  return *followed_.back().history;
}

void Worker::advance(Machine& machine, const Epoch& epoch) {
  for (Tile* tile : tiles_) {
    if (!tile->has_work()) continue;
    int64_t done = 0;
    try {
      tile->advance(machine, epoch, firing_, done);
    } catch (...) {
      note_failure(epoch.start + done + 1, tile);
    }
  }
}

void Worker::advance_cables(Machine& machine, int64_t step) {
  for (const Tile* tile : tiles_) {
    if (tile->cable_on_request.entry == nullptr) continue;
    try {
      tile->advance_cable(machine, tile->cable_on_request, step);
    } catch (...) {
      note_failure(step, tile);
    }
  }
}

void Worker::exchange(const Epoch& epoch) {
  for (const auto& [population, other, history, tiles] : followed_) {
    history->trim();
    for (int64_t offset = 0; offset < epoch.length; ++offset) {
      for (const Tile& tile : tiles) {
        if (const Spikes spikes = tile.outputs[epoch.parity].in_step(offset); !spikes.empty()) history->append(spikes);
      }
      history->close_step();
    }
  }
  for (const auto& [population, history, input] : listeners_) {
    for (int64_t step = epoch.start + 1; step <= epoch.start + epoch.length; ++step) {
      if (const Spikes fired = history->at(step); !fired.empty()) input->emit(step, fired);
    }
  }
}

void Worker::inject(uint32_t population, int64_t step, Spikes spikes) {
  for (const Followed& followed : followed_) {
    if (followed.population == population) followed.history->merge_into_latest(spikes);
  }
  for (const Listener& listener : listeners_) {
    if (listener.population == population) listener.input->emit(step, spikes);
  }
}

void Worker::restart_at(int64_t step) {
  for (const Followed& followed : followed_) followed.history->restart_at(step);
}

void Worker::forget(uint32_t population, int64_t latest_step) {
  for (const Followed& followed : followed_) {
    if (followed.population == population || followed.other == population) followed.history->restart_at(latest_step);
  }
}

void Worker::note_failure(int64_t step, const Tile* tile) {
  Failure failure{step, tile, std::current_exception()};
  if (!failure_ || failure.precedes(*failure_)) failure_ = std::move(failure);
}

}  // namespace nnm::runtime
