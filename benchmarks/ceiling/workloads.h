// The standard workloads, each specialised and tuned for one core: the ceiling for generated code.
// Spikes are counted, not recorded, and building a network is not timed.
#pragma once
#include <chrono>
#include <vector>

namespace ceiling {

using Spikes = std::vector<int>;

struct Outcome {
  double simulate_s;
  double spikes_per_cell;
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count(); }

 private:
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

/// Each runs for `steps` times 0.1 ms.
Outcome cuba(int steps);
Outcome coba(int steps);
Outcome cobahh(int steps);
Outcome brunel(int steps);
/// Right for up to 14 s of model time.
Outcome brunel_stdp(int steps);
Outcome cable_net(int steps);

}  // namespace ceiling
