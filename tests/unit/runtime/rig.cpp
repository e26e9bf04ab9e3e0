#include "tests/unit/runtime/rig.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace nnm::runtime::testing {
namespace {

struct ServiceFailed {};

thread_local Slot* current_globals = nullptr;

Status enter(void* closure, Slot* globals, Slot* arguments, double* details) {
  current_globals = globals;
  try {
    return (*static_cast<Rig::Kernel*>(closure))(arguments, details);
  } catch (const ServiceFailed&) {
    return service_failed;
  }
}

}  // namespace

Rig::Rig() : first_values_(fixed_slot_count) {
  program.time_unit = {"ms", -3};
  program.checks.push_back({7, "not-finite", "neuron {0} of population {1} is not finite", false});
  program.configure = add_kernel([this](Slot*, double*) {
    globals_ = current_globals;
    std::copy(first_values_.begin() + fixed_slot_count, first_values_.end(), globals_ + fixed_slot_count);
    serve(Service::SetClock, {{.real = dt}, {.integer = 1}});
    return 0;
  });
  program.initialise = add_kernel([this](Slot*, double*) {
    for (const auto& initialise : initialisers_) initialise();
    return 0;
  });
  program.statements = {add_kernel([this](Slot*, double*) {
    statements_();
    return 0;
  })};
}

Rig::~Rig() {
  if (!options.output_folder.empty()) std::filesystem::remove_all(options.output_folder);
}

SlotIndex Rig::add_slot(Slot value) {
  first_values_.push_back(value);
  return program.slot_count++;
}

KernelIndex Rig::add_kernel(Kernel kernel) {
  kernels_.push_back(std::move(kernel));
  return kernels_.size() - 1;
}

Operand Rig::add_array(std::vector<Slot> values, Operand::Type type, const std::vector<int64_t>& shape) {
  const int64_t size = std::ssize(values);
  const SlotIndex slot = add_slot({.pointer = arrays_.emplace_back(std::move(values)).data()});
  add_slot({.integer = size});
  for (const int64_t extent : shape) add_slot({.integer = extent});
  return {slot, type, static_cast<uint8_t>(shape.size())};
}

Operand Rig::add_real(double value, Unit unit) {
  return {add_slot({.real = value}), Operand::Type::Real, 0, std::move(unit)};
}

Operand Rig::add_reals(const std::vector<double>& values, Unit unit, std::vector<int64_t> shape) {
  std::vector<Slot> slots(values.size());
  std::ranges::transform(values, slots.begin(), [](double value) { return Slot{.real = value}; });
  if (shape.empty()) shape = {std::ssize(values)};
  Operand operand = add_array(slots, Operand::Type::Real, shape);
  operand.unit = std::move(unit);
  return operand;
}

Operand Rig::add_integers(const std::vector<int64_t>& values) {
  std::vector<Slot> slots(values.size());
  std::ranges::transform(values, slots.begin(), [](int64_t value) { return Slot{.integer = value}; });
  return add_array(slots, Operand::Type::Int, {std::ssize(values)});
}

template <class Real>
Status Rig::step(const Cells& cells, uint32_t population, Slot* arguments, double* details) {
  const PopulationInfo& info = program.populations[population];
  const int64_t now = arguments[step_number].integer;
  auto* const v = static_cast<Real*>(globals_[info.fields[0].slot].pointer);
  auto* const held_until = static_cast<int64_t*>(globals_[info.fields[1].slot].pointer);
  Real* inbox = nullptr;
  if (const auto& slots = info.ports[0].inbox) {
    inbox = static_cast<Real*>(globals_[slots->data].pointer) +
            (now & globals_[slots->mask].integer) * globals_[slots->stride].integer;
  }
  int64_t count = 0;
  for (int64_t neuron = arguments[step_begin].integer; neuron < arguments[step_end].integer; ++neuron) {
    const Real input = inbox != nullptr ? std::exchange(inbox[neuron], 0) : 0;
    if (now > held_until[neuron])
      v[neuron] = v[neuron] * static_cast<Real>(cells.decay) + static_cast<Real>(cells.drive) + input;
    if (cells.fails && cells.fails(neuron, now)) {
      details[0] = static_cast<double>(neuron);
      details[1] = population;
      return 1;
    }
    const int32_t repeats = cells.fires ? cells.fires(neuron, now) : v[neuron] > cells.threshold;
    if (repeats == 0) continue;
    if (v[neuron] > cells.threshold) v[neuron] = 0;
    if (cells.hold_steps > 0) held_until[neuron] = now + cells.hold_steps;
    static_cast<int32_t*>(arguments[step_repeats].pointer)[count] = repeats;
    static_cast<int32_t*>(arguments[step_fired].pointer)[count++] = static_cast<int32_t>(neuron);
  }
  arguments[0].integer = count;
  return 0;
}

uint32_t Rig::add(const Cells& cells) {
  const uint32_t population = program.populations.size();
  const SlotIndex v = add_slot(), held_until = add_slot();
  Port port{.variable = v, .is_single = cells.is_single};
  if (cells.has_inbox) port.inbox = {add_slot(), add_slot(), add_slot()};
  if (cells.hold_steps > 0) port.held_until = held_until;
  program.populations.push_back({.name = "cells",
                                 .size = add_slot({.integer = cells.size}),
                                 .fields = {{v, static_cast<uint8_t>(cells.is_single ? 4 : 8)}, {held_until, 8}},
                                 .ports = {port},
                                 .step = add_kernel([this, cells, population](Slot* arguments, double* details) {
                                   return cells.is_single ? step<float>(cells, population, arguments, details)
                                                          : step<double>(cells, population, arguments, details);
                                 }),
                                 .step_operations = 10,
                                 .step_bytes = 24,
                                 .fires_repeatedly = cells.fires != nullptr});
  initialisers_.emplace_back([this, cells, v] {
    for (int64_t neuron = 0; cells.initial && neuron < cells.size; ++neuron) {
      if (cells.is_single) {
        static_cast<float*>(globals_[v].pointer)[neuron] = static_cast<float>(cells.initial(neuron));
      } else {
        static_cast<double*>(globals_[v].pointer)[neuron] = cells.initial(neuron);
      }
    }
  });
  return population;
}

uint32_t Rig::add_replay(int64_t size, const std::vector<double>& times, const std::vector<int64_t>& indices) {
  const PopulationInfo::Replay replay{add_reals(times), add_integers(indices), add_slot({.integer = 1}), add_slot(),
                                      add_slot()};
  program.populations.push_back({.name = "source",
                                 .size = add_slot({.integer = size}),
                                 .fields = {{replay.spike_count, 8}, {replay.last_spike, 8}},
                                 .replay = replay});
  return program.populations.size() - 1;
}

SelectionInfo Rig::select(Slice slice) {
  if (slice.count < 0) slice.count = first_values_[program.populations[slice.population].size].integer;
  return {slice.population, add_slot({.integer = slice.start}), add_slot({.integer = slice.count}),
          add_slot({.integer = slice.stride})};
}

KernelIndex Rig::add_pair_kernel(PairFunction function) {
  return add_kernel([function = std::move(function)](Slot* arguments, double*) {
    const auto* places = static_cast<const int64_t*>(arguments[pair_index].pointer);
    for (int64_t pair = 0; pair < arguments[pair_count].integer; ++pair) {
      static_cast<double*>(arguments[pair_results].pointer)[pair] =
          function(static_cast<int32_t*>(arguments[pair_pre].pointer)[pair],
                   static_cast<int32_t*>(arguments[pair_post].pointer)[pair], places != nullptr ? places[pair] : -1);
    }
    return 0;
  });
}

uint32_t Rig::add(const Link& link) {
  const uint32_t connection = program.connections.size();
  ConnectionInfo info{.name = "link",
                      .source = select(link.source),
                      .target = select(link.target),
                      .rule = link.rule,
                      .repeats = link.repeats,
                      .weight = {.slot = add_slot({.real = link.weight}), .is_assigned = link.assigns_weight},
                      .delay = {.slot = add_slot({.real = link.delay}), .is_assigned = link.assigns_delay},
                      .stream = connection,
                      .size = add_slot()};
  if (link.rule == Rule::Pairs) {
    info.rule_arguments = {add_integers(link.pre), add_integers(link.post)};
  } else if (link.rule == Rule::Probability) {
    info.rule_arguments = {add_real(link.argument)};
  } else {
    info.rule_arguments = {{add_slot({.integer = static_cast<int64_t>(link.argument)}), Operand::Type::Int}};
  }
  if (link.where)
    info.where = add_pair_kernel([where = link.where](int32_t pre, int32_t post, int64_t) { return where(pre, post); });
  if (link.weights) info.weight.kernel = add_pair_kernel(link.weights);
  if (link.delays) info.delay.kernel = add_pair_kernel(link.delays);
  program.connections.push_back(info);
  initialisers_.emplace_back([this, connection] { serve(Service::Connect, {{.integer = connection}}); });
  return connection;
}

void Rig::add_background(Slice target, double rate, double weight) {
  program.backgrounds.push_back({.name = "noise",
                                 .target = select(target),
                                 .rate = add_slot({.real = rate}),
                                 .weight = add_slot({.real = weight}),
                                 .stream = 1000 + program.backgrounds.size()});
}

uint32_t Rig::add_spike_recording(uint32_t population, const std::string& name) {
  program.recordings.push_back({.name = name, .spikes_of = population});
  return program.recordings.size() - 1;
}

uint32_t Rig::add_voltage_recording(uint32_t population, const std::vector<int64_t>& neurons, int64_t interval) {
  const Operand values = add_reals(std::vector<double>(neurons.size()), {"mV", -3});
  const KernelIndex sample = add_kernel([this, population, neurons, values](Slot*, double*) {
    const std::vector<double> all = voltages(population);
    std::ranges::transform(neurons, static_cast<double*>(globals_[values.slot].pointer),
                           [&](int64_t neuron) { return all[neuron]; });
    return 0;
  });
  program.recordings.push_back({.name = "v",
                                .indices = add_integers(neurons),
                                .column = "v",
                                .sample = sample,
                                .values = values,
                                .interval = add_slot({.integer = interval})});
  return program.recordings.size() - 1;
}

const Layout& Rig::configure() {
  std::vector<Callable> callables;
  callables.reserve(kernels_.size());
  for (Kernel& kernel : kernels_) callables.push_back({enter, &kernel});
  return simulation_.emplace(program, callables, options).configure();
}

const Schedule& Rig::build() {
  if (!simulation_) configure();
  if (schedule_ == nullptr) schedule_ = &simulation().build();
  return *schedule_;
}

void Rig::execute(const std::function<void()>& statements) {
  build();
  statements_ = statements;
  simulation().execute();
}

Error Rig::error_of(const std::function<void()>& statements) {
  try {
    execute(statements);
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "the simulation succeeded";
  return {Error::Cause::Run, {}, "none", "none"};
}

Slot Rig::serve(Service service, std::vector<Slot> arguments) {
  arguments.resize(8, {.integer = 0});
  const Callable& callable = static_cast<const Callable*>(globals_[callables_slot].pointer)[static_cast<int>(service)];
  if (callable.entry(callable.closure, globals_, arguments.data(), nullptr) != 0) throw ServiceFailed();
  return arguments[0];
}

std::vector<double> Rig::read(uint32_t connection, SynapseField field) {
  std::vector<double> values(globals_[program.connections[connection].size].integer, -1);
  const auto* view = static_cast<const Slot*>(
      serve(Service::ReadSynapses, {{.integer = connection}, {.integer = static_cast<int>(field)}}).pointer);
  const bool are_indices = field == SynapseField::Pre || field == SynapseField::Post;
  for (size_t place = 0; place < values.size(); ++place)
    values[place] = are_indices ? static_cast<double>(view[place].integer) : view[place].real;
  return values;
}

void Rig::write(uint32_t connection, SynapseField field, std::vector<double> values) {
  serve(Service::WriteSynapses,
        {{.integer = connection}, {.integer = static_cast<int>(field)}, {.pointer = values.data()}});
}

void Rig::set_times(uint32_t replay, const std::vector<double>& times) {
  const PopulationInfo::Replay& info = program.populations[replay].replay.value();
  std::vector<Slot>& slots = arrays_.emplace_back();
  for (const double time : times) slots.push_back({.real = time});
  globals_[info.times.slot].pointer = slots.data();
  globals_[info.times.slot + Operand::extents_offset].integer = std::ssize(times);
  globals_[info.changed].integer = 1;
}

std::vector<double> Rig::voltages(uint32_t population) {
  const PopulationInfo& info = program.populations[population];
  const auto copy = [&](const auto* values) {
    return std::vector<double>(values, values + globals_[info.size].integer);
  };
  const void* field = globals_[info.fields[0].slot].pointer;
  return info.ports[0].is_single ? copy(static_cast<const float*>(field)) : copy(static_cast<const double*>(field));
}

void Rig::use_folder() {
  std::string folder = std::filesystem::temp_directory_path() / "nnm-runtime-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  options.output_folder = folder;
}

std::string Rig::file(const std::string& name) const {
  std::ostringstream text;
  text << std::ifstream(options.output_folder / name).rdbuf();
  return text.str();
}

double scatter(uint64_t a, uint64_t b, uint64_t c) {
  uint64_t state = 0;
  for (const uint64_t part : {a, b, c, uint64_t{0}}) {
    state = (state + part + 1) * 0x9E3779B97F4A7C15;
    state ^= state >> 29;
  }
  return static_cast<double>(state >> 11) * 0x1p-53;
}

}  // namespace nnm::runtime::testing
