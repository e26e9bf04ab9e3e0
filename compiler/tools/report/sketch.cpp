// The small picture that ends a run on a terminal.
#include "compiler/nnmc/sketch.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/json/value.hpp>
#include <cmath>
#include <deque>

#include "compiler/nnmc/terminal.h"
#include "compiler/tools/report/recorded.h"

namespace nnm::cli {
namespace {

using report::Recorded;

/// A larger file would keep the user waiting.
constexpr uintmax_t most_bytes = 64'000'000;
constexpr int margin = 10;

bool shows_unicode() {
  for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"})
    if (const char* locale = std::getenv(variable); locale != nullptr && *locale != '\0')
      return boost::icontains(locale, "utf");
  return false;
}

/// Dots in Braille characters, which have two across and four down.
class Canvas {
 public:
  static constexpr int most_height = 32;

  explicit Canvas(int height) : height_(height), cells_((height + 3) / 4, std::vector<uint8_t>(columns())) {}

  static int width() { return 2 * columns(); }
  /// From the bottom left.
  void set(int x, int y) {
    constexpr uint8_t bits[2][4] = {{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}};
    const int down = height_ - 1 - y;
    cells_.at(down / 4).at(x / 2) |= bits[x % 2][down % 4];
  }

  std::string text(const std::string& top, const std::string& bottom, double start, double stop,
                   const std::string& time_unit) const {
    const bool is_unicode = shows_unicode();
    std::string text;
    for (const std::vector<uint8_t>& line : cells_) {
      text += fmt::format("{:>{}} |",
                          &line == &cells_.front()  ? top
                          : &line == &cells_.back() ? bottom
                                                    : "",
                          margin - 2);
      for (const uint8_t dots : line) {
        constexpr uint8_t upper = 0x1B;
        if (dots == 0 || !is_unicode)
          text += dots == 0 ? ' ' : (dots & upper) == 0 ? '.' : (dots & ~upper) == 0 ? '\'' : ':';
        else
          text += {'\xE2', static_cast<char>(0xA0 | dots >> 6), static_cast<char>(0x80 | (dots & 0x3F))};
      }
      boost::trim_right(text += ' ');
      text += '\n';
    }
    const std::string first = fmt::format("{:.6g}", start),
                      last = boost::trim_copy(fmt::format("{:.6g} {}", stop, time_unit));
    return text + fmt::format("{:{}}{}{:>{}}\n", "", margin, first, last, columns() - std::ssize(first));
  }

 private:
  static int columns() {
    constexpr int usual = 80;
    static const int count = [] {
      winsize size{};
      const bool is_known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
      return std::clamp((is_known ? size.ws_col : usual) - margin - 1, 24, 90);
    }();
    return count;
  }

  int height_;
  std::vector<std::vector<uint8_t>> cells_;
};

/// Evenly spaced neurons, for as long before the end as leaves the dots apart.
std::string raster(const Recorded& spikes, const std::string& time_unit) {
  const int height = static_cast<int>(std::min<int64_t>(spikes.width, Canvas::most_height));
  const int64_t stride = spikes.width / height;
  const size_t most_dots = height * Canvas::width() / 8;
  std::deque<std::pair<int64_t, int>> dots;
  int64_t first = 0;
  spikes.read_spikes([&](int64_t step, int64_t row) {
    if (row % stride != 0 || row / stride >= height) return;
    dots.emplace_back(step, row / stride);
    if (dots.size() <= most_dots || step - dots.front().first < Canvas::width()) return;
    first = dots.front().first + 1;
    dots.pop_front();
  });
  Canvas canvas(height);
  for (const auto& [step, y] : dots)
    if (step >= first) canvas.set(static_cast<int>((step - first) * Canvas::width() / (spikes.steps + 1 - first)), y);
  const std::string all = counted(spikes.width, "neuron");
  return fmt::format("{}, {}\n", spikes.name, height < spikes.width ? fmt::format("{} of {}", height, all) : all) +
         canvas.text("", "", spikes.start + static_cast<double>(first) * spikes.interval, spikes.stop, time_unit);
}

/// The first column, as the range that it covers within each dot.
std::string trace(const Recorded& values, const std::string& time_unit) {
  const int width = Canvas::width();
  std::vector<std::pair<double, double>> ranges(width, {INFINITY, -INFINITY});
  double low = INFINITY, high = -INFINITY, previous = NAN;
  int64_t row = 0;
  const auto place = [&](int64_t each) { return std::max<int64_t>(each, 0) * (width - 1) / (values.count - 1); };
  values.read_rows([&](std::span<const double> sample) {
    const int64_t from = place(row - 1), to = place(row++);
    const double value = sample[0], before = std::isfinite(previous) ? previous : value;
    if (!std::isfinite(previous = value)) return;
    low = std::min(low, value), high = std::max(high, value);
    const auto at = [&](int64_t x) {
      return std::lerp(before, value, static_cast<double>(x - from) / static_cast<double>(to - from));
    };
    for (int64_t x = std::min(from + 1, to); x <= to; ++x)
      for (const double end : {from == to ? before : at(x - 1), from == to ? value : at(x)})
        ranges[x] = {std::min(ranges[x].first, end), std::max(ranges[x].second, end)};
  });
  if (!std::isfinite(high - low)) return {};
  Canvas canvas(low == high ? 1 : Canvas::most_height);
  const auto level = [&](double value) {
    return low == high ? 0 : std::lround((value - low) / (high - low) * (Canvas::most_height - 1));
  };
  for (int x = 0; x < width; ++x)
    if (const auto [least, most] = ranges[x]; least <= most)
      for (int64_t y = level(least); y <= level(most); ++y) canvas.set(x, static_cast<int>(y));
  return fmt::format("{}{}{}\n", values.name, values.unit.empty() ? "" : " (" + values.unit + ")",
                     values.width > 1 ? ", the first of " + counted(values.width, "value") : "") +
         canvas.text(fmt::format("{:.3g}", high), fmt::format("{:.3g}", low), values.start,
                     values.start + static_cast<double>(values.count - 1) * values.interval, time_unit);
}

/// A raster says most of a network, and a trace of a few neurons.
int interest(const Recorded& recorded) {
  constexpr int64_t few = 4;
  std::error_code unknown;
  if (recorded.width == 0 || std::filesystem::file_size(recorded.file, unknown) > most_bytes) return 0;
  if (recorded.kind == Recorded::Kind::Spikes && recorded.count > 0) return recorded.width > few ? 3 : 1;
  return recorded.kind == Recorded::Kind::Values && recorded.count > 1 ? 2 : 0;
}

/// As a shell needs it.
std::string shell_word(const std::string& path) {
  const std::string plain = path.starts_with('-') ? "./" + path : path;
  const bool is_word = boost::all(plain, boost::is_alnum() || boost::is_any_of("/._-"));
  return is_word ? plain : "'" + boost::replace_all_copy(plain, "'", "'\\''") + "'";
}

}  // namespace

std::string sketch(const std::filesystem::path& folder, const boost::json::object& outline) try {
  std::vector<Recorded> all;
  for (const boost::json::value& entry : outline.at("outputs").as_array()) all.emplace_back(folder, entry.as_object());
  const auto best = std::ranges::max_element(all, {}, interest);
  if (best == all.end() || interest(*best) == 0) return {};
  return (best->kind == Recorded::Kind::Spikes ? raster : trace)(*best, outline.at("time_unit").as_string().c_str());
} catch (const std::exception&) {
  // The results are whole, and `nnmc report` would say what keeps them from being read.
  return {};
}

std::string report_hint(const std::filesystem::path& folder) {
  return fmt::format("for pictures: nnmc report {}\n", shell_word(folder.string()));
}

}  // namespace nnm::cli
