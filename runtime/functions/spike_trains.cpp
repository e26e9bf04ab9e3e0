// Measures of recorded spikes, which come in order of time.
#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/functions/functions.h"

namespace nnm::runtime::functions {
namespace {

enum Argument : uint8_t { times, indices, neurons, start, stop, window, recorded_since, now };

/// The part of an interval by which rounding may move its ends.
constexpr double tolerance = 1e-9;

/// Time that was not recorded must not count as silence.
void require_recorded(const Call& call) {
  const double margin = tolerance * call.number(now);
  call.require(std::isfinite(call.number(recorded_since)), "not-recorded",
               "needs the spikes of all these neurons to be recorded");
  call.require(
      call.number(start) >= call.number(recorded_since) - margin && call.number(stop) <= call.number(now) + margin,
      "not-recorded", "needs `start` and `stop` to lie between the start of the recording and the present");
}

/// Calls `visit(neuron, time since the start)`. A spike is stamped with the end of its step, so one at `start` belongs
/// to what came before, unless nothing did.
template <class Visit>
void for_each_spike(const Call& call, const Visit& visit) {
  const View stamps = call.array(times);
  const View senders = call.array(indices);
  const double first = call.number(start);
  const double duration = call.number(stop) - first;
  call.require(duration > 0 && std::isfinite(duration), "bad-duration", "needs `stop` to be after `start`");
  const auto is_early = [&](double stamp) { return first != 0 && stamp - first <= duration * tolerance; };
  for (size_t spike = std::ranges::partition_point(stamps, is_early) - stamps.begin();
       spike < stamps.size() && stamps[spike] - first <= duration * (1 + tolerance); ++spike)
    visit(static_cast<int64_t>(senders[spike]), stamps[spike] - first);
}

}  // namespace

void spike_counts(Call& call) {
  require_recorded(call);
  const double width = call.number(window);
  const double windows = std::floor((call.number(stop) - call.number(start)) / width + tolerance);
  call.require(width > 0 && windows >= 1 && windows < 0x1p53, "bad-duration",
               "needs a window that is above 0 and fits between `start` and `stop`");
  const auto columns = static_cast<int64_t>(windows);
  const std::span<int64_t> counts = call.result<int64_t>({static_cast<int64_t>(call.number(neurons)), columns});
  std::ranges::fill(counts, 0);
  for_each_spike(call, [&](int64_t neuron, double elapsed) {
    const auto column = static_cast<int64_t>(elapsed / width - tolerance);
    if (column < columns) ++counts[neuron * columns + column];
  });
}

void interval_cv(Call& call) {
  require_recorded(call);
  struct Train {
    double intervals = -1, last = 0, mean = 0, squares = 0;
  };
  List<Train> trains(static_cast<size_t>(call.number(neurons)));
  for_each_spike(call, [&](int64_t neuron, double elapsed) {
    Train& train = trains[neuron];
    const double interval = elapsed - std::exchange(train.last, elapsed);
    if (++train.intervals == 0) return;
    // Welford (1962).
    const double deviation = interval - train.mean;
    train.mean += deviation / train.intervals;
    train.squares += deviation * (interval - train.mean);
  });
  std::ranges::transform(trains, call.result({std::ssize(trains)}).begin(), [](const Train& train) {
    return train.intervals < 2 ? NAN : std::sqrt(train.squares / train.intervals) / train.mean;
  });
}

}  // namespace nnm::runtime::functions
