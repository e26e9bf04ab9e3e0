// The generator against Random123, and each draw against its distribution. Every check has a control that fails it.
#include "compiler/kernel/random.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>
#include <random>

#if __has_include(<Random123/philox.h>)
#include <Random123/philox.h>
#endif

#include "compiler/kernel/random_bits.h"
#include "runtime/support/random.h"
#include "tests/unit/maths/harness.h"

namespace nnm::kernel {
namespace {

using Sample = std::vector<double>;
using Draw = std::function<Value(const DrawKey&)>;
using Cumulative = std::function<double(double)>;

constexpr size_t sample_size = 200000;

DrawKey key_for(Value element, int64_t occasion = 5, int64_t stream = 2, int64_t seed = 1) {
  Builder& builder = *element.builder;
  return {stream_key(builder.integer(seed), builder.integer(stream)), element, builder.integer(occasion)};
}

Sample sample(const Draw& draw, size_t size = sample_size) {
  return tabulate<double>(size, [&](Value index) { return index.builder->convert(draw(key_for(index)), Type::F64); });
}

/// Kolmogorov's test at 2,000 of the values drawn, which also suits whole numbers. It rejects 1 true sample in 10,000.
bool follows(Sample values, const Cumulative& cumulative) {
  std::ranges::sort(values);
  const auto size = double(values.size());
  for (size_t i = 0; i < values.size(); i += values.size() / 2000) {
    const double share = double(std::ranges::upper_bound(values, values[i]) - values.begin()) / size;
    if (!(std::abs(share - cumulative(values[i])) < 2.23 / std::sqrt(size))) return false;
  }
  return true;
}

/// Whether the mean and the variance are within four standard errors.
bool has_moments(const Sample& values, double mean, double variance) {
  const auto size = double(values.size());
  const auto moment = [&](int order) {
    double sum = 0;
    for (const double value : values) sum += std::pow((value - mean) / std::sqrt(variance), order);
    return sum / size;
  };
  return std::abs(moment(1)) < 4 / std::sqrt(size) && std::abs(moment(2) - 1) < 4 * std::sqrt((moment(4) - 1) / size);
}

double normal_cumulative(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

class Draws : public testing::TestWithParam<Type> {
 protected:
  static Value real(const DrawKey& key, double number) { return key.element.builder->constant(GetParam(), number); }

  static Sample sample_of(Value (*draw)(const DrawKey&, Value), double parameter, size_t size = sample_size) {
    return sample([&](const DrawKey& key) { return draw(key, real(key, parameter)); }, size);
  }

  static Sample sample_of(Value (*draw)(const DrawKey&, Value, Value), double first, double second,
                          size_t size = sample_size) {
    return sample([&](const DrawKey& key) { return draw(key, real(key, first), real(key, second)); }, size);
  }
};

INSTANTIATE_TEST_SUITE_P(Precisions, Draws, testing::Values(Type::F32, Type::F64));

TEST(Generator, IsPhilox) {
  std::mt19937_64 random(1);
  std::array<std::vector<int64_t>, 3> keys;
  for (auto& part : keys) {
    part = {0, -1};
    std::generate_n(std::back_inserter(part), 100, std::ref(random));
  }
  const auto bits = [&](Value index) {
    return random_bits({element_of(keys[0], index), element_of(keys[1], index), element_of(keys[2], index)});
  };
  const auto first = tabulate<uint64_t>(keys[0].size(), [&](Value index) { return bits(index).first; });
  const auto second = tabulate<uint64_t>(keys[0].size(), [&](Value index) { return bits(index).second; });
  EXPECT_EQ(first[0], 0x0D893F645F6FB709);  // The published answer for a key and counter of zeros.
#ifdef PHILOX_W64_0
  for (size_t i = 0; i < first.size(); ++i) {
    const auto low = [&](int part) { return uint32_t(keys[part][i]); };
    const auto high = [&](int part) { return uint32_t(keys[part][i] >> 32); };
    const auto words = r123::Philox4x32_R<7>()({{low(1), high(1), low(2), high(2)}}, {{low(0), high(0)}});
    EXPECT_EQ(first[i], words[0] | uint64_t{words[1]} << 32);
    EXPECT_EQ(second[i], words[2] | uint64_t{words[3]} << 32);

    const uint64_t a = keys[0][i], b = keys[1][i], c = keys[2][i];
    EXPECT_TRUE(std::ranges::equal(runtime::random_block({a, ~b}, runtime::Purpose::Counts, b, c, ~a),
                                   r123::Philox4x64_R<7>()({{b, c, ~a, 3}}, {{a, ~b}}).v));
  }
#else
  GTEST_SKIP() << "the comparison with Random123 needs its headers";
#endif
}

TEST(Generator, ExtremeBitsStayInRange) {
  const std::vector<int64_t> extremes{0, -1};
  const auto at_extremes = [&](const std::function<Value(Value)>& function) {
    return tabulate<double>(
        2, [&](Value index) { return index.builder->convert(function(element_of(extremes, index)), Type::F64); });
  };
  EXPECT_EQ(at_extremes(unit_interval), (Sample{0, 1 - 0x1p-52}));
  EXPECT_EQ(at_extremes(open_unit_interval), (Sample{0x1p-53, 1 - 0x1p-53}));
  for (const Type type : {Type::F32, Type::F64}) {
    const Sample normals = at_extremes([&](Value bits) { return standard_normal({bits, bits}, type); });
    EXPECT_NEAR(normals[0], -std::sqrt(106 * std::numbers::ln2), 1e-5);
    EXPECT_NEAR(normals[1], 0, 1e-7);
  }
}

TEST_P(Draws, Uniform) {
  const auto cumulative = [](double x) { return (x + 1) / 4; };
  EXPECT_TRUE(follows(sample_of(draw_uniform, -1, 3), cumulative));
  EXPECT_FALSE(follows(sample_of(draw_uniform, -1, 3.05), cumulative));
}

TEST_P(Draws, UniformNeverReachesItsUpperBound) {
  const double low = GetParam() == Type::F32 ? 0x1p23 : 0x1p52;
  EXPECT_EQ(std::ranges::max(sample_of(draw_uniform, low, low + 2, 1000)), low + 1);
}

TEST_P(Draws, Normal) {
  const auto cumulative = [](double x) { return normal_cumulative((x - 3) / 2); };
  const Sample values = sample_of(draw_normal, 3, 2, 1000000);
  const Sample control = sample_of(draw_normal, 3, 2.04, 1000000);
  EXPECT_TRUE(follows(values, cumulative));
  EXPECT_FALSE(follows(control, cumulative));
  EXPECT_TRUE(has_moments(values, 3, 4));
  EXPECT_FALSE(has_moments(control, 3, 4));
  const double beyond_four_sd = 2e6 * normal_cumulative(-4);
  EXPECT_NEAR(std::ranges::count_if(values, [](double x) { return std::abs(x - 3) > 8; }), beyond_four_sd,
              4 * std::sqrt(beyond_four_sd));
}

TEST_P(Draws, Exponential) {
  const auto cumulative = [](double x) { return -std::expm1(-x / 3); };
  EXPECT_TRUE(follows(sample_of(draw_exponential, 3), cumulative));
  EXPECT_FALSE(follows(sample_of(draw_exponential, 3.1), cumulative));
}

TEST_P(Draws, Bernoulli) {
  EXPECT_TRUE(has_moments(sample_of(draw_bernoulli, 0.3), 0.3, 0.21));
  EXPECT_FALSE(has_moments(sample_of(draw_bernoulli, 0.31), 0.3, 0.21));
  EXPECT_EQ(std::ranges::max(sample_of(draw_bernoulli, 0)), 0);
  EXPECT_EQ(std::ranges::min(sample_of(draw_bernoulli, 1)), 1);
}

TEST_P(Draws, Gamma) {
  for (const double shape : {0.125, 0.75, 1.0, 2.5, 1000.0}) {
    const auto cumulative = [&](double x) { return boost::math::gamma_p(shape, x / 2); };
    const Sample values = sample_of(draw_gamma, shape, 2);
    const Sample control = sample_of(draw_gamma, shape + 0.05 * std::sqrt(shape), 2);
    EXPECT_TRUE(follows(values, cumulative)) << shape;
    EXPECT_FALSE(follows(control, cumulative)) << shape;
    EXPECT_TRUE(has_moments(values, 2 * shape, 4 * shape)) << shape;
    EXPECT_FALSE(has_moments(control, 2 * shape, 4 * shape)) << shape;
  }
}

TEST_P(Draws, Poisson) {
  EXPECT_EQ(std::ranges::max(sample_of(draw_poisson, 0)), 0);
  for (const double mean : {0.0625, 2.0, 9.875, 10.0, 37.5, 1e4}) {
    const auto cumulative = [&](double count) { return boost::math::gamma_q(count + 1, mean); };
    const Sample values = sample_of(draw_poisson, mean);
    const Sample control = sample_of(draw_poisson, mean + 0.05 * std::sqrt(mean));
    EXPECT_TRUE(follows(values, cumulative)) << mean;
    EXPECT_FALSE(follows(control, cumulative)) << mean;
    EXPECT_TRUE(has_moments(values, mean, mean)) << mean;
    EXPECT_FALSE(has_moments(control, mean, mean)) << mean;
  }
}

TEST_P(Draws, InvalidParametersEndInBoundedTime) {
  for (const double parameter : {-1.0, -HUGE_VAL, std::nan("")}) {
    EXPECT_EQ(sample_of(draw_poisson, parameter, 10), Sample(10, 0));
  }
  EXPECT_FALSE(std::isfinite(sample_of(draw_poisson, HUGE_VAL, 10)[0]));
  EXPECT_FALSE(std::isfinite(sample_of(draw_gamma, std::nan(""), 1, 10)[0]));
}

TEST(HugeParameters, TendToTheNormalDistribution) {
  constexpr double mean = 1e15;
  const auto cumulative = [](double x) { return normal_cumulative((x - mean) / std::sqrt(mean)); };
  for (const double shift : {0.0, 1e6}) {
    const auto real = [](const DrawKey& key, double x) { return key.element.builder->constant(Type::F64, x); };
    const auto poisson = [&](const DrawKey& key) { return draw_poisson(key, real(key, mean + shift)); };
    const auto gamma = [&](const DrawKey& key) { return draw_gamma(key, real(key, mean + shift), real(key, 1)); };
    EXPECT_EQ(follows(sample(poisson), cumulative), shift == 0);
    EXPECT_EQ(follows(sample(gamma), cumulative), shift == 0);
  }
}

TEST(Integers, AreUniformOverAnySpan) {
  const auto integers = [](int64_t low, int64_t high) {
    return sample([&](const DrawKey& key) {
      return draw_integer(key, key.element.builder->integer(low), key.element.builder->integer(high));
    });
  };
  const auto small_cumulative = [](double x) { return (x + 4) / 10; };
  EXPECT_TRUE(follows(integers(-3, 7), small_cumulative));
  EXPECT_FALSE(follows(integers(-3, 8), small_cumulative));
  EXPECT_EQ(std::ranges::minmax(integers(-3, 7)).max, 6);
  EXPECT_TRUE(follows(integers(INT64_MIN, INT64_MAX / 2), [](double x) { return (x + 0x1p63) / 0x3p62; }));
}

/// For two samples of one distribution.
bool are_uncorrelated(const Sample& a, const Sample& b, double mean, double variance) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += (a[i] - mean) * (b[i] - mean) / variance;
  return std::abs(sum) < 4 * std::sqrt(double(a.size()));
}

TEST(Keys, EveryPartGivesIndependentDraws) {
  using Keys = std::function<DrawKey(Value)>;
  const auto retried = [](int64_t attempt) -> Keys {
    return [=](Value index) { return retry(key_for(index), index.builder->integer(attempt)); };
  };
  const std::vector<Keys> others{
      [](Value index) { return key_for(index + 1); },
      [](Value index) { return key_for(index ^ INT64_MIN); },
      [](Value index) { return key_for(index, 6); },
      [](Value index) { return key_for(index, 5 + (int64_t{1} << 47)); },
      [](Value index) { return key_for(index, 5, 3); },
      [](Value index) { return key_for(index, 5, 2, 2); },
      [](Value index) { return key_for(index, 5, 1, 2); },
      retried(1),
      retried(most_attempts - 1),
  };
  // Both have mean and variance 12. The second rejects often, so that its later candidates count too.
  const std::vector<std::function<Value(const DrawKey&, Value)>> draws{
      [](const DrawKey& key, Value mean) { return draw_normal(key, mean, sqrt(mean)); }, draw_poisson};
  for (const auto& draw : draws) {
    const auto drawn = [&](const Keys& keys) {
      return tabulate<double>(sample_size,
                              [&](Value index) { return draw(keys(index), index.builder->constant(Type::F64, 12)); });
    };
    const Sample first = drawn([](Value index) { return key_for(index); });
    for (size_t k = 0; k < others.size(); ++k) EXPECT_TRUE(are_uncorrelated(first, drawn(others[k]), 12, 12)) << k;
    EXPECT_EQ(first, drawn(retried(0)));
    EXPECT_FALSE(are_uncorrelated(first, first, 12, 12));
  }
}

}  // namespace
}  // namespace nnm::kernel
