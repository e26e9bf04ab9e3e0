#include "runtime/products/products.h"

#include <algorithm>

#include "runtime/products/multiply.h"
#include "runtime/support/host.h"

namespace nnm::runtime {

void Products::serve(const Slot* arguments) {
  arguments[2].integer != 0 ? serve_as<float>(arguments) : serve_as<double>(arguments);
}

template <class T>
void Products::serve_as(const Slot* arguments) {
  const auto factor = static_cast<Factor>(arguments[0].integer);
  const bool replaces = arguments[1].integer != 0;
  const auto at_end = [&](const Slot* end) {
    return Matrix<T>{static_cast<T*>(end[0].pointer), arguments[3].integer, end[1].integer, end[2].integer};
  };
  const Matrix<T> sources = at_end(arguments + 5), targets = at_end(arguments + 8);
  const Matrix<T> matrix{static_cast<T*>(arguments[4].pointer), sources.columns, targets.columns, targets.columns};
  Matrix<T> left = sources, right = matrix, result = targets;
  if (factor == Factor::Matrix) left = sources.transposed(), right = targets, result = matrix;
  if (factor == Factor::Sources) left = targets, right = matrix.transposed(), result = sources;
  const double work = static_cast<double>(left.rows * left.columns) * static_cast<double>(right.columns);
  share(left.rows, work, [&](int64_t begin, int64_t end) {
    multiply(left.part(begin, 0, end - begin, left.columns), right, result.part(begin, 0, end - begin, result.columns),
             replaces);
  });
}

void Products::share(int64_t rows, double work, const std::function<void(int64_t, int64_t)>& job) {
  // About as long as it takes to wake a thread.
  constexpr double least_work_of_thread = 1e6;
  constexpr int64_t fewest_rows_of_thread = 16;
  constexpr int most_threads_unasked = 8;
  if (threads_ == 0) threads_ = std::min(available_processors(), most_threads_unasked);
  const int64_t parts = std::clamp<int64_t>(
      std::min(rows / fewest_rows_of_thread, static_cast<int64_t>(work / least_work_of_thread)), 1, threads_);
  if (parts == 1) return job(0, rows);
  job_ = [&](int member) {
    if (member < parts) job(rows * member / parts, rows * (member + 1) / parts);
  };
  if (!team_) team_ = std::make_unique<Team>(threads_, [this](int member) { job_(member); });
  team_->run();
}

}  // namespace nnm::runtime
