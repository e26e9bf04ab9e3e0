// networks/trials.nnm as anyone would write it in C++. Usage: trials STEPS. Prints one line of JSON.
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const long steps = std::strtol(argv[1], nullptr, 10);
  std::mt19937_64 bits(1);
  std::uniform_real_distribution<double> uniform;
  std::array<double, 10> inputs{}, weights{};
  weights.fill(0.1);

  const auto began = std::chrono::steady_clock::now();
  for (long trial = 0; trial < steps; ++trial) {
    for (double& input : inputs) input = uniform(bits);
    const double rate = std::inner_product(inputs.begin(), inputs.end(), weights.begin(), 0.0);
    for (size_t k = 0; k < weights.size(); ++k) weights[k] += 0.001 * rate * (inputs[k] - rate * weights[k]);
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  const double mean = std::accumulate(weights.begin(), weights.end(), 0.0) / weights.size();
  std::printf("{\"simulate_s\": %.6f, \"w_mean\": %.6f}\n", taken.count(), mean);
}
