#include "compiler/nnmc/sweep_workers.h"

#include <algorithm>

#include "compiler/embed/joint_steps.h"
#include "compiler/embed/outline.h"
#include "compiler/nnmc/cluster.h"
#include "compiler/nnmc/files.h"
#include "compiler/nnmc/interrupts.h"
#include "compiler/nnmc/terminal.h"
#include "runtime/support/host.h"

namespace nnm::cli {

namespace fs = std::filesystem;

namespace {

/// The number of this rank's point with the given place. Points are dealt out in turn.
size_t nth_own(size_t place) { return ranks() != nullptr ? place * ranks()->count() + ranks()->rank() : place; }

}  // namespace

/// In one joint step: enough to hide the cost of a call, and few enough for the first cache.
constexpr int64_t most_lanes = 128;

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

/// A point that is under way.
struct SweepWorkers::Job {
  nnm_simulation& handle() const { return *simulation.value().handle(); }
  int64_t lanes() const { return std::max<int64_t>(handle().runtime->statistics().neurons, 1); }

  Point point;
  std::optional<Simulation> simulation;
  std::optional<Admission> admission;
  bool is_joint = false;
  const embed::JointSteps* steps = nullptr;
  double seconds_alone = 0;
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
  const size_t points = ranks() != nullptr ? (grid.size() + ranks()->count() - 1) / ranks()->count() : grid.size();
  const size_t count = std::min(threads, points);
  threads_for_each_ = count == 1 ? command.threads : static_cast<int>(threads / count);
  if (threads == 1) threads_for_each_ = 1;
  points_for_each_ = (points + count - 1) / count;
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
  // Until their code is ready, there is nothing better to do than to start more.
  constexpr int64_t most_lanes_before_code = 8 * most_lanes;
  Jobs waiting;
  int64_t lanes = 0;
  for (size_t number = 0; !is_stop_requested() && (number = nth_own(next_++)) < grid_.size();) {
    Jobs fresh(1);
    Job& job = fresh.front();
    job.point.number = number;
    job.point.verdict.attempt([&] {
      job.simulation.emplace(create(number));
      job.is_joint = can_step_jointly(job);
    });
    // It may need the memory of those that wait.
    if (job.simulation && !job.is_joint) finish_jointly(waiting);
    if (waiting.empty()) lanes = 0;
    if (job.point.verdict.status != success || go_on(job)) {
      end(job);
      continue;
    }
    lanes += job.lanes();
    const int64_t enough = job.steps->is_ready() ? most_lanes : most_lanes_before_code;
    waiting.splice(waiting.end(), fresh);
    if (lanes >= enough || waiting.size() >= points_for_each_) finish_jointly(waiting);
  }
  finish_jointly(waiting);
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

bool SweepWorkers::can_step_jointly(const Job& job) const {
  // More would fill the lanes by themselves.
  constexpr int64_t most_neurons = 16;
  const nnm_simulation& simulation = job.handle();
  const bool shares_code = !simulation.open_numbers.empty() || simulation.compiled == model_.handle()->compiled;
  return points_for_each_ > 1 && shares_code && job.lanes() <= most_neurons &&
         runtime::can_run_jointly(simulation.compilation().program());
}

bool SweepWorkers::go_on(Job& job) {
  // A point that has done more than this may hold much memory, and much work that Ctrl-C would lose, so it does not
  // wait.
  constexpr double most_seconds_alone = 0.002;
  Simulation& simulation = job.simulation.value();
  if (!job.admission) {
    job.admission.emplace(*this, simulation.handle(), job.handle().bytes);
    job.handle().build_waits_for_code = !job.is_joint;
    job.point.verdict.attempt([&] { simulation.build(); });
    if (job.point.verdict.status != success) return true;
  }
  bool waits = false;
  job.point.verdict.attempt([&] {
    if (!job.is_joint) return simulation.execute();
    const Stopwatch watch;
    detail::check(embed::resume(simulation.handle(), true));
    job.seconds_alone += watch.seconds();
    if (embed::waiting_steps(job.handle()) == 0) return;
    job.steps = job.seconds_alone < most_seconds_alone ? joint_steps_for(job) : nullptr;
    waits = job.steps != nullptr;
    if (!waits) detail::check(embed::resume(simulation.handle(), false));
  });
  if (!waits) job.point.verdict.attempt([&] { simulation.finish(); });
  return !waits;
}

const embed::JointSteps* SweepWorkers::joint_steps_for(const Job& job) {
  constexpr double steps_worth_compiling = 2e5;
  const nnm_simulation& simulation = job.handle();
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<embed::JointSteps>& steps = joint_steps_[simulation.compiled];
  const double all = static_cast<double>(embed::waiting_steps(simulation)) * static_cast<double>(points_for_each_);
  if (!steps && all >= steps_worth_compiling) steps = std::make_unique<embed::JointSteps>(simulation.compilation());
  return steps.get();
}

void SweepWorkers::finish_jointly(Jobs& waiting) {
  while (!waiting.empty()) {
    std::map<std::tuple<const embed::JointSteps*, int64_t, int64_t>, std::vector<nnm_simulation*>> alike;
    auto last = waiting.begin();
    for (int64_t lanes = 0; lanes < most_lanes && last != waiting.end(); lanes += (last++)->lanes()) {
      nnm_simulation& simulation = last->handle();
      alike[{last->steps, (*simulation.machine)[runtime::step_slot].integer, embed::waiting_steps(simulation)}]
          .push_back(&simulation);
    }
    // Whatever goes wrong here, each point then meets alone, or not at all.
    for (const auto& set : alike)
      if (set.second.size() > 1) Verdict().attempt([&] { std::get<0>(set.first)->take(set.second); });
    for (auto job = waiting.begin(); job != last;) {
      const auto present = job++;
      if (!go_on(*present)) continue;
      end(*present);
      waiting.erase(present);
    }
  }
}

void SweepWorkers::end(Job& job) {
  Point& point = job.point;
  if (job.simulation)
    point.verdict.attempt([&] {
      point.summary = job.simulation.value().summary();
      if (point.number == 0 || !point.summary->files.empty()) point.outline = embed::outline(job.handle());
      if (point.number != 0) point.outline.erase("network");
      std::erase_if(point.summary->parameters, [&](const Result& parameter) {
        return std::ranges::count(grid_.axes(), parameter.name, &Grid::Axis::name) == 0;
      });
    });
  job.admission.reset();
  job.simulation.reset();
  // It was stopped because standard output closed, which is the sweep's failure and not its own.
  if (point.verdict.status == run_failure && point.verdict.errors.empty()) point.verdict.status = interrupted;
  if (std::error_code not_empty; needs_folders_) fs::remove(folder_ / grid_.folder(point.number) / "", not_empty);
  const std::scoped_lock lock(mutex_);
  ended_.push_back(std::move(point));
}

}  // namespace nnm::cli
