#include "compiler/kernel/kernel.h"

#include <boost/container_hash/hash.hpp>
#include <tuple>

namespace nnm::kernel {

size_t hash_value(const Instruction& instruction) {
  size_t seed = boost::hash_value(std::tie(instruction.op, instruction.type, instruction.immediate));
  boost::hash_range(seed, instruction.operands.begin(), instruction.operands.end());
  return seed;
}

}  // namespace nnm::kernel
