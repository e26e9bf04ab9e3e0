#include "runtime/machine.h"

#include <array>
#include <cmath>

#include "runtime/output/text.h"
#include "runtime/ranks/division.h"

namespace nnm::runtime {

Machine::Machine(const Program& program, std::vector<Callable> callables, Options options)
    : program_(program),
      callables_(std::move(callables)),
      options_(std::move(options)),
      globals_(program.slot_count, Slot{.integer = 0}) {
  globals_[callables_slot].pointer = callables_.data();
}

void Machine::set_clock(double dt, int64_t seed, SiteIndex site) {
  if (!(dt > 0) || std::isinf(dt)) {
    throw model_error(site, "invalid-dt", "`dt` must be positive and finite, but it is {}",
                      show_real(dt, program_.time_unit));
  }
  clock_ = Clock(dt, program_.time_unit);
  globals_[seed_slot].integer = static_cast<int64_t>(options_.seed.value_or(seed));
  globals_[dt_slot].real = dt;
  globals_[dt_numerator_slot].real = clock_.numerator();
  globals_[dt_denominator_slot].real = clock_.denominator();
}

void Machine::divide(const Division& division) {
  division_ = &division;
  ranks_ = &division.ranks;
}

std::vector<int64_t> Machine::shape(const Operand& operand) const {
  std::vector<int64_t> extents(operand.rank);
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    extents[axis] = globals_[operand.slot + Operand::extents_offset + axis].integer;
  }
  return extents;
}

std::span<const Slot> Machine::elements(const Operand& operand) const {
  const Slot* slots = &globals_[operand.slot];
  if (operand.rank == 0) return {slots, 1};
  size_t count = 1;
  for (size_t axis = 0; axis < operand.rank; ++axis) count *= slots[Operand::extents_offset + axis].integer;
  return {static_cast<const Slot*>(slots->pointer), count};
}

void Machine::call(KernelIndex index, Slot* arguments) {
  std::array<double, detail_count> details{};
  const Callable& callable = kernel(index);
  const Status status = callable.entry(callable.closure, globals(), arguments, details.data());
  if (status != 0) raise(status, details.data());
}

Slot Machine::call(KernelIndex index) {
  Slot result{.integer = 0};
  call(index, &result);
  return result;
}

void Machine::raise(Status status, const double* details, std::optional<int64_t> step) const {
  if (status == service_failed) std::rethrow_exception(service_failure_);
  const Check& check = program_.checks.at(status - 1);
  // The sign of a NaN means nothing.
  const auto shown = [&](int index) { return std::isnan(details[index]) ? NAN : details[index]; };
  const std::string when = step ? fmt::format(" (at t = {})", clock_.show_time(*step)) : "";
  throw Error(check.is_model_error ? Error::Cause::Model : Error::Cause::Run, check.site, check.kind,
              fmt::format(fmt::runtime(check.message), shown(0), shown(1), shown(2)) + when);
}

void Machine::raise_interrupted() {
  throw Error(Error::Cause::Interrupted, {}, "interrupted", "the simulation was interrupted");
}

}  // namespace nnm::runtime
