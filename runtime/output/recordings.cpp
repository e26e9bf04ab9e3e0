#include "runtime/output/recordings.h"

#include <algorithm>

#include "runtime/output/array_file.h"
#include "runtime/output/text.h"
#include "runtime/support/first_failure.h"

namespace nnm::runtime {

Recordings::Recordings(Machine& machine)
    : machine_(machine),
      starts_(machine.program().recordings.size()),
      populations_(machine.program().populations.size()) {}

void Recordings::start(size_t recording) {
  if (!starts_[recording]) open(recording, {});
}

void Recordings::restart(int64_t earlier_step) {
  close();
  for (Population& population : populations_) {
    population.writers.clear();
    population.kept.clear();
  }
  value_writers_.clear();
  files_.clear();
  next_sample_ = INT64_MAX;
  for (size_t recording = 0; recording < starts_.size(); ++recording) {
    const std::optional<Start> start = starts_[recording];
    if (start) open(recording, start->step == earlier_step && start->additions == additions_ ? start->file : "");
  }
}

void Recordings::open(size_t recording, std::filesystem::path file) {
  Start& start = starts_[recording].emplace(Start{machine_[step_slot].integer, additions_, std::move(file)});
  const Program& program = machine_.program();
  const RecordingInfo& info = program.recordings[recording];
  const bool has_file = !machine_.options().output_folder.empty();
  const std::string time_column = program.time_unit.name.empty() ? "time" : "time_" + program.time_unit.name;
  const auto open_file = [&]() -> CsvFile& {
    const bool is_new = start.file.empty();
    if (is_new) start.file = claim_file(info.name);
    CsvFile& opened = files_.emplace_back(start.file, info.site);
    if (is_new) file_names_.push_back(start.file.filename());
    return opened;
  };

  if (info.spikes_of) {
    Population& population = populations_[*info.spikes_of];
    const bool is_kept = program.populations[*info.spikes_of].keeps_spikes;
    if (has_file) population.writers.emplace_back(machine_, info, open_file(), time_column);
    if (is_kept) population.kept.wanted().add(machine_, info);
    population.is_recorded = has_file || is_kept;
    return;
  }
  if (machine_[info.interval].integer < 1) {
    throw model_error(info.site, "bad-duration", "`{}` cannot be recorded more often than once in a step of {}",
                      info.name, machine_.clock().show_time(1));
  }
  if (!has_file) return;
  next_sample_ =
      std::min(next_sample_, value_writers_.emplace_back(machine_, info, open_file(), time_column).next_step());
}

std::filesystem::path Recordings::claim_file(const std::string& name) {
  const Options& options = machine_.options();
  const std::string stem = file_stem(name);
  std::string chosen = stem + ".csv";
  int& uses = uses_of_name_[chosen];
  const auto is_kept = [&] {
    std::error_code ignored;
    return !options.may_overwrite && exists(symlink_status(options.output_folder / chosen, ignored));
  };
  for (bool is_taken = uses++ > 0 || is_kept(); is_taken; is_taken = uses_of_name_[chosen]++ > 0 || is_kept()) {
    if (uses == 1 || chosen != stem + ".csv") ++uses;
    chosen = fmt::format("{}.{}.csv", stem, uses);
  }
  return options.output_folder / chosen;
}

void Recordings::write(const WriteInfo& info) {
  if (machine_.options().output_folder.empty()) return;
  const std::string name = show_text(machine_, info.name);
  const std::filesystem::path path = claim_file(name);
  CsvFile file(path, info.site);
  file_names_.push_back(path.filename());
  write_array(file, file_stem(name), machine_, info.value);
  file.close();
}

void Recordings::add_spikes(uint32_t population, int64_t step, Spikes spikes) {
  ++additions_;
  for (SpikeWriter& writer : populations_[population].writers) writer.add(step, spikes);
  if (machine_.program().populations[population].keeps_spikes)
    populations_[population].kept.add(machine_.clock().time(step), spikes);
}

void Recordings::sample(int64_t step) {
  ++additions_;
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
