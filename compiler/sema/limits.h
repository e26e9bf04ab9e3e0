// Sizes far above real use, beyond which a model is refused rather than left to exhaust the stack or the clock.
#pragma once

namespace nnm::sema {

inline constexpr int deepest_expression = 2000;
inline constexpr int most_expanded_operations = 100'000;
/// Guessing what a name should have been reads every name.
inline constexpr unsigned most_errors_with_guesses = 50;
inline constexpr int most_axes = 8;
inline constexpr int deepest_import = 256;

/// Counts one level for as long as it lives.
class Nesting {
 public:
  explicit Nesting(int& depth) : depth_(++depth) {}
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  int& depth_;
};

}  // namespace nnm::sema
