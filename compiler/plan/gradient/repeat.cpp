#include "compiler/plan/gradient/repeat.h"

#include <algorithm>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/plan/fuse_passes.h"
#include "compiler/plan/gradient/walk.h"
#include "compiler/plan/placement.h"

namespace nnm::plan {
namespace {

/// Routines that the step invokes stay whole, as statements use them too.
Block without_unneeded(Composer& make, Block step, const std::set<VariableId>& needed) {
  const model::Model& model = make.model;
  const auto is_wanted = [&](const model::Statement& statement) {
    const auto* assign = std::get_if<model::Assign>(&statement.node);
    return assign != nullptr && model[assign->target].op == Op::Own &&
           needed.contains(model[assign->target].variable());
  };
  model::expand_statements(step, [&](model::Statement statement, Block& out) {
    if (const NeuronPass* whole = plain_pass(make, statement)) {
      NeuronPass pass = *whole;
      pass.body = slice(model, pass.body, is_wanted, [](VariableId) { return true; });
      if (pass.body.empty()) return;
      statement.node = make.perform(std::move(pass)).node;
    }
    out.push_back(std::move(statement));
  });
  return step;
}

}  // namespace

Block cut_down(Composer& make, uint32_t cables, const Block& step, std::set<VariableId>& needed) {
  while (true) {
    const size_t known = needed.size();
    Block code = without_unneeded(make, step, needed), reads;
    Walk(make, cables, [&](std::optional<VariableId> variable, ExprId value) {
      if (variable) needed.insert(*variable);
      reads.push_back(make.when(value, {}));
    })(code);
    std::ranges::copy(model::mentioned_variables(make.model, reads), std::inserter(needed, needed.end()));
    if (needed.size() == known) return code;
  }
}

}  // namespace nnm::plan
