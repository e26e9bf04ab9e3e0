#include "tests/unit/pipeline/formulas.h"

#include <fmt/format.h>

namespace nnm::testing {

std::string Formulas::number(double low, double high) const {
  return fmt::format("{:.6f}", low + (high - low) * chance.between(0, 999'982) / 999'983);
}

std::string Formulas::leaf() const {
  if (!changing.empty() && !chance.one_in(3)) return fmt::format("tanh({})", chance.pick(changing));
  if (!counts.empty() && chance.one_in(4)) return fmt::format("(mod({}, 5) / 4.1)", chance.pick(counts));
  return fixed.empty() || chance.one_in(3) ? number(0, 1) : chance.pick(fixed);
}

std::string Formulas::bounded(int depth) const {
  if (depth == 0) return leaf();
  const std::string a = bounded(depth - 1), b = bounded(chance.between(0, depth - 1));
  const std::string x = changing.empty() ? a : chance.pick(changing), k = number(0.3, 1);
  if (chance.one_in(8)) return fmt::format("(if {} then {} else {})", condition(0), a, b);
  const char* pattern = chance.pick({
      "({k} * {a} + 0.3 * {b})",
      "(({a} - {b}) / 2)",
      "({a} * {b} / 2)",
      "({a} / (1 + {b}^2))",
      "(-{a})",
      "sin({x} + {a})",
      "cos({k} * {a})",
      "tan({a} / 3)",
      "erf({x})",
      "exp(-{a}^2)",
      "(1 / (1 + exp(-({x} - {k}) / 2)))",
      "(exp({a} / 4 + {k}) / 4 - exp({a} / 4) / 2)",
      "(0.3 * ({a} - {k}) / (1 - exp(-({a} - {k}) / 2)))",
      "expm1({a} / 3)",
      "exprel({a} / 2)",
      "log1p({a}^2)",
      "log(3 + {a})",
      "log2(3 + {a})",
      "log10(3 + {a})",
      "(sqrt(1 + {a}^2) - 1)",
      "((3 + {a})^{k} / 3)",
      "({a}^3 / 4)",
      "atan2({a}, 3 + {b})",
      "abs({a})",
      "min({a}, {b})",
      "max({a}, {b})",
      "clip({x}, -{k}, 1)",
  });
  return fmt::format(fmt::runtime(pattern), fmt::arg("a", a), fmt::arg("b", b), fmt::arg("x", x), fmt::arg("k", k));
}

std::string Formulas::decisive(int depth) const {
  return rounding_decides ? bounded(depth) : Formulas{chance, fixed, {}, counts}.leaf();
}

std::string Formulas::condition(int depth) const {
  if (depth > 0 && chance.one_in(2)) {
    const std::string a = condition(depth - 1), b = condition(depth - 1);
    return fmt::format("({} {} {})", a, chance.pick({"and", "or", "and not"}), b);
  }
  if (!counts.empty() && chance.one_in(3)) {
    const std::string count = chance.pick(counts);
    return fmt::format("(mod({}, {}) == 1)", count, chance.between(2, 5));
  }
  const std::string value = decisive(0), limit = number(-0.2, 0.8);
  return fmt::format("({} {} {})", value, chance.pick({"<", ">", "<=", ">="}), limit);
}

std::string Formulas::draw() const {
  return chance.pick({"uniform(-1, 1)", "normal(0, 0.5)", "normal(0, 1, low = -0.5, high = 1)", "exponential(0.3)",
                      "lognormal(-1, 0.3)", "gamma(2.5, 0.2)", "gamma(0.5, 0.3)", "bernoulli(0.3)",
                      "(poisson(1.5) / 4)", "(poisson(40) / 50)", "(randint(-2, 3) / 2)"});
}

std::string Formulas::loop(int depth) {
  const std::string counter = fmt::format("k{}", next_local++);
  const std::string passes = counts.empty() || chance.one_in(3) ? "2" : fmt::format("mod({}, 4)", chance.pick(counts));
  counts.push_back(counter);
  const std::string body = statements(depth - 1, true);
  counts.pop_back();
  if (chance.one_in(2)) return fmt::format("for {} in 0..{} {{ {} }}", counter, passes, body);
  return fmt::format("var {0}: int = {1}; while {0} > 0 {{ {0} -= 1; {2} }}", counter, passes, body);
}

std::string Formulas::statement(int depth, bool in_loop) {
  if (in_loop && chance.one_in(4)) {
    const std::string test = condition(0);
    return fmt::format("if {} {{ {} }}", test, chance.pick({"break", "continue"}));
  }
  const int kind = chance.between(depth > 0 ? 0 : 3, 7);
  if (kind == 0) return loop(depth);
  if (kind <= 2) {
    const std::string test = chance.one_in(6) ? "bernoulli(0.4)" : condition(1);
    std::string text = fmt::format("if {} {{ {} }}", test, statements(depth - 1, in_loop));
    return kind == 1 ? text : text + fmt::format(" else {{ {} }}", statements(depth - 1, in_loop));
  }
  const std::string target = chance.pick(writable);
  const std::string value = chance.one_in(4) ? draw() : bounded(chance.between(0, 2));
  if (kind == 3) return fmt::format("let y{0} = {1}; {2} = 0.9 * {2} + 0.05 * y{0}", next_local++, value, target);
  if (kind == 4) return fmt::format("{} *= 0.95 + 0.01 * {}", target, value);
  return fmt::format("{} {} 0.02 * {}", target, chance.pick({"+=", "-="}), value);
}

std::string Formulas::statements(int depth, bool in_loop) {
  std::string text = statement(depth, in_loop);
  for (int more = chance.between(0, 2); more > 0; --more) text += "; " + statement(depth, in_loop);
  return text;
}

}  // namespace nnm::testing
