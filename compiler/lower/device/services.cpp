// The services that a routine may ask for on a GPU, where there is no runtime to call.
#include "compiler/lower/device/device.h"

namespace nnm::lower {

using kernel::Type;
using runtime::NetworkService;
using runtime::Service;

namespace {

/// The old array is freed when the run ends, and the new one is not zeroed, which no routine needs.
Value allocate(Writer& out, Span span) {
  const SlotIndex launch = out.linker.program.device->launch;
  const Value start = out.read(launch + runtime::launch_free, Type::I64), bytes = out.argument(1, Type::F64);
  out.require(bytes <= out.real(out.read(launch + runtime::launch_free_end, Type::I64) - start), span, "out-of-memory",
              "the GPU has no room for an array of {0:.3g} bytes here", {bytes});
  out.write(launch + runtime::launch_free,
            (start + out.convert(bytes, Type::I64) + runtime::alignment - 1) & -runtime::alignment);
  return out.reinterpret(start, Type::Pointer);
}

Value show_spikes(Writer& out, size_t index) {
  const runtime::Program& program = out.linker.program;
  const runtime::SpikeTap& tap = program.taps[index];
  const Fired fired =
      fired_at(out, program.device->logs[program.device->tap_logs[index]], out.step() - out.read(tap.lag, Type::I64));
  out.write(tap.spikes, fired.neurons);
  return fired.count;
}

/// No events wait on a GPU. This gives the number of earlier steps whose spikes may be due, and a pass looks at those.
Value choose_lags(Writer& out, size_t index, bool is_after_firing) {
  const runtime::DeviceProgram::Queue& queue = out.linker.program.device->queues[index];
  Value first = out.read(queue.shortest, Type::I64), last = out.read(queue.longest, Type::I64);
  if (is_after_firing) {
    last = select(equal(out.read(queue.dequeued_at, Type::I64), out.step()), 0, last);
  } else {
    first = max(first, 1);
    out.write(queue.dequeued_at, out.step());
  }
  out.write(queue.first_lag, first);
  return last - first + 1;
}

Value serve_network(Writer& out, const std::vector<int64_t>& constants) {
  const auto service = static_cast<NetworkService>(constants.at(0));
  switch (service) {
    case NetworkService::Spikes: return show_spikes(out, constants.at(1));
    case NetworkService::Enqueue:
    case NetworkService::Dequeue: return choose_lags(out, constants.at(1), service == NetworkService::Enqueue);
    case NetworkService::AdvanceCables: advance_cables(out, true, out.step()); break;
    case NetworkService::Deliver: {
      const auto population = static_cast<uint32_t>(constants.at(1));
      const Value step = out.step();
      out.lanes(out.integer(0), out.read(out.linker.program.populations[population].size, Type::I64),
                [&](Value neuron) { receive(out, population, neuron, step, false); });
      break;
    }
    default: throw std::logic_error("a step asks for what only statements do");
  }
  return out.integer(0);
}

[[noreturn]] void refuse(const Linker& linker, Service service, const std::vector<int64_t>& constants) {
  const runtime::Program& program = linker.program;
  const char* when = " in a step, a recording or an `until`";
  if (service == Service::Compute) {
    const runtime::Computation& computation = program.computations.at(constants.at(0));
    throw NotForDevice{linker.span_of(computation.site), "`" + computation.subject + "`" + when};
  }
  if (service == Service::ReadSynapses) {
    const runtime::ConnectionInfo& connection = program.connections.at(constants.at(0));
    throw NotForDevice{linker.span_of(connection.site),
                       "a read of the static synapses of `" + connection.name + "`" + when};
  }
  if (service == Service::SpikeCount || service == Service::ReadSpikes) {
    const runtime::PopulationInfo& population = program.populations.at(constants.at(0));
    throw NotForDevice{linker.span_of(population.site), "a read of `" + population.name + ".spikes`" + when};
  }
  throw NotForDevice{{}, std::string("an array that grows") + when};
}

}  // namespace

kernel::Kernel write_service(Linker& linker, Service service, const std::vector<int64_t>& constants) {
  if (service != Service::Network && service != Service::Allocate) refuse(linker, service, constants);
  Writer out(linker, "service", Phase::Statement);
  const Value result = service == Service::Network
                           ? serve_network(out, constants)
                           : allocate(out, linker.span_of(static_cast<runtime::SiteIndex>(constants.back())));
  out.store(out.arguments(), out.integer(0), result);
  return out.finish();
}

}  // namespace nnm::lower
