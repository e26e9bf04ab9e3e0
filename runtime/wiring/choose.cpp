#include "runtime/wiring/choose.h"

#include <algorithm>
#include <boost/random/uniform_int_distribution.hpp>
#include <numeric>

#include "runtime/support/clones.h"
#include "runtime/support/grouped.h"

namespace nnm::runtime {
namespace {

constexpr int64_t largest_batch = 4096;
constexpr int64_t largest_space_of_bits = int64_t{1} << 27;

/// Gives the numbers that Boost's distribution does, but many at once: the quotient of a word by the size of a
/// bucket, unless that is too large. A product stands for the division (Lemire, Kaser and Kurz 2019).
NNM_CLONED void draw_below_small(int64_t space, RandomStream& random, std::span<int64_t> draws) {
  const uint64_t reciprocal = UINT64_MAX / ((uint64_t{1} << 32) / space) + 1;
  std::array<uint32_t, 512> room;
  for (size_t done = 0; done < draws.size();) {
    const std::span words(room.data(), std::min(room.size(), draws.size() - done));
    random.fill(words);
    const std::span fresh = draws.subspan(done, words.size());
    int64_t largest = 0;
    for (size_t index = 0; index < words.size(); ++index) {
      fresh[index] = static_cast<int64_t>(static_cast<unsigned __int128>(reciprocal) * words[index] >> 64);
      largest = std::max(largest, fresh[index]);
    }
    done += fresh.size();
    if (largest >= space) done -= std::ranges::remove_if(fresh, [=](int64_t draw) { return draw >= space; }).size();
  }
}

void draw_below(int64_t space, RandomStream& random, Candidates& draws) {
  if (space > 1 && space <= INT32_MAX) return draw_below_small(space, random, draws);
  const boost::random::uniform_int_distribution<int64_t> uniform(0, space - 1);
  for (int64_t& draw : draws) draw = uniform(random);
}

/// Moves up to `most` candidates that `take` accepts to the front, and gives how many.
template <class Take>
int64_t keep_if(std::span<int64_t> candidates, int64_t most, Take take) {
  int64_t kept = 0;
  for_each_found(
      0, std::ssize(candidates), [&](int64_t index) { return candidates[index]; },
      [&](int64_t /*index*/, int64_t candidate) {
        if (kept < most && take(candidate)) candidates[kept++] = candidate;
      });
  return kept;
}

/// Each number's place is how many bits are set before its own.
NNM_CLONED void order_by_bits(const uint64_t* words, std::span<uint32_t> before, std::span<const int64_t> numbers,
                              int64_t* ordered) {
  uint32_t total = 0;
  for (size_t word = 0; word < before.size(); ++word) {
    before[word] = total;
    total += std::popcount(words[word]);
  }
  for (const uint64_t number : numbers) {
    const uint64_t lower_bits = words[number / 64] & ((uint64_t{1} << number % 64) - 1);
    ordered[before[number / 64] + std::popcount(lower_bits)] = static_cast<int64_t>(number);
  }
}

}  // namespace

void list_allowed(const Machine& machine, int64_t space, const Filter& filter, Candidates& allowed) {
  allowed.clear();
  Candidates batch;
  for (int64_t first = 0; first < space; first += largest_batch) {
    machine.poll();
    batch.resize(std::min(largest_batch, space - first));
    std::iota(batch.begin(), batch.end(), first);
    if (filter) filter(batch);
    allowed.insert(allowed.end(), batch.begin(), batch.end());
  }
}

bool Chooser::choose(int64_t count, const Filter& filter, RandomStream random, Candidates& chosen, Order order) {
  chosen.clear();
  if (count == 0) return true;
  const bool is_sparse = count <= space_ / 2 || (repeats_ && !filter);
  const bool is_drawn = is_sparse && choose_by_rejection(count, filter, random, chosen);
  const bool orders_by_bits = order == Order::Ascending && is_drawn && taken_bits_ && are_many(chosen);
  if (orders_by_bits) {
    taken_before_.resize(space_ / 64 + 1);
    batch_.resize(chosen.size());
    order_by_bits(taken_bits_.data(), taken_before_, chosen, batch_.data());
    chosen.swap(batch_);
  }
  forget(chosen);
  if (!is_drawn && !choose_from_list(count, filter, random, chosen)) return false;
  if (order == Order::Ascending && !orders_by_bits) sorter_.sort(chosen);
  return true;
}

/// Gives up once listing the whole space would be as quick. Whether it does treats all allowed numbers alike, so
/// starting again brings no bias.
bool Chooser::choose_by_rejection(int64_t count, const Filter& filter, RandomStream& random, Candidates& chosen) {
  chosen.reserve(count);
  for (int64_t drawn = 0; std::ssize(chosen) < count && (!filter || drawn < space_);) {
    machine_.poll();
    const int64_t missing = count - std::ssize(chosen);
    const int64_t draws_for_each = std::clamp<int64_t>(drawn / (std::ssize(chosen) + 1), 1, largest_batch);
    batch_.resize(std::min(std::min(missing, largest_batch) * draws_for_each, largest_batch));
    drawn += std::ssize(batch_);
    draw_below(space_, random, batch_);
    if (filter) filter(batch_);
    keep_new(count, chosen);
  }
  return std::ssize(chosen) == count;
}

bool Chooser::choose_from_list(int64_t count, const Filter& filter, RandomStream& random, Candidates& chosen) {
  list_allowed(machine_, space_, filter, chosen);
  const int64_t allowed = std::ssize(chosen);
  if (allowed < (repeats_ ? 1 : count)) return false;
  if (repeats_) {
    batch_.resize(count);
    draw_below(allowed, random, batch_);
    for (int64_t& draw : batch_) draw = chosen[draw];
    chosen.swap(batch_);
    return true;
  }
  for (int64_t last = allowed - 1; last >= count; --last) {
    chosen[boost::random::uniform_int_distribution<int64_t>(0, last)(random)] = chosen[last];
  }
  chosen.resize(count);
  return true;
}

/// Moves candidates from the batch to `chosen`, until that holds `count`.
void Chooser::keep_new(int64_t count, Candidates& chosen) {
  const int64_t missing = count - std::ssize(chosen);
  int64_t kept = 0;
  if (repeats_) {
    kept = std::min(missing, std::ssize(batch_));
  } else if (space_ > largest_space_of_bits) {
    kept = keep_if(batch_, missing, [&](int64_t candidate) { return taken_set_.insert(candidate).second; });
  } else {
    if (!taken_bits_) taken_bits_ = Buffer<uint64_t>(space_ / 64 + 1);
    kept = keep_if(batch_, missing, [words = taken_bits_.data()](uint64_t candidate) {
      const uint64_t word = words[candidate / 64];
      words[candidate / 64] = word | uint64_t{1} << candidate % 64;
      return (word >> candidate % 64 & 1) == 0;
    });
  }
  chosen.insert(chosen.end(), batch_.begin(), batch_.begin() + kept);
}

void Chooser::forget(const Candidates& chosen) {
  taken_set_.clear();
  if (!taken_bits_) return;
  if (are_many(chosen)) {
    std::fill_n(taken_bits_.data(), space_ / 64 + 1, 0);
  } else {
    for (const int64_t candidate : chosen) taken_bits_[candidate / 64] = 0;
  }
}

}  // namespace nnm::runtime
