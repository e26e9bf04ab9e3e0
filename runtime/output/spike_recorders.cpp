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

void KeptSpikes::add(int64_t step, Spikes spikes) {
  const int64_t earlier = count();
  for (const int32_t neuron : spikes) {
    if (wanted_.contains(neuron)) spikes_.emplace_back(step, neuron);
  }
  const auto added = spikes_.begin() + earlier;
  if (earlier == 0 || added[-1].first != step) return;
  std::inplace_merge(std::lower_bound(spikes_.begin(), added, std::pair(step, 0)), added, spikes_.end());
}

void KeptSpikes::read(const Clock& clock, double* times, int64_t* indices) const {
  for (const auto& [step, neuron] : spikes_) {
    if (times != nullptr) *times++ = clock.time(step);
    if (indices != nullptr) *indices++ = neuron;
  }
}

}  // namespace nnm::runtime
