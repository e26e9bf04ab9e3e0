#pragma once
#include <fmt/core.h>

#include <exception>
#include <span>
#include <vector>

#include "runtime/clock.h"
#include "runtime/simulation.h"
#include "runtime/support/float_mode.h"

namespace nnm::runtime {

struct Division;
class Ranks;

template <class... Arguments>
Error model_error(SiteIndex site, std::string kind, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return {Error::Cause::Model, site, std::move(kind), fmt::format(format, std::forward<Arguments>(arguments)...)};
}

template <class... Arguments>
Error run_error(SiteIndex site, std::string kind, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return {Error::Cause::Run, site, std::move(kind), fmt::format(format, std::forward<Arguments>(arguments)...)};
}

/// A program's globals and kernels: what every other part of the runtime works on.
class Machine {
 public:
  /// `callables` holds the services, then the kernels.
  Machine(const Program& program, std::vector<Callable> callables, Options options);

  const Program& program() const { return program_; }
  const Options& options() const { return options_; }
  const Clock& clock() const { return clock_; }
  uint64_t seed() const { return static_cast<uint64_t>(globals_[seed_slot].integer); }
  void set_clock(double dt, int64_t seed, SiteIndex site);

  /// Shares the simulation among ranks, each of which calls this before it builds. `division` must outlive the machine.
  void divide(const Division& division);
  /// These are null for a simulation in one process.
  const Division* division() const { return division_; }
  Ranks* ranks() const { return ranks_; }

  Slot* globals() { return globals_.data(); }
  Slot& operator[](SlotIndex slot) { return globals_[slot]; }
  const Slot& operator[](SlotIndex slot) const { return globals_[slot]; }
  std::vector<int64_t> shape(const Operand& operand) const;
  /// A scalar has one element.
  std::span<const Slot> elements(const Operand& operand) const;

  const Callable& kernel(KernelIndex index) const { return callables_[static_cast<size_t>(Service::Count) + index]; }
  /// These throw if the kernel fails. Several threads may call kernels that use no service.
  void call(KernelIndex index, Slot* arguments);
  Slot call(KernelIndex index);
  /// Throws what a kernel's status stands for, adding the time of `step` to the message of a failed check.
  [[noreturn]] void raise(Status status, const double* details, std::optional<int64_t> step = {}) const;
  /// An error in a value that a run begins with: the model's fault before the first step, and the run's after it.
  template <class... Arguments>
  Error value_error(SiteIndex site, std::string kind, fmt::format_string<Arguments...> format,
                    Arguments&&... arguments) const {
    Error error = run_error(site, std::move(kind), format, std::forward<Arguments>(arguments)...);
    if (globals_[step_slot].integer == 0) error.cause = Error::Cause::Model;
    return error;
  }
  /// Keeps a service's exception, which cannot pass through generated code, for `raise`.
  void keep_failure(std::exception_ptr failure) { service_failure_ = std::move(failure); }

  /// Throws if the simulation has been asked to stop.
  void poll() const {
    if (stops_anywhere_) poll_between_steps();
  }
  void poll_between_steps() const {
    if (options_.stop != nullptr && options_.stop->load(std::memory_order_relaxed)) raise_interrupted();
  }
  /// If not, `poll` does nothing, so that a simulation stops only where it can go on from.
  void set_stops_anywhere(bool stops) { stops_anywhere_ = stops; }
  bool stops_anywhere() const { return stops_anywhere_; }

  void set_host_mode(uint64_t mode) { host_mode_ = mode; }
  /// Calls one of the options' callbacks, if it is set, in the host's floating-point mode.
  template <class Callback, class... Arguments>
  void tell_host(const Callback& callback, const Arguments&... arguments) const {
    if (!callback) return;
    const FloatMode mode(host_mode_);
    callback(arguments...);
  }

 private:
  [[noreturn]] static void raise_interrupted();

  const Program& program_;
  std::vector<Callable> callables_;
  Options options_;
  std::vector<Slot> globals_;
  Clock clock_;
  const Division* division_ = nullptr;
  Ranks* ranks_ = nullptr;
  std::exception_ptr service_failure_;
  uint64_t host_mode_ = FloatMode::simulation;
  bool stops_anywhere_ = true;
};

}  // namespace nnm::runtime
