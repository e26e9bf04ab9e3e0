// Sums along rows of synapses, which round in the same way at every vector width.
#pragma once
#include "compiler/lower/evaluator.h"

namespace nnm::lower {

/// Room for the partial sums of one row, or of several that are read side by side.
class RowSums {
 public:
  /// The term at `offset + place`. Only `place` may differ between lanes.
  using Term = std::function<Value(Value offset, Value place)>;

  RowSums(Evaluator& values, kernel::Type type, int64_t partial_sums, int64_t rows = 1);

  /// Adds all but the last few terms of rows that have one length, and keeps their partial sums from row `first` on.
  void begin(Value first, Value length, const std::vector<Term>& rows);
  /// `start` plus the whole of a row that has been begun.
  Value finish(Value row, Value length, const Term& term, Value start, bool is_costly);

 private:
  Value chunks_in(Value length) const;

  Evaluator& values_;
  Writer& out_;
  kernel::Type type_;
  int64_t partial_sums_;
  Value room_;
};

}  // namespace nnm::lower
