#pragma once
#include <algorithm>
#include <bit>

#include "runtime/support/memory.h"

namespace nnm::runtime {

/// Events that wait for a step, in a ring of buckets. Those of one step keep the order in which they were added.
template <class Event>
class Calendar {
 public:
  /// Longer waits than this are allowed: their events stay for more turns of the ring.
  explicit Calendar(int64_t usual_wait)
      : buckets_(std::bit_ceil<uint64_t>(std::clamp(usual_wait + 1, fewest_buckets, most_buckets))),
        mask_(std::ssize(buckets_) - 1) {}

  void add(int64_t step, const Event& event) { buckets_[step & mask_].push_back({event, static_cast<uint32_t>(step)}); }
  /// No fewer than are due.
  size_t most_due(int64_t step) const { return buckets_[step & mask_].size(); }

  /// Removes the events that are due, and calls `visit` with each.
  template <class Visit>
  void take(int64_t step, Visit visit) {
    List<Entry>& bucket = buckets_[step & mask_];
    auto kept = bucket.begin();
    for (const Entry entry : bucket) {
      if (entry.step == static_cast<uint32_t>(step)) {
        visit(entry.event);
      } else {
        *kept++ = entry;
      }
    }
    bucket.erase(kept, bucket.end());
    // Otherwise every bucket would come to keep room for the largest burst.
    if (bucket.empty() && bucket.capacity() > largest_kept_bucket) bucket = List<Entry>();
  }

  /// Calls `visit(step, event)` for every event, none of which may be due before `now`.
  template <class Visit>
  void for_each(int64_t now, Visit visit) const {
    for (const List<Entry>& bucket : buckets_) {
      for (const Entry& entry : bucket) visit(now + (entry.step - static_cast<uint32_t>(now)), entry.event);
    }
  }

  void clear() {
    for (List<Entry>& bucket : buckets_) bucket.clear();
  }

 private:
  static constexpr int64_t fewest_buckets = 64, most_buckets = 4096;
  static constexpr size_t largest_kept_bucket = 4096;

  struct Entry {
    Event event;
    uint32_t step;  ///< The low bits, which are enough because delays are limited.
  };

  std::vector<List<Entry>> buckets_;
  int64_t mask_;
};

}  // namespace nnm::runtime
