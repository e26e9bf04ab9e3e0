// Static synapses on a GPU. A warp takes a piece of a row, and adds its weights to a ring of the input that is to come.
#include "compiler/lower/device/device.h"

namespace nnm::lower {

using kernel::Op;
using kernel::Type;
using runtime::DeliveryJob;

namespace {

class Job {
 public:
  /// All of it is read at once, so that the loads wait together.
  Job(Writer& out, Value data) : out_(out) {
    for (size_t word = 0; word < sizeof(DeliveryJob) / sizeof(int64_t); ++word)
      words_.push_back(out.load_stable(Type::I64, data, out.integer(static_cast<int64_t>(word))));
  }

  void deliver(Value step) {
    out_.count(get(&DeliveryJob::first_lag), get(&DeliveryJob::last_lag) + 1, [&](Value lag) {
      const Value steps = get(&DeliveryJob::steps), emission = step - lag, place = place_in_log(out_, emission);
      const Value first = out_.load_stable(Type::I64, steps, place);
      const Value count = out_.load_stable(Type::I64, steps, place + 1);
      out_.when(count > 0, [&] { deliver_spikes(first, count, lag, emission); });
    });
  }

 private:
  template <class Member>
  Value get(Member DeliveryJob::* member) {
    static const DeliveryJob job;
    const auto word = (reinterpret_cast<const char*>(&(job.*member)) - reinterpret_cast<const char*>(&job)) / 8;
    const Type type = std::is_pointer_v<Member> ? Type::Pointer : std::is_integral_v<Member> ? Type::I64 : Type::F64;
    return out_.reinterpret(words_[word], type);
  }

  /// The rest of the word in which a byte lies.
  Value load_from(Value array, Value byte) {
    return out_.load_stable(Type::I64, array, byte >> 3) >> ((byte & 7) << 3);
  }

  /// An element of an array of unsigned numbers with up to 4 bytes each.
  Value load_narrow(const void* DeliveryJob::* array, int64_t DeliveryJob::* bytes, Value index) {
    return load_from(get(array), index * get(bytes)) & ((out_.integer(1) << (get(bytes) << 3)) - 1);
  }

  /// The fewer the spikes, the more pieces each row is cut into, so that every warp has one.
  void deliver_spikes(Value first, Value count, Value lag, Value emission) {
    const Value warps = get(&DeliveryJob::warps), rank = get(&DeliveryJob::rank);
    const Value pieces = max(min(warps / count, get(&DeliveryJob::most_pieces)), 1), rows_at_once = warps / pieces;
    const Value own = rank / pieces, piece = rank - own * pieces;
    const Value place = out_.local(select(own < rows_at_once, own, count));
    out_.loop([&] {
      out_.leave_if(out_.get(place) >= count);
      const Value neuron = out_.load_stable(Type::I32, get(&DeliveryJob::spikes), first + out_.get(place));
      out_.set(place, out_.get(place) + rows_at_once);
      const Value offset = out_.convert(neuron, Type::I64) - get(&DeliveryJob::source_start);
      const Value stride = get(&DeliveryJob::source_stride), row = offset / stride;
      out_.when((offset >= 0) & (row < get(&DeliveryJob::source_count)) & equal(row * stride, offset),
                [&] { deliver_piece(row, piece, pieces, lag, emission); });
    });
  }

  /// Nothing branches between the loads, so that they wait together.
  void deliver_piece(Value row, Value piece, Value pieces, Value lag, Value emission) {
    const auto start_of = [&](Value index) {
      return load_narrow(&DeliveryJob::row_starts, &DeliveryJob::row_start_bytes, index) +
             index * get(&DeliveryJob::column_count);
    };
    const Value begin = start_of(row), end = start_of(row + 1), length = (end - begin + pieces - 1) / pieces;
    const Value ring = kernel::atomically(get(&DeliveryJob::ring));
    const Value shared_delay = select(equal(get(&DeliveryJob::delay_bytes), 0), lag, 0);
    out_.lanes(begin + piece * length, min(begin + (piece + 1) * length, end), [&](Value synapse) {
      const Value target = load_narrow(&DeliveryJob::targets, &DeliveryJob::target_bytes, synapse) +
                           get(&DeliveryJob::column_start) + (synapse - begin) * get(&DeliveryJob::column_stride);
      const Value delay = load_narrow(&DeliveryJob::delays, &DeliveryJob::delay_bytes, synapse) + shared_delay;
      const Value weight = (weight_of(synapse) + get(&DeliveryJob::rounder)) - get(&DeliveryJob::rounder);
      const Value place = ((emission + delay) & get(&DeliveryJob::ring_mask)) * get(&DeliveryJob::ring_stride) + target;
      const Value is_due = (delay >= lag) & (delay <= lag + get(&DeliveryJob::reach));
      // The other two are named here, or the compiler would put off loading them until the delay had come.
      out_.when(is_due & (target >= 0) & !equal(weight, 0), [&] { out_.store(ring, place, weight); });
    });
  }

  Value weight_of(Value synapse) {
    const Value bytes = get(&DeliveryJob::weight_bytes), bits = load_from(get(&DeliveryJob::weights), synapse * bytes);
    const Value narrow = out_.real(out_.reinterpret(out_.convert(bits, Type::I32), Type::F32));
    return select(equal(bytes, 0), get(&DeliveryJob::weight),
                  select(equal(bytes, int64_t{sizeof(float)}), narrow, out_.reinterpret(bits, Type::F64)));
  }

  Writer& out_;
  Values words_;
};

}  // namespace

/// The jobs only read what was complete when the grid last met, and only add to rings.
void deliver_static(Writer& out, SlotIndex jobs, Value step) {
  kernel::spread(out, out.read(jobs + 1, Type::I64), kernel::Team::Warp, [&](Value job) {
    Job(out, out.apply(Op::Offset, {out.field(jobs), job * int64_t{sizeof(DeliveryJob)}})).deliver(step);
  });
}

void receive(Writer& out, uint32_t population, Value neuron, Value step, bool is_undelayed) {
  const runtime::Program& program = out.linker.program;
  const std::vector<runtime::Port>& ports = program.populations[population].ports;
  for (size_t index = 0; index < ports.size(); ++index) {
    const runtime::Port& port = ports[index];
    const runtime::DeviceProgram::Input& input = program.device->inputs[population][index];
    const auto take = [&](Value array, Value place) {
      const Value amount = out.load(Type::F64, array, place);
      out.when(!equal(amount, 0), [&] {
        out.store(array, place, out.constant(Type::F64, 0));
        const Type type = port.is_single ? Type::F32 : Type::F64;
        const Value before = out.load(type, out.field(port.variable), neuron);
        Value after = before + out.as(amount, type);
        if (port.held_until)
          after = select(step <= out.load(Type::I64, out.field(*port.held_until), neuron), before, after);
        out.store(out.field(port.variable), neuron, after);
      });
    };
    if (is_undelayed) {
      const Value array = out.field(input.undelayed);
      out.when(!equal(out.reinterpret(array, Type::I64), 0), [&] { take(array, neuron); });
    } else if (!port.inbox) {
      take(out.field(input.ring.data),
           (step & out.read(input.ring.mask, Type::I64)) * out.read(input.ring.stride, Type::I64) + neuron);
    }
  }
}

}  // namespace nnm::lower
