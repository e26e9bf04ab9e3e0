#include "runtime/wiring/wiring.h"

#include <boost/random/binomial_distribution.hpp>
#include <boost/random/exponential_distribution.hpp>
#include <numeric>

#include "runtime/support/threads.h"
#include "runtime/wiring/choose.h"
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
    size_t kept = 0;
    for (int64_t first = 0; first < std::ssize(candidates); first += PairBatch::capacity) {
      batch.count = std::min(PairBatch::capacity, std::ssize(candidates) - first);
      for (int64_t index = 0; index < batch.count; ++index) {
        const Pair pair = pair_of(candidates[first + index]);
        batch.pre[index] = shape.source.neuron(pair.source);
        batch.post[index] = shape.target.neuron(pair.target);
      }
      batch.evaluate(machine, kernel, false);
      for (int64_t index = 0; index < batch.count; ++index) {
        candidates[kept] = candidates[first + index];
        kept += batch.results[index] != 0 ? 1 : 0;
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
void draw_each(int64_t space, double probability, RandomStream random, Candidates& kept) {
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

}  // namespace

Wiring::Wiring(Machine& machine, const ConnectionShape& shape, int threads) : machine_(machine), shape_(shape) {
  const ConnectionInfo& info = *shape.info;
  if (info.rule == Rule::Total) info.repeats && !info.where ? share_total() : draw_total();
  if (info.rule == Rule::Outdegree) draw_outdegree(threads);
  if (info.rule == Rule::Pairs) keep_pairs();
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
    const RandomStream random = random_for(machine_, shape_, Purpose::Synapses, neuron);
    if (sources_) {
      sources.assign(&sources_[starts_[target]], &sources_[starts_[target + 1]]);
      if (places_) column.places = {&places_[starts_[target]], sources.size()};
    } else if (info.rule == Rule::All) {
      list_allowed(machine_, shape_.source.count, filter, sources);
    } else if (info.rule == Rule::OneToOne || info.rule == Rule::Probability) {
      info.rule == Rule::OneToOne ? sources.assign(1, target)
                                  : draw_each(shape_.source.count, shape_.probability, random, sources);
      if (filter) filter(sources);
    } else if (!chooser.choose(starts_ ? starts_[target + 1] - starts_[target] : shape_.count, filter, random,
                               sources)) {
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
  starts_ = Buffer<int64_t>(targets + 1);
  for (int64_t target = 0; target < targets; ++target) {
    machine_.poll();
    const boost::random::binomial_distribution<int64_t> share(shape_.count - starts_[target],
                                                              1 / static_cast<double>(targets - target));
    starts_[target + 1] = starts_[target] + share(random);
  }
}

void Wiring::draw_total() {
  const auto pair_of = pair_numbering(shape_);
  Candidates chosen;
  if (!Chooser(machine_, shape_.source.count * shape_.target.count, shape_.info->repeats)
           .choose(shape_.count, where_filter(machine_, shape_, pair_of),
                   random_for(machine_, shape_, Purpose::Synapses, 0), chosen)) {
    throw impossible_rule(shape_, std::ssize(chosen));
  }
  sort_by_target(shape_.count, [&](int64_t index) { return pair_of(chosen[index]); });
}

void Wiring::draw_outdegree(int threads) {
  const int64_t sources = shape_.source.count, degree = shape_.count;
  Buffer<int32_t> targets(shape_.synapses);
  parallel_for(threads, threads, [&](size_t number) {
    const auto part = static_cast<int64_t>(number);
    int64_t source = sources * part / threads;
    Candidates chosen;
    Chooser chooser(machine_, shape_.target.count, shape_.info->repeats);
    const Filter filter = where_filter(machine_, shape_, [&](int64_t target) { return Pair{source, target}; });
    for (; source < sources * (part + 1) / threads; ++source) {
      const int32_t neuron = shape_.source.neuron(source);
      if (!chooser.choose(degree, filter, random_for(machine_, shape_, Purpose::Synapses, neuron), chosen)) {
        throw impossible_rule(shape_, std::ssize(chosen), neuron);
      }
      std::ranges::copy(chosen, &targets[source * degree]);
    }
  });
  sort_by_target(shape_.synapses, [&](int64_t index) { return Pair{index / degree, targets[index]}; });
}

void Wiring::keep_pairs() {
  const auto pair_of = [&](int64_t number) {
    return Pair{shape_.pair_pre[number].integer, shape_.pair_post[number].integer};
  };
  Candidates kept;
  list_allowed(machine_, std::ssize(shape_.pair_pre), where_filter(machine_, shape_, pair_of), kept);
  places_ = Buffer<int64_t>(kept.size());
  sort_by_target(std::ssize(kept), [&](int64_t index) { return pair_of(kept[index]); });
}

/// A stable counting sort.
template <class PairAt>
void Wiring::sort_by_target(int64_t count, PairAt pair_at) {
  // Counts sit two places along, so that filling moves each start into its own place.
  starts_ = Buffer<int64_t>(shape_.target.count + 2);
  sources_ = Buffer<int32_t>(count);
  for (int64_t index = 0; index < count; ++index) {
    machine_.poll();
    ++starts_[pair_at(index).target + 2];
  }
  std::partial_sum(starts_.data(), starts_.data() + shape_.target.count + 2, starts_.data());
  for (int64_t index = 0; index < count; ++index) {
    machine_.poll();
    const Pair pair = pair_at(index);
    const int64_t place = starts_[pair.target + 1]++;
    sources_[place] = static_cast<int32_t>(pair.source);
    if (places_) places_[place] = index;
  }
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
