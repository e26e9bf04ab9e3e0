// Arrays as CSV files.
#pragma once
#include "runtime/machine.h"
#include "runtime/output/csv_file.h"

namespace nnm::runtime {

/// A name as that of a visible file directly in the output folder, less its extension.
std::string file_stem(std::string name);

/// Writes an element of `operand` in its unit, using up to `number_room`, and returns the end.
char* write_element(char* out, Slot element, const Operand& operand);

/// A vector is one column. Any other array has a column for each place along its last axis.
void write_array(CsvFile& file, const std::string& name, const Machine& machine, const Operand& array);

}  // namespace nnm::runtime
