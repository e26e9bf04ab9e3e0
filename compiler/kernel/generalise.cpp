#include "compiler/kernel/generalise.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <map>

#include "runtime/abi.h"

namespace nnm::kernel {
namespace {

/// A general kernel's own checks count down from here, clear of any status that a kernel which it calls can give.
constexpr int32_t first_own_status = runtime::service_failed - 1;

bool may_differ(const Instruction& instruction) {
  if (instruction.op == Op::Call) return instruction.immediate >= static_cast<int64_t>(runtime::Service::Count);
  return instruction.op == Op::Check || (instruction.op == Op::Constant && instruction.type == Type::I64);
}

}  // namespace

bool are_alike(const Kernel& a, const Kernel& b) {
  const auto is_alike = [&](const Instruction& x, const Instruction& y) {
    if (x.op != y.op || x.type != y.type || x.operands != y.operands || x.body != y.body) return false;
    // A known number of lanes is worth a kernel of its own.
    if (x.op == Op::Lanes && a[x.operands[1]].op == Op::Constant && a[x.operands[1]] != b[x.operands[1]]) return false;
    return x.varying == y.varying && ((may_differ(x) && may_differ(y)) || x.immediate == y.immediate);
  };
  return a.body == b.body && std::ranges::equal(a.instructions, b.instructions, is_alike);
}

size_t hash_of_likeness(const Kernel& kernel) {
  size_t hash = 0;
  for (const Instruction& instruction : kernel.instructions) {
    boost::hash_combine(hash, instruction.op);
    boost::hash_combine(hash, may_differ(instruction) ? 0 : instruction.immediate);
  }
  return hash;
}

int32_t Particulars::translate(int32_t status) const {
  return status <= first_own_status ? checks[first_own_status - status] + 1 : status;
}

General generalise(std::span<const Kernel* const> kernels) {
  General general{*kernels.front(), std::vector<Particulars>(kernels.size())};
  Kernel& kernel = general.kernel;
  Block first;
  const ValueId closure = kernel.add({.op = Op::Closure, .type = Type::Pointer}, first);
  // Constants that agree in each kernel share a place, so that the optimiser still sees that they are equal.
  std::map<std::vector<int64_t>, ValueId> places;
  for (size_t index = 0; index < kernels.front()->instructions.size(); ++index) {
    if (!may_differ(kernel.instructions[index])) continue;
    std::vector<int64_t> values;
    for (const Kernel* each : kernels) values.push_back(each->instructions[index].immediate);
    if (std::ranges::count(values, values.front()) == std::ssize(values)) continue;
    const Particulars& so_far = general.particulars.front();
    if (kernel.instructions[index].op == Op::Check) {
      kernel.instructions[index].immediate = first_own_status - std::ssize(so_far.checks) - 1;
      for (size_t each = 0; each < kernels.size(); ++each)
        general.particulars[each].checks.push_back(static_cast<int32_t>(values[each]));
      continue;
    }
    const auto [place, is_new] = places.try_emplace(values);
    if (is_new) {
      place->second =
          kernel.add({.op = Op::Constant, .type = Type::I64, .immediate = std::ssize(so_far.constants)}, first);
      for (size_t each = 0; each < kernels.size(); ++each) general.particulars[each].constants.push_back(values[each]);
    }
    const Instruction load{.op = Op::LoadStable, .type = Type::I64, .operands = {closure, place->second}};
    if (kernel.instructions[index].op == Op::Call) {
      const ValueId callee = kernel.add(load, first);
      kernel.instructions[index].operands.push_back(callee);
      kernel.instructions[index].immediate = callee_is_operand;
    } else {
      kernel.instructions[index] = load;
    }
  }
  kernel.body.insert(kernel.body.begin(), first.begin(), first.end());
  return general;
}

}  // namespace nnm::kernel
