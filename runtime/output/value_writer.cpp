#include "runtime/output/value_writer.h"

#include <fmt/format.h>

#include "runtime/output/array_file.h"

namespace nnm::runtime {
namespace {

/// "[i,j]" for an element of a row-major array, and nothing for a scalar.
std::string subscript(int64_t element, const std::vector<int64_t>& shape) {
  if (shape.empty()) return {};
  std::vector<int64_t> indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) indices[axis] = element % shape[axis];
  return fmt::format("[{}]", fmt::join(indices, ","));
}

}  // namespace

ValueWriter::ValueWriter(Machine& machine, const RecordingInfo& info, CsvFile& file, std::string time_column)
    : machine_(machine),
      info_(info),
      file_(file),
      time_column_(std::move(time_column)),
      interval_(std::min(machine[info.interval].integer, Clock::last_step - 1)),
      next_step_(machine[step_slot].integer) {
  if (!info.indices) return;
  for (const Slot number : machine.elements(*info.indices)) column_numbers_.push_back(number.integer);
}

void ValueWriter::sample(int64_t step) {
  next_step_ = step + interval_;
  machine_.call(info_.sample);
  const std::span<const Slot> values = machine_.elements(info_.values);
  if (!width_) write_header(values.size());
  if (values.size() != width_) {
    throw model_error(info_.site, "wrong-shape", "`{}` began with {} values, but has {} at {}", info_.name,
                      width_.value_or(0), values.size(), machine_.clock().show_time(step));
  }

  char* out = machine_.clock().write_time(file_.room(number_room + 1), step);
  for (const Slot value : values) {
    *out++ = ',';
    file_.keep(out);
    out = write_element(file_.room(number_room + 1), value, info_.values);
  }
  *out++ = '\n';
  file_.keep(out);
  file_.end_rows();
}

void ValueWriter::write_header(size_t count) {
  width_ = count;
  const std::vector<int64_t> shape = machine_.shape(info_.values);
  const std::string unit = info_.values.unit.name.empty() ? "" : " (" + info_.values.unit.name + ")";
  std::vector<std::string> columns{time_column_};
  for (size_t column = 0; column < count; ++column) {
    const std::string place = column_numbers_.size() == count ? fmt::format("[{}]", column_numbers_[column])
                                                              : subscript(static_cast<int64_t>(column), shape);
    columns.push_back(fmt::format("{}{}{}", info_.column, place, unit));
  }
  file_.write_header(columns);
}

}  // namespace nnm::runtime
