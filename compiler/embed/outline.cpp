#include "compiler/embed/outline.h"

#include <boost/json/serialize.hpp>

#include "compiler/embed/simulation.h"
#include "runtime/network.h"

namespace nnm::embed {

namespace json = boost::json;

namespace {

/// As ranges, each from its first number up to but excluding its second.
json::array describe_neurons(const std::vector<int64_t>& neurons) {
  json::array ranges;
  for (size_t first = 0, end = 1; first < neurons.size(); first = end++) {
    while (end < neurons.size() && neurons[end] == neurons[end - 1] + 1) ++end;
    ranges.push_back(json::array{neurons[first], neurons[end - 1] + 1});
  }
  return ranges;
}

json::object describe_output(const runtime::Machine& machine, const runtime::Output& output) {
  using Kind = runtime::Output::Kind;
  const auto time = [&](int64_t steps) {
    return runtime::in_unit(machine.clock().time(steps), machine.program().time_unit);
  };
  json::object entry{{"name", output.name},
                     {"kind", output.kind == Kind::Spikes   ? "spikes"
                              : output.kind == Kind::Values ? "values"
                                                            : "array"},
                     {"file", output.file}};
  if (!output.group.empty()) entry["group"] = output.group;
  if (output.kind != Kind::Spikes) entry["unit"] = output.unit;
  entry["shape"] = json::array(output.shape.begin(), output.shape.end());
  if (output.neurons) entry["neurons"] = describe_neurons(*output.neurons);
  if (output.kind != Kind::Array)
    entry.insert({{"start", time(output.first_step)},
                  {"stop", time(output.last_step)},
                  {"interval", time(output.interval)},
                  {"count", output.count}});
  return entry;
}

json::object describe_network(const model::Model& model, const runtime::Network& network) {
  json::array populations, connections, backgrounds;
  const auto end_of = [&](const model::Selection& selection) {
    return model[model.owner_of(selection.population)].name;
  };
  size_t population_count = 0;
  for (const model::Group& group : model.groups) {
    if (const model::Connection* connection = group.connection()) {
      const auto& made = network.connections()[connections.size()];
      connections.push_back(json::object{{"name", group.name},
                                         {"model", group.model_name},
                                         {"source", end_of(connection->source)},
                                         {"target", end_of(connection->target)},
                                         {"synapses", made ? made->size() : 0}});
      continue;
    }
    for (const model::Background& background : group.population()->backgrounds)
      backgrounds.push_back(json::object{{"name", background.name}, {"target", end_of(background.target)}});
    const int64_t size = network.sizes()[population_count++];
    if (group.patch() == nullptr)
      populations.push_back(json::object{{"name", group.name}, {"model", group.model_name}, {"neurons", size}});
  }
  return {{"populations", populations}, {"connections", connections}, {"backgrounds", backgrounds}};
}

}  // namespace

json::object outline(const nnm_simulation& simulation) {
  const runtime::FloatMode mode(runtime::FloatMode::standard);
  json::array outputs;
  for (const runtime::Output& output : simulation.runtime->outputs())
    outputs.push_back(describe_output(*simulation.machine, output));
  return {{"time_unit", simulation.machine->program().time_unit.name},
          {"network", describe_network(simulation.compilation().model(), simulation.runtime->network())},
          {"outputs", outputs}};
}

}  // namespace nnm::embed

nnm_status nnm_outline(nnm_simulation* simulation, const char** text) {
  using namespace nnm::embed;
  return nnm_simulation::enter(simulation, Access::Inspect, [&](nnm_simulation& self) {
    required(text, "text") = lend(boost::json::serialize(outline(self)));
  });
}
