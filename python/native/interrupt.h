#pragma once
#include <atomic>

#include "nnm/nnm.h"

namespace nnm::python {

/// While one exists on the main thread, Ctrl-C also cancels its simulation. Python would otherwise only note the
/// signal, and act on it when the simulation returns.
class CancelOnInterrupt {
 public:
  explicit CancelOnInterrupt(nnm_simulation* simulation);
  CancelOnInterrupt(const CancelOnInterrupt&) = delete;
  CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
  ~CancelOnInterrupt();

 private:
  static void handle(int signal);

  nnm_simulation* simulation_;
  CancelOnInterrupt* outer_ = nullptr;  ///< A callback of one simulation may run another.
  bool is_active_ = false;
  std::atomic<bool> has_cancelled_ = false;
};

}  // namespace nnm::python
