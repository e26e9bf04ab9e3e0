#include <fmt/format.h>

#include "tests/unit/pipeline/network.h"

namespace nnm::testing {
namespace {

/// What decides the integrators that suit a set of equations.
enum class Form : uint8_t { Linear, LinearInEach, Curved };

std::string derivative(const Formulas& formulas, const std::string& state, Form form) {
  Chance& chance = formulas.chance;
  Formulas others = formulas;
  std::erase(others.changing, state);
  if (form == Form::Linear) others.changing.clear();
  std::string sum = fmt::format("{} - {}", others.bounded(1), state);
  if (const std::string other = chance.pick(formulas.writable); chance.one_in(2))
    sum += fmt::format(" + {} * {}", chance.pick({"0.3", "-0.4", "0.5 * p"}), other);
  if (form == Form::LinearInEach) sum += fmt::format(" + {}^2 * (1 - {})", others.bounded(2), state);
  if (form == Form::Curved) sum += fmt::format(" + {} - 0.1 * sin({})", formulas.bounded(3), state);
  if (chance.one_in(5)) sum += " + 0.3 * sin(t / 1.3 ms)";
  if (chance.one_in(8)) sum += " + (if t > 2 ms then 0.5 else 0)";
  if (chance.one_in(10)) sum += " + " + formulas.draw();
  std::string text = fmt::format("({}) / {}", sum, chance.pick({"tau", "2 ms", "3 ms", "(2 * tau)"}));
  if (chance.one_in(5))
    text += fmt::format(" + {} * noise / sqrt(9 ms)", form == Form::Curved ? formulas.bounded(0) : "0.4");
  return text;
}

std::string method(Chance& chance, Form form) {
  std::vector<const char*> methods{"euler", "rk4", "backward_euler", "crank_nicolson"};
  if (form != Form::Curved) methods.push_back("exponential_euler");
  if (form == Form::Linear) methods.push_back("exact");
  return chance.pick(methods);
}

std::string spike_rule(Formulas& formulas) {
  Chance& chance = formulas.chance;
  const std::string level = formulas.rounding_decides ? "x0" : "sin(t / 0.37 ms + index)";
  std::string head, block = fmt::format("x0 = {}", formulas.number(-0.6, -0.1));
  switch (chance.between(0, 3)) {
    case 0: head = fmt::format("at rate {} * {}^2", chance.pick({"300 Hz", "15 kHz"}), formulas.decisive(1)); break;
    case 1: head = fmt::format("when {} crosses {}", level, formulas.number(0, 0.4)); break;
    case 2: head = fmt::format("when {} > {}", level, formulas.number(0, 0.4)); break;
    default: head = fmt::format("when {} > 0.61 or bernoulli(0.02)", level);
  }
  if (chance.one_in(3)) block += "; " + formulas.statements(1);
  for (int count = chance.between(0, 2); count > 0; --count) {
    const std::string duration = chance.pick({"0 ms", "0.3 ms", "1.2 ms", "mod(index, 4) * 0.2 ms"});
    const std::string pause = chance.one_in(3)
                                  ? "refractory " + duration
                                  : fmt::format("hold {} for {}", chance.pick(formulas.writable), duration);
    block += "; " + (chance.one_in(4) ? fmt::format("if {} {{ {} }}", formulas.condition(0), pause) : pause);
  }
  return fmt::format("spike {} {{ {} }}", head, block);
}

std::string members(Formulas& formulas) {
  Chance& chance = formulas.chance;
  std::string text = "  param tau = 2 ms\n  param p = 0.6\n";
  for (const std::string& state : formulas.writable) text += fmt::format("  state {} = 0.1\n", state);
  const Form form = chance.pick({Form::Linear, Form::LinearInEach, Form::Curved});
  for (const std::string& state : formulas.writable)
    if (!chance.one_in(8)) text += fmt::format("  {}' = {}\n", state, derivative(formulas, state, form));
  if (chance.one_in(2)) text += fmt::format("  method {}\n", method(chance, form));
  text += fmt::format("  let level = {}\n", formulas.bounded(2));
  formulas.changing.emplace_back("level");
  formulas.counts.emplace_back("spike_count");
  text += fmt::format("  {}\n", spike_rule(formulas));
  for (const char* handler : {"on step", "every 0.7 ms", "on spike"})
    if (chance.one_in(3)) text += fmt::format("  {} {{ {} }}\n", handler, formulas.statements(2));
  return text + fmt::format("  proc nudge() {{ {} }}\n", formulas.statements(1));
}

void observe_spikes(Network& network, const std::string& name) {
  network.declarations += fmt::format("record {}.spikes\n", name);
  for (const char* member : {"spike_count", "last_spike", "spikes.times", "spikes.indices"})
    network.observed.push_back(fmt::format("{}.{}", name, member));
}

}  // namespace

void add_neurons(Network& network, const std::string& name) {
  Chance& chance = network.chance;
  // Sizes fall on both sides of a vector, a tile and a group of bits.
  Population population{name, chance.between(1, chance.pick({5, 70, 140, 300, 700}))};
  for (int index = 0, count = chance.between(1, 4); index < count; ++index)
    population.states.push_back(fmt::format("x{}", index));
  Formulas formulas{chance,
                    {"p", "drive", "table[mod(index, 3)]"},
                    population.states,
                    {"index"},
                    population.states,
                    network.rounding_decides};
  network.declarations += fmt::format("neuron Model_{} {{\n{}}}\n", name, members(formulas));

  std::string values = "x0 = uniform(-0.5, 0.7)";
  if (chance.one_in(3)) values += "; tau = uniform(1 ms, 4 ms)";
  if (chance.one_in(3)) values += "; p = uniform(0, 1)";
  network.declarations += fmt::format("population {0}: Model_{0}[{1}] {{ {2} }}\n", name, population.size, values);
  observe_spikes(network, name);
  for (const std::string& member : formulas.changing) network.observed.push_back(fmt::format("{}.{}", name, member));
  for (const char* change :
       {"{}.nudge()", "{}[::2].nudge()", "{}.tau *= 1.5", "{}[0].p = 0.3", "{}.x0 = normal(0, 0.3)"})
    if (chance.one_in(2)) network.changes.push_back(fmt::format(fmt::runtime(change), name));
  network.populations.push_back(std::move(population));
}

void add_replay(Network& network, const std::string& name) {
  const int size = network.chance.between(1, 30);
  const int spikes = network.chance.between(1, 80);
  network.declarations += fmt::format(
      "population {0}: Replay[{1}] {{ times = randint(0, 60, shape = {2}) * dt; indices = randint(0, {1}, shape = {2}) "
      "}}\n",
      name, size, spikes);
  network.changes.push_back(fmt::format("{}.times = t + randint(0, 30, shape = {}) * dt", name, spikes));
  observe_spikes(network, name);
  network.populations.push_back({name, size});
}

}  // namespace nnm::testing
