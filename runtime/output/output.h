// What a file of results holds.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace nnm::runtime {

enum class Format : uint8_t { Csv, Sonata };

struct Output {
  enum class Kind : uint8_t { Spikes, Values, Array };

  Kind kind = Kind::Array;
  std::string name;
  std::string file;   ///< Within the output folder.
  std::string group;  ///< Within that file, if it is HDF5.
  std::string unit;
  std::vector<int64_t> shape;  ///< Of an array or a sample. For spikes, that of the whole population.
  /// The neurons that a sample's values belong to, or whose spikes are kept if not all are.
  std::optional<std::vector<int64_t>> neurons;
  int64_t first_step = 0, last_step = 0, interval = 1;
  int64_t count = 0;  ///< Of spikes or samples.
};

}  // namespace nnm::runtime
