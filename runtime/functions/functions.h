// The functions that `ArrayFunction` names, and what they work on.
#pragma once
#include "runtime/functions/compute.h"

namespace nnm::runtime::functions {

/// An array of reals, in row-major order.
struct View : std::span<const double> {
  std::span<const Slot> extents;

  int64_t extent(size_t axis) const { return extents[axis].integer; }
  size_t rank() const { return extents.size(); }
};

/// The arguments of one call, and the place for its result.
class Call {
 public:
  Call(Machine& machine, Arrays& arrays, const Computation& info) : info(info), machine_(machine), arrays_(arrays) {}

  View array(size_t position) const;
  double number(size_t position) const { return array(position)[0]; }
  /// Makes room for the result, whose elements are then undefined. They are doubles or int64s.
  template <class Element = double>
  std::span<Element> result(std::span<const int64_t> shape) {
    const std::span<Slot> slots = arrays_.resize(&machine_[info.result.slot], shape, info.site);
    return {reinterpret_cast<Element*>(slots.data()), slots.size()};
  }
  template <class Element = double>
  std::span<Element> result(std::initializer_list<int64_t> shape) {
    return result<Element>(std::span(shape));
  }

  /// The message follows the function's name.
  template <class... Parts>
  void require(bool condition, const char* kind, fmt::format_string<Parts...> message, Parts&&... parts) const {
    if (!condition)
      throw model_error(info.site, kind, "`{}` {}", info.subject, fmt::format(message, std::forward<Parts>(parts)...));
  }

  const Computation& info;

 private:
  Machine& machine_;
  Arrays& arrays_;
};

void product(Call& call);
/// Sets `result` to the product of two matrices.
void multiply_matrices(const View& left, const View& right, std::span<double> result);
void solve(Call& call);
void qr(Call& call);
void eigh(Call& call);
void fft(Call& call);

void sort(Call& call);
void argsort(Call& call);
void cumsum(Call& call);
void median(Call& call);
void histogram(Call& call);
void nonzero(Call& call);

void spike_counts(Call& call, SpikeTally& tally);
void interval_cv(Call& call, SpikeTally& tally);

}  // namespace nnm::runtime::functions
