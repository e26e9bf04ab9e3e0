#include "runtime/plan/footprint.h"

#include "runtime/output/text.h"
#include "runtime/plan/form.h"
#include "runtime/ranks/ranks.h"
#include "runtime/storage/tables.h"
#include "runtime/support/memory.h"

namespace nnm::runtime {
namespace {

struct Footprint {
  std::string storage;
  double bytes = 0;
  double temporary_bytes = 0;  ///< Needed as well while it is being made.
};

double population_bytes(const PopulationInfo& info, int64_t size) {
  size_t neuron_bytes = 0;
  for (const Field& field : info.fields) neuron_bytes += field.element_bytes;
  for (const Port& port : info.ports) {
    if (port.inbox) neuron_bytes += port.is_single ? sizeof(float) : sizeof(double);
  }
  return static_cast<double>(neuron_bytes * round_up(size, alignment));
}

/// For each synapse, while a rule that cannot be drawn target by target is sorted.
double sorting_bytes(const ConnectionInfo& info) {
  if (info.rule == Rule::Pairs) return info.where ? 20 : 12;
  if (info.rule == Rule::Total) return info.repeats && info.where ? 20 : 0;
  return info.rule == Rule::Outdegree ? 4 : 0;
}

/// The fraction of a connection's targets that this rank steps.
double own_share(const Machine& machine, const ConnectionShape& shape, const Tiling& tiling) {
  if (machine.ranks() == nullptr || shape.target.count == 0) return 1;
  const Range own = tiling.populations[shape.target.population].neurons_of(machine.ranks()->rank());
  return static_cast<double>(shape.target.positions_in(own).size()) / static_cast<double>(shape.target.count);
}

Footprint measure_tables(const Machine& machine, const ConnectionShape& shape, const Tiling& tiling) {
  const ConnectionInfo& info = *shape.info;
  const SynapseTables& tables = info.tables.value();
  const TableParts parts = table_parts(machine.program(), info);
  const auto all = static_cast<double>(shape.synapses);
  const double synapses = tables.share ? all * own_share(machine, shape, tiling) : all;
  const auto index_bytes = [&](const Selection& end) {
    const int64_t neurons = machine[machine.program().populations[end.population].size].integer;
    return 4 * synapses + 8 * static_cast<double>(neurons);
  };
  int field_bytes = 0;
  for (const Field& field : tables.fields) field_bytes += field.element_bytes;

  const char* const rows = tables.rows_are_sources ? "source" : "target";
  Footprint footprint{.storage = parts.needs_wiring() ? fmt::format("lists by {}", rows)
                                                      : fmt::format("a matrix with a row for each {}", rows),
                      .bytes = synapses * (field_bytes + (parts.column_synapses ? 4 : 0) + (tables.places ? 8 : 0))};
  if (parts.column_synapses) footprint.storage += tables.rows_are_sources ? " and by target" : " and by source";
  footprint.storage += fmt::format(", {} bytes of variables for each synapse", field_bytes);
  if (parts.by_source) footprint.bytes += index_bytes(shape.source);
  if (parts.by_target) footprint.bytes += index_bytes(shape.target);
  // The fields are made last, in room that wiring has given back.
  if (parts.needs_wiring())
    footprint.temporary_bytes = std::max(synapses * (4 - field_bytes) + all * sorting_bytes(info), 0.0);
  return footprint;
}

Footprint measure_connection(const Machine& machine, const ConnectionShape& shape, const Tiling& tiling) {
  const ConnectionInfo& info = *shape.info;
  if (info.tables) return measure_tables(machine, shape, tiling);
  const Tiling::Population& target = tiling.populations[shape.target.population];
  double tiles = 0, row_bits = 0;
  int64_t widest = 0;
  for (size_t tile = 0; tile < target.tiles.size(); ++tile) {
    if (machine.ranks() != nullptr && target.ranks[tile] != machine.ranks()->rank()) continue;
    const int64_t span = shape.target.span_in(target.tiles[tile]).size();
    tiles += span > 0 ? 1 : 0;
    row_bits += static_cast<double>(round_up(span, bit_group));
    widest = std::max(widest, span);
  }
  const double share = own_share(machine, shape, tiling);
  const double synapses = static_cast<double>(shape.synapses) * share, rows = static_cast<double>(shape.source.count);
  const double synapses_in_hand = synapses * std::min(1.0, tiling.threads / std::max(tiles, 1.0));

  Footprint footprint{.temporary_bytes = static_cast<double>(shape.synapses) * sorting_bytes(info)};
  switch (choose_form(shape, machine.options().plain)) {
    case Form::Dense: footprint.storage = "all pairs, with no indices"; break;
    case Form::Bits:
      footprint.storage = "a bit for each pair";
      footprint.bytes = rows * row_bits / 8;
      break;
    case Form::Lists: {
      const int target_bytes = widest <= narrow_span ? 2 : 4;
      footprint.storage = fmt::format("lists of {}-bit targets", 8 * target_bytes);
      footprint.bytes = synapses * (target_bytes + (info.rule == Rule::Pairs ? 8 : 0));
      if (synapses > 0) footprint.bytes += 4 * rows * (info.rule == Rule::OneToOne ? 1 : tiles);
      footprint.temporary_bytes += 4 * synapses_in_hand;
      break;
    }
  }
  footprint.storage += info.weight.kernel ? ", a weight for each synapse" : ", one weight";
  footprint.storage += info.delay.kernel ? ", a delay for each synapse" : ", one delay";
  if (info.weight.kernel) footprint.bytes += synapses * (shape.is_single ? 4 : 8);
  if (info.delay.kernel) footprint.bytes += synapses;
  return footprint;
}

std::string describe(const ConnectionShape& shape) {
  return fmt::format("`{}`, with {}{} synapses", shape.info->name, shape.is_by_chance ? "about " : "",
                     show_count(shape.synapses));
}

std::string_view advice_for(const ConnectionShape& shape) {
  if (shape.info->tables) return "make fewer synapses, or give them fewer variables";
  return "make fewer synapses, or give them one weight and one delay, which then take no room";
}

}  // namespace

Layout estimate_layout(const Machine& machine, const Shapes& shapes, const Tiling& tiling) {
  Layout layout;
  for (size_t index = 0; index < shapes.populations.size(); ++index) {
    const int64_t size = shapes.populations[index];
    layout.populations.push_back({size, std::ssize(tiling.populations[index].tiles),
                                  population_bytes(machine.program().populations[index], size)});
    layout.bytes += layout.populations.back().bytes;
  }
  for (const ConnectionShape& shape : shapes.connections) {
    Footprint footprint = measure_connection(machine, shape, tiling);
    if (shape.is_upper_bound) footprint.storage += " (if `where` keeps every pair)";
    layout.connections.push_back({footprint.storage, static_cast<double>(shape.synapses), footprint.bytes});
    layout.bytes += footprint.bytes;
  }
  return layout;
}

void require_room_for_network(const Machine& machine, const Shapes& shapes, const Tiling& tiling) {
  struct Part {
    double bytes = 0;
    std::string description;
    SiteIndex site = 0;
    std::string_view advice;
  } largest;
  double kept = 0, temporary = 0;
  for (size_t index = 0; index < shapes.populations.size(); ++index) {
    const PopulationInfo& info = machine.program().populations[index];
    const double bytes = population_bytes(info, shapes.populations[index]);
    kept += bytes;
    if (bytes <= largest.bytes) continue;
    largest = {bytes, fmt::format("`{}`, with {} neurons", info.name, show_count(shapes.populations[index])),
               info.site};
  }
  for (const ConnectionShape& shape : shapes.connections) {
    if (shape.is_upper_bound) continue;
    const Footprint footprint = measure_connection(machine, shape, tiling);
    kept += footprint.bytes;
    temporary = std::max(temporary, footprint.temporary_bytes);
    const double bytes = footprint.bytes + footprint.temporary_bytes;
    if (bytes > largest.bytes) largest = {bytes, describe(shape), shape.info->site, advice_for(shape)};
  }
  require_memory(kept + temporary, fmt::format("the network, whose largest part is {},", largest.description),
                 Error::Cause::Model, largest.site, largest.advice);
}

void require_room_for_connection(const Machine& machine, const ConnectionShape& shape, const Tiling& tiling) {
  const Footprint footprint = measure_connection(machine, shape, tiling);
  require_memory(footprint.bytes + footprint.temporary_bytes, describe(shape) + ",", Error::Cause::Model,
                 shape.info->site, advice_for(shape));
}

}  // namespace nnm::runtime
