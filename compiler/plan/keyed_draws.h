// Each pass of a loop draws other random numbers. Where the plan takes a loop apart, the pass becomes one more operand
// of each draw, whose `number` counts such operands, so that the way back draws what the way forward did.
#pragma once
#include "compiler/model/model.h"

namespace nnm::plan {

/// `pass` is an int. Loops are taken from the outermost in.
void key_draws(model::Model& model, model::Block& code, model::ExprId pass);

}  // namespace nnm::plan
