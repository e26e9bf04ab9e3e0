// The few notions that the compiler's model and the runtime both name.
#pragma once
#include <cstdint>
#include <string>

namespace nnm::runtime {

/// How to show an SI value: it is `(value - offset) / (factor * 10^power_of_ten)` of this unit.
struct Unit {
  std::string name;  ///< Empty for a plain number.
  int power_of_ten = 0;
  double factor = 1;  ///< 60 for `minute`.
  double offset = 0;  ///< 273.15 for `degC`.
};

enum class Rule : uint8_t { All, OneToOne, Probability, Indegree, Outdegree, Total, Pairs };

enum class Reduction : uint8_t { Sum, Mean, Std, Min, Max, Argmin, Argmax, Any, All };

}  // namespace nnm::runtime
