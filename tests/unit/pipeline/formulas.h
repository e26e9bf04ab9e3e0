#pragma once
#include <string>
#include <vector>

#include "tests/unit/pipeline/chance.h"

namespace nnm::testing {

/// Writes random expressions and statements over the plain numbers that some kind of element can see. Values stay
/// bounded, so that a generated model neither overflows nor amplifies rounding by much.
struct Formulas {
  Chance& chance;
  std::vector<std::string> fixed;     ///< Reals that are the same however the arithmetic is arranged.
  std::vector<std::string> changing;  ///< Reals that carry rounding.
  std::vector<std::string> counts;    ///< Whole numbers, not negative.
  std::vector<std::string> writable;  ///< What statements may assign.
  /// Whether a branch or a spike may depend on a value that carries rounding.
  bool rounding_decides = true;
  int next_local = 0;

  std::string number(double low, double high) const;
  /// Within about -2 and 2.
  std::string bounded(int depth) const;
  /// Like `bounded`, but safe to base a decision on.
  std::string decisive(int depth) const;
  std::string condition(int depth) const;
  std::string draw() const;
  /// One to three statements, with branches and loops nested up to `depth`.
  std::string statements(int depth, bool in_loop = false);

 private:
  std::string leaf() const;
  std::string statement(int depth, bool in_loop);
  std::string loop(int depth);
};

}  // namespace nnm::testing
