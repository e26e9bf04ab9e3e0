#pragma once
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <random>
#include <vector>

namespace nnm::testing {

/// Seeded choices. The standard distributions are avoided, because each library draws them differently.
class Chance {
 public:
  explicit Chance(uint64_t seed) : engine_(seed) {}

  /// Both ends are included.
  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[engine_() % choices.size()];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick(std::vector<T>(choices));
  }

 private:
  std::mt19937_64 engine_;
};

/// How many seeds a property test tries: `NNM_SEEDS`, if that is set.
inline int seed_count(int usual) {
  const char* given = std::getenv("NNM_SEEDS");
  return given != nullptr ? std::atoi(given) : usual;
}

}  // namespace nnm::testing
