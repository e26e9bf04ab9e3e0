#include "runtime/output/spike_recorders.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

namespace nnm::runtime {

void NeuronSet::add(const Machine& machine, const RecordingInfo& info) {
  if (!info.indices) {
    is_all_ = true;
    return;
  }
  members_.resize(machine[machine.program().populations[info.spikes_of.value_or(0)].size].integer);
  for (const Slot index : machine.elements(*info.indices)) members_.at(index.integer) = true;
}

SpikeWriter::SpikeWriter(const Machine& machine, const RecordingInfo& info, CsvFile& file,
                         const std::string& time_column)
    : clock_(machine.clock()), file_(file) {
  wanted_.add(machine, info);
  file_.write_header({time_column, "index"});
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
  constexpr size_t time_room = 32, index_room = 12;
  std::array<char, number_room> time{};
  char* const time_end = clock_.write_time(time.data(), held_step_);
  *time_end = ',';
  const ptrdiff_t time_length = time_end + 1 - time.data();

  char* out = file_.room(held_.size() * (time_length + index_room) + time_room);
  for (const int32_t neuron : held_) {
    std::memcpy(out, time.data(), time_room);  // A fixed length is a single move.
    out += time_length;
    out = std::to_chars(out, out + index_room, static_cast<uint32_t>(neuron)).ptr;
    *out++ = '\n';
  }
  held_.clear();
  file_.keep(out);
  file_.end_rows();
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
