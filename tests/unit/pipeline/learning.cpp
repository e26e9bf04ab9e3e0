#include "tests/unit/pipeline/learning.h"

#include <fmt/format.h>

namespace nnm::testing {
namespace {

using Texts = std::vector<std::string>;

/// Part of a population.
struct End {
  std::string text;
  int count = 0;
};

/// Neurons whose spikes and `u` do not depend on what they are sent.
std::string neurons(Chance& chance, const std::string& name, int size, const Texts& firing) {
  return fmt::format(R"(neuron Model_{0} {{
  param gain = 1 + index / 10
  state u = 0.1
  state total = 0
  state other = 0
  state filtered = 0
  input h
  let r = u
  u' = -u / 2 ms
  filtered' = (h - filtered) / 3 ms
  spike {2} {{ u += 0.2 * (1 - u) }}
}}
population {0}: Model_{0}[{1}]
)",
                     name, size, chance.pick(firing));
}

std::string replay(Chance& chance, int size) {
  std::vector<int> steps;
  std::vector<int> indices;
  for (int count = chance.between(1, 60); count-- > 0;) {
    steps.push_back(chance.between(0, 40) * 5);
    indices.push_back(chance.between(0, size - 1));
  }
  return fmt::format("population sources: Replay[{}] {{ times = [{}] * dt; indices = [{}] }}\n", size,
                     fmt::join(steps, ", "), fmt::join(indices, ", "));
}

End part_of(Chance& chance, const std::string& name, int size) {
  return chance.pick<End>({{name, size}, {name, size}, {name + "[1:]", size - 1}, {name + "[1::2]", size / 2}});
}

std::string wiring(Chance& chance, const End& source, const End& target) {
  std::vector<int> sources;
  std::vector<int> targets;
  for (int count = chance.between(1, 25); count-- > 0;) {
    sources.push_back(chance.between(0, source.count - 1));
    targets.push_back(chance.between(0, target.count - 1));
  }
  return chance.pick(Texts{"by all", "by all", "by probability(0.5)", "where pre.index != post.index",
                           "by indegree(5, repeats = true)", "by outdegree(2)",
                           fmt::format("by pairs([{}], [{}])", fmt::join(sources, ", "), fmt::join(targets, ", "))});
}

std::string connection(Chance& chance, const std::string& head, const End& source, const End& target,
                       const std::string& code) {
  const std::string rule = wiring(chance, source, target);
  const std::string weight = chance.pick(Texts{"0.5", "uniform(0.2, 1)"});
  const std::string delay = chance.pick(Texts{"", "", "  delay = 0.1 ms\n", "  delay = 1.2 ms\n", "  delay = 0.5 ms\n",
                                              "  delay = mod(pre.index + 2 * post.index, 5) * 0.2 ms\n"});
  return fmt::format("connect {} {{\n  {}\n  w = {}\n{}{}}}\n", head, rule, weight, delay, code);
}

std::string graded_connection(Chance& chance, const End& source, const End& target) {
  const bool has_synapse = chance.one_in(2);
  const std::string head = fmt::format("{}{} -> {}.h", source.text, has_synapse ? "" : ".u", target.text);
  std::string code = has_synapse ? "  via Graded\n" : "";
  code += chance.pick(Texts{"", "  with Oja(eta = 0.01)\n", "  with Threshold\n"});
  return R"(synapse Graded { send w * pre.u * (post.gain - post.u) + 0.1 * pre.u }
plasticity Threshold {
  state theta = 0
  theta' = (post.u^2 - theta) / 5 ms
  on step { w += 0.01 * pre.u * (post.u - theta) }
}
)" + connection(chance, head, source, target, code);
}

std::string change_between_runs(Chance& chance, const std::vector<std::string>& states) {
  const std::string state = "link." + chance.pick(states);
  return chance.pick(Texts{"link.w *= 0.9", "link.w = uniform(0.2, 1)", "link.eta = 0.01", "link.tau = 3 ms",
                           "reward = -0.5", "reward += 0.1 * tanh(sum(link.w))", "disable link.Rule",
                           "enable link.Rule", "reset link", "reset link.w", "reset targets", "targets.gain *= 0.5",
                           "targets.u = 0.5", state + " = 0.5", state + " *= 0.5", "reset " + state});
}

}  // namespace

LearningModel generate_learning(uint64_t seed) {
  Chance chance(seed);
  const int target_count = chance.pick({4, 7, 19});
  // The busiest targets fire many times between two spikes of a source, and several times in a step.
  std::string head =
      "state reward = 1\n" + neurons(chance, "targets", target_count,
                                     {"when bernoulli(0.03)", "when bernoulli(0.5)", "when bernoulli(index / 20)",
                                      "at rate 4 kHz", "when mod(round(t / dt), 1 + mod(7 - index, 9)) == 0"});
  const int kind = chance.between(0, 3);
  const bool is_recurrent = kind == 0;
  const bool is_replayed = kind == 1;
  const bool has_own_sources = kind > 1;
  const int source_count = is_recurrent ? target_count : chance.pick({4, 9, 18});
  if (is_replayed) head += replay(chance, source_count);
  if (has_own_sources)
    head +=
        neurons(chance, "sources", source_count,
                {"at rate 60 Hz", "at rate 500 Hz", "at rate 3 kHz", "when mod(round(t / dt) + 5 * index, 70) == 0"});

  const End source = part_of(chance, is_recurrent ? "targets" : "sources", source_count);
  const End target = part_of(chance, "targets", target_count);
  const SynapseCode code = generate_synapse_code(chance, !is_replayed);
  head += code.definitions;
  head += connection(chance, fmt::format("link: {} -> {}.total", source.text, target.text), source, target, code.block);
  if (!is_replayed && chance.one_in(4)) head += graded_connection(chance, source, target);
  if (!is_replayed && chance.one_in(6))
    head += fmt::format("connect {} -> {}.other {{ by reverse(link); delay = {} * dt }}\n", target.text, source.text,
                        chance.between(0, 3));

  LearningModel model{head, head, head};
  const auto add_to_all = [&](const std::string& line) {
    for (std::string* text : {&model.text, &model.text_in_short_runs, &model.text_observed}) *text += line + "\n";
  };
  model.text_observed += "var seen = 0\nrecord link.w every 3.1 ms\nrecord link.x every 0.7 ms\n";
  for (int run = 0; run < 3; ++run) {
    const int first = chance.between(1, 40);
    const int second = chance.between(1, 60);
    model.text += fmt::format("step {}\n", first + second);
    model.text_in_short_runs += fmt::format("for once in 0..{} {{ step }}\nstep {}\n", first, second);
    model.text_observed +=
        fmt::format("step {}\nseen += sum(link.w) + sum(link.y) + sum(targets.h)\nstep {}\n", first, second);
    if (run < 2) add_to_all(change_between_runs(chance, code.states));
  }
  add_to_all("report w = link.w");
  for (const std::string& state : code.states) add_to_all(fmt::format("report {0} = link.{0}", state));
  for (const char* member : {"total", "other", "filtered", "h", "spike_count"})
    add_to_all(fmt::format("report {0} = targets.{0}", member));
  if (has_own_sources) add_to_all("report returned = sources.other");
  return model;
}

}  // namespace nnm::testing
