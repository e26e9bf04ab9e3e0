#include "runtime/support/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "runtime/abi.h"
#include "runtime/support/huge_pages.h"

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

void advise_huge_pages(void* data, size_t bytes) {
  const size_t skipped = -reinterpret_cast<uintptr_t>(data) % getpagesize();
  if (bytes > skipped) madvise(static_cast<char*>(data) + skipped, bytes - skipped, MADV_HUGEPAGE);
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
  advise_huge_pages(data, bytes);
  return {data, ReleaseMemory{bytes}};
}

}  // namespace nnm::runtime
