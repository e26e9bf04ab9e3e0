#include "compiler/codegen/interleave.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <queue>
#include <span>

namespace nnm::codegen {
namespace {

using kernel::Block;
using kernel::Op;
using kernel::ValueId;

/// Roughly how many operations a processor begins in a cycle.
constexpr size_t operations_per_cycle = 2;

/// Roughly how many operations can begin before this one's result is ready.
size_t latency(const kernel::Instruction& instruction) {
  const bool is_division = instruction.op == Op::Divide || instruction.op == Op::Sqrt;
  const bool is_product = instruction.op == Op::Multiply || instruction.op == Op::MultiplyLow;
  return operations_per_cycle * (is_division ? 14 : is_product || is_float(instruction.type) ? 4 : 1);
}

struct Node {
  boost::container::small_vector<size_t, 4> users;
  size_t unscheduled_operands = 0;
  size_t ready_time = 0;
};

std::vector<Node> find_dependences(const kernel::Kernel& kernel, std::span<const ValueId> run) {
  std::vector<Node> nodes(run.size());
  boost::unordered_flat_map<ValueId, size_t> positions;
  std::optional<size_t> last_impure;
  for (size_t position = 0; position < run.size(); ++position) {
    const auto follow = [&](size_t earlier) {
      nodes[earlier].users.push_back(position);
      ++nodes[position].unscheduled_operands;
    };
    const kernel::Instruction& instruction = kernel[run[position]];
    for (const ValueId operand : instruction.operands) {
      if (const auto found = positions.find(operand); found != positions.end()) follow(found->second);
    }
    if (!is_pure(instruction.op)) {
      if (last_impure) follow(*last_impure);
      last_impure = position;
    }
    positions.emplace(run[position], position);
  }
  return nodes;
}

template <class T>
using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

/// Always takes the earliest instruction whose operands are ready.
void schedule(const kernel::Kernel& kernel, std::span<const ValueId> run, size_t duration, Block& order) {
  std::vector<Node> nodes = find_dependences(kernel, run);
  LeastFirst<size_t> ready;
  LeastFirst<std::pair<size_t, size_t>> waiting;  // By the time when they will be ready.
  for (size_t position = 0; position < run.size(); ++position) {
    if (nodes[position].unscheduled_operands == 0) ready.push(position);
  }
  for (size_t time = 0; !ready.empty() || !waiting.empty(); time += duration) {
    if (ready.empty()) time = std::max(time, waiting.top().first);
    for (; !waiting.empty() && waiting.top().first <= time; waiting.pop()) ready.push(waiting.top().second);
    const size_t position = ready.top();
    ready.pop();
    order.push_back(run[position]);
    const kernel::Instruction& instruction = kernel[run[position]];
    for (const size_t user : nodes[position].users) {
      Node& node = nodes[user];
      node.ready_time = std::max(node.ready_time, time + (is_pure(instruction.op) ? latency(instruction) : 0));
      if (--node.unscheduled_operands == 0) waiting.emplace(node.ready_time, user);
    }
  }
}

}  // namespace

size_t longest_wait(const kernel::Kernel& kernel, const Block& block) {
  boost::unordered_flat_map<ValueId, size_t> ready_times;
  size_t longest = 0;
  walk_usual(kernel, block, [&](ValueId id) {
    if (!kernel[id].varying) return;
    size_t start = 0;
    for (const ValueId operand : kernel[id].operands) start = std::max(start, ready_times[operand]);
    longest = std::max(longest, ready_times[id] = start + latency(kernel[id]));
  });
  return longest;
}

Block interleave(const kernel::Kernel& kernel, const Block& block, unsigned registers_per_value) {
  Block order;
  for (auto begin = block.begin(); begin != block.end();) {
    const auto control = std::find_if(begin, block.end(), [&](ValueId id) { return kernel[id].op >= Op::Append; });
    schedule(kernel, {begin, control}, registers_per_value, order);
    begin = control;
    if (begin != block.end()) order.push_back(*begin++);
  }
  return order;
}

}  // namespace nnm::codegen
