#include "compiler/nnmc/grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <cmath>

#include "compiler/embed/model.h"
#include "runtime/output/text.h"
#include "runtime/support/host.h"

namespace nnm::cli {
namespace {

constexpr const char* forms =
    "write `tau=5ms,10ms`, `n=0..10`, `tau=range(5ms, 20ms, 5ms)` or `tau=linspace(5ms, 20ms, 4)`";

Error bad_sweep(std::string_view option, std::string_view fault, std::string advice = forms) {
  return make_error(NNM_USAGE_ERROR, "bad-sweep", fmt::format("in `--sweep {}`: {}", option, fault), std::move(advice));
}

Error too_many_points() {
  return make_error(NNM_USAGE_ERROR, "too-many-points",
                    fmt::format("a sweep can have at most {} points", runtime::show_count(Grid::most_points)),
                    "take larger steps, or give a population a neuron for each value");
}

std::string name_of(const std::string& setting) { return boost::trim_copy(setting.substr(0, setting.find('='))); }

/// Splits at the commas that are in no bracket and no quotes.
std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> items(1);
  int depth = 0;
  bool is_quoted = false;
  for (const char letter : list) {
    if (letter == '"') is_quoted = !is_quoted;
    if (!is_quoted && (letter == '(' || letter == '[')) ++depth;
    if (!is_quoted && (letter == ')' || letter == ']')) --depth;
    if (letter == ',' && depth <= 0 && !is_quoted)
      items.emplace_back();
    else
      items.back() += letter;
  }
  for (std::string& item : items) boost::trim(item);
  return items;
}

/// The array that an item stands for, if it is not one value.
std::optional<std::string> as_range(const std::string& item) {
  if (item.find_first_of("([\"") == 0) return std::nullopt;
  if (item.find("range(") != std::string::npos || item.find("linspace(") != std::string::npos) return item;
  const size_t dots = item.find("..");
  if (dots == std::string::npos || item.find_first_of("-0123456789") != 0) return std::nullopt;
  return fmt::format("range({}, {})", item.substr(0, dots), item.substr(dots + 2));
}

/// The compiler works a range out, so that it means what it does in a model. A built program has only the interpreter.
Result evaluate(const std::string& option, const std::string& range) {
  // Far past the limit, a range is refused before it is made.
  const runtime::MemoryCap cap(Grid::most_points * sizeof(double));
  try {
    embed::Recipe recipe{"--sweep", fmt::format("let values = {}\nif size(values) <= {} {{ report points = values }}\n",
                                                range, Grid::most_points)};
    recipe.options.execution = codegen::Execution::Interpret;
    Simulation simulation{Model(embed::make_model(std::move(recipe)))};
    simulation.execute();
    if (const Summary summary = simulation.summary(); !summary.reports.empty()) return summary.reports[0];
  } catch (...) {
    const Error::Diagnostic error = current_error().diagnostics.front();
    if (error.kind != "out-of-memory") throw bad_sweep(option, error.message);
  }
  throw too_many_points();
}

/// Drops the rounding error of even steps, so that the fourth from 0 in steps of 0.1 is 0.3.
std::string tidy_number(std::span<const double> values, size_t place) {
  constexpr double share_of_step = 1e-10;
  const double value = values[place];
  const double neighbour = values.size() == 1 ? value : values[place > 0 ? place - 1 : 1];
  const double tolerance = share_of_step * std::abs(value - neighbour);
  if (std::abs(value) <= tolerance) return "0";
  const std::string digits = fmt::format("{:.9g}", value);
  double rounded = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), rounded);
  return std::abs(rounded - value) <= tolerance ? digits : fmt::to_string(value);
}

void add_range(std::vector<std::string>& values, const std::string& option, const std::string& range) {
  const Result result = evaluate(option, range);
  if (result.shape.size() != 1 || result.type == NNM_BOOL) throw bad_sweep(option, "a range must be a list of numbers");
  if (result.values.empty()) throw bad_sweep(option, "the range is empty", "a range leaves out its end");
  if (!std::ranges::all_of(result.values, [](double value) { return std::isfinite(value); }))
    throw bad_sweep(option, "the range has values that are not finite");
  // `1/ms` follows a number as `/ms`.
  const std::string unit = result.unit.starts_with("1/") ? result.unit.substr(1) : result.unit;
  for (size_t place = 0; place < result.values.size(); ++place)
    values.push_back(
        (result.type == NNM_INT ? fmt::to_string(result.integers[place]) : tidy_number(result.values, place)) +
        (unit.empty() ? "" : " ") + unit);
}

Grid::Axis read_axis(const std::string& option) {
  Grid::Axis axis{name_of(option)};
  const size_t sign = option.find('=');
  if (sign == std::string::npos || axis.name.empty()) throw bad_sweep(option, "a sweep needs a name and values");
  for (const std::string& item : split_list(std::string_view(option).substr(sign + 1))) {
    if (item.empty()) throw bad_sweep(option, "a value is missing");
    if (const auto range = as_range(item))
      add_range(axis.values, option, *range);
    else
      axis.values.push_back(item);
    if (axis.values.size() > Grid::most_points) throw too_many_points();
  }
  for (const std::string& value : axis.values)
    if (axis.is_seed() && !read_count(value, 0, INT64_MAX))
      throw bad_sweep(option, fmt::format("a seed is a whole number from 0 to {}, not `{}`", INT64_MAX, value), "");
  return axis;
}

}  // namespace

Grid::Grid(const Command& command) : fixed_seed_(command.seed) {
  for (const std::string& option : command.sweeps) {
    Axis axis = read_axis(option);
    if (std::ranges::count(axes_, axis.name, &Axis::name) > 0)
      throw bad_sweep(option, fmt::format("`{}` is swept twice", axis.name), "put all its values in one list");
    if (std::ranges::count(command.settings, axis.name, name_of) > 0 || (axis.is_seed() && command.seed))
      throw bad_sweep(option, fmt::format("`{}` is also given by `{}`", axis.name, axis.is_seed() ? "--seed" : "--set"),
                      "leave one of them out");
    size_ *= axis.values.size();
    if (size_ > most_points) throw too_many_points();
    for (Axis& earlier : axes_) earlier.stride *= axis.values.size();
    axes_.push_back(std::move(axis));
  }
}

std::vector<Setting> Grid::settings(size_t point) const {
  std::vector<Setting> settings;
  for (const Axis& axis : axes_)
    if (!axis.is_seed()) settings.push_back({axis.name, value(axis, point)});
  return settings;
}

std::optional<uint64_t> Grid::seed(size_t point) const {
  const auto axis = std::ranges::find_if(axes_, &Axis::is_seed);
  if (axis == axes_.end()) return fixed_seed_;
  return read_count(value(*axis, point), 0, INT64_MAX);
}

std::vector<std::string> Grid::describe(size_t point) const {
  std::vector<std::string> settings;
  for (const Axis& axis : axes_) settings.push_back(axis.name + "=" + value(axis, point));
  return settings;
}

std::string Grid::folder(size_t point) const { return fmt::format("{:0{}}", point, fmt::to_string(size_ - 1).size()); }

}  // namespace nnm::cli
