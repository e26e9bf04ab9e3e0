// What the names of units mean, and which to show a value in.
#pragma once
#include <span>
#include <string_view>

#include "compiler/sema/measure.h"
#include "runtime/vocabulary.h"

namespace nnm::sema {

inline constexpr std::string_view celsius = "degC";

/// `name` must be a unit.
Measure unit_measure(std::string_view name);
bool is_celsius(const Measure& measure);

/// The SI value of decimal `digits` in a unit. Prefixes shift the exponent, so `0.1 nF` and `100 pF` are equal.
double value_in_si(std::string_view digits, const Spelling& spelling);

/// The unit to show `dimension` in: the first of `preferred` that has that dimension, or else the SI unit.
runtime::Unit display_unit(const Dimension& dimension, std::span<const Spelling> preferred);

/// The spelling of a computed value, shortened where one name says the same: `nS*mV` is `pA`, and `1/ms` is `Hz`.
Spelling shorten(const Spelling& spelling);

}  // namespace nnm::sema
