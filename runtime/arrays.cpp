#include "runtime/arrays.h"

#include <algorithm>
#include <cstring>

#include "runtime/machine.h"

namespace nnm::runtime {

void* Arrays::replace(void* old, double bytes, SiteIndex site) {
  if (!(bytes >= 0)) throw model_error(site, "bad-size", "an array's size must be 0 or more");
  require_memory(bytes, "this array", Error::Cause::Model, site);
  Memory memory;
  try {
    memory = allocate_zeroed(static_cast<size_t>(bytes));
  } catch (Error& error) {
    error.site = site;
    throw;
  }
  void* const data = memory.get();
  arrays_.erase(old);
  arrays_.emplace(data, std::move(memory));
  return data;
}

void* Arrays::extend(void* old, double bytes, SiteIndex site) {
  void* const data = replace(nullptr, bytes, site);
  if (const auto kept = arrays_.extract(old))
    std::memcpy(data, old, std::min(kept.mapped().get_deleter().bytes, static_cast<size_t>(bytes)));
  return data;
}

std::span<Slot> Arrays::resize(Slot* array, std::span<const int64_t> shape, SiteIndex site) {
  double count = 1;
  for (const int64_t extent : shape) count *= static_cast<double>(extent);
  if (double& capacity = array[Operand::capacity_offset].real; count > capacity) {
    // A step kernel may read whole vectors, past the last element.
    array->pointer = replace(array->pointer, (count + alignment) * sizeof(Slot), site);
    capacity = count;
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) array[Operand::extents_offset + axis].integer = shape[axis];
  return {static_cast<Slot*>(array->pointer), static_cast<size_t>(count)};
}

}  // namespace nnm::runtime
