#include <fmt/format.h>

#include "tests/unit/pipeline/learning.h"

namespace nnm::testing {
namespace {

using Texts = std::vector<std::string>;

/// Every choice is made in a statement of its own, because the order in which arguments are evaluated is not fixed.
class RuleWriter {
 public:
  RuleWriter(Chance& chance, bool source_has_state)
      : chance_(chance), source_has_state_(source_has_state), is_ordinary_(chance.one_in(2)) {}

  SynapseCode write() {
    add_trace("x", on_pre_, source_has_state_ ? "pre.u" : "pre.index / 9");
    add_trace("y", on_post_, "post.u");
    if (chance_.one_in(3)) add_eligibility();
    for (int count = chance_.between(1, 2); count-- > 0;) {
      add_weight_change(on_pre_, "y");
      add_weight_change(on_post_, "x");
    }
    if (is_unusual(3)) add_clocked_handler();
    if (is_unusual(5))
      on_post_.push_back(one_of({"w /= 0.5 + mean_post(abs(w))", "w -= 0.01 * tanh(sum_post(x * w))"}));
    if (is_unusual(8)) on_pre_.push_back(one_of({"w /= 0.5 + mean_pre(abs(w))", "w -= 0.01 * tanh(sum_pre(y + x))"}));
    if (is_unusual(8)) insert(on_post_, "w += 0.01 * tanh(sum_pre(y))");
    if (is_unusual(8)) insert(on_pre_, "w += 0.01 * tanh(sum_post(x))");
    add_handler(is_unusual(6) ? "on pre after 0.2 ms" : "on pre", on_pre_);
    add_handler(is_unusual(3) ? "on post after 0.3 ms" : "on post", on_post_);
    code_.definitions = fmt::format("plasticity Rule {{\n  param eta = 0.02\n  param tau = 4 ms\n{}}}\n", members_);
    code_.block = one_of({"  with Rule\n", "  with Rule(eta = 0.03)\n", "  with Rule(eta = 0.02 * reward)\n"});
    if (chance_.one_in(2)) add_synapse();
    return code_;
  }

 private:
  std::string one_of(const Texts& choices) { return chance_.pick(choices); }
  /// Half of the rules keep to what the fastest forms allow.
  bool is_unusual(int odds) { return !is_ordinary_ && chance_.one_in(odds); }
  void insert(Texts& handler, const std::string& statement) {
    handler.insert(handler.begin() + chance_.between(0, static_cast<int>(handler.size())), statement);
  }
  void add_state(const std::string& name, const std::string& first) {
    members_ += fmt::format("  state {} = {}\n", name, first);
    code_.states.push_back(name);
  }
  void add_handler(const std::string& head, const Texts& body) {
    const auto cut = body.begin() + (chance_.one_in(4) ? chance_.between(0, static_cast<int>(body.size())) : 0);
    for (const Texts& part : {Texts(body.begin(), cut), Texts(cut, body.end())})
      if (!part.empty()) members_ += fmt::format("  {} {{ {} }}\n", head, fmt::join(part, "; "));
  }

  /// A trace of the spikes at one end, where `neuron` is a value of that end.
  void add_trace(const std::string& name, Texts& handler, const std::string& neuron) {
    add_state(name, chance_.one_in(8) ? "uniform(0, 1)" : one_of({"0", "0.25"}));
    add_state(name + "2", "0");
    Texts equations{"-{0} / tau", "-{0} / tau", "(0.1 - {0}) / 2 ms", "({0}2 - {0}) / tau", "(reward - {0}) / tau"};
    if (is_unusual(2))
      equations = {"-({0} + {0}^3 / 50) / tau", "({1} - {0}) / tau", "-{0} * (1 + {0}2) / 9 ms", "(w - {0}) / tau"};
    members_ += fmt::format(fmt::runtime("  {0}' = " + one_of(equations) + "\n"), name, neuron);
    members_ += fmt::format("  {0}2' = -{0}2 / {1}\n", name, one_of({"tau", "7 ms"}));
    Texts jumps{"{0} += 0.2",
                "{0} += 0.2",
                "{0} = 1",
                "{0} += 0.3 * (1 - {0})",
                "{0} += 0.1 * tanh({1})",
                "let {0}_gap = 1 - {0}; {0} += 0.1 * {0}_gap",
                "if mod(round(t / dt), 3) == 0 {{ {0} += 0.3 }}"};
    if (chance_.one_in(5))
      jumps = {"{0} += 0.1 * tanh(w)", "{0} += 0.01 * (pre.index + post.index)", "{0} += uniform(0, 0.2)"};
    insert(handler, fmt::format(fmt::runtime(one_of(jumps)), name, neuron));
    insert(handler, fmt::format("{0}2 += 0.1 * (1 - {0}2)", name));
  }

  void add_eligibility() {
    add_state("e", "0");
    members_ += "  e' = -e / 6 ms\n";
    insert(on_pre_, "e -= 0.1 * tanh(y)");
    insert(on_post_, "e += 0.1 * tanh(x)");
    if (chance_.one_in(2))
      members_ += fmt::format("  w' = {} / 10 ms\n", one_of({"eta * e", "reward * e", "(e - w)", "eta * x * y"}));
    else
      insert(chance_.one_in(2) ? on_pre_ : on_post_, "w += eta * reward * tanh(e)");
  }

  void add_weight_change(Texts& handler, const std::string& other) {
    Texts changes{"w = clip(w + eta * {0}, 0, 2)",
                  "w = clip(w - eta * {0}, 0, 2)",
                  "w += eta * (1 - w) * tanh({0})",
                  "w += eta * tanh({0} * (1 + x2 * y2))",
                  "w += eta * (tanh(post.u) - 0.3 * w)",
                  "w += eta * sin(t / ms + x - y)",
                  "w += eta * exp((post.last_spike - t) / tau) * post.gain",
                  "if pre.index < post.index {{ w *= 0.99 }} else {{ w += eta * reward }}",
                  "for pass in 0..2 {{ w += eta * cos(w + {0}) }}"};
    if (is_unusual(3))
      changes = {"w += eta * normal(0, 1)", "if bernoulli(0.5) {{ w += eta * tanh({0}) }}",
                 "send 0.1 * tanh({0}) to post.other", "w += eta * exp((pre.last_spike - t) / tau)",
                 "w += eta * (mean(targets.u) - w) / 9"};
    insert(handler, fmt::format(fmt::runtime(one_of(changes)), other));
  }

  void add_clocked_handler() {
    const std::string head = one_of({"on step", "every 1.3 ms", "every 1.3 ms"});
    add_handler(head, {one_of({"w -= 0.001 * w", "w += 0.1 * eta * tanh(x * y)", "w /= 0.9 + 0.1 * mean_post(abs(w))",
                               "let drift = tanh(sum_pre(x) - sum_post(y)); w += 0.001 * drift", "x *= 0.9",
                               "if w > -100 { w += 0.001; w -= 0.001 * tanh(sum_post(w)) }"})});
  }

  void add_synapse() {
    Texts members{"state r = 1; r' = (1 - r) / 5 ms; on pre { send w * r; r *= 0.7 }",
                  "state r = 1; on pre { send w * r * (1 + post.gain); r = 1 - 0.5 * r }",
                  "state r = 1; r' = (1 - r) / 5 ms; on pre { if bernoulli(0.6) { send w * r; r *= 0.5 } }"};
    if (is_unusual(2)) {
      members = {"state r = 0; r' = -r / 3 ms; on pre { r += 0.1 }; send w * r * (1 - post.u) to post.h",
                 "state r = 0; r' = -r * (1 + r) / 3 ms; on pre { r = 1 }; send r / (1 + exp(-post.u)) to post.h"};
      if (source_has_state_)
        members.emplace_back("state r = 0; r' = (pre.u - r) / 2 ms; send w * r * (pre.u - post.u) to post.h");
    }
    code_.definitions += fmt::format("synapse Contact {{ {} }}\n", one_of(members));
    code_.block += "  via Contact\n";
    code_.states.emplace_back("r");
  }

  Chance& chance_;
  bool source_has_state_, is_ordinary_;
  SynapseCode code_;
  std::string members_;
  Texts on_pre_, on_post_;
};

}  // namespace

SynapseCode generate_synapse_code(Chance& chance, bool source_has_state) {
  return RuleWriter(chance, source_has_state).write();
}

}  // namespace nnm::testing
