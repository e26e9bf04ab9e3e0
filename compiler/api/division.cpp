#include "compiler/api/division.h"

#include <set>

#include "compiler/model/traverse.h"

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
  const auto slot_read_by = [&](const kernel::Instruction& each) -> std::optional<runtime::SlotIndex> {
    if (!is_load(each) || each.type != kernel::Type::Pointer || kernel[each.operands[0]].op != Op::Globals)
      return std::nullopt;
    return static_cast<runtime::SlotIndex>(kernel[each.operands[1]].immediate);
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

/// Finds the connections whose passes in a step give a result that is not just input for each synapse's target.
class EntangledConnections {
 public:
  explicit EntangledConnections(const plan::NetworkPlan& network) : network_(network) {
    for (const auto routine : {network.before_step, network.after_step})
      if (routine) visit(network.routines[*routine].body);
    for (const plan::NetworkPlan::Queue& queue : network.queues) found_.insert(queue.connection);
  }

  bool contains(model::GroupId connection) const { return found_.contains(connection); }

 private:
  void visit(const model::Block& block) {
    model::for_each_statement(block, [&](const model::Statement& statement) {
      const auto* invoke = std::get_if<model::Invoke>(&statement.node);
      if (invoke == nullptr || !visited_.insert(invoke->routine).second) return;
      if ((invoke->routine & plan::operation_flag) == 0) return visit(network_.routines[invoke->routine].body);
      const plan::Operation& operation = network_.operations[invoke->routine & ~plan::operation_flag];
      if (const auto* loop = std::get_if<plan::ForSpikes>(&operation)) return visit(loop->body);
      const auto* pass = std::get_if<plan::SynapsePass>(&operation);
      const auto is_sum = [](const plan::Scatter& each) { return each.replaces || each.side != model::Side::Post; };
      if (pass != nullptr && (pass->exported || std::ranges::any_of(pass->scatters, is_sum)))
        found_.insert(pass->group);
    });
  }

  const plan::NetworkPlan& network_;
  std::set<uint32_t> visited_;
  std::set<model::GroupId> found_;
};

std::vector<uint32_t> find_separable(const model::Model& model, const plan::Plan& plan) {
  const EntangledConnections entangled(plan.network);
  std::vector<uint32_t> separable;
  uint32_t number = 0;
  for (size_t index = 0; index < model.groups.size(); ++index) {
    const auto id = static_cast<model::GroupId>(index);
    const model::Connection* connection = model[id].connection();
    if (connection == nullptr) continue;
    const auto layout = plan.network.layouts.find(id);
    if (layout != plan.network.layouts.end() && layout->second.rows == model::Side::Pre && !connection->is_matrix &&
        !entangled.contains(id) && !plan.populations.at(connection->target.population).is_in_lockstep)
      separable.push_back(number);
    ++number;
  }
  return separable;
}

}  // namespace

Division plan_division(const Compilation& compilation, runtime::Ranks& ranks) {
  Division division{ranks, find_uses(compilation.lowered())};
  const auto& populations = compilation.plan().populations;
  for (const auto& [id, plan] : populations) {
    const auto cells = std::distance(populations.begin(), populations.find(compilation.model().owner_of(id)));
    division.populations.push_back({static_cast<uint32_t>(cells), plan.is_in_lockstep});
  }
  division.separable_connections = find_separable(compilation.model(), compilation.plan());
  return division;
}

}  // namespace nnm
