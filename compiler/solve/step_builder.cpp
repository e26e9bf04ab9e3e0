#include "compiler/solve/step_builder.h"

namespace nnm::solve {

using model::Variable;

model::Block& StepBuilder::block(Phase phase) {
  if (phase == Phase::Advance) return result_.advance;
  return phase == Phase::PrepareEach ? result_.prepare_each : result_.prepare_shared;
}

Term StepBuilder::dt() { return {model_.expressions, model_.expressions.intern({.op = Op::Dt})}; }

Phase StepBuilder::phase(Term term) {
  if (variation(term).changing) return Phase::Advance;
  return variation(term).by_element ? Phase::PrepareEach : Phase::PrepareShared;
}

Term StepBuilder::add(Variable variable) {
  variable.span = model_[group_].span;
  return {model_.expressions, model_.value_of(model_.add(std::move(variable)))};
}

Term StepBuilder::declare(Phase phase, const std::string& name, model::Type type, bool wide) {
  return add({.name = name,
              .role = Variable::Role::Local,
              .type = type,
              .is_time = wide,
              .varies_by_element = phase != Phase::PrepareShared,
              .changes_while_running = phase == Phase::Advance});
}

model::Statement StepBuilder::statement(decltype(model::Statement::node) node) const {
  return {model_[group_].span, std::move(node)};
}

void StepBuilder::assign(model::Block& block, Term target, Term value) {
  block.push_back(statement(model::Assign{target.id(), value.id()}));
}

Term StepBuilder::let(model::Block& block, const std::string& name, Term value) {
  const Term local = declare(Phase::Advance, name, value->type);
  assign(block, local, value);
  return local;
}

Term StepBuilder::store(Phase phase, Term value) {
  const Term variable = add({.name = "coefficient." + std::to_string(++stored_count_),
                             .role = Variable::Role::Internal,
                             .group = group_,
                             .is_time = phase == Phase::PrepareEach && variation(value).wide,
                             .varies_by_element = phase == Phase::PrepareEach});
  assign(block(phase), variable, value);
  return variable;
}

void StepBuilder::repeat(Phase phase, int limit, std::optional<Term> condition, model::Block body) {
  const auto integer = [&](int value) { return Term(model_.expressions, model_.expressions.integer(value)); };
  const Term pass = declare(phase, "pass", model::Type::Int);
  assign(block(phase), pass, integer(0));
  const Term within_limit = call(Op::Less, pass, integer(limit));
  model::Loop loop{(condition ? call(Op::And, *condition, within_limit) : within_limit).id(), std::move(body)};
  assign(loop.next, pass, call(Op::Add, pass, integer(1)));
  block(phase).push_back(statement(std::move(loop)));
}

}  // namespace nnm::solve
