#include "compiler/nnmc/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "runtime/output/text.h"

namespace nnm::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

}  // namespace

bool is_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

void write_text(std::FILE* stream, std::string_view text) {
  if (stream == stderr) std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stream);
}

bool wants_colour() { return is_terminal() && std::getenv("NO_COLOR") == nullptr; }

std::string show_seconds(double seconds) {
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1000);
  if (seconds < 600) return fmt::format("{:.3g} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", runtime::show_count(count), noun, count == 1 ? "" : "s");
}

ProgressBar::ProgressBar(bool is_wanted) : is_enabled_(is_wanted && is_terminal()) {}

void ProgressBar::show(std::string_view place, double fraction) {
  if (!is_enabled_) return;
  // A fraction that falls belongs to another `run`.
  if (fraction <= last_fraction_) {
    since_first_ = {};
    first_fraction_ = fraction;
  }
  last_fraction_ = fraction;
  constexpr int width = 30;
  const int done = std::clamp(static_cast<int>(fraction * width), 0, width);
  std::string line =
      fmt::format("{}[{:=<{}}{:<{}}] {:3.0f}%  {}", erase_line, "", done, "", width - done, fraction * 100, place);
  // A bar says nothing about a loop of short runs.
  if (fraction == first_fraction_) line = fmt::format("{}{}", erase_line, place);
  if (fraction > first_fraction_)
    line += fmt::format(", {} left", show_seconds(std::max(1.0, std::round(since_first_.seconds() * (1 - fraction) /
                                                                           (fraction - first_fraction_)))));
  write_text(stderr, line);
  is_visible_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(is_visible_, false)) write_text(stderr, erase_line);
}

}  // namespace nnm::cli
