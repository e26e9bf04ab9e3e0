#pragma once
#include <algorithm>
#include <bit>
#include <functional>
#include <span>
#include <utility>

#include "runtime/support/grouped.h"
#include "runtime/support/memory.h"

namespace nnm::runtime {

/// A stable sort by a whole number, `KeyOf()(item)`, in time proportional to the length. Items are dealt into buckets
/// that divide the range of their keys evenly, until there are so few in each that insertion seldom moves one.
/// It keeps its working memory between calls, so each thread needs its own.
template <class Item, class KeyOf = std::identity>
class KeySorter {
 public:
  void sort(std::span<Item> items) {
    if (items.size() > spare_size_) {
      spare_ = Buffer<Item>(items.size());
      spare_size_ = items.size();
    }
    sort(items, spare_.data(), 0);
  }

 private:
  static constexpr size_t longest_to_insert = 24;
  /// Up to this many items get a bucket or two each. More would leave the cache, so they are dealt into a few.
  static constexpr size_t most_dealt_finely = 32768;
  static constexpr int coarse_bits = 11;

  static uint64_t key(const Item& item) { return KeyOf()(item); }

  /// The ends of its buckets go in `ends_`, after the `used` that its callers need.
  void sort(std::span<Item> items, Item* spare, size_t used) {
    if (items.size() <= longest_to_insert) return insert(items.data(), items);
    uint64_t least = UINT64_MAX, most = 0;
    for (const Item& item : items) {
      least = std::min(least, key(item));
      most = std::max(most, key(item));
    }
    if (least == most) return;
    const int bits = items.size() <= most_dealt_finely ? static_cast<int>(std::bit_width(items.size())) : coarse_bits;
    const int shift = std::max(static_cast<int>(std::bit_width(most - least)) - bits, 0);
    const size_t buckets = ((most - least) >> shift) + 1;
    if (ends_.size() < used + buckets) ends_.resize(used + buckets);
    const std::span ends(&ends_[used], buckets);
    std::ranges::fill(ends, 0);

    const auto bucket_at = [=](int64_t index) { return (key(items[index]) - least) >> shift; };
    count_keys(std::ssize(items), ends.data(), bucket_at);
    size_t total = 0, fullest = 0;
    for (size_t& end : ends) {
      fullest = std::max(fullest, end);
      total += std::exchange(end, total);
    }
    deal(0, std::ssize(items), ends.data(), bucket_at,
         [=](int64_t index, size_t place) { spare[place] = items[index]; });

    for (size_t bucket = 0, begin = 0; fullest > longest_to_insert && bucket < buckets; ++bucket) {
      const size_t end = ends_[used + bucket];
      if (end - begin > longest_to_insert) sort({spare + begin, spare + end}, &items[begin], used + buckets);
      begin = end;
    }
    insert(spare, items);
  }

  /// `from` may be `sorted`. An item's first move needs no branch, and most have no second.
  static void insert(const Item* from, std::span<Item> sorted) {
    if (sorted.empty()) return;
    Item greatest = from[0];
    for (size_t next = 1; next < sorted.size(); ++next) {
      const Item item = from[next];
      const bool moves = key(item) < key(greatest);
      const Item lesser = moves ? item : greatest;
      greatest = moves ? greatest : item;
      size_t place = next - 1;
      for (; place > 0 && key(lesser) < key(sorted[place - 1]); --place) sorted[place] = sorted[place - 1];
      sorted[place] = lesser;
    }
    sorted.back() = greatest;
  }

  Buffer<Item> spare_;
  size_t spare_size_ = 0;
  List<size_t> ends_;
};

}  // namespace nnm::runtime
