#pragma once
#include <optional>
#include <string>
#include <vector>

#include "runtime/machine.h"
#include "runtime/output/csv_file.h"

namespace nnm::runtime {

/// Writes a row of values at regular steps, from the step at which it is made.
class ValueWriter {
 public:
  ValueWriter(Machine& machine, const RecordingInfo& info, CsvFile& file, std::string time_column);

  int64_t next_step() const { return next_step_; }
  void sample(int64_t step);

 private:
  void write_header(size_t count);

  Machine& machine_;
  const RecordingInfo& info_;
  CsvFile& file_;
  std::string time_column_;
  std::vector<int64_t> column_numbers_;
  int64_t interval_, next_step_;
  std::optional<size_t> width_;  ///< Known from the first sample.
};

}  // namespace nnm::runtime
