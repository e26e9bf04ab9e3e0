// Times one core reading a buffer from end to end, again and again. Usage: bandwidth BYTES PASSES.
// Prints one line of JSON.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  std::vector<uint64_t> words(std::strtoul(argv[1], nullptr, 10) / sizeof(uint64_t) + 1, 1);
  const long passes = std::strtol(argv[2], nullptr, 10);

  const auto began = std::chrono::steady_clock::now();
  // Each pass changes a word, and the last is printed, so that none can be left out.
  for (long pass = 0; pass < passes; ++pass) words.front() = std::accumulate(words.begin(), words.end(), uint64_t{0});
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  std::printf("{\"simulate_s\": %.6f, \"sum\": %lu}\n", taken.count(), words.front());
}
