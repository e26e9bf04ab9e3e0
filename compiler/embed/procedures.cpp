// Calls in both directions: the host's to procedures, and the model's to the host.
#include <algorithm>

#include "compiler/embed/simulation.h"
#include "runtime/functions/functions.h"
#include "runtime/output/text.h"

using namespace nnm;
using namespace nnm::embed;
using runtime::Slot;

namespace {

/// As a procedure's kernel takes them. They may point into `room`.
std::vector<Slot> pass(const sema::Interface::Procedure& info, std::span<const nnm_array> given,
                       std::deque<std::vector<double>>& room) {
  if (given.size() != info.arguments.size())
    throw misuse("bad-arguments",
                 fmt::format("`{}` takes {} arguments, not {}", info.signature, info.arguments.size(), given.size()),
                 "list it in `exposed` with the unit of each");
  std::vector<Slot> slots;
  for (size_t position = 0; position < given.size(); ++position) {
    const auto& [unit, rank] = info.arguments[position];
    const nnm_array& array = given[position];
    const std::string subject = fmt::format("argument {} of `{}`", position + 1, info.signature);
    const std::vector<int64_t> shape = shape_of(array, subject);
    if (rank == 0 ? array.count != 1 : std::ssize(shape) != rank)
      throw misuse("wrong-shape", rank == 0 ? fmt::format("{} is one number, not {}", subject, array.count)
                                            : fmt::format("{} has {} axes, not {}", subject, rank, shape.size()));
    // Code for a neuron may read whole vectors, past the last element.
    std::vector<double>& values = room.emplace_back(array.count + runtime::alignment);
    Scale(unit).to_si({array.values, array.count}, values.data());
    slots.push_back(rank == 0 ? Slot{.real = values[0]} : Slot{.pointer = values.data()});
    for (int axis = 0; axis < rank; ++axis) slots.push_back({.integer = shape[axis]});
  }
  slots.emplace_back();
  return slots;
}

void call_host(nnm_simulation& self, HostFunction& function, runtime::functions::Call& call) {
  const auto& [name, signature, wanted, result, has_result] = function.info;
  if (function.call == nullptr)
    throw runtime::run_error(call.info.site, "undefined-function", "the host has not defined `{}`", signature);
  function.values.resize(wanted.size());
  function.arguments.clear();
  for (size_t position = 0; position < wanted.size(); ++position) {
    const runtime::functions::View given = call.array(position);
    std::vector<double>& values = function.values[position];
    values.resize(given.size());
    Scale(wanted[position].unit).from_si(given, values.data());
    function.arguments.emplace_back(array_of(given.size(), given.extents)).values = values.data();
  }
  std::array<int64_t, NNM_MOST_AXES> shape{1};
  for (int axis = 0; axis < result.rank; ++axis) {
    shape[axis] = static_cast<int64_t>(call.number(wanted.size() + axis));
    call.require(shape[axis] >= 0, "wrong-shape", "cannot give {} elements", shape[axis]);
  }
  const std::span<double> values = call.result(std::span(shape).first(std::max(result.rank, 1)));
  std::ranges::fill(values, 0);
  self.wanted_result = {nullptr, has_result ? values.size() : 0, result.rank, {}};
  std::copy_n(shape.begin(), result.rank, self.wanted_result.shape);
  bool succeeded = false;
  const std::function<void()> ask = [&] {
    succeeded = function.call(function.user, function.arguments.data(), function.arguments.size(), values.data(),
                              has_result ? values.size() : 0);
  };
  self.machine->tell_host(ask);
  if (!succeeded) throw runtime::run_error(call.info.site, "host-failed", "the host's function `{}` failed", name);
  Scale(result.unit).to_si(values, values.data());
}

}  // namespace

void nnm::embed::answer(nnm_simulation& simulation, runtime::functions::Call& call) {
  if (const auto function = simulation.functions.find(call.info.subject); function != simulation.functions.end())
    return call_host(simulation, function->second, call);
  if (const auto open = simulation.open_numbers.find(call.info.subject); open != simulation.open_numbers.end()) {
    call.result({1})[0] = open->second;
    return;
  }
  const Recipe::Array& array = *simulation.compiled->recipe().arrays.at(call.info.subject);
  std::ranges::copy(array.values, call.result(array.shape).begin());
}

nnm_status nnm_find_procedure(nnm_simulation* simulation, const char* name, nnm_procedure** procedure) {
  return nnm_simulation::enter(simulation, Access::Inspect, [&](nnm_simulation& self) {
    required(procedure, "procedure") = nullptr;
    const auto& info =
        find_named(self.compilation().interface().procedures, sema::without_blanks(&required(name, "name")),
                   &sema::Interface::Procedure::name, "exposed procedure",
                   "list it in `exposed` with the units of its arguments, as in `trial(mV, 1[:])`");
    const auto known =
        std::ranges::find_if(self.procedures, [&](const nnm_procedure& each) { return &each.info == &info; });
    *procedure =
        known != self.procedures.end()
            ? &*known
            : &self.procedures.emplace_back(self, info, KeptResult(), self.definitions.of_procedure(info.number));
  });
}

nnm_status nnm_call(nnm_procedure* procedure, const nnm_array* arguments, size_t count, nnm_result* result) {
  if (procedure == nullptr) return guard([] { refuse_null("procedure"); });
  return nnm_simulation::enter(&procedure->simulation, Access::Execute, [&](nnm_simulation& self) {
    self.in_simulation_mode([&] {
      std::deque<std::vector<double>> room;
      std::vector<Slot> slots = pass(procedure->info, required(arguments, count, "arguments"), room);
      self.require(procedure->need);
      const auto& entry = self.compilation().lowered().entries.at(procedure->info.number);
      self.runtime->call(entry.kernel, slots.data());
      if (result == nullptr) return;
      if (entry.result) procedure->result = KeptResult(make_result(*self.machine, procedure->info.name, *entry.result));
      *result = procedure->result.view();
    });
  });
}

const nnm_array* nnm_wanted_result(const nnm_simulation* simulation) {
  return simulation != nullptr ? &simulation->wanted_result : nullptr;
}

nnm_status nnm_define(nnm_simulation* simulation, const char* name, nnm_function function, void* user) {
  return nnm_simulation::enter(simulation, Access::Inspect, [&](nnm_simulation& self) {
    const auto name_of = [](const auto& entry) -> const std::string& { return entry.second.info.name; };
    HostFunction& found = find_named(self.functions, &required(name, "name"), name_of, "host function",
                                     "give its signature in `functions` when compiling")
                              .second;
    found.call = &required(function, "function");
    found.user = user;
  });
}
