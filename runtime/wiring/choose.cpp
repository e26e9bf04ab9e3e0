#include "runtime/wiring/choose.h"

#include <algorithm>
#include <boost/random/uniform_int_distribution.hpp>
#include <numeric>

namespace nnm::runtime {
namespace {

constexpr int64_t largest_batch = 4096;
constexpr int64_t largest_space_of_bits = int64_t{1} << 27;

template <class Integer>
[[gnu::flatten]] void draw_as(int64_t space, RandomStream& random, Candidates& draws) {
  const boost::random::uniform_int_distribution<Integer> uniform(0, static_cast<Integer>(space - 1));
  RandomStream local = random;  // A copy cannot alias the draws, and so stays in registers.
  for (int64_t& draw : draws) draw = uniform(local);
  random = local;
}

void draw_below(int64_t space, RandomStream& random, Candidates& draws) {
  space <= UINT32_MAX ? draw_as<uint32_t>(space, random, draws) : draw_as<int64_t>(space, random, draws);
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

bool Chooser::choose(int64_t count, const Filter& filter, RandomStream random, Candidates& chosen) {
  chosen.clear();
  if (count == 0) return true;
  const bool is_sparse = count <= space_ / 2 || (repeats_ && !filter);
  return (is_sparse && choose_by_rejection(count, filter, random, chosen)) ||
         choose_from_list(count, filter, random, chosen);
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
  forget(chosen);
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
  const auto keep_if = [&](auto take) {
    for (const int64_t candidate : batch_) {
      if (kept == missing) break;
      if (take(candidate)) batch_[kept++] = candidate;
    }
  };
  if (repeats_) {
    kept = std::min(missing, std::ssize(batch_));
  } else if (space_ > largest_space_of_bits) {
    keep_if([&](int64_t candidate) { return taken_set_.insert(candidate).second; });
  } else {
    if (!taken_bits_) taken_bits_ = Buffer<uint64_t>(space_ / 64 + 1);
    keep_if([words = taken_bits_.data()](uint64_t candidate) {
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
  if (std::ssize(chosen) > space_ / 256) {
    std::fill_n(taken_bits_.data(), space_ / 64 + 1, 0);
  } else {
    for (const int64_t candidate : chosen) taken_bits_[candidate / 64] = 0;
  }
}

}  // namespace nnm::runtime
