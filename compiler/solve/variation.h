// What an expression's value depends on, which decides when and how often it must be computed.
#pragma once
#include "compiler/model/model.h"
#include "compiler/solve/walk.h"

namespace nnm::solve {

struct Variation {
  bool by_element = false;
  bool changing = false;  ///< While running.
  bool timed = false;     ///< Follows the time within a step.
  bool noisy = false;
  bool fallible = false;  ///< May stop the run, so it must stay in the branch where it was written.
  bool wide = false;      ///< Reads a variable that keeps 64 bits.

  bool is_shared_constant() const { return !by_element && !changing; }
};

class Variations {
 public:
  explicit Variations(const model::Model& model) : model_(model) {}
  const Variation& operator()(Term term);

 private:
  Variation compute(Term term) const;

  const model::Model& model_;
  Memo<Variation> known_;
};

}  // namespace nnm::solve
