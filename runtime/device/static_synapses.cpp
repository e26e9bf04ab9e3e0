#include "runtime/device/static_synapses.h"

#include <bit>
#include <cmath>
#include <utility>

namespace nnm::runtime {
namespace {

/// Weights keep this many bits of the largest that their port receives. Sums of up to 8,192 times that are then exact.
constexpr int weight_bits = 40;
/// If the smallest would keep fewer than this, none is rounded, and sums depend on their order.
constexpr int least_weight_bits = 20;
constexpr int64_t small_ring_elements = 1 << 24;
constexpr int64_t shortest_piece = 24, most_shares_of_lags = 64;

/// How far beyond its shortest delay a connection adds to the ring. With 0, each spike's row is visited once for every
/// delay, which is slower, but leaves nothing in the ring that a statement could change.
int64_t choose_reach(const Program& program, const Connection& connection, int64_t targets) {
  const ConnectionInfo& info = connection.info();
  const int64_t reach =
      std::max<int64_t>(connection.longest_delay() - std::max<int64_t>(connection.shortest_delay(), 1), 0);
  const bool loses_spikes =
      program.populations[info.source.population].is_cleared && info.source.population != info.target.population;
  const bool fits = reach * targets <= std::max(small_ring_elements, connection.size());
  return fits && !loses_spikes && !info.weight.is_assigned ? reach : 0;
}

/// Gives the size of an element.
template <class Buffers>
int64_t send_any(Device& device, const Buffers& buffers, int64_t count, DeviceMemory& memory) {
  return std::visit(
      [&]<class T>(const Buffer<T>& buffer) {
        memory.assign(device, buffer.data(), count * sizeof(T));
        return int64_t{sizeof(T)};
      },
      buffers);
}

}  // namespace

void StaticSynapses::Magnitudes::add(double weight) {
  if (weight == 0 || std::isinf(weight)) return;
  least = std::min(least, std::abs(weight));
  most = std::max(most, std::abs(weight));
}

double StaticSynapses::Magnitudes::rounder() const {
  if (most == 0 || least < std::ldexp(most, least_weight_bits - weight_bits)) return 0;
  const double rounder = std::ldexp(1.5, std::ilogb(most) - weight_bits + std::numeric_limits<double>::digits - 1);
  return std::isfinite(rounder) ? rounder : 0;
}

StaticSynapses::StaticSynapses(Machine& machine, const Network& network, Device& device, DeviceState& state,
                               int64_t warps)
    : machine_(machine), device_(device), state_(state), warps_(warps), any_word_(device, 0) {
  const DeviceProgram& program = *machine.program().device;
  for (size_t population = 0; population < program.inputs.size(); ++population) {
    for (Input& input : inputs_.emplace_back(program.inputs[population].size()))
      input.stride = round_up(network.sizes()[population], alignment);
  }
  for (size_t index = 0; index < network.connections().size(); ++index) {
    const Connection& connection = *network.connections()[index];
    if (connection.info().tables || connection.size() == 0) continue;
    add(connection, program.source_logs[index]);
    for (size_t tile = 0; tile < network.tiling().populations[connection.info().target.population].tiles.size();
         ++tile) {
      machine.poll();
      if (connection.block(tile).size > 0)
        sent_.back().copies.push_back(send_block(connection, connection.block(tile)));
    }
    send_weights(sent_.back());
  }
  for (size_t population = 0; population < inputs_.size(); ++population) {
    for (size_t port = 0; port < inputs_[population].size(); ++port) {
      Input& input = inputs_[population][port];
      const DeviceProgram::Input& slots = program.inputs[population][port];
      input.ring.reserve(device, input.steps * input.stride * sizeof(double));
      state.own(slots.ring.data).pointer = input.ring.data();
      state.own(slots.ring.mask).integer = input.steps - 1;
      state.own(slots.ring.stride).integer = input.stride;
      state.own(slots.undelayed).pointer = input.undelayed.data();
    }
  }
}

void StaticSynapses::add(const Connection& connection, uint32_t log) {
  Input& input = inputs_[connection.info().target.population][connection.info().port];
  const int64_t reach = choose_reach(machine_.program(), connection, input.stride);
  input.steps = std::max(input.steps, static_cast<int64_t>(std::bit_ceil<uint64_t>(reach + 1)));
  if (connection.shortest_delay() == 0) input.undelayed.reserve(device_, input.stride * sizeof(double));
  sent_.push_back({connection, input, log, reach});
}

StaticSynapses::Copy StaticSynapses::send_block(const Connection& connection, const Block& block) {
  Copy copy{block};
  DeliveryJob& job = copy.job;
  job = {.most_pieces = std::max<int64_t>(block.size / block.sources.count / shortest_piece, 1),
         .source_start = block.sources.start,
         .source_count = block.sources.count,
         .source_stride = block.sources.stride};
  job.row_starts = job.targets = job.delays = job.weights = any_word_.data();
  if (block.form == Form::Dense) {
    job.column_start = block.columns.start;
    job.column_count = block.columns.count;
    job.column_stride = block.columns.stride;
  } else {
    job.row_start_bytes = sizeof(uint32_t);
    job.row_starts =
        copy.row_starts.assign(device_, block.row_starts.data(), (block.sources.count + 1) * sizeof(uint32_t));
    job.target_bytes = send_any(device_, block.targets, block.size, copy.targets);
    job.targets = copy.targets.data();
  }
  if (connection.stores_delays()) {
    job.delay_bytes = send_any(device_, block.delays, block.size, copy.delays);
    job.delays = copy.delays.data();
  }
  return copy;
}

void StaticSynapses::send_weights(Sent& sent) {
  const SynapseValue& weight = sent.connection.info().weight;
  const double shared = machine_[weight.slot].real;
  sent.weights = {};
  if (!weight.kernel) sent.weights.add(shared);
  for (Copy& copy : sent.copies) {
    copy.job.weight = sent.connection.shape().is_single ? static_cast<float>(shared) : shared;
    if (!weight.kernel) continue;
    copy.job.weight_bytes = send_any(device_, copy.block.weights, copy.block.size, copy.weights);
    copy.job.weights = copy.weights.data();
    const auto measure = [&](const auto& weights) {
      for (const double each : std::span(weights.data(), copy.block.size)) sent.weights.add(each);
    };
    std::visit(measure, copy.block.weights);
  }
  are_jobs_stale_ = true;
}

void StaticSynapses::begin_run() {
  for (Sent& sent : sent_) {
    if (sent.connection.info().weight.is_assigned) send_weights(sent);
  }
}

void StaticSynapses::send_jobs(bool have_logs_moved) {
  if (!std::exchange(are_jobs_stale_, false) && !have_logs_moved) return;
  for (const Sent& sent : sent_) sent.input.weights = {};
  for (const Sent& sent : sent_) {
    for (const double extreme : {sent.weights.least, sent.weights.most}) sent.input.weights.add(extreme);
  }
  send_jobs(true, delayed_jobs_, launch_delayed);
  send_jobs(false, undelayed_jobs_, launch_undelayed);
}

void StaticSynapses::send_jobs(bool are_delayed, DeviceMemory& memory, LaunchSlot slot) {
  const DeviceProgram& program = *machine_.program().device;
  std::vector<std::pair<DeliveryJob, double>> routes;
  double all_synapses = 0;
  for (const Sent& sent : sent_) {
    const int64_t shortest = sent.connection.shortest_delay();
    const int64_t first = are_delayed ? std::max<int64_t>(shortest, 1) : shortest;
    const int64_t lags = (are_delayed ? sent.connection.longest_delay() - sent.reach : 0) - first + 1;
    const int64_t shares = std::min(lags, most_shares_of_lags);
    for (const Copy& copy : sent.copies) {
      DeliveryJob job = copy.job;
      job.steps = static_cast<const LoggedStep*>(state_.own(program.logs[sent.log].steps).pointer);
      job.spikes = static_cast<const int32_t*>(state_.own(program.logs[sent.log].spikes).pointer);
      job.reach = are_delayed ? sent.reach : 0;
      job.rounder = sent.input.weights.rounder();
      job.ring_mask = are_delayed ? sent.input.steps - 1 : 0;
      job.ring_stride = sent.input.stride;
      for (int64_t share = 0; share < shares; ++share) {
        job.ring = (are_delayed ? sent.input.ring : sent.input.undelayed).data<double>() + copy.block.span.begin;
        job.first_lag = first + lags * share / shares;
        job.last_lag = first + lags * (share + 1) / shares - 1;
        all_synapses += routes.emplace_back(job, copy.block.size).second;
      }
    }
  }
  // Rates are unknown, so half of the spare warps go by the number of synapses, and half to all alike.
  const auto count = static_cast<double>(routes.size()), spare = std::max(static_cast<double>(warps_) - count, 0.0);
  std::vector<DeliveryJob> jobs;
  for (auto& [job, synapses] : routes) {
    job.warps = 1 + static_cast<int64_t>(spare * (synapses / all_synapses + 1 / count) / 2);
    for (job.rank = 0; job.rank < job.warps; ++job.rank) jobs.push_back(job);
  }
  state_.own(slot).pointer = memory.assign(device_, jobs.data(), jobs.size() * sizeof(DeliveryJob));
  state_.own(static_cast<LaunchSlot>(slot + 1)).integer = std::ssize(jobs);
}

void StaticSynapses::clear(uint32_t population) {
  for (const Input& input : inputs_[population]) device_.clear(input.ring.data(), input.ring.bytes());
}

}  // namespace nnm::runtime
