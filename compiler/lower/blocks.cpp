#include "compiler/lower/blocks.h"

#include "compiler/model/precision.h"
#include "compiler/model/traverse.h"
#include "compiler/plan/queries.h"

namespace nnm::lower {

using kernel::Type;

namespace {

/// Whether it only checks values, or makes good their rounding (`plan/rounding.h`).
bool is_seldom_run(const model::Model& model, const model::Block& block) {
  bool has_effect = false;
  model::for_each_statement(block, [&](const model::Statement& each) {
    const auto* assign = std::get_if<model::Assign>(&each.node);
    if (assign != nullptr && model::bits_of(model[assign->value]) == 32) return;
    has_effect |= !std::holds_alternative<model::If>(each.node) && !std::holds_alternative<model::Refuse>(each.node);
  });
  return !has_effect;
}

}  // namespace

void BlockWriter::run(const model::Block& block) {
  for (const model::Statement& statement : block) run(statement);
}

void BlockWriter::run(const model::Statement& statement) {
  values.blame = statement.span;
  if (const auto* branch = std::get_if<model::If>(&statement.node)) {
    before_control(statement);
    run_if(*branch);
  } else if (const auto* loop = std::get_if<model::Loop>(&statement.node)) {
    before_control(statement);
    run_loop(*loop, statement.span);
  } else if (const auto* refusal = std::get_if<model::Refuse>(&statement.node)) {
    out.require(out.constant(Type::Bool, 0), statement.span, refusal->kind, literal(refusal->message));
  } else if (std::holds_alternative<model::Break>(statement.node)) {
    if (has_broken_) out.set(*has_broken_, out.constant(Type::Bool, 1));
    out.leave_if(out.constant(Type::Bool, 1));
  } else if (std::holds_alternative<model::Continue>(statement.node)) {
    out.leave_if(out.constant(Type::Bool, 1));
  } else {
    perform(statement);
  }
}

void BlockWriter::run_if(const model::If& branch) {
  const Value condition = test(branch.condition);
  ++depth_;
  for (const model::Block* body : {&branch.if_true, &branch.if_false}) {
    if (body->empty()) continue;
    values.when(
        body == &branch.if_true ? condition : !condition, [&] { run(*body); },
        is_seldom_run(model, *body) ? kernel::rarely_taken : 0);
    after_join();
  }
  --depth_;
}

void BlockWriter::run_loop(const model::Loop& loop, Span span) {
  const std::optional<Value> outer = std::exchange(has_broken_, std::nullopt);
  const Value passes = out.local(out.integer(0));
  ++depth_;
  values.loop_passes.push_back(passes);
  after_join();
  values.loop([&] {
    out.leave_if(!test(loop.condition));
    out.set(passes, out.get(passes) + 1);
    begin_pass(out.get(passes), span);
    if (plan::has_statement<model::Continue>(loop.body)) {
      const Value broken = out.local(out.constant(Type::Bool, 0));
      has_broken_ = broken;
      values.loop([&] {
        run(loop.body);
        out.leave_if(out.constant(Type::Bool, 1));
      });
      after_join();
      out.leave_if(out.get(broken));
    } else {
      run(loop.body);
    }
    run(loop.next);
  });
  after_join();
  values.loop_passes.pop_back();
  --depth_;
  has_broken_ = outer;
}

}  // namespace nnm::lower
