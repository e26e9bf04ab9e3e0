#include "runtime/functions/compute.h"

#include <algorithm>

#include "runtime/formats/read_array.h"
#include "runtime/functions/functions.h"
#include "runtime/sonata/sonata.h"

namespace nnm::runtime {
namespace functions {

View Call::array(size_t position) const {
  const Operand& operand = info.arguments[position];
  const std::span<const Slot> elements = machine_.elements(operand);
  return {{reinterpret_cast<const double*>(elements.data()), elements.size()},
          {&machine_[operand.slot] + (operand.rank > 0 ? Operand::extents_offset : 0), operand.rank}};
}

namespace {

void give(Call& call, const std::vector<int64_t>& shape, const std::vector<double>& values) {
  if (call.info.result.type == Operand::Type::Real)
    std::ranges::copy(values, call.result(shape).begin());
  else
    std::ranges::transform(values, call.result<int64_t>(shape).begin(),
                           [](double value) { return static_cast<int64_t>(value); });
}

void load(Call& call) try {
  const bool is_sonata = !call.info.arguments.empty();
  const auto in_result = [&](size_t count) { return call.result({static_cast<int64_t>(count)}); };
  LoadedArray loaded = is_sonata ? sonata::load(call.info.subject) : read_array(call.info.subject, in_result);
  if (loaded.shape.empty()) loaded.shape = {1};
  call.require(loaded.shape.size() == call.info.result.rank, "wrong-shape",
               "has {} axes, but had {} when the model was compiled", loaded.shape.size(), call.info.result.rank);
  // A result that has room enough keeps its elements.
  is_sonata ? give(call, loaded.shape, loaded.values) : void(call.result(loaded.shape));
} catch (Error& error) {
  error.site = call.info.site;
  throw DataError(error);
}

void table(Call& call) { give(call, {std::ssize(call.info.table)}, call.info.table); }

}  // namespace
}  // namespace functions

void compute(Machine& machine, Arrays& arrays, SpikeTallies& tallies, const Computation& computation) try {
  functions::Call call(machine, arrays, computation);
  switch (computation.function) {
    case ArrayFunction::Host: return machine.options().on_host_call(call);
    case ArrayFunction::Product: return product(call);
    case ArrayFunction::Sort: return sort(call);
    case ArrayFunction::Argsort: return argsort(call);
    case ArrayFunction::Cumsum: return cumsum(call);
    case ArrayFunction::Median: return median(call);
    case ArrayFunction::Histogram: return histogram(call);
    case ArrayFunction::Nonzero: return nonzero(call);
    case ArrayFunction::Solve: return solve(call);
    case ArrayFunction::Qr: return qr(call);
    case ArrayFunction::Eigh: return eigh(call);
    case ArrayFunction::Fft: return fft(call);
    case ArrayFunction::SpikeCounts: return spike_counts(call, tallies[&computation]);
    case ArrayFunction::IntervalCv: return interval_cv(call, tallies[&computation]);
    case ArrayFunction::Load: return functions::load(call);
    case ArrayFunction::Table: return functions::table(call);
  }
} catch (const Error& error) {
  // The compiler's own calls have no name. They ask whether a function has a value, and an empty result says no.
  if (!computation.subject.empty() || error.cause == Error::Cause::Interrupted || error.kind == "out-of-memory") throw;
  functions::Call(machine, arrays, computation).result(std::vector<int64_t>(computation.result.rank));
}

}  // namespace nnm::runtime
