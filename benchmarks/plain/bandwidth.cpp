// Times one core reading a buffer again and again, in four streams, which is faster than one.
// Usage: bandwidth BYTES PASSES.
// Prints one line of JSON.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  std::vector<uint64_t> words(std::strtoul(argv[1], nullptr, 10) / sizeof(uint64_t) + 1, 1);
  const long passes = std::strtol(argv[2], nullptr, 10);

  const auto began = std::chrono::steady_clock::now();
  // Each pass changes a word, and the last is printed, so that none can be left out.
  for (long pass = 0; pass < passes; ++pass) {
    const size_t part = words.size() / 4;
    uint64_t sum = 0;
    for (size_t at = 0; at < part; ++at)
      sum += words[at] + words[at + part] + words[at + 2 * part] + words[at + 3 * part];
    words.front() = sum;
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  std::printf("{\"simulate_s\": %.6f, \"sum\": %lu}\n", taken.count(), words.front());
}
