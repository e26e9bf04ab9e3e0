// The kernel that takes the steps on a GPU, in the order that the scheduler and its hooks keep on the host.
#include <deque>

#include "compiler/device/inline_calls.h"
#include "compiler/device/threads.h"
#include "compiler/kernel/optimise.h"
#include "compiler/lower/device/device.h"

namespace nnm::lower {

using kernel::Op;
using kernel::Team;
using kernel::Type;
using runtime::DeviceProgram;
using runtime::KernelIndex;

namespace {

constexpr auto first_kernel = static_cast<int64_t>(runtime::Service::Count);

class StepLoop {
 public:
  StepLoop(Linker& linker, DeviceProgram& device)
      : out_(linker, "steps", Phase::Statement), linker_(linker), program_(linker.program), device_(device) {}

  kernel::Kernel write() {
    out_.loop([&] {
      step_ = out_.step() + 1;
      out_.write(launch(runtime::launch_step), step_);
      deliver_static(out_, launch(runtime::launch_delayed), step_);
      if (program_.before_step) out_.call_kernel(*program_.before_step);
      out_.write(runtime::step_slot, step_);
      advance_cables(out_, false, step_);
      for_each_neuron([&](uint32_t population, Value neuron) { advance(population, neuron); });
      for (uint32_t population = 0; population < program_.populations.size(); ++population)
        if (const auto& replay = program_.populations[population].replay) count_replayed(population, *replay);
      deliver_undelayed();
      if (program_.after_step) out_.call_kernel(*program_.after_step);
      for (uint32_t recording = 0; recording < program_.recordings.size(); ++recording)
        if (!program_.recordings[recording].spikes_of) sample(recording);
      const Value is_over = test_until();
      kernel::meet(out_);
      // A thread that is already in the next step lowers it no further than that.
      static_assert(offsetof(runtime::Signals, last_step) == 0);
      const Value last = out_.load_stable(Type::I64, out_.field(launch(runtime::launch_signals)), out_.integer(0));
      out_.leave_if(is_over | (last <= step_));
    });
    return out_.finish();
  }

 private:
  SlotIndex launch(runtime::LaunchSlot slot) const { return device_.launch + slot; }

  /// A thread for each neuron of all the populations at once. No warp has neurons of two.
  void for_each_neuron(const std::function<void(uint32_t, Value)>& visit) {
    const int64_t warp = device_.geometry.warp_threads;
    std::map<uint32_t, Value> firsts;
    Value total = out_.integer(0);
    const auto size_of = [&](uint32_t population) {
      return out_.read(program_.populations[population].size, Type::I64);
    };
    for (uint32_t population = 0; population < program_.populations.size(); ++population) {
      const runtime::PopulationInfo& info = program_.populations[population];
      if (!info.step && info.ports.empty()) continue;
      firsts[population] = total;
      total = total + ((size_of(population) + (warp - 1)) & -warp);
    }
    kernel::spread(out_, total, Team::Thread, [&](Value thread) {
      for (const auto& entry : firsts) {
        const Value neuron = thread - entry.second;
        out_.when((neuron >= 0) & (neuron < size_of(entry.first)), [&] { visit(entry.first, neuron); });
      }
    });
  }

  void advance(uint32_t population, Value neuron) {
    const runtime::PopulationInfo& info = program_.populations[population];
    if (info.step) {
      const Value spikes = out_.call_kernel(*info.step, {neuron, neuron + 1, step_}, Type::I64);
      out_.when((spikes > 0) | equal(neuron, 0), [&] {
        for (const DeviceProgram::Log& log : device_.logs)
          if (log.population == population) append(log, neuron, spikes);
      });
    }
    if (!info.receives_on_request) receive(out_, population, neuron, step_, false);
  }

  /// Neuron 0 comes here in every step, so that the step's place in the log is always written.
  void append(const DeviceProgram::Log& log, Value neuron, Value spikes) {
    const Value steps = out_.field(log.steps), row = place_in_log(out_, step_);
    const Value first = out_.load(Type::I64, steps, row - 2) + out_.load(Type::I64, steps, row - 1);
    out_.when(equal(neuron, 0), [&] { out_.store(steps, row, first); });
    out_.when(spikes > 0, [&] {
      const Value counter = out_.apply(Op::Offset, {steps, (row + 1) * int64_t{sizeof(int64_t)}});
      const Value begin = first + kernel::fetch_add(counter, spikes), end = begin + spikes;
      const runtime::PopulationInfo& info = program_.populations[log.population];
      out_.when(end > out_.read(log.full, Type::I64), [&] {
        kernel::end_after(step_);
        const Value fits = end <= out_.read(log.capacity, Type::I64);
        // Other threads still go on to the end of the step, and must find no spike beyond the log.
        out_.when(!fits, [&] { kernel::fetch_add(counter, -spikes); });
        out_.require(fits, linker_.span_of(info.site), "too-many-spikes",
                     "`" + literal(info.name) + "` fires too often for a GPU: over {0} spikes in a step",
                     {out_.read(log.capacity, Type::I64) - out_.read(log.full, Type::I64)});
      });
      out_.count(begin, end,
                 [&](Value place) { out_.store(out_.field(log.spikes), place, out_.convert(neuron, Type::I32)); });
    });
  }

  /// The host has put its spikes in the log.
  void count_replayed(uint32_t population, const runtime::PopulationInfo::Replay& replay) {
    const Fired fired = fired_at(out_, device_.logs[population], step_);
    kernel::spread(out_, fired.count, Team::Thread, [&](Value place) {
      const Value neuron = out_.load_index(fired.neurons, place);
      kernel::fetch_add(out_.apply(Op::Offset, {out_.field(replay.spike_count), neuron * int64_t{sizeof(int64_t)}}),
                        out_.integer(1));
      out_.store(out_.field(replay.last_spike), neuron, out_.time());
    });
  }

  void deliver_undelayed() {
    const auto deliver = [&] {
      kernel::meet(out_);
      deliver_static(out_, launch(runtime::launch_undelayed), step_);
      for_each_neuron([&](uint32_t population, Value neuron) { receive(out_, population, neuron, step_, true); });
    };
    out_.when(out_.read(launch(runtime::launch_undelayed_count), Type::I64) > 0, deliver, kernel::rarely_taken);
  }

  void sample(uint32_t recording) {
    const runtime::RecordingInfo& info = program_.recordings[recording];
    const DeviceProgram::Samples& samples = device_.samples.emplace_back(DeviceProgram::Samples{
        recording, linker_.new_slot(), linker_.new_slot(), linker_.new_slot(), linker_.new_slot()});
    const auto take = [&] {
      out_.write(samples.due, step_ + min(out_.read(info.interval, Type::I64), INT64_MAX / 2));
      out_.call_kernel(info.sample);
      const runtime::Operand& values = info.values;
      Value count = out_.integer(1);
      for (const Value extent : out_.read_extents(values)) count = count * extent;
      const Value width = out_.read(samples.width, Type::I64), first = out_.read(samples.filled, Type::I64);
      out_.require(equal(count, width), linker_.span_of(info.site), "wrong-shape",
                   "`" + literal(info.name) + "` began with {0} values, but has {1}", {width, count});
      out_.write(samples.filled, first + width);
      out_.lanes(out_.integer(0), width, [&](Value column) {
        out_.store(out_.field(samples.values), first + column,
                   values.rank == 0 ? out_.read(values.slot, Type::I64)
                                    : out_.load(Type::I64, out_.read(values.slot, Type::Pointer), column));
      });
    };
    out_.when(out_.read(samples.due, Type::I64) <= step_, take, kernel::rarely_taken);
  }

  Value test_until() {
    const SlotIndex chosen = launch(runtime::launch_until);
    const Value holds = out_.local(out_.constant(Type::Bool, 0));
    for (const KernelIndex kernel : linker_.untils) {
      const auto test = [&] {
        out_.set(holds, !equal(out_.call_kernel(kernel, {}, Type::I64), 0));
        out_.write(chosen, select(out_.get(holds), -1, out_.read(chosen, Type::I64)));
      };
      out_.when(equal(out_.read(chosen, Type::I64), int64_t{kernel}), test, kernel::rarely_taken);
    }
    return out_.get(holds);
  }

  Writer out_;
  Linker& linker_;
  const runtime::Program& program_;
  DeviceProgram& device_;
  Value step_;
};

}  // namespace

void advance_cables(Writer& out, bool on_request, Value step) {
  for (const runtime::PopulationInfo& info : out.linker.program.populations) {
    if (!info.cable || info.cable->is_on_request != on_request) continue;
    const runtime::PopulationInfo::Cable& cable = *info.cable;
    const Value size = out.read(info.size, Type::I64);
    kernel::spread(out, (size + (cable.block - 1)) / cable.block, Team::Block, [&](Value block) {
      out.call_kernel(cable.kernel, {block * cable.block, min((block + 1) * cable.block, size), step});
    });
  }
}

kernel::Kernel lower_for_device(Linker& linker, DeviceProgram& device) {
  std::map<KernelIndex, kernel::Kernel> optimised;
  std::deque<kernel::Kernel> services;
  const auto resolve = [&](int64_t callable, const std::vector<int64_t>& constants) -> const kernel::Kernel& {
    if (callable < first_kernel) {
      const auto service = static_cast<runtime::Service>(callable);
      device.allocations += service == runtime::Service::Allocate ? 1 : 0;
      return services.emplace_back(write_service(linker, service, constants));
    }
    const auto [entry, is_new] = optimised.try_emplace(static_cast<KernelIndex>(callable - first_kernel));
    if (is_new) {
      const auto own = linker.for_device.find(entry->first);
      entry->second = own != linker.for_device.end() ? own->second : linker.kernel(entry->first);
      kernel::optimise(entry->second);
    }
    return entry->second;
  };
  // Nothing is optimised from here on: what was moved out of the loop would take a register throughout.
  const auto whole = device::inline_calls(StepLoop(linker, device).write(), resolve);
  if (!whole) throw NotForDevice{{}, "a step of over 100,000 operations"};
  return device::write_for_each_thread(*whole, device);
}

}  // namespace nnm::lower
