#pragma once
#include <unordered_map>

#include "compiler/model/model.h"

namespace nnm::lower {

/// Facts about an expression that decide where and how it can be evaluated.
struct Traits {
  bool is_open = false;      ///< Its value depends on the current element, or is drawn afresh for each.
  bool needs_guard = false;  ///< It can fail or is costly, so it must not run in a branch that is not taken.
  bool is_clocked = false;   ///< It is arithmetic on the time, which keeps 64 bits.
  bool calls = false;        ///< Part of it is best done, or can only be done, by the runtime.
};

class TraitTable {
 public:
  explicit TraitTable(const model::Model& model) : model_(model) {}
  Traits operator[](model::ExprId id);

 private:
  const model::Model& model_;
  std::unordered_map<model::ExprId, Traits> known_;
};

/// Whether the runtime supplies this array.
bool is_fetched(const model::Model& model, const model::Expr& expr);

}  // namespace nnm::lower
