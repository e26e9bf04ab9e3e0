#pragma once
#include <unordered_map>

#include "runtime/support/memory.h"

namespace nnm::runtime {

/// Owns the arrays that statements make.
class Arrays {
 public:
  /// Frees `old`, if it is not null, and returns zeroed memory. Throws if there is not that much.
  void* replace(void* old, double bytes, SiteIndex site);
  /// Likewise, but the memory starts with what `old` held.
  void* extend(void* old, double bytes, SiteIndex site);

 private:
  std::unordered_map<void*, Memory> arrays_;
};

}  // namespace nnm::runtime
