#include "runtime/schedule/joint_run.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include "runtime/schedule/runner.h"

namespace nnm::runtime {
namespace {

/// Copies of one population from all the simulations, end to end.
class JointPopulation {
 public:
  JointPopulation(std::span<Simulation* const> simulations, const JointStep& step, Callable kernel)
      : simulations_(simulations),
        kernel_(kernel),
        info_(simulations.front()->machine().program().populations[step.population]),
        globals_(step.index + 1) {
    std::vector<int64_t> indices;
    for (size_t owner = 0; owner < simulations.size(); ++owner)
      for (int64_t index = 0; index < simulations[owner]->machine()[info_.size].integer; ++index) {
        owners_.push_back(owner);
        indices.push_back(index);
      }
    fired_.resize(round_up(std::ssize(owners_), alignment));
    repeats_.resize(fired_.size(), 1);
    std::ranges::copy(indices, static_cast<int64_t*>(add_array(step.index)));
    for (const SlotIndex slot : step.columns)
      std::ranges::transform(owners_, static_cast<Slot*>(add_array(slot)),
                             [&](size_t owner) { return simulations[owner]->machine()[slot]; });
    for (const Field& field : info_.fields) add_array(field.slot);
    pair_fields([](void* own, void* joint, size_t bytes) { std::memcpy(joint, own, bytes); });
  }

  /// Adds to each simulation's count of spikes. Gives false where one of them would fail.
  bool advance(Range steps, std::span<int64_t> spikes) {
    std::array<Slot, step_argument_count> arguments{};
    arguments[step_end].integer = std::ssize(owners_);
    arguments[step_fired].pointer = fired_.data();
    arguments[step_repeats].pointer = repeats_.data();
    std::array<double, detail_count> details{};
    for (int64_t step = steps.begin + 1; step <= steps.end; ++step) {
      arguments[step_begin].integer = 0;
      arguments[step_number].integer = step;
      if (kernel_.entry(kernel_.closure, globals_.data(), arguments.data(), details.data()) != 0) return false;
      for (int64_t place = 0; place < arguments[0].integer; ++place) {
        if (repeats_[place] < 0 || repeats_[place] > most_repeats) return false;
        spikes[owners_[fired_[place]]] += repeats_[place];
      }
    }
    return true;
  }

  void give_back() {
    pair_fields([](void* own, void* joint, size_t bytes) { std::memcpy(own, joint, bytes); });
  }

 private:
  void* add_array(SlotIndex slot) {
    return globals_[slot].pointer = arrays_.emplace_back(allocate_zeroed(fired_.size() * sizeof(Slot))).get();
  }

  void pair_fields(void (*visit)(void* own, void* joint, size_t bytes)) {
    for (const Field& field : info_.fields) {
      auto* next = static_cast<std::byte*>(globals_[field.slot].pointer);
      for (Simulation* simulation : simulations_) {
        Machine& machine = simulation->machine();
        const size_t bytes = machine[info_.size].integer * field.element_bytes;
        visit(machine[field.slot].pointer, std::exchange(next, next + bytes), bytes);
      }
    }
  }

  std::span<Simulation* const> simulations_;
  Callable kernel_;
  const PopulationInfo& info_;
  std::vector<Slot> globals_;
  std::vector<Memory> arrays_;
  std::vector<size_t> owners_;
  std::vector<int32_t> fired_, repeats_;
};

}  // namespace

bool can_run_jointly(const Program& program) {
  const auto is_plain = [](const PopulationInfo& info) { return !info.replay && !info.cable && info.ports.empty(); };
  return program.connections.empty() && program.recordings.empty() && !has_hooks(program) &&
         std::ranges::all_of(program.populations, is_plain);
}

void run_jointly(std::span<Simulation* const> simulations, std::span<const JointStep> steps,
                 std::span<const Callable> kernels) {
  constexpr int64_t steps_between_looks = 256;
  const FloatMode mode;
  const auto began = std::chrono::steady_clock::now();
  const int64_t start = simulations.front()->machine()[step_slot].integer;
  const int64_t end = start + simulations.front()->runner().postponed_steps();
  const auto is_stopped = [](Simulation* simulation) {
    const std::atomic<bool>* stop = simulation->machine().options().stop;
    return stop != nullptr && stop->load(std::memory_order_relaxed);
  };
  std::vector<int64_t> spikes(simulations.size());
  std::deque<JointPopulation> populations;
  for (size_t index = 0; index < steps.size(); ++index) {
    JointPopulation& population = populations.emplace_back(simulations, steps[index], kernels[index]);
    for (int64_t now = start; now < end; now += steps_between_looks)
      if (std::ranges::any_of(simulations, is_stopped) ||
          !population.advance({now, std::min(end, now + steps_between_looks)}, spikes))
        return;
  }
  for (JointPopulation& population : populations) population.give_back();
  const auto share = (std::chrono::steady_clock::now() - began) / std::ssize(simulations);
  for (size_t owner = 0; owner < simulations.size(); ++owner)
    simulations[owner]->runner().note_postponed_taken(spikes[owner], share);
}

}  // namespace nnm::runtime
