#include "runtime/wiring/wiring.h"

#include <boost/random/binomial_distribution.hpp>
#include <boost/random/exponential_distribution.hpp>
#include <numeric>

#include "runtime/support/grouped.h"
#include "runtime/support/threads.h"
#include "runtime/wiring/pair_batch.h"

namespace nnm::runtime {
namespace {

struct Pair {
  int64_t source, target;
};

/// The connection's `where`, for candidates that `pair_of` turns into pairs.
template <class PairOf>
Filter where_filter(Machine& machine, const ConnectionShape& shape, PairOf pair_of) {
  if (!shape.info->where) return {};
  return [&machine, &shape, pair_of, kernel = *shape.info->where](Candidates& candidates) {
    PairBatch batch;
    const Selection sources = shape.source, targets = shape.target;
    int64_t* const all = candidates.data();
    size_t kept = 0;
    for (int64_t first = 0; first < std::ssize(candidates); first += PairBatch::capacity) {
      const int64_t count = batch.count = std::min(PairBatch::capacity, std::ssize(candidates) - first);
#pragma GCC unroll 4
      for (int64_t index = 0; index < count; ++index) {
        const Pair pair = pair_of(all[first + index]);
        batch.pre[index] = sources.neuron(pair.source);
        batch.post[index] = targets.neuron(pair.target);
      }
      batch.evaluate(machine, kernel, false);
#pragma GCC unroll 4
      for (int64_t index = 0; index < count; ++index) {
        all[kept] = all[first + index];
        kept += std::bit_cast<uint64_t>(batch.results[index]) != 0 ? 1 : 0;
      }
    }
    candidates.resize(kept);
  };
}

/// Numbers all the pairs of a connection.
auto pair_numbering(const ConnectionShape& shape) {
  return [sources = shape.source.count](int64_t number) { return Pair{number % sources, number / sources}; };
}

RandomStream random_for(const Machine& machine, const ConnectionShape& shape, Purpose purpose, int64_t element) {
  return {{machine.seed(), shape.info->stream}, purpose, static_cast<uint64_t>(element)};
}

/// Keeps each number below `space` with the given probability, jumping from one that is kept to the next.
void draw_each(int64_t space, double probability, RandomStream& random, Candidates& kept) {
  kept.clear();
  if (probability == 0) return;
  const double mean_gap = -1 / std::log1p(-probability);
  boost::random::exponential_distribution<double> exponential;
  for (int64_t next = 0;; ++next) {
    const double gap = exponential(random) * mean_gap;
    if (!(gap < static_cast<double>(space - next))) return;
    next += static_cast<int64_t>(gap);
    kept.push_back(next);
  }
}

/// Gives each thread an equal part of the numbers below `count`.
void in_parts(int64_t count, int threads, const std::function<void(Range)>& job) {
  parallel_for(threads, threads, [&](size_t number) {
    const auto part = static_cast<int64_t>(number);
    job({count * part / threads, count * (part + 1) / threads});
  });
}

}  // namespace

Wiring::Wiring(Machine& machine, const ConnectionShape& shape, int threads) : machine_(machine), shape_(shape) {
  const ConnectionInfo& info = *shape.info;
  if (info.rule == Rule::Total && !info.repeats) share_total_without_repeats();
  if (info.rule == Rule::Total && info.repeats) info.where ? draw_total(threads) : share_total();
  if (info.rule == Rule::Outdegree) draw_outdegree(threads);
  if (info.rule == Rule::Pairs) keep_pairs(threads);
}

void Wiring::for_each_column(Range targets, const std::function<void(const Column&)>& visit) const {
  const ConnectionInfo& info = *shape_.info;
  Column column;
  Candidates sources;
  Chooser chooser(machine_, shape_.source.count, info.repeats);
  const Filter filter = where_filter(machine_, shape_, [&](int64_t source) { return Pair{source, column.target}; });
  for (int64_t target = targets.begin; target < targets.end; ++target) {
    machine_.poll();
    column.target = target;
    const int32_t neuron = shape_.target.neuron(target);
    RandomStream random = random_for(machine_, shape_, Purpose::Synapses, neuron);
    if (info.rule == Rule::All) {
      list_allowed(machine_, shape_.source.count, filter, sources);
    } else if (info.rule == Rule::OneToOne || info.rule == Rule::Probability) {
      info.rule == Rule::OneToOne ? sources.assign(1, target)
                                  : draw_each(shape_.source.count, shape_.probability, random, sources);
      if (filter) filter(sources);
    } else if (!chooser.choose(shares_ ? shares_[target] : shape_.count, filter, random, sources)) {
      throw impossible_rule(shape_, std::ssize(sources), neuron);
    }
    column.sources = sources;
    visit(column);
  }
}

/// Independent pairs fall on the targets multinomially; each target can then draw its own sources.
void Wiring::share_total() {
  const int64_t targets = shape_.target.count;
  RandomStream random = random_for(machine_, shape_, Purpose::Shares, 0);
  shares_ = Buffer<int64_t>(targets);
  for (int64_t target = 0, left = shape_.count; target < targets; left -= shares_[target++]) {
    machine_.poll();
    const double chance = 1 / static_cast<double>(targets - target);
    shares_[target] = boost::random::binomial_distribution<int64_t>(left, chance)(random);
  }
}

/// Pairs that are kept independently are a uniform choice of however many they come to, and stay one when the surplus
/// is dropped at random. Only their number for each target is used, since each target then draws its own sources.
void Wiring::share_total_without_repeats() {
  const int64_t sources = shape_.source.count, targets = shape_.target.count;
  shares_ = Buffer<int64_t>(targets);
  if (shape_.count == 0) return;
  // Enough that a second attempt is rare, even if `where` refuses a few.
  const double count = static_cast<double>(shape_.count),
               wanted = count * (shape_.info->where ? 1.005 : 1) + 5 * std::sqrt(count) + 5;
  double chance = wanted / static_cast<double>(sources * targets);
  int64_t target = 0, kept = 0;
  const Filter filter = where_filter(machine_, shape_, [&](int64_t source) { return Pair{source, target}; });
  RandomStream random = random_for(machine_, shape_, Purpose::Shares, 0);
  for (Candidates column;; chance *= wanted / static_cast<double>(kept + 1) * 1.01) {
    chance = std::min(chance, 1.0);
    const boost::random::binomial_distribution<int64_t> share(sources, chance);
    for (target = kept = 0; target < targets; kept += shares_[target++]) {
      machine_.poll();
      if (filter) {
        draw_each(sources, chance, random, column);
        filter(column);
      }
      shares_[target] = filter ? std::ssize(column) : share(random);
    }
    if (kept >= shape_.count) break;
    if (chance == 1) throw impossible_rule(shape_, kept);
  }
  Candidates dropped;
  Chooser(machine_, kept, false).choose(kept - shape_.count, {}, random, dropped, Chooser::Order::Ascending);
  target = 0;
  for (int64_t end = shares_[0]; const int64_t synapse : dropped) {
    while (synapse >= end) end += shares_[++target];
    --shares_[target];
  }
}

void Wiring::draw_total(int threads) {
  const auto pair_of = pair_numbering(shape_);
  Candidates chosen;
  if (!Chooser(machine_, shape_.source.count * shape_.target.count, true)
           .choose(shape_.count, where_filter(machine_, shape_, pair_of),
                   random_for(machine_, shape_, Purpose::Synapses, 0), chosen)) {
    throw impossible_rule(shape_, std::ssize(chosen));
  }
  sort_into_rows(shape_.count, [&](int64_t index) { return pair_of(chosen[index]); }, threads);
}

void Wiring::draw_outdegree(int threads) {
  const int64_t degree = shape_.count;
  rows_ = {Buffer<int64_t>(shape_.source.count + 1), Buffer<int32_t>(shape_.synapses)};
  in_parts(shape_.source.count, threads, [&](Range sources) {
    int64_t source = sources.begin;
    Candidates chosen;
    Chooser chooser(machine_, shape_.target.count, shape_.info->repeats);
    const Filter filter = where_filter(machine_, shape_, [&](int64_t target) { return Pair{source, target}; });
    for (; source < sources.end; ++source) {
      const int32_t neuron = shape_.source.neuron(source);
      if (!chooser.choose(degree, filter, random_for(machine_, shape_, Purpose::Synapses, neuron), chosen,
                          Chooser::Order::Ascending)) {
        throw impossible_rule(shape_, std::ssize(chosen), neuron);
      }
      std::ranges::copy(chosen, &rows_.targets[source * degree]);
      rows_.starts[source + 1] = (source + 1) * degree;
    }
  });
}

void Wiring::keep_pairs(int threads) {
  const auto pair_of = [pre = shape_.pair_pre.data(), post = shape_.pair_post.data()](int64_t number) {
    return Pair{pre[number].integer, post[number].integer};
  };
  if (!shape_.info->where) return sort_into_rows(std::ssize(shape_.pair_pre), pair_of, threads);
  Candidates kept;
  list_allowed(machine_, std::ssize(shape_.pair_pre), where_filter(machine_, shape_, pair_of), kept);
  sort_into_rows(std::ssize(kept), [&](int64_t index) { return pair_of(kept[index]); }, threads);
}

/// A counting sort by source, and then a sort of each row. A target and a place share a word meanwhile, since each
/// array that is filled at random costs a miss of the cache for each synapse.
template <class PairAt>
void Wiring::sort_into_rows(int64_t count, PairAt pair_at, int threads) {
  const auto place_bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(count)));
  // That would take over 4 billion pairs among a billion neurons.
  if (shape_.target.count > INT64_MAX >> place_bits) throw std::bad_alloc();
  rows_ = {Buffer<int64_t>(shape_.source.count + 2), Buffer<int32_t>(count), Buffer<int64_t>(count)};
  int64_t *const starts = rows_.starts.data(), *const words = rows_.places.data();
  // Counts sit two places along, so that filling moves each start into its own place.
  const auto source_at = [&](int64_t index) { return pair_at(index).source; };
  count_keys(count, starts + 2, source_at);
  std::partial_sum(starts, starts + shape_.source.count + 2, starts);
  deal(0, count, starts + 1, source_at, [&](int64_t index, int64_t synapse) {
    machine_.poll();
    __builtin_prefetch(words + starts[source_at(std::min<int64_t>(index + scatter_lookahead, count - 1)) + 1], 1);
    words[synapse] = pair_at(index).target << place_bits | index;
  });
  in_parts(shape_.source.count, threads, [&](Range sources) {
    KeySorter<int64_t> sorter;
    for (int64_t source = sources.begin; source < sources.end; ++source) {
      machine_.poll();
      const std::span row(words + starts[source], words + starts[source + 1]);
      if (!std::ranges::is_sorted(row)) sorter.sort(row);
      int32_t* target = &rows_.targets[starts[source]];
      for (const int64_t place_mask = (int64_t{1} << place_bits) - 1; int64_t& word : row) {
        *target++ = static_cast<int32_t>(word >> place_bits);
        word &= place_mask;
      }
    }
  });
  if (shape_.info->rule != Rule::Pairs) rows_.places = {};
}

void survey_where(Machine& machine, ConnectionShape& shape) {
  const Rule rule = shape.info->rule;
  if (!shape.is_upper_bound || shape.synapses == 0 || (rule != Rule::All && rule != Rule::Probability)) return;
  const int64_t pairs = shape.source.count * shape.target.count;
  // A small part of the work to come, yet enough pairs that a rare `where` is not mistaken for a common one.
  const int64_t sampled = std::clamp<int64_t>(shape.synapses / 1024, 1024, 1 << 20);
  Candidates sample;
  Chooser(machine, pairs, true).choose(sampled, {}, random_for(machine, shape, Purpose::Survey, 0), sample);
  where_filter(machine, shape, pair_numbering(shape))(sample);
  shape.synapses = std::llround(static_cast<double>(shape.synapses) * static_cast<double>(sample.size()) /
                                static_cast<double>(sampled));
  shape.is_upper_bound = false;
  shape.is_by_chance = true;
}

}  // namespace nnm::runtime
