#include "runtime/output/spike_recorders.h"

#include <algorithm>

namespace nnm::runtime {

void NeuronSet::add(const Machine& machine, const RecordingInfo& info) {
  if (!info.indices) {
    is_all_ = true;
    return;
  }
  members_.resize(machine[machine.program().populations[info.spikes_of.value_or(0)].size].integer);
  for (const Slot index : machine.elements(*info.indices)) members_.at(index.integer) = true;
}

SpikeWriter::SpikeWriter(const Machine& machine, const RecordingInfo& info, Output& output,
                         std::unique_ptr<SpikeSink> sink)
    : output_(output), sink_(std::move(sink)) {
  wanted_.add(machine, info);
}

void SpikeWriter::add(int64_t step, Spikes spikes) {
  write_before(step);
  held_step_ = step;
  const int64_t earlier = std::ssize(held_);
  std::ranges::copy_if(spikes, std::back_inserter(held_), [&](int32_t neuron) { return wanted_.contains(neuron); });
  if (earlier > 0) std::inplace_merge(held_.begin(), held_.begin() + earlier, held_.end());
}

void SpikeWriter::write_before(int64_t step) {
  if (held_.empty() || held_step_ >= step) return;
  // If the file fails, they must not be offered again.
  const std::unique_ptr<List<int32_t>, void (*)(List<int32_t>*)> done(&held_, [](auto* held) { held->clear(); });
  sink_->add(held_step_, held_);
  output_.count += std::ssize(held_);
}

void KeptSpikes::add(double time, Spikes spikes) {
  const int64_t earlier = count();
  std::ranges::copy_if(spikes, std::back_inserter(indices_), [&](int32_t neuron) { return wanted_.contains(neuron); });
  times_.resize(indices_.size(), time);
  if (earlier == 0 || times_[earlier - 1] != time) return;
  const auto first = std::ranges::lower_bound(times_, time) - times_.begin();
  std::inplace_merge(indices_.begin() + first, indices_.begin() + earlier, indices_.end());
}

}  // namespace nnm::runtime
