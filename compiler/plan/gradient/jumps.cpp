#include "compiler/plan/gradient/jumps.h"

namespace nnm::plan {
namespace {

/// Gives whether the block had a jump out of the loop that it is the body of.
bool replace_jumps(Composer& make, Block& block, ExprId skips, ExprId is_done) {
  for (auto statement = block.begin(); statement != block.end(); ++statement) {
    const bool breaks = std::holds_alternative<model::Break>(statement->node);
    if (breaks || std::holds_alternative<model::Continue>(statement->node)) {
      block.erase(statement, block.end());
      append(block, {make.assign(skips, make.boolean(true)), make.assign(is_done, make.boolean(breaks))});
      return true;
    }
    auto* branch = std::get_if<model::If>(&statement->node);
    if (branch == nullptr) continue;
    const bool jumps = replace_jumps(make, branch->if_true, skips, is_done);
    if (!replace_jumps(make, branch->if_false, skips, is_done) && !jumps) continue;
    Block rest(statement + 1, block.end());
    block.erase(statement + 1, block.end());
    replace_jumps(make, rest, skips, is_done);
    block.push_back(make.when(skips, {}, std::move(rest)));
    return true;
  }
  return false;
}

}  // namespace

Block without_jumps(Composer& make, model::Loop loop) {
  const ExprId skips = make.global("skips", Type::Bool), is_done = make.global("is done", Type::Bool);
  if (!replace_jumps(make, loop.body, skips, is_done)) return {{make.span, std::move(loop)}};
  loop.body.insert(loop.body.begin(), make.assign(skips, make.boolean(false)));
  loop.condition = make.apply(Op::And, {make.apply(Op::Not, {is_done}), loop.condition});
  loop.next = {make.when(is_done, {}, std::move(loop.next))};
  return {make.assign(is_done, make.boolean(false)), {make.span, std::move(loop)}};
}

}  // namespace nnm::plan
