#include "runtime/support/memory.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "runtime/abi.h"

namespace nnm::runtime {
namespace {

/// From this size, pages come straight from the system: already zero, and given back when freed.
constexpr size_t mapped_bytes = size_t{256} * 1024;

}  // namespace

void ReleaseMemory::operator()(void* data) const {
  if (bytes >= mapped_bytes) {
    munmap(data, bytes);
  } else {
    std::free(data);
  }
}

Memory allocate_zeroed(size_t bytes) {
  require_memory(static_cast<double>(bytes), "the simulation");
  bytes = round_up(static_cast<int64_t>(bytes) + 1, alignment);
  if (bytes < mapped_bytes) {
    void* data = std::aligned_alloc(alignment, bytes);
    if (data == nullptr) throw std::bad_alloc();
    return {std::memset(data, 0, bytes), ReleaseMemory{bytes}};
  }
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  madvise(data, bytes, MADV_HUGEPAGE);  // Rows of synapses are read at random, and would miss the TLB.
  return {data, ReleaseMemory{bytes}};
}

}  // namespace nnm::runtime
