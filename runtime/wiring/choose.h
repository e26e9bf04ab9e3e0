#pragma once
#include <boost/unordered/unordered_flat_set.hpp>
#include <functional>

#include "runtime/machine.h"
#include "runtime/support/key_sort.h"
#include "runtime/support/random.h"

namespace nnm::runtime {

using Candidates = List<int64_t>;
/// Removes the candidates that are not allowed, keeping the order of the rest. Empty if all are allowed.
using Filter = std::function<void(Candidates&)>;

/// Draws an exact number of the numbers below `space`, uniformly among those that a filter allows. It keeps its
/// working memory between calls, so each thread needs its own.
class Chooser {
 public:
  Chooser(const Machine& machine, int64_t space, bool repeats) : machine_(machine), space_(space), repeats_(repeats) {}

  enum class Order : uint8_t { Any, Ascending };

  /// Fills `chosen`. If there are too few to choose from it returns false, and `chosen` holds them all.
  bool choose(int64_t count, const Filter& filter, RandomStream random, Candidates& chosen, Order order = Order::Any);

 private:
  /// Leaves what it chose marked as taken.
  bool choose_by_rejection(int64_t count, const Filter& filter, RandomStream& random, Candidates& chosen);
  bool choose_from_list(int64_t count, const Filter& filter, RandomStream& random, Candidates& chosen);
  void keep_new(int64_t count, Candidates& chosen);
  /// Whether a pass over all of `taken_bits_` costs about as much as one over these.
  bool are_many(const Candidates& chosen) const { return std::ssize(chosen) > space_ / 256; }
  void forget(const Candidates& chosen);

  const Machine& machine_;
  int64_t space_;
  bool repeats_;
  Candidates batch_;
  KeySorter<int64_t> sorter_;
  List<uint32_t> taken_before_;  ///< For each word of `taken_bits_`, while they put the chosen in order.
  /// What has been chosen: a bit for each number of a small space, or else a set.
  Buffer<uint64_t> taken_bits_;
  boost::unordered_flat_set<int64_t> taken_set_;
};

/// Sets `allowed` to every number below `space` that the filter allows.
void list_allowed(const Machine& machine, int64_t space, const Filter& filter, Candidates& allowed);

}  // namespace nnm::runtime
