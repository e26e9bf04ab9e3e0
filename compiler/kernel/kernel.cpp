#include "compiler/kernel/kernel.h"

#include <boost/container_hash/hash.hpp>
#include <tuple>

namespace nnm::kernel {

size_t hash_value(const Instruction& instruction) {
  size_t seed = boost::hash_value(std::tie(instruction.op, instruction.type, instruction.immediate));
  boost::hash_range(seed, instruction.operands.begin(), instruction.operands.end());
  return seed;
}

ValueId Kernel::add(Instruction instruction, Block& block) {
  instructions.push_back(std::move(instruction));
  return block.emplace_back(static_cast<ValueId>(instructions.size() - 1));
}

std::optional<uint32_t> Kernel::slot_of(const Instruction& access) const {
  if (access.op != Op::LoadStable && access.op != Op::Load && access.op != Op::Store) return std::nullopt;
  const Instruction& index = (*this)[access.operands[1]];
  if ((*this)[access.operands[0]].op != Op::Globals || index.op != Op::Constant) return std::nullopt;
  return static_cast<uint32_t>(index.immediate);
}

}  // namespace nnm::kernel
