#include "compiler/api/division.h"

#include <set>

namespace nnm {
namespace {

using kernel::Op;
using runtime::Division;

struct DirectUse {
  std::set<runtime::SlotIndex> all, written;
  std::set<size_t> callees;
};

/// Fields are reached only through their slots. One counts as written if its pointer serves for anything but loads.
DirectUse find_direct_use(const kernel::Kernel& kernel) {
  const auto is_load = [](const kernel::Instruction& each) { return each.op == Op::Load || each.op == Op::LoadStable; };
  const auto slot_read_by = [&](const kernel::Instruction& each) {
    return each.type == kernel::Type::Pointer ? kernel.slot_of(each) : std::nullopt;
  };
  constexpr auto services = static_cast<int64_t>(runtime::Service::Count);
  DirectUse use;
  for (const kernel::Instruction& each : kernel.instructions) {
    if (const auto slot = slot_read_by(each)) use.all.insert(*slot);
    if (each.op == Op::Call && each.immediate >= services) use.callees.insert(each.immediate - services);
    if (is_load(each)) continue;
    for (const kernel::ValueId operand : each.operands)
      if (const auto slot = slot_read_by(kernel[operand])) use.written.insert(*slot);
  }
  return use;
}

std::vector<Division::Use> find_uses(const lower::Lowered& lowered) {
  std::vector<DirectUse> direct;
  for (const auto& routine : lowered.routines) direct.push_back(find_direct_use(routine.kernel));
  std::vector<Division::Use> uses;
  for (size_t kernel = 0; kernel < direct.size(); ++kernel) {
    DirectUse use{.callees = {kernel}};
    for (std::vector<size_t> waiting{kernel}; !waiting.empty();) {
      const DirectUse& part = direct[waiting.back()];
      waiting.pop_back();
      use.all.insert(part.all.begin(), part.all.end());
      use.written.insert(part.written.begin(), part.written.end());
      for (const size_t callee : part.callees)
        if (use.callees.insert(callee).second) waiting.push_back(callee);
    }
    uses.push_back({{use.all.begin(), use.all.end()}, {use.written.begin(), use.written.end()}});
  }
  return uses;
}

}  // namespace

Division plan_division(const Compilation& compilation, runtime::Ranks& ranks) {
  Division division{ranks, find_uses(compilation.lowered())};
  const auto& populations = compilation.plan().populations;
  for (const auto& [id, plan] : populations) {
    const auto cells = std::distance(populations.begin(), populations.find(compilation.model().owner_of(id)));
    division.populations.push_back({static_cast<uint32_t>(cells), plan.is_in_lockstep});
  }
  return division;
}

}  // namespace nnm
