// Usage: ceiling WORKLOAD MODEL_SECONDS. Prints one line of JSON.
#include <immintrin.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

#include "benchmarks/ceiling/workloads.h"

int main(int argc, char** argv) {
  using namespace ceiling;
  const std::map<std::string_view, Outcome (*)(int)> workloads{
      {"cuba", cuba},          {"coba", coba}, {"cobahh", cobahh}, {"brunel", brunel}, {"brunel_stdp", brunel_stdp},
      {"cable_net", cable_net}};
  const auto workload = workloads.find(argc == 3 ? argv[1] : "");
  const double model_s = argc == 3 ? std::strtod(argv[2], nullptr) : 0;
  // Step numbers are held in floats, which count exactly to 2^24.
  if (workload == workloads.end() || !(model_s > 0 && model_s <= 1000)) {
    std::fputs("usage: ceiling cuba|coba|cobahh|brunel|brunel_stdp|cable_net MODEL_SECONDS (at most 1000)\n", stderr);
    return 2;
  }
  _mm_setcsr(_mm_getcsr() | 0x8040);  // Decaying conductances must not become subnormal.
  const Outcome outcome = workload->second(int(std::lround(model_s * 1e4)));
  std::printf("{\"simulate_s\": %.6f, \"rate_hz\": %.3f}\n", outcome.simulate_s, outcome.spikes_per_cell / model_s);
}
