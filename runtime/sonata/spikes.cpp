// Spike files: HDF5, in the present layout or the one without populations, and BMTK's table of text.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtime/sonata/parts.h"

namespace nnm::runtime::sonata {
namespace {

using hdf5::Handle;

struct Trains {
  int64_t size = 0;
  std::optional<double> units_per_second = 1000;  ///< None for times that are plain numbers.
  std::vector<double> times, indices;
};

std::optional<double> units_per_second(const hdf5::Object& timestamps) {
  const std::map<std::string, double> known{{"s", 1},    {"seconds", 1},  {"ms", 1e3}, {"milliseconds", 1e3},
                                            {"us", 1e6}, {"\u00B5s", 1e6}};
  const std::string unit = timestamps.text_attribute("units").value_or("ms");
  if (unit.empty()) return std::nullopt;
  if (!known.contains(unit))
    timestamps.refuse(fmt::format("the unit is {}, but should be s, ms or us", formats::show_text(unit)));
  return known.at(unit);
}

Trains read_hdf5(const Source& source, bool wants_values) {
  Handle group = hdf5::open(source.file)->get("spikes");
  const Handle direct = group->find("timestamps");
  if (!direct || direct->kind() == hdf5::Object::Kind::Group)
    group = group->get(choose_population(source, group->names()));
  const Handle timestamps = group->get("timestamps");
  if (timestamps->shape().size() != 1) timestamps->refuse("this should have one axis");
  Trains trains{timestamps->shape()[0], units_per_second(*timestamps)};
  if (!wants_values) return trains;
  trains.indices = read_ids(*group->get(group->find("gids") ? "gids" : "node_ids"), trains.size);
  trains.times = timestamps->numbers();
  const auto bad = std::ranges::find_if_not(trains.times, [](double time) { return std::isfinite(time); });
  if (bad != trains.times.end()) timestamps->refuse(fmt::format("row {} has {}", bad - trains.times.begin(), *bad));
  return trains;
}

Trains read_text_table(const Source& source) {
  formats::InputFile file(source.file);
  std::map<std::string, Trains> populations;
  read_table(file, "timestamps", [&](int64_t line, const Fields& fields) {
    Trains& trains = populations[fields.contains("population") ? fields.at("population") : source.population];
    trains.times.push_back(read_field(file, line, fields, "timestamps", false));
    trains.indices.push_back(read_field(file, line, fields, "node_ids", true));
    ++trains.size;
  });
  if (populations.empty()) return {};
  std::vector<std::string> names;
  for (const auto& [name, trains] : populations) names.push_back(name);
  return std::move(populations.at(choose_population(source, names)));
}

Trains read_trains(const Source& source, bool wants_values) {
  return is_hdf5(source.file) ? read_hdf5(source, wants_values) : read_text_table(source);
}

}  // namespace

Contents survey_spikes(const Source& source) {
  const Trains trains = read_trains(source, false);
  return {source,
          trains.size,
          {{"times", trains.units_per_second ? Column::Kind::Seconds : Column::Kind::Real},
           {"indices", Column::Kind::Whole}}};
}

LoadedArray load_spikes(const Request& request) {
  Trains trains = read_trains(request.source, true);
  for (double& time : trains.times) time /= trains.units_per_second.value_or(1);
  return {{trains.size}, std::move(request.column == "times" ? trains.times : trains.indices)};
}

}  // namespace nnm::runtime::sonata
