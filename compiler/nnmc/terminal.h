#pragma once
#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>

namespace nnm::cli {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// A failure shows in the stream's error flag.
void write_text(std::FILE* stream, std::string_view text);
/// Whether standard error is one.
bool is_terminal();
bool wants_colour();
/// To three digits, in a unit that suits it.
std::string show_seconds(double seconds);
/// As in `1 spike` and `1,000 spikes`.
std::string counted(int64_t count, std::string_view noun);

/// One line on standard error, if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(bool is_wanted);
  void show(std::string_view place, double fraction);
  /// Makes way for other text.
  void clear();

 private:
  bool is_enabled_;
  bool is_visible_ = false;
  Stopwatch since_first_;
  double first_fraction_ = 0;
  double last_fraction_ = 1;
};

}  // namespace nnm::cli
