#include "runtime/device/device_state.h"

#include <bit>
#include <set>
#include <utility>

namespace nnm::runtime {
namespace {

size_t bytes_of_array(const Slot* globals, SlotIndex slot) {
  return static_cast<size_t>(globals[slot + Operand::capacity_offset].real) * sizeof(Slot);
}

}  // namespace

DeviceState::DeviceState(Machine& machine, const Network& network, Arrays& arrays, Device& device)
    : machine_(machine),
      program_(*machine.program().device),
      arrays_(arrays),
      device_(device),
      globals_(machine.program().slot_count, Slot{.integer = 0}),
      is_own_(globals_.size()) {
  for (size_t population = 0; population < network.sizes().size(); ++population) {
    for (const Field& field : machine.program().populations[population].fields)
      add_fixed(field.slot, network.sizes()[population] * field.element_bytes);
  }
  for (const auto& connection : network.connections()) {
    if (connection->info().tables) add_tables(network, *connection);
  }
  for (const SpikeTap& tap : machine.program().taps) own(tap.spikes);
}

void DeviceState::add_fixed(SlotIndex slot, int64_t bytes, bool is_constant) {
  void* const host = machine_[slot].pointer;
  fixed_[host] = {host, static_cast<size_t>(bytes), is_constant};
  largest_field_ = std::max<size_t>(largest_field_, bytes);
}

void DeviceState::add_tables(const Network& network, const Connection& connection) {
  const ConnectionInfo& info = connection.info();
  const SynapseTables& tables = info.tables.value();
  const int64_t size = connection.size();
  const auto add_index = [&](const std::optional<SynapseTables::Index>& index, bool is_by_source) {
    if (!index) return;
    add_fixed(index->starts, (network.sizes()[(is_by_source ? info.source : info.target).population] + 1) * 8, true);
    add_fixed(index->others, size * 4, true);
  };
  add_index(tables.rows, tables.rows_are_sources);
  add_index(tables.columns, !tables.rows_are_sources);
  if (tables.columns) add_fixed(tables.column_synapses, size * 4, true);
  if (tables.places) add_fixed(*tables.places, size * 8, true);
  for (const Field& field : tables.fields) add_fixed(field.slot, size * field.element_bytes);
}

void DeviceState::begin_run() {
  for (SlotIndex slot = 0; slot < globals_.size(); ++slot) {
    if (!is_own_[slot]) globals_[slot] = machine_[slot];
  }
  for (auto& [host, copy] : fixed_) copy.is_sent &= copy.is_constant;
  size_t largest = largest_field_;
  for (const auto& [slot, is_written] : program_.arrays) {
    if (is_own_[slot]) continue;
    void* const host = machine_[slot].pointer;
    const auto fixed = fixed_.find(host);
    if (fixed != fixed_.end() || host == nullptr) changing_.erase(slot);
    if (host == nullptr) continue;
    Copy& copy = fixed != fixed_.end() ? fixed->second : changing_[slot];
    if (fixed == fixed_.end()) copy = {host, bytes_of_array(machine_.globals(), slot), false, std::move(copy.memory)};
    if (!std::exchange(copy.is_sent, true)) copy.memory.assign(device_, host, copy.bytes);
    copy.is_written |= is_written;
    globals_[slot].pointer = copy.memory.data();
    largest = std::max(largest, copy.bytes);
  }

  // An array that a step makes is nearly always like one that exists, perhaps widened from floats, and is made once.
  constexpr size_t for_any_other = size_t{1} << 26;
  const size_t wanted = program_.allocations == 0 ? 0 : for_any_other + 4 * largest * program_.allocations;
  if (wanted > wanted_for_new_) {
    wanted_for_new_ = wanted;
    new_arrays_ = {};
    new_arrays_.reserve(device_, std::min(wanted, device_.free_bytes() / 2));
  }
  own(launch_free).integer = std::bit_cast<int64_t>(new_arrays_.data());
  own(launch_free_end).integer = own(launch_free).integer + static_cast<int64_t>(new_arrays_.bytes());
}

void DeviceState::launch(int64_t blocks) {
  const size_t bytes = globals_.size() * sizeof(Slot);
  own(launch_blocks).integer = blocks;
  sent_globals_.assign(device_, globals_.data(), bytes);
  device_.launch(sent_globals_.data<Slot>(), blocks);
  device_.fetch(globals_.data(), sent_globals_.data(), bytes);
}

void DeviceState::end_run() {
  std::map<const void*, void*> on_host{{nullptr, nullptr}};
  const auto bring_back = [&](const Copy& copy) {
    if (copy.is_written && copy.bytes > 0) device_.fetch(copy.host, copy.memory.data(), copy.bytes);
    if (copy.is_sent) on_host[copy.memory.data()] = copy.host;
  };
  for (const auto& [host, copy] : fixed_) bring_back(copy);
  for (const auto& [slot, copy] : changing_) bring_back(copy);
  for (const SlotIndex slot : program_.written_slots) {
    if (!is_own_[slot]) machine_[slot] = globals_[slot];
  }

  // The steps may have exchanged arrays, and replaced some by new ones.
  std::set<void*> replaced;
  std::vector<SlotIndex> made;
  for (const auto& [slot, copy] : changing_) replaced.insert(copy.host);
  for (const auto& [slot, is_written] : program_.arrays) {
    if (is_own_[slot]) continue;
    if (const auto known = on_host.find(globals_[slot].pointer); known != on_host.end()) {
      replaced.erase(machine_[slot].pointer = known->second);
    } else {
      made.push_back(slot);
    }
  }
  for (const SlotIndex slot : made) {
    const size_t bytes = bytes_of_array(globals_.data(), slot);
    void* const old = replaced.empty() ? nullptr : replaced.extract(replaced.begin()).value();
    machine_[slot].pointer = arrays_.replace(old, static_cast<double>(bytes + alignment * sizeof(Slot)), 0);
    device_.fetch(machine_[slot].pointer, globals_[slot].pointer, bytes);
  }
}

}  // namespace nnm::runtime
