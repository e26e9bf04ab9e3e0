#pragma once
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "compiler/nnmc/sweep_results.h"

namespace nnm::embed {
class Compiled;
class JointSteps;
}  // namespace nnm::embed

namespace nnm::cli {

/// Threads that run a grid's points, each of which writes to a folder of its own within `folder`.
class SweepWorkers {
 public:
  using Printer = std::function<void(size_t point, std::string_view line)>;

  /// Starts at once. Any of the threads may call `print`.
  SweepWorkers(const Command& command, const Model& model, const Grid& grid, std::filesystem::path folder,
               Printer print);
  SweepWorkers(const SweepWorkers&) = delete;
  SweepWorkers& operator=(const SweepWorkers&) = delete;
  ~SweepWorkers();

  /// Waits a moment, passes on any request to stop, and gives whether all the threads have ended.
  bool wait();
  /// The points that have ended since the last call.
  std::vector<Point> take_ended();

 private:
  class Admission;
  struct Job;
  using Jobs = std::list<Job>;

  void work();
  Simulation create(size_t point);
  bool can_step_jointly(const Job& job) const;
  /// Runs a point to its end, and gives true, or until it waits to take steps with others.
  bool go_on(Job& job);
  void finish_jointly(Jobs& waiting);
  /// Null if the job's steps are too few to pay for compiling.
  const embed::JointSteps* joint_steps_for(const Job& job);
  void end(Job& job);
  void cancel_running();

  const Command& command_;
  const Model& model_;
  const Grid& grid_;
  std::filesystem::path folder_;
  Printer print_;
  int threads_for_each_ = 1;
  size_t points_for_each_ = 1;  ///< A thread's fair share.
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> needs_folders_ = false;  ///< Once a point turns out to have statements that write files.

  std::mutex mutex_;
  std::condition_variable all_ended_, memory_freed_;
  std::set<nnm_simulation*> running_;
  double free_bytes_;
  size_t idle_threads_ = 0;
  std::vector<Point> ended_;
  std::map<std::shared_ptr<const embed::Compiled>, std::unique_ptr<embed::JointSteps>> joint_steps_;
  std::vector<std::jthread> threads_;  ///< Last, so that they end first.
};

}  // namespace nnm::cli
