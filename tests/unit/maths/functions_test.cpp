// The elementary functions against the C library in long double.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "compiler/kernel/maths.h"
#include "tests/unit/maths/harness.h"

namespace nnm::kernel {
namespace {

using Exact = long double;
using Unary = Value (*)(Value);
using Binary = Value (*)(Value, Value);

template <class Real>
class Functions : public testing::Test {
 protected:
  using Limits = std::numeric_limits<Real>;
  using Reals = std::vector<Real>;
  static constexpr int samples = 20000;
  static constexpr bool single = std::is_same_v<Real, float>;

  Reals evenly(double low, double high) {
    Reals values(samples);
    for (Real& value : values) value = Real(std::uniform_real_distribution(low, high)(random_));
    return values;
  }

  /// Of both signs, with magnitudes spread evenly over their exponents.
  Reals by_magnitude(double least, double greatest) {
    Reals values = evenly(0, 1);
    for (Real& value : values) {
      value = Real(least * std::pow(Exact(greatest) / least, value) * (random_() % 2 ? 1 : -1));
    }
    return values;
  }

  static Reals special_values() {
    Reals values{Limits::quiet_NaN()};
    for (const double value : {0.0, 0.5, 1.0, 2.0, 2.5, 3.0, 1e-30, 1e4, double(Limits::infinity())}) {
      values.insert(values.end(), {Real(value), Real(-value)});
    }
    return values;
  }

  /// Special values, and samples both of the busy range and of every magnitude.
  Reals arguments(double low, double high, double greatest = Limits::max()) {
    Reals values = special_values();
    for (const Reals& more : {evenly(low, high), evenly(-2, 2), by_magnitude(Limits::min() * 8, greatest)}) {
      values.insert(values.end(), more.begin(), more.end());
    }
    return values;
  }

  /// Infinite for a wrong special value, or a wrong sign of zero.
  static double error_in_ulps(Real got, Exact exact) {
    const auto rounded = Real(exact);
    if (std::isnan(got) || std::isnan(rounded)) return std::isnan(got) == std::isnan(rounded) ? 0 : HUGE_VAL;
    if (std::signbit(got) != std::signbit(rounded)) return HUGE_VAL;
    if (exact == 0 || std::isinf(rounded)) return got == rounded ? 0 : HUGE_VAL;
    if (std::abs(exact) < 2 * Limits::min()) return std::abs(got) < 2 * Limits::min() ? 0 : HUGE_VAL;
    return double(std::ldexp(std::abs(got - exact), Limits::digits - 1 - std::ilogb(exact)));
  }

  static void expect_close(const char* name, double ulps, const Reals& got, const Reals& a, const Reals& b,
                           const std::function<Exact(Exact, Exact)>& exact) {
    std::vector<double> errors(got.size());
    for (size_t i = 0; i < got.size(); ++i) errors[i] = error_in_ulps(got[i], exact(a[i], b[i]));
    const auto worst = size_t(std::ranges::max_element(errors) - errors.begin());
    RecordProperty(name, std::to_string(errors[worst]));
    EXPECT_LE(errors[worst], ulps) << name << " gives " << got[worst] << " at " << a[worst] << ", " << b[worst];
  }

  static void expect_close(const char* name, double ulps, Unary function, Exact (*exact)(Exact), const Reals& x) {
    expect_close(name, ulps, evaluate(function, x), x, x, [&](Exact a, Exact) { return exact(a); });
  }

  /// Adds every pair of special values.
  static void expect_close(const char* name, double ulps, Binary function, Exact (*exact)(Exact, Exact), Reals a,
                           Reals b) {
    for (const Real first : special_values()) {
      for (const Real second : special_values()) {
        a.push_back(first);
        b.push_back(second);
      }
    }
    expect_close(name, ulps, evaluate(function, a, b), a, b, exact);
  }

 private:
  std::mt19937_64 random_{1};
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Functions, Precisions);

TYPED_TEST(Functions, Exponentials) {
  const double overflow = std::log(std::numeric_limits<TypeParam>::max());
  for (const auto& x : {this->arguments(-overflow - 1, overflow + 1), this->evenly(overflow - 1, overflow + 2)}) {
    this->expect_close("exp", 1.5, exp, expl, x);
    this->expect_close("expm1", 2.5, expm1, expm1l, x);
  }
  this->expect_close("tanh", 3, tanh, tanhl, this->arguments(-20, 20));
  this->expect_close("erf", 2, erf, erfl, this->arguments(-7, 7));
}

TYPED_TEST(Functions, Exprel) {
  const auto exact = [](Exact x) { return x == 0 ? 1 : x > 1e4 ? x * HUGE_VAL : std::expm1(x) / x; };
  this->expect_close("exprel", 3, exprel, exact, this->arguments(-80, 80, 80));
}

TYPED_TEST(Functions, Logarithms) {
  const auto x = this->arguments(0, 10);
  this->expect_close("log", 2, log, logl, x);
  this->expect_close("log1p", 2, log1p, log1pl, x);
  this->expect_close("log2", 0.51, log2, log2l, x);
  this->expect_close("log10", 0.51, log10, log10l, x);
}

TYPED_TEST(Functions, Trigonometry) {
  auto x = this->arguments(-100, 100, 1e13);
  for (int quarters = 1; quarters < 1000; ++quarters) x.push_back(TypeParam(quarters * std::numbers::pi / 2));
  this->expect_close("sin", 2, sin, sinl, x);
  this->expect_close("cos", 2, cos, cosl, x);
  this->expect_close("tan", 3.5, tan, tanl, x);
  this->expect_close("atan2", 2.5, atan2, atan2l, this->evenly(-2, 2), this->evenly(-2, 2));
  this->expect_close("wide_atan2", 2.5, atan2, atan2l, this->by_magnitude(1e-30, 1e30),
                     this->by_magnitude(1e-30, 1e30));
}

TYPED_TEST(Functions, HugeAnglesStayOnTheCircle) {
  const auto x = this->by_magnitude(1e13, std::numeric_limits<TypeParam>::max());
  const auto sines = evaluate(sin, x);
  const auto cosines = evaluate(cos, x);
  for (size_t i = 0; i < x.size(); ++i) {
    ASSERT_NEAR(std::hypot(sines[i], cosines[i]), 1, 1e-6) << x[i];
    ASSERT_NEAR(sines[i], std::sin(double(x[i])), 1e-6 + std::abs(x[i]) * 0x1p-54) << x[i];
  }
}

TYPED_TEST(Functions, Powers) {
  const double reach = this->single ? 300 : 2500;
  this->expect_close("pow", 1, pow, powl, this->evenly(0, 10), this->evenly(-10, 10));
  this->expect_close("pow_near_one", 1.5, pow, powl, this->evenly(0.7, 1.5), this->evenly(-reach, reach));
  this->expect_close("wide_pow", 1, pow, powl, this->by_magnitude(1e-37, 1e37), this->by_magnitude(1e-10, 1e20));
}

TYPED_TEST(Functions, WholePowersAreExact) {
  std::vector<TypeParam> bases;
  std::vector<TypeParam> exponents;
  std::vector<TypeParam> powers;
  for (int base = -3000; base <= 3000; ++base) {
    Exact power = 1;
    for (int exponent = 0; exponent < 64 && std::abs(power) <= (this->single ? 0x1p24 : 0x1p53); ++exponent) {
      bases.push_back(TypeParam(base));
      exponents.push_back(TypeParam(exponent));
      powers.push_back(TypeParam(power));
      power *= base;
    }
  }
  EXPECT_EQ(evaluate(pow, bases, exponents), powers);
}

TYPED_TEST(Functions, LandmarksAreExact) {
  using Reals = std::vector<TypeParam>;
  EXPECT_EQ(evaluate(exp, Reals{0}), Reals{1});
  EXPECT_EQ(evaluate(cos, Reals{0}), Reals{1});
  EXPECT_EQ(evaluate(tanh, Reals{50}), Reals{1});
  EXPECT_EQ(evaluate(log2, Reals{8, 0.125, 0x1p100}), (Reals{3, -3, 100}));
  EXPECT_EQ(evaluate(log10, Reals{10, 1000, 1e10, 0.001}), (Reals{1, 3, 10, -3}));
  EXPECT_EQ(evaluate(pow, Reals{2, 49, 0.25}, Reals{-3, 0.5, 1.5}), (Reals{0.125, 7, 0.125}));
}

TYPED_TEST(Functions, BernoulliFunctionToleratesARoughExponential) {
  using Limits = std::numeric_limits<TypeParam>;
  auto x = this->by_magnitude(1e-20, 80);
  x.push_back(0);
  for (const int ulps : {-20, 0, 20}) {
    std::vector<TypeParam> exp_x(x.size());
    for (size_t i = 0; i < x.size(); ++i) exp_x[i] = std::exp(x[i]) * (1 + TypeParam(ulps) * Limits::epsilon());
    const auto got = evaluate(bernoulli_function, x, exp_x);
    for (size_t i = 0; i < x.size(); ++i) {
      const Exact exact = x[i] == 0 ? 1 : x[i] / std::expm1(Exact(x[i]));
      ASSERT_NEAR(double(got[i] / exact), 1, this->single ? 1e-5 : 2e-13) << x[i];
    }
  }
  const TypeParam infinite = Limits::infinity();
  EXPECT_EQ(evaluate<TypeParam>(bernoulli_function, {1000, infinite, -1000}, {infinite, infinite, 0}),
            (std::vector<TypeParam>{0, 0, 1000}));
}

TYPED_TEST(Functions, RoundingAndSigns) {
  auto x = this->arguments(-1e7, 1e7);
  x.insert(x.end(), {std::nextafter(TypeParam(0.5), TypeParam(0)), 1.5, 0x1p23 + 1, TypeParam(0x1p52 + 1)});
  this->expect_close("round", 0, round, roundl, x);
  this->expect_close("sign", 0, sign, [](Exact a) { return a > 0 ? 1 : a < 0 ? -1 : a; }, x);
  const auto finite = [](Value a) { return a.builder->convert(is_finite(a), a.type()); };
  this->expect_close("is_finite", 0, finite, [](Exact a) { return Exact(std::isfinite(a)); }, x);
}

Exact floored_remainder(Exact a, Exact b) {
  const Exact truncated = std::fmod(a, b);
  return truncated != 0 && (truncated < 0) != (b < 0) ? truncated + b : truncated + 0;
}

TYPED_TEST(Functions, ModuloIsExactForAnyQuotient) {
  const auto unsigned_zero = [](Value a, Value b) { return modulo(a, b) + 0; };
  const double greatest = std::numeric_limits<TypeParam>::max();
  // Only adding the divisor to a remainder of the other sign rounds, and the reference rounds there twice.
  this->expect_close("modulo", 0.501, unsigned_zero, floored_remainder, this->by_magnitude(1e-20, greatest),
                     this->by_magnitude(1e-20, greatest));
}

template <class Number>
void expect_floored_division() {
  std::vector<Number> dividends;
  std::vector<Number> divisors;
  std::vector<Number> quotients;
  std::vector<Number> remainders;
  for (int divisor = -1000; divisor <= 1000; ++divisor) {
    if (divisor == 0) continue;
    for (const int quotient : {-4000, -7, -1, 0, 1, 3, 4000}) {
      for (const int remainder : {0, divisor / 2, divisor - divisor / std::abs(divisor)}) {
        dividends.push_back(Number(quotient * divisor + remainder));
        divisors.push_back(Number(divisor));
        quotients.push_back(Number(quotient));
        remainders.push_back(Number(remainder));
      }
    }
  }
  EXPECT_EQ(evaluate(floor_divide, dividends, divisors), quotients);
  EXPECT_EQ(evaluate(modulo, dividends, divisors), remainders);
}

TYPED_TEST(Functions, WholeRealsDivideExactly) { expect_floored_division<TypeParam>(); }

TEST(Integers, DivisionIsFloored) { expect_floored_division<int64_t>(); }

TEST(Integers, Extremes) {
  using Integers = std::vector<int64_t>;
  EXPECT_EQ(evaluate(sign, Integers{INT64_MIN, 0, INT64_MAX}), (Integers{-1, 0, 1}));
  const Integers a{INT64_MIN, INT64_MAX, INT64_MIN};
  const Integers b{INT64_MAX, INT64_MIN, 3};
  EXPECT_EQ(evaluate(floor_divide, a, b), (Integers{-2, -1, INT64_MIN / 3 - 1}));
  EXPECT_EQ(evaluate(modulo, a, b), (Integers{INT64_MAX - 1, -1, 1}));
}

}  // namespace
}  // namespace nnm::kernel
