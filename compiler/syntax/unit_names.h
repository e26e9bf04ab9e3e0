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

/// "did you mean `ms`?" for a misspelt unit or another tool's name for one, such as `msec`; or nothing.
std::string suggest_unit(std::string_view name);

}  // namespace nnm::syntax
