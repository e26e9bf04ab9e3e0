#pragma once
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/abi.h"

namespace nnm::runtime {

/// Calls `job` for 0 to `count` - 1 on up to `threads` threads. Rethrows the exception of the lowest number.
void parallel_for(size_t count, int threads, const std::function<void(size_t)>& job);

/// A meeting point. Threads spin, then yield, then sleep: a short wait is cheap, and a long one frees the processor.
class Barrier {
 public:
  explicit Barrier(int threads);
  void wait();

 private:
  alignas(alignment) std::atomic<uint64_t> arrivals_ = 0;
  std::atomic<int> sleepers_ = 0;
  alignas(alignment) uint64_t threads_;
  int spins_;
  std::mutex mutex_;
  std::condition_variable woken_;
};

/// Threads that do one job together, again and again. The caller is member 0.
class Team {
 public:
  /// `job` takes the member's number, and must not throw.
  Team(int size, std::function<void(int)> job);
  ~Team();

  /// Returns when all have done the job.
  void run();
  /// Within the job, waits for all the others.
  void meet() { barrier_.wait(); }

 private:
  void serve(int member);

  Barrier barrier_;
  std::function<void(int)> job_;
  std::mutex starting_;
  bool is_complete_ = false, is_dismissed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace nnm::runtime
