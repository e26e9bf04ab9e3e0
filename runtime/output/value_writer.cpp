#include "runtime/output/value_writer.h"

namespace nnm::runtime {

void ValueWriter::sample(int64_t step) {
  next_step_ = step + output_.interval;
  machine_.call(info_.sample);
  write(step, machine_.elements(info_.values));
}

void ValueWriter::write(int64_t step, std::span<const Slot> values) {
  next_step_ = step + output_.interval;
  if (output_.count == 0) {
    output_.shape = machine_.shape(info_.values);
    width_ = output_.neurons ? output_.neurons->size() : values.size();
  }
  if (values.size() != width_) {
    throw model_error(info_.site, "wrong-shape", "`{}` began with {} values, but has {} at {}", info_.name, width_,
                      values.size(), machine_.clock().show_time(step));
  }
  sink_->add(step, values);
  ++output_.count;
}

}  // namespace nnm::runtime
