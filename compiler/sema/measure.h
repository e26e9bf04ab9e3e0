// Dimensions, and the units that values are shown in.
#pragma once
#include <boost/container/flat_map.hpp>
#include <boost/rational.hpp>
#include <optional>
#include <string>
#include <vector>

namespace nnm::sema {

using Exponent = boost::rational<int64_t>;

/// A product of powers. Keys below `base_dimension_count` are SI base dimensions; the rest are unknowns.
using Dimension = boost::container::flat_map<int, Exponent>;
enum BaseDimension : uint8_t { second, metre, kilogram, ampere, kelvin, mole, base_dimension_count };

/// A product of powers of named units, in the order written.
using Spelling = std::vector<std::pair<std::string, Exponent>>;

/// The dimension is checked. The spelling is only a preference, and is ignored if it has another dimension.
struct Measure {
  Dimension dimension;
  Spelling spelling;
};

Dimension multiply(Dimension a, const Dimension& b, Exponent power_of_b);
Measure operator*(const Measure& a, const Measure& b);
Measure operator/(const Measure& a, const Measure& b);
Measure power(const Measure& base, Exponent exponent);

/// `value` as a fraction, if it is a simple one.
std::optional<Exponent> simple_fraction(double value);
/// Whether an exponent is so far from real use that arithmetic on it could overflow.
bool is_extreme(const Measure& measure);

/// Infers the dimensions that nothing states, such as that of the literal `0`, from how they are used.
class DimensionSolver {
 public:
  Measure unknown();
  /// Makes the two equal if they can be.
  bool unify(const Dimension& a, const Dimension& b);
  /// With each solved unknown replaced.
  Dimension resolve(const Dimension& dimension) const;
  /// Likewise, and with the other unknowns taken to be plain numbers.
  Dimension settle(const Dimension& dimension) const;

 private:
  std::vector<std::optional<Dimension>> solutions_;
};

}  // namespace nnm::sema
