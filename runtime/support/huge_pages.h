#pragma once
#include <cstddef>

namespace nnm::runtime {

/// Asks for memory that has not been touched yet to come in huge pages, which cost less to fill and to use at random.
void advise_huge_pages(void* data, size_t bytes);

/// Makes such room in a vector or a string.
template <class Container>
void reserve_in_huge_pages(Container& container, size_t count) {
  constexpr size_t huge_page = size_t{2} << 20;
  container.reserve(count);
  if (const size_t bytes = count * sizeof(*container.data()); bytes >= huge_page)
    advise_huge_pages(container.data(), bytes);
}

}  // namespace nnm::runtime
