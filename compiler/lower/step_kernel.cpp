// A vector loop does all that every neuron needs, and lists the few that fire or fail. A scalar loop then sees to
// those.
#include "compiler/lower/step_kernel.h"

#include "compiler/lower/element_code.h"

namespace nnm::lower {

using kernel::Type;
using model::VariableId;

namespace {

class StepKernel {
 public:
  StepKernel(Linker& linker, model::GroupId group, const runtime::PopulationInfo& info)
      : out_(linker, "step " + info.name, Phase::Step),
        values_(out_),
        model_(linker.model),
        population_(*model_[group].population()),
        plan_(linker.plan.populations.at(group)),
        info_(info) {}

  kernel::Kernel write() {
    if (out_.linker.plan.is_for_device) return write_for_one_neuron();
    const Value fired = out_.argument(runtime::step_fired, Type::Pointer);
    const Value count = out_.local(out_.integer(0));
    const auto advance = [&](Value index) {
      out_.when(
          advance_neuron(index), [&] { out_.append(fired, count, out_.convert(index, Type::I32)); },
          kernel::rarely_taken);
    };
    values_.lanes(out_.argument(runtime::step_begin, Type::I64), out_.argument(runtime::step_end, Type::I64), advance,
                  population_.cable ? 0 : kernel::padded);
    values_.count(out_.get(count), [&](Value place) {
      const Value spikes = fire(out_.load_index(fired, place));
      if (info_.fires_repeatedly)
        out_.store(out_.argument(runtime::step_repeats, Type::Pointer), place, out_.convert(spikes, Type::I32));
    });
    out_.store(out_.arguments(), out_.integer(0), out_.get(count));
    return out_.finish();
  }

 private:
  /// A thread of a GPU has the neuron `step_begin`. The result is the number of its spikes.
  kernel::Kernel write_for_one_neuron() {
    const Value spikes = out_.local(out_.integer(0));
    const Value index = out_.argument(runtime::step_begin, Type::I64);
    out_.in_vector_loop = true;
    values_.when(advance_neuron(index), [&] { out_.set(spikes, fire(index)); }, kernel::rarely_taken);
    out_.store(out_.arguments(), out_.integer(0), out_.get(spikes));
    return out_.finish();
  }

  /// Gives whether the neuron fires, or has a variable that is not finite.
  Value advance_neuron(Value index) {
    ElementCode code(values_, index);
    code.run(plan_.step);
    for (size_t port = 0; port < plan_.ports.size(); ++port)
      if (const auto& inbox = info_.ports[port].inbox) collect(code, plan_.ports[port].variable, *inbox, index);
    Value stands_out = out_.constant(Type::Bool, 0);
    if (const auto& firing = population_.firing) {
      code.run(firing->before_test);
      values_.blame = firing->span;
      stands_out = code.evaluate(firing->condition);
      code.run(firing->after_test);
    }
    code.store();
    std::vector<VariableId> watched = plan_.watched;
    // The spike condition covers these.
    std::erase_if(watched, [&](VariableId id) { return model_[id].role == model::Variable::Role::Internal; });
    return stands_out | code.is_any_not_finite(watched);
  }

  void collect(ElementCode& code, VariableId variable, const runtime::Port::Inbox& inbox, Value index) {
    const Type type = out_.linker.plan.is_for_device ? Type::F64 : out_.linker.storage_type(variable);
    const Value first = (out_.step() & out_.read(inbox.mask, Type::I64)) * out_.read(inbox.stride, Type::I64);
    const Value row = out_.apply(kernel::Op::Offset, {out_.field(inbox.data), first * kernel::size_in_bytes(type)});
    const Value before = code.get(variable);
    Value after = before + out_.as(out_.load(type, row, index), before.type());
    out_.store(row, index, out_.constant(type, 0));
    if (const auto until = model_[variable].held_until) after = select(out_.step() <= code.get(*until), before, after);
    code.set(variable, after);
  }

  /// Gives the number of spikes.
  Value fire(Value index) {
    ElementCode code(values_, index);
    code.check_finite(plan_.watched);
    if (!population_.firing) return out_.integer(0);
    const Value earlier = code.get(population_.spike_count);
    code.run(population_.firing->on_spike);
    code.check_finite(plan_.watched_at_spike);
    code.store();
    return info_.fires_repeatedly ? code.get(population_.spike_count) - earlier : out_.integer(1);
  }

  Writer out_;
  Evaluator values_;
  const model::Model& model_;
  const model::Population& population_;
  const plan::PopulationPlan& plan_;
  const runtime::PopulationInfo& info_;
};

}  // namespace

kernel::Kernel write_step_kernel(Linker& linker, model::GroupId group, const runtime::PopulationInfo& info) {
  return StepKernel(linker, group, info).write();
}

}  // namespace nnm::lower
