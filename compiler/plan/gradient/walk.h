#pragma once
#include <functional>

#include "compiler/plan/composer.h"

namespace nnm::plan {

/// Goes through planned code and the routines and operations that it invokes.
class Walk {
 public:
  /// Gets each expression that is read, with the variable that it is assigned to, if any.
  using Visit = std::function<void(std::optional<VariableId>, ExprId)>;

  /// `cables` is the routine that stands for the cable kernels.
  Walk(Composer& make, uint32_t cables, Visit visit) : make_(make), cables_(cables), visit_(std::move(visit)) {}
  void operator()(const Block& block);

 private:
  void routine(uint32_t number);
  void operation(const Operation& operation);
  void assignment(ExprId target, ExprId value);

  Composer& make_;
  uint32_t cables_;
  Visit visit_;
  std::set<uint32_t> seen_;
};

}  // namespace nnm::plan
