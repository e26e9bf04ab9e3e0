#pragma once
#include <functional>
#include <memory>

#include "runtime/abi.h"
#include "runtime/support/threads.h"

namespace nnm::runtime {

/// Serves `Service::Multiply`, on as many threads as the size of a product pays for.
class Products {
 public:
  /// `threads` is 0 for all that the machine has.
  explicit Products(int threads) : threads_(threads) {}
  void serve(const Slot* arguments);

 private:
  template <class T>
  void serve_as(const Slot* arguments);
  /// Calls `job` for ranges of rows. `work` is in multiplications.
  void share(int64_t rows, double work, const std::function<void(int64_t begin, int64_t end)>& job);

  int threads_;
  std::function<void(int)> job_;
  std::unique_ptr<Team> team_;
};

}  // namespace nnm::runtime
