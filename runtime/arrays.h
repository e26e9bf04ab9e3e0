#pragma once
#include <span>
#include <unordered_map>

#include "runtime/support/memory.h"

namespace nnm::runtime {

/// Owns the arrays that statements make.
class Arrays {
 public:
  /// Frees `old`, if it is not null, and returns zeroed memory. If there is not that much, it throws and frees nothing.
  void* replace(void* old, double bytes, SiteIndex site);
  /// Likewise, but the memory starts with what `old` held.
  void* extend(void* old, double bytes, SiteIndex site);
  /// Gives the slots of an `Operand` this shape, and room for it. Its elements stay only if it had the room.
  std::span<Slot> resize(Slot* array, std::span<const int64_t> shape, SiteIndex site);

 private:
  std::unordered_map<void*, Memory> arrays_;
};

}  // namespace nnm::runtime
