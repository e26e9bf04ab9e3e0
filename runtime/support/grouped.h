// Where loads now and then meet an earlier store, as in counting, a processor makes each load wait until it knows the
// addresses of all earlier stores. These loops find several addresses first, and so wait once for all of them.
#pragma once
#include <array>
#include <cstdint>

namespace nnm::runtime {

/// Calls `use(index, find(index))` from `begin` to `end`, but `find` up to three indices early.
template <class Find, class Use>
[[gnu::always_inline]] inline void for_each_found(int64_t begin, int64_t end, Find find, Use use) {
  for (; begin + 4 <= end; begin += 4) {
    const auto first = find(begin), second = find(begin + 1), third = find(begin + 2), fourth = find(begin + 3);
    use(begin, first);
    use(begin + 1, second);
    use(begin + 2, third);
    use(begin + 3, fourth);
  }
  for (; begin < end; ++begin) use(begin, find(begin));
}

/// Calls `put(index, next[key(index)]++)` from `begin` to `end`: the last pass of a counting sort.
template <class Place, class Key, class Put>
[[gnu::always_inline]] inline void deal(int64_t begin, int64_t end, Place* next, Key key, Put put) {
  for (; begin + 4 <= end; begin += 4) {
    std::array<Place, 4> places;
    for_each_found(
        0, 4, [&](int64_t lane) { return key(begin + lane); },
        [&](int64_t lane, auto found) { places[lane] = next[found]++; });
#pragma GCC unroll 4
    for (int64_t lane = 0; lane < 4; ++lane) put(begin + lane, places[lane]);
  }
  for (; begin < end; ++begin) put(begin, next[key(begin)]++);
}

/// Adds 1 to `counts[key(index)]` for each index below `size`.
template <class Count, class Key>
[[gnu::always_inline]] inline void count_keys(int64_t size, Count* counts, Key key) {
  for_each_found(0, size, key, [counts](int64_t /*index*/, auto found) { ++counts[found]; });
}

}  // namespace nnm::runtime
