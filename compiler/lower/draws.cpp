#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "compiler/kernel/maths.h"
#include "compiler/kernel/random.h"
#include "compiler/lower/evaluator.h"

namespace nnm::lower {

using kernel::DrawKey;
using kernel::Type;
using model::Distribution;
using Renewal = model::Site::Renewal;

namespace {

// Odd constants that spread a position, a pass and a copy over the key's 64 bits, clear of any element's index.
constexpr auto position_spread = std::bit_cast<int64_t>(0x9E3779B97F4A7C15U);
constexpr auto pass_spread = std::bit_cast<int64_t>(0xC2B2AE3D27D4EB4FU);
constexpr auto copy_spread = std::bit_cast<int64_t>(0xD6E8FEB86659FD93U);

Value sample(Distribution distribution, const DrawKey& key, Value a, Value b) {
  switch (distribution) {
    case Distribution::Uniform: return draw_uniform(key, min(a, b), max(a, b));
    case Distribution::Normal: return draw_normal(key, a, b);
    case Distribution::Lognormal: return kernel::exp(draw_normal(key, a, b));
    case Distribution::Exponential: return draw_exponential(key, a);
    case Distribution::Gamma: return draw_gamma(key, a, b);
    case Distribution::Bernoulli: return draw_bernoulli(key, a);
    case Distribution::Poisson: return draw_poisson(key, a);
    default: return draw_integer(key, a, b);
  }
}

void check_parameters(Writer& out, const model::Site& site, Value a, Value b) {
  const auto require = [&](Value condition, const char* need, Value shown) {
    out.require(condition, site.span, "bad-distribution", fmt::format("this draw needs {}, not {{0:.6g}}", need),
                {shown});
  };
  switch (site.distribution) {
    case Distribution::Normal:
    case Distribution::Lognormal: return require(b >= 0, "a standard deviation of 0 or more", b);
    case Distribution::Exponential: return require(a >= 0, "a mean of 0 or more", a);
    case Distribution::Poisson: return require((a >= 0) & (a <= 1e15), "a mean from 0 to 1e15", a);
    case Distribution::Gamma:
      return require((a > 0) & (b >= 0) & is_finite(a), "a positive shape and scale", min(a, b));
    case Distribution::Bernoulli: return require(equal(a, a), "a probability", a);
    case Distribution::Randint:
      return out.require(a < b, site.span, "bad-distribution",
                         "there is no whole number from {0} up to, but not including, {1}", {a, b});
    default: break;
  }
}

}  // namespace

Value Evaluator::draw(const model::Expr& expr, const Frame& frame, std::optional<Value> flat, Values operands) {
  const model::Site& site = model[expr.site()];
  DrawKey key{stream_key(out.read(runtime::seed_slot, Type::I64), out.integer(std::bit_cast<int64_t>(site.stream))),
              flat.value_or(frame.position.value_or(out.integer(0))), out.integer(0)};
  if (frame.element) key.element = flat ? frame.element->key + (*flat + 1) * position_spread : frame.element->key;
  if (site.renewal != Renewal::Never) {
    const auto execution = executions_.find(expr.site());
    key.occasion = execution != executions_.end() ? execution->second : out.step();
    if (const auto copy = frame.element && frame.element->copy ? frame.element->copy : current_copy)
      key.element = key.element + *copy * copy_spread;
  }
  const auto key_by = [&](Value pass) { key.element = key.element * position_spread + pass * pass_spread; };
  // See `plan/keyed_draws.h`.
  const auto first_pass = operands.end() - static_cast<ptrdiff_t>(expr.number);
  std::for_each(first_pass, operands.end(), key_by);
  operands.erase(first_pass, operands.end());
  if (site.renewal == Renewal::EachExecution && frame.element && frame.element->registers != nullptr)
    for (const Value passes : loop_passes) key_by(out.get(passes));

  const size_t count = operands.size() - (site.bounded ? 2 : 0);
  const Value a = operands[0];
  const Value b = operands[count - 1];
  const auto is_constant = [&](model::ExprId part) {
    return model[part].op == model::Op::Constant && model[part].number > 0;
  };
  const bool is_plainly_valid = site.distribution == Distribution::Normal
                                    ? is_constant(expr.operands[1])
                                    : site.distribution == Distribution::Exponential && is_constant(expr.operands[0]);
  if (!is_plainly_valid) check_parameters(out, site, a, b);
  if (!site.bounded) return sample(site.distribution, key, a, b);

  const Value low = operands[count];
  const Value high = operands[count + 1];
  const Value result = out.local(out.constant(expr.type == model::Type::Real ? a.type() : value_type(expr.type), 0));
  const Value attempts = out.local(out.integer(0));
  loop([&] {
    const Value attempt = out.get(attempts);
    out.require(attempt < kernel::most_attempts, site.span, "bad-distribution",
                fmt::format("none of {} draws fell between `low` and `high`", kernel::most_attempts));
    const Value candidate = sample(site.distribution, retry(key, attempt), a, b);
    out.set(result, candidate);
    out.set(attempts, attempt + 1);
    out.leave_if((out.as(candidate, low.type()) >= low) & (out.as(candidate, low.type()) <= high));
  });
  return out.get(result);
}

}  // namespace nnm::lower
