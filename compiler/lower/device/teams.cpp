// What routines use to share their work among the threads of a GPU.
#include "compiler/lower/device/device.h"

namespace nnm::lower {

using kernel::Type;

kernel::Kernel write_for_both(Linker& linker, runtime::KernelIndex index, const std::string& name, Phase phase,
                              const std::function<void(Evaluator&)>& write) {
  const auto write_for = [&](bool is_for_device) {
    Writer out(linker, name, phase);
    out.is_for_device = is_for_device;
    Evaluator values(out);
    write(values);
    return out.finish();
  };
  kernel::Kernel for_host = write_for(false);
  if (linker.plan.is_for_device && phase != Phase::Setup) linker.for_device[index] = write_for(true);
  return for_host;
}

void spread(Evaluator& values, Value count, kernel::Team team, const std::function<void(Value)>& body) {
  Writer& out = values.out;
  if (!out.is_for_device) return values.count(count, body);
  // The branch ends what the evaluator remembers of a pass.
  kernel::spread(out, count, team,
                 [&](Value index) { values.when(out.constant(Type::Bool, 1), [&] { body(index); }); });
}

void multiply_on_device(Evaluator& values, const model::Expr& product, const runtime::Operand& result) {
  Writer& out = values.out;
  const Span span = values.model[product.site()].span;
  const Shape left = values.materialise(product.operands[0]), right = values.materialise(product.operands[1]);
  const Value inner = left.extents.back(), columns = right.extents.size() == 2 ? right.extents[1] : out.integer(1);
  out.require(equal(inner, right.extents[0]), span, "wrong-shape",
              "`@` needs the last axis on its left to match the first on its right, but they have {0} and {1} elements",
              {inner, right.extents[0]});
  Values extents(left.extents.begin(), left.extents.end() - 1);
  extents.insert(extents.end(), right.extents.begin() + 1, right.extents.end());
  const Value data = out.resize(result, extents, span);
  spread(values, values.element_count(extents), kernel::Team::Warp, [&](Value element) {
    const Value row = element / columns, column = element - row * columns;
    const kernel::Total total(kernel::Fold::Sum, out.constant(Type::F64, 0));
    values.lanes(out.integer(0), inner, [&](Value term) {
      total.add(out.load(Type::F64, left.data.value(), row * inner + term) *
                out.load(Type::F64, right.data.value(), term * columns + column));
    });
    out.store(data, element, total.take());
  });
}

Value place_in_log(Writer& out, Value step) {
  return (step - out.read(out.linker.program.device->launch + runtime::launch_origin, Type::I64)) * 2;
}

Fired fired_at(Writer& out, const runtime::DeviceProgram::Log& log, Value step) {
  const Value steps = out.field(log.steps), place = place_in_log(out, step);
  const Value first = out.load(Type::I64, steps, place);
  return {out.apply(kernel::Op::Offset, {out.field(log.spikes), first * int64_t{sizeof(int32_t)}}),
          out.load(Type::I64, steps, place + 1)};
}

void visit_spikes_of_neuron(Evaluator& values, const Fired& fired, Value place,
                            const std::function<void(Value)>& visit) {
  Writer& out = values.out;
  const auto neuron_at = [&](Value at) { return out.load_index(fired.neurons, at); };
  const Value neuron = neuron_at(place);
  values.when(equal(place, 0) | !equal(neuron_at(max(place - 1, 0)), neuron), [&] {
    const Value repeat = out.local(out.integer(0));
    values.loop_passes.push_back(repeat);
    values.loop([&] {
      visit(neuron);
      out.set(repeat, out.get(repeat) + 1);
      out.leave_if(place + out.get(repeat) >= fired.count);
      out.leave_if(!equal(neuron_at(place + out.get(repeat)), neuron));
    });
    values.loop_passes.pop_back();
  });
}

}  // namespace nnm::lower
