// The rows of an SWC file, checked to make one tree.
#pragma once
#include <array>
#include <vector>

#include "compiler/morphology/shape.h"
#include "runtime/formats/input_file.h"

namespace nnm::morphology {

struct SwcRow {
  int64_t line = 0, id = 0;
  Region region = Region::Other;
  std::array<double, 3> place{};  ///< In metres, as is the radius, which may be 0.
  double radius = 0;
  std::optional<size_t> parent;  ///< An index among the rows. Absent for exactly one.
};

/// At least one row, in the order of their ids.
std::vector<SwcRow> read_swc_rows(runtime::formats::InputFile& file);

}  // namespace nnm::morphology
