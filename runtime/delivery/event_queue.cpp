#include "runtime/delivery/event_queue.h"

#include <utility>

#include "runtime/output/text.h"

namespace nnm::runtime {
namespace {

[[noreturn]] void refuse_wait(const Machine& machine, const ConnectionInfo& connection, int64_t steps) {
  throw machine.value_error(connection.site, "invalid-delay", "`{}` has a delay of {}, {}", connection.name,
                            show_real(machine.clock().time(steps), machine.program().time_unit),
                            steps < 0
                                ? "but delays cannot be negative"
                                : fmt::format("which is over the limit of {} steps", show_count(longest_delay_steps)));
}

}  // namespace

void check_wait(const Machine& machine, const ConnectionInfo& connection, int64_t steps) {
  if (steps < 0 || steps > longest_delay_steps) refuse_wait(machine, connection, steps);
}

EventQueue::EventQueue(Machine& machine, const SynapseQueue& info, const Connection& connection)
    : machine_(machine), info_(info), connection_(connection), calendar_(delays().second) {}

int64_t EventQueue::delay_of(int64_t synapse) const {
  const int64_t own = static_cast<const int64_t*>(machine_[info_.delays].pointer)[synapse];
  int64_t delay = 0;
  if (__builtin_add_overflow(own, machine_[info_.wait].integer, &delay)) delay = own;
  check_wait(machine_, connection(), delay);
  return delay;
}

std::pair<int64_t, int64_t> EventQueue::delays() const {
  int64_t shortest = longest_delay_steps, longest = 0;
  for (int64_t synapse = 0; synapse < connection_.tables().size(); ++synapse) {
    const int64_t delay = delay_of(synapse);
    shortest = std::min(shortest, delay);
    longest = std::max(longest, delay);
  }
  return {shortest, longest};
}

void EventQueue::send(int64_t step, Spikes spikes, int64_t earliest) {
  for (const int32_t source : spikes) {
    connection_.tables().for_each_from(source, [&](int32_t synapse, int32_t target) {
      if (const int64_t due = step + delay_of(synapse); due >= earliest) calendar_.add(due, {synapse, source, target});
    });
  }
}

void EventQueue::for_each_event(int64_t now, const Visitor& visit) const {
  calendar_.for_each(now, [&](int64_t step, const Event& event) { visit(step, event.synapse); });
}

void EventQueue::add_event(int64_t step, const Synapse& synapse) {
  calendar_.add(step, {static_cast<int32_t>(synapse.number), synapse.source, synapse.target});
}

int64_t EventQueue::take_due(int64_t step) {
  if (const auto most = static_cast<int64_t>(calendar_.most_due(step)); most > room_) {
    room_ = round_up(2 * most, alignment);
    due_ = Buffer<int32_t>(4 * room_);
  }
  int32_t *const synapses = due_.data(), *const sources = synapses + room_, *const targets = sources + room_;
  machine_[info_.synapses].pointer = synapses;
  machine_[info_.sources].pointer = sources;
  machine_[info_.targets].pointer = targets;
  int64_t count = 0;
  calendar_.take(step, [&](const Event& event) {
    synapses[count] = event.synapse;
    sources[count] = event.source;
    targets[count++] = event.target;
  });
  if (info_.repeats) count_repeats(step, count);
  return count;
}

void EventQueue::clear() {
  calendar_.clear();
  counted_step_ = -1;
}

void EventQueue::count_repeats(int64_t step, int64_t events) {
  int32_t* const repeats = due_.data() + 3 * room_;
  machine_[*info_.repeats].pointer = repeats;
  if (std::exchange(counted_step_, step) != step) counts_ = decltype(counts_)(events);
  for (int64_t event = 0; event < events; ++event) repeats[event] = counts_[due_[event]]++;
}

}  // namespace nnm::runtime
