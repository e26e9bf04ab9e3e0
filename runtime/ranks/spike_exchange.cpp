// A message is 32-bit words: the steps that were completed, and the tile that failed in the next, if any. Then, for
// each tile that fired: its place, its count of spikes after each of those steps, and the neurons.
#include "runtime/ranks/spike_exchange.h"

#include <algorithm>

namespace nnm::runtime {
namespace {

constexpr uint32_t no_tile = UINT32_MAX;

}  // namespace

void SpikeExchange::send(const Epoch& epoch, const std::optional<Worker::Failure>& failure) {
  const int64_t steps = failure ? std::clamp<int64_t>(failure->step - 1 - epoch.start, 0, epoch.length) : epoch.length;
  message_.assign(
      {static_cast<uint32_t>(steps), failure ? static_cast<uint32_t>(failure->tile - tiles_.data()) : no_tile});
  for (const uint32_t tile : own_) {
    const TileOutput& output = tiles_[tile].outputs[epoch.parity];
    if (output.ends[steps] == 0) continue;
    message_.push_back(tile);
    message_.insert(message_.end(), output.ends.begin() + 1, output.ends.begin() + 1 + steps);
    message_.insert(message_.end(), output.neurons.begin(), output.neurons.begin() + output.ends[steps]);
  }
  ranks_.post(Topic::Spikes, std::as_bytes(std::span(message_)));
}

std::optional<SpikeExchange::Failure> SpikeExchange::receive(const Epoch& epoch) {
  std::optional<Failure> first;
  parts_.clear();
  int rank = 0;
  for (const List<std::byte>& message : ranks_.collect()) {
    const auto* word = reinterpret_cast<const uint32_t*>(message.data());
    const uint32_t* const end = word + message.size() / sizeof *word;
    const uint32_t steps = *word++, failed = *word++;
    if (failed != no_tile) {
      const Failure failure{epoch.start + steps + 1, &tiles_[failed], rank};
      if (!first || std::pair(failure.step, failure.tile) < std::pair(first->step, first->tile)) first = failure;
    } else if (steps != epoch.length) {
      throw differing_ranks();
    }
    for (; word < end; word += 1 + steps + word[steps])
      parts_.push_back({word[0], word + 1, reinterpret_cast<const int32_t*>(word + 1 + steps)});
    ++rank;
  }
  std::ranges::sort(parts_, {}, &Part::tile);

  const int64_t steps = first ? first->step - 1 - epoch.start : epoch.length;
  auto begin = parts_.begin();
  for (uint32_t population = 0; population < heard_.size(); ++population) {
    const auto end =
        std::find_if(begin, parts_.end(), [&](const Part& part) { return tiles_[part.tile].population != population; });
    TileOutput& output = heard_[population].outputs[epoch.parity];
    output.neurons.clear();
    for (int64_t step = 0; step < steps; ++step) {
      for (const Part& part : std::span(begin, end)) {
        output.neurons.insert(output.neurons.end(), part.neurons + (step == 0 ? 0 : part.ends[step - 1]),
                              part.neurons + part.ends[step]);
      }
      output.ends[step + 1] = static_cast<uint32_t>(output.neurons.size());
    }
    begin = end;
  }
  return first;
}

}  // namespace nnm::runtime
