#pragma once
#include <string>

#include "compiler/model/model.h"

namespace nnm::model {

/// Text for `nnmc emit --stage model`. Its length is linear in the size of the graph: a large shared expression is
/// named, and shown once.
std::string print(const Model& model);
std::string print(const Model& model, const Block& block, int indent = 0);

}  // namespace nnm::model
