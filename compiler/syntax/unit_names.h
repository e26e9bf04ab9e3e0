#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nnm::syntax {

/// `mV` is the base `V` times ten to the -3. `Ω` has the base `ohm`.
struct UnitName {
  std::string_view base;
  int power_of_ten = 0;
};

std::optional<UnitName> parse_unit_name(std::string_view name);

/// Every unit in its ASCII spelling, for suggestions.
const std::vector<std::string>& unit_names();

}  // namespace nnm::syntax
