#include "compiler/nnmc/sweep_workers.h"

#include <algorithm>

#include "compiler/embed/outline.h"
#include "compiler/embed/simulation.h"
#include "compiler/nnmc/interrupts.h"
#include "compiler/nnmc/output_folder.h"
#include "runtime/support/host.h"

namespace nnm::cli {

namespace fs = std::filesystem;

/// A simulation's turn, which comes when it fits in memory beside the others, or has the machine to itself.
class SweepWorkers::Admission {
 public:
  Admission(SweepWorkers& workers, nnm_simulation* simulation, double bytes)
      : workers_(workers), simulation_(simulation), bytes_(bytes) {
    std::unique_lock lock(workers.mutex_);
    workers.memory_freed_.wait(lock, [&] { return bytes <= workers.free_bytes_ || workers.running_.empty(); });
    workers.running_.insert(simulation);
    // One that is far too large must not swamp the total.
    bytes_ = std::min(bytes, workers.free_bytes_);
    workers.free_bytes_ -= bytes_;
    if (is_stop_requested()) nnm_cancel(simulation);
  }
  Admission(const Admission&) = delete;
  Admission& operator=(const Admission&) = delete;
  ~Admission() {
    const std::scoped_lock lock(workers_.mutex_);
    workers_.free_bytes_ += bytes_;
    workers_.running_.erase(simulation_);
    workers_.memory_freed_.notify_all();
  }

 private:
  SweepWorkers& workers_;
  nnm_simulation* simulation_;
  double bytes_;
};

SweepWorkers::SweepWorkers(const Command& command, const Model& model, const Grid& grid, fs::path folder, Printer print)
    : command_(command),
      model_(model),
      grid_(grid),
      folder_(std::move(folder)),
      print_(std::move(print)),
      // The estimates leave out recordings and the arrays of statements.
      free_bytes_(runtime::available_memory() / 2) {
  const size_t threads = command.threads > 0 ? command.threads : runtime::available_processors();
  const size_t count = std::min(threads, grid.size());
  threads_for_each_ = count == 1 ? command.threads : static_cast<int>(threads / count);
  if (threads == 1) threads_for_each_ = 1;
  try {
    while (threads_.size() < count) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    // Those that have started can do it all.
    if (threads_.empty()) throw;
  }
}

SweepWorkers::~SweepWorkers() {
  next_ = grid_.size();
  const std::scoped_lock lock(mutex_);
  cancel_running();
}

bool SweepWorkers::wait() {
  constexpr std::chrono::milliseconds moment(50);
  std::unique_lock lock(mutex_);
  if (is_stop_requested()) cancel_running();
  return all_ended_.wait_for(lock, moment, [&] { return idle_threads_ == threads_.size(); });
}

std::vector<Point> SweepWorkers::take_ended() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(ended_, {});
}

void SweepWorkers::cancel_running() {
  for (nnm_simulation* simulation : running_) nnm_cancel(simulation);
}

void SweepWorkers::work() {
  while (!is_stop_requested()) {
    Point point{next_++};
    if (point.number >= grid_.size()) break;
    point.verdict.attempt([&] { run_point(point); });
    // It was stopped because standard output closed, which is the sweep's failure and not its own.
    if (point.verdict.status == run_failure && point.verdict.errors.empty()) point.verdict.status = interrupted;
    if (std::error_code not_empty; needs_folders_) fs::remove(folder_ / grid_.folder(point.number) / "", not_empty);
    const std::scoped_lock lock(mutex_);
    ended_.push_back(std::move(point));
  }
  const std::scoped_lock lock(mutex_);
  ++idle_threads_;
  all_ended_.notify_one();
}

Simulation SweepWorkers::create(size_t point) {
  SimulationOptions options{.settings = grid_.settings(point),
                            .seed = grid_.seed(point),
                            .threads = threads_for_each_,
                            .overwrite = command_.overwrite,
                            .format = command_.format,
                            .on_print = [this, point](std::string_view line) { print_(point, line); }};
  // Making and removing a folder can take far longer than a small point does.
  if (!needs_folders_) {
    Simulation simulation(model_, options);
    const runtime::Program& program = simulation.handle()->compilation().program();
    if (program.recordings.empty() && program.writes.empty()) return simulation;
    needs_folders_ = true;
  }
  options.output_folder = folder_ / grid_.folder(point);
  make_folder(options.output_folder);
  return Simulation(model_, std::move(options));
}

void SweepWorkers::run_point(Point& point) {
  Simulation simulation = create(point.number);
  Summary& summary = point.summary.emplace(simulation.summary());
  const Admission admission(*this, simulation.handle(), summary.bytes);
  point.verdict.attempt([&] {
    simulation.build();
    point.verdict.attempt([&] { simulation.execute(); });
    simulation.finish();
  });
  summary = simulation.summary();
  if (point.number == 0 || !summary.files.empty()) point.outline = embed::outline(*simulation.handle());
  if (point.number != 0) point.outline.erase("network");
  std::erase_if(summary.parameters, [&](const Result& parameter) {
    return std::ranges::count(grid_.axes(), parameter.name, &Grid::Axis::name) == 0;
  });
}

}  // namespace nnm::cli
