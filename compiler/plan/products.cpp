#include "compiler/plan/products.h"

#include <algorithm>

#include "compiler/model/traverse.h"
#include "compiler/plan/gradient/effect.h"
#include "compiler/plan/placement.h"
#include "compiler/plan/queries.h"

namespace nnm::plan {
namespace {

struct Term {
  ExprId weight{}, sent{};
};

bool is_field(const model::Model& model, ExprId id, bool of_each_copy) {
  if (model[id].op != Op::Own || model[id].type != Type::Real) return false;
  const model::Variable& variable = model[model[id].variable()];
  return variable.varies_by_element && variable.varies_by_copy == of_each_copy && !variable.is_time;
}

/// Takes a shared field of the synapses out of a product whose other factors depend only on the sender.
std::optional<Term> factorise(Composer& make, ExprId id, Side sender) {
  const model::Expr& expr = make.model[id];
  if (is_field(make.model, id, false)) return Term{id, make.real(1)};
  if (expr.op != Op::Multiply && expr.op != Op::Divide && expr.op != Op::Negate) return std::nullopt;
  const auto& operands = expr.operands;
  const auto is_senders = [&](ExprId operand) { return depends_only_on_end(make.model, operand, sender); };
  const size_t place = expr.op == Op::Multiply && is_senders(operands[0]) ? 1 : 0;
  const auto inner = factorise(make, operands[place], sender);
  if (!inner || (operands.size() > 1 && !is_senders(operands[1 - place]))) return std::nullopt;
  return Term{inner->weight, make.with_operand(id, place, inner->sent)};
}

void note_choice(SynapseLayout& layout) {
  const std::string topic = "product";
  if (std::ranges::count(layout.choices, topic, &SynapseLayout::Choice::topic) == 0)
    layout.choices.push_back({topic, "the sums of all the copies are one product of matrices"});
}

}  // namespace

bool suits_products(const model::Model& model, const model::Connection& connection) {
  return model.copies && connection.is_matrix && connection.source.is_contiguous && connection.target.is_contiguous;
}

std::optional<Block> as_products(Composer& make, const SynapsePass& pass) {
  model::Model& model = make.model;
  const model::Connection& ends = *model[pass.group].connection();
  const auto is_of_local = [&](const model::Statement& statement) { return assigns_local(model, statement); };
  Effect effect(make, pass.invariants);
  if (!suits_products(model, ends) || pass.domain.kind != Domain::Kind::All || pass.exported ||
      !std::ranges::all_of(pass.body, is_of_local) || effect.run(pass.body))
    return std::nullopt;
  std::vector<Term> terms;
  for (const Scatter& sum : pass.scatters) {
    const auto term = factorise(make, effect.value(sum.value), opposite(sum.side));
    if (!term || model[sum.destination].is_time) return std::nullopt;
    terms.push_back(*term);
  }

  Block code;
  for (size_t index = 0; index < terms.size(); ++index) {
    const Scatter& sum = pass.scatters[index];
    const model::Selection& senders = end_of(ends, opposite(sum.side));
    ExprId sent = at_neuron(make, terms[index].sent, opposite(sum.side));
    if (!is_field(model, sent, true)) {
      const ExprId field = make.field(senders.population, "sent", Type::Real);
      model[make.id(field)].varies_by_copy = true;
      make.pass(senders.population, {make.assign(field, std::exchange(sent, field))}, code);
    }
    Product product{pass.group,      make.id(terms[index].weight), make.id(sent),
                    sum.destination, runtime::Factor::Targets,     sum.replaces};
    if (sum.side == Side::Pre) {
      std::swap(product.at_sources, product.at_targets);
      product.result = runtime::Factor::Sources;
    }
    code.push_back(make.perform(product));
    note_choice(make.plan.layouts.at(pass.group));
  }
  return code;
}

}  // namespace nnm::plan
