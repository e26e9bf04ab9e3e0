// Values as people read them, for `print`, `assert`, `report` and messages.
#pragma once
#include <string>

#include "runtime/machine.h"

namespace nnm::runtime {

/// Six significant digits and the unit.
std::string show_real(double value, const Unit& unit = {});
/// With commas between the thousands.
std::string show_count(int64_t count);

std::string show_text(const Machine& machine, const Text& text);
Result make_result(const Machine& machine, std::string name, const Operand& operand);

}  // namespace nnm::runtime
