#include "runtime/shuffle.h"

#include <boost/random/uniform_int_distribution.hpp>

#include "runtime/support/random.h"

namespace nnm::runtime {

// `std::shuffle` would give another order with each standard library.
void shuffle(const Machine& machine, std::span<int64_t> values, uint64_t stream) {
  RandomStream random({machine.seed(), stream}, Purpose::Order, 0, machine[step_slot].integer);
  for (int64_t next = 0; next < std::ssize(values); ++next) {
    machine.poll();
    const int64_t place = boost::random::uniform_int_distribution<int64_t>(0, next)(random);
    values[next] = values[place];
    values[place] = next;
  }
}

}  // namespace nnm::runtime
