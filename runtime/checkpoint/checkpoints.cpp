#include "runtime/checkpoint/checkpoints.h"

#include <numeric>
#include <utility>

#include "runtime/checkpoint/spikes.h"
#include "runtime/checkpoint/variables.h"
#include "runtime/formats/input_file.h"
#include "runtime/functions/compute.h"
#include "runtime/output/text.h"
#include "runtime/ranks/mirror.h"

namespace nnm::runtime {

using namespace checkpoint;

namespace {

/// The first word of Philox2x64-7 with a key of zero. It is part of the format.
uint64_t mix(uint64_t first, uint64_t second) {
#pragma GCC unroll 7
  for (uint64_t round = 0; round < 7; ++round) {
    const auto product = static_cast<unsigned __int128>(first) * 0xD2B74407B1CE6E93;
    first = static_cast<uint64_t>(product >> 64) ^ round * 0x9E3779B97F4A7C15 ^ second;
    second = static_cast<uint64_t>(product);
  }
  return first;
}

std::string name_of(const DrawCounter& counter) { return fmt::format("{}{:016x}", prefix::draws, counter.stream); }

/// It comes first in the file, where the compiler of a model that restores it looks.
void save_usage(FileWriter& file, const Program& program) {
  for (const StoredVariable& variable : program.checkpoint.variables) {
    if (variable.assigned != Assigned::Never)
      file.add(prefix::assigned + variable.name, integer_record(static_cast<int64_t>(variable.assigned)));
  }
  for (size_t index = 0; index < program.populations.size(); ++index) {
    if (program.populations[index].is_cleared)
      file.add(prefix::reset + program.checkpoint.populations[index], integer_record(1));
  }
}

}  // namespace

std::string Checkpoints::ends_of(size_t connection) const {
  const auto show = [&](const Selection& end) {
    const std::string& name = machine_.program().checkpoint.populations[end.population];
    if (end.count == network_.sizes()[end.population]) return name;
    const int64_t stop = end.count == 0 ? end.start : int64_t{end.neuron(end.count - 1)} + 1;
    return fmt::format("{}[{}:{}:{}]", name, end.start, stop, end.stride);
  };
  const ConnectionShape& shape = network_.connection(connection).shape();
  return fmt::format("{} -> {}", show(shape.source), show(shape.target));
}

/// A sum, so that the order in which synapses are stored does not matter.
int64_t Checkpoints::wiring_digest(size_t connection) {
  if (const auto known = digests_.find(connection); known != digests_.end()) return known->second;
  const Connection& synapses = network_.connection(connection);
  uint64_t sum = 0;
  if (synapses.info().rule != Rule::All || synapses.info().where) {
    synapses.for_each([&](const Synapse& synapse) {
      const uint64_t pair = static_cast<uint64_t>(synapse.source) << 32 | static_cast<uint32_t>(synapse.target);
      sum += mix(static_cast<uint64_t>(synapse.place), pair);
    });
  }
  if (synapses.is_divided()) {
    const List<uint64_t> sums = machine_.ranks()->gather_one(Topic::Wiring, sum);
    sum = std::reduce(sums.begin(), sums.end());
  }
  return digests_[connection] = static_cast<int64_t>(sum);
}

void Checkpoints::save_network(FileWriter& file) {
  const CheckpointInfo& info = machine_.program().checkpoint;
  file.add("step", integer_record(machine_[step_slot].integer));
  file.add("dt", {.type = Record::Type::Real, .values = {machine_[dt_slot]}});
  file.add("seed", integer_record(machine_[seed_slot].integer));
  for (size_t index = 0; index < info.populations.size(); ++index)
    file.add(prefix::population + info.populations[index], integer_record(network_.sizes()[index]));
  for (size_t index = 0; index < info.connections.size(); ++index) {
    file.add(prefix::connection + info.connections[index], text_record(ends_of(index)));
    file.add(
        prefix::wiring + info.connections[index],
        {.shape = {2}, .values = {{.integer = network_.connection(index).size()}, {.integer = wiring_digest(index)}}});
  }
}

void Checkpoints::save(const std::filesystem::path& path, std::optional<SiteIndex> site) try {
  if (runner_.hooks().has_failed()) {
    throw Error(Error::Cause::Run, {}, "cannot-write", "the last run ended within a step, so there is no state to save",
                "restore an earlier checkpoint");
  }
  if (Mirror* mirror = runner_.scheduler().mirror()) mirror->fetch_all();
  Ranks* const ranks = machine_.ranks();
  FileWriter file = ranks == nullptr || ranks->is_first() ? FileWriter(path) : FileWriter();
  save_usage(file, machine_.program());
  save_network(file);
  Variables(machine_, network_, arrays_).save(file);
  SpikesInFlight(machine_, network_, runner_).save(file);
  for (const DrawCounter& counter : machine_.program().checkpoint.counters) {
    if (const int64_t count = machine_[counter.slot].integer; count != 0)
      file.add(name_of(counter), integer_record(count));
  }
  file.commit();
  if (ranks != nullptr) ranks->meet(Topic::Files);
} catch (Error& error) {
  if (!error.site && error.cause != Error::Cause::Interrupted) error.site = site;
  throw;
}

int64_t Checkpoints::check_clock(Contents& contents) const {
  const std::optional<int64_t> step = contents.take_integer("step"), seed = contents.take_integer("seed");
  const std::optional<Record> dt = contents.take("dt");
  if (!step || *step < 0 || *step >= Clock::last_step) contents.refuse_record("step");
  if (!seed) contents.refuse_record("seed");
  if (!dt || !dt->is_real() || !dt->shape.empty()) contents.refuse_record("dt");

  const Unit& unit = machine_.program().time_unit;
  const double saved = dt->values[0].real, own = machine_.clock().dt();
  if (!(std::abs(saved - own) <= 1e-12 * own))
    contents.refuse(fmt::format("its `dt` is {}, but this one's is {}", show_real(saved, unit), show_real(own, unit)));
  if (const auto saved_seed = static_cast<uint64_t>(*seed); saved_seed != machine_.seed()) {
    contents.refuse(fmt::format("its seed is {}, but this one's is {}", saved_seed, machine_.seed()),
                    fmt::format("the seed makes the network, so run with `--seed {}`", saved_seed));
  }
  return *step;
}

void Checkpoints::check_network(Contents& contents) {
  const CheckpointInfo& info = machine_.program().checkpoint;
  for (size_t index = 0; index < info.populations.size(); ++index) {
    const std::string& name = info.populations[index];
    const std::optional<int64_t> size = contents.take_integer(prefix::population + name);
    if (!size) contents.refuse(fmt::format("it lacks the population `{}`", name));
    if (*size != network_.sizes()[index]) {
      contents.refuse(fmt::format("`{}` has size {} in it, but {} here", name, show_count(*size),
                                  show_count(network_.sizes()[index])));
    }
  }
  contents.require_none_left(prefix::population, "the population");
  for (size_t index = 0; index < info.connections.size(); ++index) {
    const std::string& name = info.connections[index];
    const std::optional<Record> ends = contents.take_integers(prefix::connection + name, {-1});
    const std::optional<Record> wiring = contents.take_integers(prefix::wiring + name, {2});
    if (!ends || !wiring) contents.refuse(fmt::format("it lacks the connection `{}`", name));
    if (text_of(*ends) != ends_of(index)) {
      contents.refuse(
          fmt::format("`{}` joins {} in it, but `{}` here", name, formats::show_text(text_of(*ends)), ends_of(index)));
    }
    if (const int64_t size = network_.connection(index).size(); wiring->values[0].integer != size) {
      contents.refuse(fmt::format("`{}` has {} synapses in it, but {} here", name,
                                  show_count(wiring->values[0].integer), show_count(size)));
    }
    if (wiring->values[1].integer != wiring_digest(index))
      contents.refuse(fmt::format("`{}` joins other pairs of neurons in it", name));
  }
  contents.require_none_left(prefix::connection, "the connection");
}

void Checkpoints::restore(const std::filesystem::path& path, std::optional<SiteIndex> site) try {
  const Program& program = machine_.program();
  Variables variables(machine_, network_, arrays_);
  Contents contents(path, variables.own_parts());
  // The first rank must not replace the file before the others have read it.
  if (machine_.ranks() != nullptr) machine_.ranks()->meet(Topic::Files);
  if (Mirror* mirror = runner_.scheduler().mirror()) mirror->fetch_all();
  const int64_t step = check_clock(contents);
  check_network(contents);
  variables.prepare(contents, step);
  SpikesInFlight spikes(machine_, network_, runner_);
  spikes.prepare(contents, step);
  std::vector<int64_t> counts;
  counts.reserve(program.checkpoint.counters.size());
  for (const DrawCounter& counter : program.checkpoint.counters)
    counts.push_back(contents.take_integer(name_of(counter)).value_or(0));

  // Half a state would be of no use, so a request to stop waits.
  const std::unique_ptr<Machine, void (*)(Machine*)> stops_again(
      machine_.stops_anywhere() ? &machine_ : nullptr, [](Machine* machine) { machine->set_stops_anywhere(true); });
  machine_.set_stops_anywhere(false);
  const int64_t step_before = std::exchange(machine_[step_slot].integer, step);
  variables.restore();
  for (size_t index = 0; index < counts.size(); ++index)
    machine_[program.checkpoint.counters[index].slot].integer = counts[index];
  for (const PopulationInfo& population : program.populations) machine_[population.stale].integer = 1;
  if (program.checkpoint.resume) machine_.call(*program.checkpoint.resume);
  spikes.restore();
  recordings_.restart(step_before);
} catch (Error& error) {
  if (error.cause == Error::Cause::Interrupted) throw;
  if (!error.site) error.site = site;
  if (error.cause == Error::Cause::Model) throw DataError(error);
  throw;
}

}  // namespace nnm::runtime
