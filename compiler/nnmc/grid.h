// The points that the `--sweep` options ask for.
#pragma once
#include "compiler/nnmc/command.h"

namespace nnm::cli {

/// Every combination of the axes' values. Points count from 0, and the last axis changes fastest.
class Grid {
 public:
  static constexpr size_t most_points = 100'000;

  struct Axis {
    bool is_seed() const { return name == "seed"; }

    std::string name;
    std::vector<std::string> values;  ///< As `--set` or `--seed` takes them.
    size_t stride = 1;
  };

  /// Throws `Error`.
  explicit Grid(const Command& command);

  size_t size() const { return size_; }
  const std::vector<Axis>& axes() const { return axes_; }
  static const std::string& value(const Axis& axis, size_t point) {
    return axis.values[point / axis.stride % axis.values.size()];
  }

  /// Less the seed.
  std::vector<Setting> settings(size_t point) const;
  std::optional<uint64_t> seed(size_t point) const;
  /// `name=value` for each axis.
  std::vector<std::string> describe(size_t point) const;
  /// Its number, with as many digits as the last has.
  std::string folder(size_t point) const;

 private:
  std::vector<Axis> axes_;
  size_t size_ = 1;
  std::optional<uint64_t> fixed_seed_;
};

}  // namespace nnm::cli
