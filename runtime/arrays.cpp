#include "runtime/arrays.h"

#include "runtime/machine.h"

namespace nnm::runtime {

void* Arrays::replace(void* old, double bytes, SiteIndex site) {
  arrays_.erase(old);
  if (!(bytes >= 0)) throw model_error(site, "invalid-size", "an array's size must be 0 or more");
  require_memory(bytes, "this array", Error::Cause::Model, site);
  Memory memory = allocate_zeroed(static_cast<size_t>(bytes));
  void* const data = memory.get();
  arrays_.emplace(data, std::move(memory));
  return data;
}

}  // namespace nnm::runtime
