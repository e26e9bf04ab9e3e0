#include "compiler/plan/keyed_draws.h"

#include "compiler/model/traverse.h"

namespace nnm::plan {

void key_draws(model::Model& model, model::Block& code, model::ExprId pass) {
  if (!model::mentions(model, code, {model::Op::Draw})) return;
  const auto keyed = [&](model::ExprId id) {
    if (model[id].op != model::Op::Draw || model[model[id].site()].renewal != model::Site::Renewal::EachExecution)
      return id;
    model::Expr draw = model[id];
    draw.operands.push_back(pass);
    ++draw.number;
    return model.expressions.intern(std::move(draw));
  };
  model::for_each_expression(code, [&](model::ExprId& root) { root = model.expressions.rewrite(root, keyed); });
}

}  // namespace nnm::plan
