// The generator, and the draws that need only one call of it.
#include "compiler/kernel/random.h"

#include <array>

#include "compiler/kernel/maths_coefficients.h"
#include "compiler/kernel/maths_tools.h"
#include "compiler/kernel/random_bits.h"

namespace nnm::kernel {
namespace {

constexpr int64_t low_half = 0xFFFFFFFF;
/// The fewest that pass BigCrush (Salmon et al. 2011).
constexpr int64_t rounds = 7;
constexpr int occasion_bits = 48;
static_assert(most_attempts == int64_t{1} << (64 - occasion_bits));

Value multiply_low(Value a, Term b) { return a.builder->apply(Op::MultiplyLow, {a, b.like(a)}); }

Value join_halves(Value low, Value high) {
  const Value shifted = high << 32;
  return (low & low_half) | shifted;
}

/// The high 64 bits of an unsigned product.
Value multiply_high(Value a, Value b) {
  const Value a_high = a >> 32;
  const Value b_high = b >> 32;
  const Value carry = multiply_low(a, b) >> 32;
  const Value first_cross = multiply_low(a_high, b) + carry;
  const Value first_low = first_cross & low_half;
  const Value second_cross = multiply_low(a, b_high) + first_low;
  const Value first_high = first_cross >> 32;
  const Value second_high = second_cross >> 32;
  return multiply_low(a_high, b_high) + first_high + second_high;
}

/// In [1, 2). AVX2 cannot convert 64-bit integers, so the bits become the fraction of a float.
Value one_to_two(Value bits) { return from_bits((bits >> 12) | int64_t{0x3FF0000000000000}); }

/// Narrowing last keeps the far tail in F32.
Value log_of_uniform(Value bits, Type type) { return log_of_ordinary(as_type(open_unit_interval(bits), type)); }

}  // namespace

RandomBits random_bits(const DrawKey& key) {
  // Each 32-bit word lives in the low half of an I64. Products ignore the high half, so it is never cleared.
  std::array words{key.element, key.element >> 32, key.occasion, key.occasion >> 32};
  const std::array key_words{key.stream, key.stream >> 32};
  for (int64_t round = 0; round < rounds; ++round) {
    const Value first = multiply_low(words[0], int64_t{0xD2511F53});
    const Value second = multiply_low(words[2], int64_t{0xCD9E8D57});
    // The key is mixed in beside the products, not after them, which shortens the critical path.
    const Value first_mask = words[1] ^ (key_words[0] + round * 0x9E3779B9);
    const Value second_mask = words[3] ^ (key_words[1] + round * 0xBB67AE85);
    words = {(second >> 32) ^ first_mask, second, (first >> 32) ^ second_mask, first};
  }
  return {join_halves(words[0], words[1]), join_halves(words[2], words[3])};
}

Value unit_interval(Value bits) { return one_to_two(bits) - 1; }

Value open_unit_interval(Value bits) { return one_to_two(bits) - (1 - 0x1p-53); }

Value standard_normal(const RandomBits& bits, Type type) {
  // Box and Muller's transform. The sine of half a turn takes each value as often as that of a whole one.
  const Value radius = sqrt(log_of_uniform(bits.first, type) * -2);
  const Value half_turns = as_type(one_to_two(bits.second) - 1.5, type);
  const Value series = polynomial(half_turns * half_turns, half_turn_fit);
  return radius * (half_turns * series);
}

Value stream_key(Value seed, Value stream) { return random_bits({seed, stream, seed.builder->integer(0)}).first; }

DrawKey retry(const DrawKey& key, Value attempt) {
  return {key.stream, key.element, key.occasion ^ (attempt << occasion_bits)};
}

Value draw_uniform(const DrawKey& key, Value low, Value high) {
  const Value fraction = as_type(unit_interval(random_bits(key).first), low.type());
  const Value value = multiply_add(fraction, high - low, low);
  return select(value < high, value, low);  // Rounding can reach `high`.
}

Value draw_normal(const DrawKey& key, Value mean, Value sd) {
  return multiply_add(standard_normal(random_bits(key), mean.type()), sd, mean);
}

Value draw_exponential(const DrawKey& key, Value mean) {
  return abs(log_of_uniform(random_bits(key).first, mean.type())) * mean;
}

Value draw_bernoulli(const DrawKey& key, Value probability) {
  const Value threshold = as_type(probability, Type::F64);
  return unit_interval(random_bits(key).first) < threshold;
}

Value draw_integer(const DrawKey& key, Value low, Value high) {
  // The span times a fraction of 128 bits, which leaves no bias even for spans near 2^64.
  const RandomBits bits = random_bits(key);
  const Value span = high - low;
  const Value middle = bits.first * span;
  const Value sum = middle + multiply_high(bits.second, span);
  const Value ordered_middle = middle ^ INT64_MIN;
  const Value carry = as_type((sum ^ INT64_MIN) < ordered_middle, Type::I64);
  return low + multiply_high(bits.first, span) + carry;
}

}  // namespace nnm::kernel
