#include <fmt/format.h>

#include <algorithm>

#include "tests/unit/pipeline/network.h"

namespace nnm::testing {
namespace {

/// Evenly spaced neurons of one population.
struct End {
  Population population;
  int start = 0, count = 0, stride = 1;

  std::string text() const {
    if (count == population.size) return population.name;
    return fmt::format("{}[{}:{}:{}]", population.name, start, start + (count - 1) * stride + 1, stride);
  }
};

End choose_end(Network& network, bool needs_states) {
  Chance& chance = network.chance;
  End end{chance.pick(network.populations)};
  while (needs_states && end.population.states.empty()) end.population = chance.pick(network.populations);
  if (chance.one_in(2)) {
    end.start = chance.between(0, end.population.size / 2);
    end.stride = chance.pick({1, 1, 2, 3});
  }
  end.count = (end.population.size - end.start + end.stride - 1) / end.stride;
  if (chance.one_in(4)) end.count = chance.between(1, end.count);
  return end;
}

std::string target_text(Chance& chance, const End& target) {
  return fmt::format("{}.{}", target.text(), chance.pick(target.population.states));
}

struct Wiring {
  std::string lines;
  int sources_each = 1;  ///< Roughly, to scale the weights by.
  std::string shape;     ///< Of an array with a value for each synapse, if that is known.
};

/// May shorten the ends. The counted rules ask for no more than any `where` below leaves.
Wiring choose_wiring(Chance& chance, End& source, End& target) {
  const int shorter = std::min(source.count, target.count);
  const int degree = chance.between(0, shorter / 3);
  const char* repeats = chance.one_in(3) ? ", repeats = true" : "";
  const int dense = source.count, spread = degree * source.count / target.count;
  const int pairs = chance.between(1, 200);
  const auto counted = [&](const End& end) { return std::to_string(degree * end.count); };
  Wiring wiring;
  switch (chance.between(0, 8)) {
    case 0: wiring = {"by all", dense, fmt::format("[{}, {}]", target.count, source.count)}; break;
    case 1:
      source.count = target.count = shorter;
      wiring = {"by one_to_one", 1, std::to_string(shorter)};
      break;
    case 2: wiring = {fmt::format("by probability({})", chance.pick({0.0, 0.01, 0.05})), dense / 20}; break;
    case 3: wiring = {fmt::format("by probability({})", chance.pick({0.3, 0.6, 1.0})), dense}; break;
    case 4: wiring = {"by probability(exp(-abs(pre.index - post.index) / 9))", 18}; break;
    case 5: wiring = {fmt::format("by indegree({}{})", degree, repeats), degree, counted(target)}; break;
    case 6: wiring = {fmt::format("by outdegree({}{})", degree, repeats), spread, counted(source)}; break;
    case 7: wiring = {fmt::format("by total({}{})", degree * target.count, repeats), degree, counted(target)}; break;
    default:
      wiring = {fmt::format("by pairs(mod(range({0}) * 7, {1}), mod(div(range({0}) * 11, 3), {2}))", pairs,
                            source.count, target.count),
                pairs / target.count, std::to_string(pairs)};
  }
  if (chance.one_in(3)) {
    wiring.lines += chance.pick({"; where pre != post", "; where mod(pre.index + post.index, 5) != 0"});
    wiring.shape.clear();
  }
  return wiring;
}

std::string choose_weight(Chance& chance, const Wiring& wiring) {
  std::string value = chance.pick(
      {"0.371", "-0.293", "0.371", "normal(0, 0.5)", "0.4 * sin(pre.index + 2 * post.index)", "0.3 * post.p"});
  if (!wiring.shape.empty() && chance.one_in(4)) value = fmt::format("uniform(-0.3, 0.6, shape = {})", wiring.shape);
  return fmt::format("{} / {}", value, std::max(wiring.sources_each / 2, 1));
}

/// `source` is how to write the index of a synapse's source.
std::string choose_delay(Chance& chance, const std::string& source) {
  return chance.pick<std::string>({"0", "0.1 ms", "0.3 ms", "0.8 ms", "1.5 ms", "7 ms", "uniform(0.5 ms, 2 ms)",
                                   "randint(0, 4) * dt", "(1 + mod(" + source + ", 3)) * 0.2 ms",
                                   "(if bernoulli(0.1) then 900 ms else 0.4 ms)"});
}

}  // namespace

void add_spike_connection(Network& network, const std::string& name) {
  Chance& chance = network.chance;
  End source = choose_end(network, false);
  End target = choose_end(network, true);
  const Wiring wiring = choose_wiring(chance, source, target);
  const std::string weight = choose_weight(chance, wiring), delay = choose_delay(chance, "pre.index");
  network.declarations += fmt::format("connect {}: {} -> {} {{ {}; w = {}; delay = {} }}\n", name, source.text(),
                                      target_text(chance, target), wiring.lines, weight, delay);
  for (const char* member : {"pre", "post", "w", "delay"}) network.observed.push_back(name + "." + member);
  if (chance.one_in(2)) network.changes.push_back(name + ".w *= " + chance.pick({"-0.7", "uniform(0, 1)"}));
  if (chance.one_in(3)) network.changes.push_back(name + ".delay = " + choose_delay(chance, name + ".pre"));
}

void add_background(Network& network, const std::string& name) {
  Chance& chance = network.chance;
  const std::string target = target_text(chance, choose_end(network, true));
  const std::string rate = chance.pick(
      {"0 Hz", "900 Hz", "20 kHz", "150 kHz", "abs(drive) * 8 kHz", "post.p * 5 kHz", "3 kHz * sin(t / 2 ms)"});
  network.declarations += fmt::format("connect {}: background({}) -> {} {{ w = {} }}\n", name, rate, target,
                                      chance.pick({"0.0131", "-0.0072", "uniform(0, 0.02)"}));
  if (chance.one_in(3)) network.changes.push_back(name + ".w *= 0.5");
}

}  // namespace nnm::testing
