#pragma once
#include <exception>

namespace nnm::runtime {

/// For steps that must all be tried, even after one has failed.
class FirstFailure {
 public:
  template <class Step>
  void attempt(Step step) {
    try {
      step();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::exception_ptr failure_;
};

}  // namespace nnm::runtime
