// The tables that generated code finds after `Connect`.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "tests/unit/runtime/rig.h"

namespace nnm::runtime::testing {
namespace {

using Pairs = std::vector<std::pair<int, int>>;
constexpr int sources = 90, targets = 70;

std::vector<Link> links() {
  const Link base{.source = {0, 3, 40, 2}, .target = {1, 5, 40, 1}};
  std::vector<Link> all;
  for (const auto& [rule, argument] : {std::pair{Rule::All, 0.0},
                                       {Rule::OneToOne, 0},
                                       {Rule::Probability, 0.2},
                                       {Rule::Probability, 0},
                                       {Rule::Indegree, 7},
                                       {Rule::Outdegree, 7},
                                       {Rule::Total, 300},
                                       {Rule::Pairs, 0}}) {
    Link link = base;
    link.rule = rule;
    link.argument = argument;
    link.repeats = rule == Rule::Total;
    link.pre = {9, 2, 9, 0, 9};
    link.post = {4, 7, 1, 7, 4};
    all.push_back(link);
    link.where = [](int32_t pre, int32_t post) { return (pre + post) % 3 != 0; };
    all.push_back(link);
  }
  return all;
}

void add_network(Rig& rig, const Link& link) {
  rig.add(Cells{.size = sources});
  rig.add(Cells{.size = targets});
  rig.add(link);
}

Pairs pairs_without_tables(const Link& link) {
  Rig rig;
  add_network(rig, link);
  Pairs pairs;
  rig.execute([&] {
    const std::vector<double> pre = rig.read(0, SynapseField::Pre), post = rig.read(0, SynapseField::Post);
    for (size_t place = 0; place < pre.size(); ++place) pairs.emplace_back(pre[place], post[place]);
  });
  return pairs;
}

/// A neuron and the one at the other end, for each entry.
Pairs entries(Rig& rig, const SynapseTables::Index& index, int neurons) {
  const auto* starts = static_cast<int64_t*>(rig[index.starts].pointer);
  Pairs pairs;
  for (int neuron = 0; neuron < neurons; ++neuron) {
    for (int64_t entry = starts[neuron]; entry < starts[neuron + 1]; ++entry) {
      pairs.emplace_back(neuron, static_cast<int32_t*>(rig[index.others].pointer)[entry]);
    }
  }
  EXPECT_TRUE(std::ranges::is_sorted(pairs));
  return pairs;
}

void expect_same_synapses(const Link& link, bool by_source, bool has_columns) {
  const Pairs expected = pairs_without_tables(link);
  Rig rig;
  add_network(rig, link);
  SynapseTables tables{.rows_are_sources = by_source,
                       .rows = {{rig.add_slot(), rig.add_slot()}},
                       .column_synapses = rig.add_slot(),
                       .places = rig.add_slot(),
                       .fields = {{rig.add_slot(), 8}}};
  if (has_columns) tables.columns = {rig.add_slot(), rig.add_slot()};
  rig.program.connections[0].tables = tables;
  rig.program.populations[1].ports.clear();
  rig.build();

  ASSERT_EQ(rig[rig.program.connections[0].size].integer, std::ssize(expected));
  const Pairs rows = entries(rig, *tables.rows, by_source ? sources : targets);
  Pairs seen(rows.size());
  for (size_t synapse = 0; synapse < rows.size(); ++synapse) {
    const auto [row, other] = rows[synapse];
    seen.at(static_cast<int64_t*>(rig[*tables.places].pointer)[synapse]) =
        by_source ? std::pair(row, other) : std::pair(other, row);
    EXPECT_EQ(static_cast<double*>(rig[tables.fields[0].slot].pointer)[synapse], 0);
  }
  EXPECT_EQ(seen, expected);
  if (!has_columns) return;
  const Pairs columns = entries(rig, *tables.columns, by_source ? targets : sources);
  ASSERT_EQ(columns.size(), rows.size());
  for (size_t entry = 0; entry < columns.size(); ++entry) {
    EXPECT_EQ(rows.at(static_cast<int32_t*>(rig[tables.column_synapses].pointer)[entry]),
              std::pair(columns[entry].second, columns[entry].first));
  }
}

TEST(SynapseTables, HoldTheSynapsesThatEachRuleMakesWithoutThem) {
  for (const Link& link : links()) {
    for (const bool by_source : {false, true}) {
      for (const bool has_columns : {false, true}) expect_same_synapses(link, by_source, has_columns);
    }
  }
}

TEST(SynapseTables, NumberAllPairsWithoutAnIndex) {
  Rig rig;
  add_network(rig, {.source = {0, 0, 2}, .target = {1, 0, 3}});
  const SlotIndex places = rig.add_slot();
  rig.program.connections[0].tables = {.rows_are_sources = true, .places = places, .fields = {{rig.add_slot(), 4}}};
  EXPECT_EQ(rig.configure().connections[0].bytes, 6 * 12);
  rig.build();
  const auto* first = static_cast<int64_t*>(rig[places].pointer);
  EXPECT_EQ(std::vector(first, first + 6), (std::vector<int64_t>{0, 2, 4, 1, 3, 5}));
}

TEST(SynapseTables, RefuseMoreSynapsesThanTheyCanNumber) {
  Rig rig;
  rig.add(Cells{.size = 50'000});
  rig.add(Link{});
  rig.program.connections[0].tables.emplace();
  EXPECT_EQ(rig.error_of().kind, "too-many-synapses");
}

}  // namespace
}  // namespace nnm::runtime::testing
