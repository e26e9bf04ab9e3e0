#include "runtime/output/recordings.h"

#include <algorithm>

#include "runtime/support/first_failure.h"

namespace nnm::runtime {

Recordings::Recordings(Machine& machine)
    : machine_(machine),
      has_started_(machine.program().recordings.size()),
      populations_(machine.program().populations.size()) {}

void Recordings::start(size_t recording) {
  if (has_started_[recording]) return;
  has_started_[recording] = true;
  const Program& program = machine_.program();
  const RecordingInfo& info = program.recordings[recording];
  const bool has_file = !machine_.options().output_folder.empty();
  const std::string time_column = program.time_unit.name.empty() ? "time" : "time_" + program.time_unit.name;

  if (info.spikes_of) {
    Population& population = populations_[*info.spikes_of];
    const bool is_kept = program.populations[*info.spikes_of].keeps_spikes;
    if (has_file) population.writers.emplace_back(machine_, info, open_file(info), time_column);
    if (is_kept) population.kept.wanted().add(machine_, info);
    population.is_recorded = has_file || is_kept;
    return;
  }
  if (machine_[info.interval].integer < 1) {
    throw model_error(info.site, "invalid-interval", "`{}` cannot be recorded more often than once in a step of {}",
                      info.name, machine_.clock().show_time(1));
  }
  if (!has_file) return;
  next_sample_ =
      std::min(next_sample_, value_writers_.emplace_back(machine_, info, open_file(info), time_column).next_step());
}

CsvFile& Recordings::open_file(const RecordingInfo& info) {
  std::string stem = info.name;
  std::ranges::replace(stem, '/', '_');
  std::string name = stem + ".csv";
  for (int number = 2; std::ranges::count(file_names_, name) > 0; ++number)
    name = fmt::format("{}.{}.csv", stem, number);
  CsvFile& file = files_.emplace_back(machine_.options().output_folder / name, info.site);
  file_names_.push_back(name);
  return file;
}

void Recordings::add_spikes(uint32_t population, int64_t step, Spikes spikes) {
  for (SpikeWriter& writer : populations_[population].writers) writer.add(step, spikes);
  if (machine_.program().populations[population].keeps_spikes) populations_[population].kept.add(step, spikes);
}

void Recordings::sample(int64_t step) {
  next_sample_ = INT64_MAX;
  for (ValueWriter& writer : value_writers_) {
    if (writer.next_step() <= step) writer.sample(step);
    next_sample_ = std::min(next_sample_, writer.next_step());
  }
}

void Recordings::flush() {
  for (Population& population : populations_) {
    for (SpikeWriter& writer : population.writers) writer.write_before(machine_[step_slot].integer);
  }
  for (CsvFile& file : files_) file.flush();
}

void Recordings::close() {
  FirstFailure failure;
  for (Population& population : populations_) {
    for (SpikeWriter& writer : population.writers) failure.attempt([&] { writer.write_before(INT64_MAX); });
  }
  for (CsvFile& file : files_) failure.attempt([&] { file.close(); });
  failure.rethrow();
}

}  // namespace nnm::runtime
