#include "runtime/delivery/background.h"

#include <boost/random/poisson_distribution.hpp>

#include "runtime/delivery/vector_loops.h"
#include "runtime/output/text.h"

namespace nnm::runtime {

class Background::TileInput final : public Input {
 public:
  TileInput(const Background& background, Range span) : background_(background), span_(span) {}

  void arrive(int64_t step) override {
    if (background_.mean_ > PoissonTable::largest_mean) {
      background_.add_large_counts(span_, step);
    } else if (background_.mean_ > 0) {
      background_.add_small_counts(span_, step);
    }
  }

 private:
  const Background& background_;
  Range span_;
};

Background::Background(const Machine& machine, const BackgroundInfo& info, const Destination& destination)
    : machine_(machine),
      info_(info),
      destination_(destination),
      target_(read_selection(machine, info.target)),
      key_{machine.seed(), info.stream},
      table_(key_, 0) {}

std::unique_ptr<Input> Background::make_input(Range tile) const {
  const Range span = target_.span_in(tile);
  return span.size() == 0 ? nullptr : std::make_unique<TileInput>(*this, span);
}

void Background::read_settings() {
  constexpr double largest_mean = 1e12;
  const double rate = machine_[info_.rate].real, weight = machine_[info_.weight].real;
  const double mean = rate * machine_.clock().dt();
  if (!(rate >= 0 && mean <= largest_mean)) {
    throw machine_.value_error(info_.site, "bad-rate",
                               "the rate of `{}` is {}, but must give 0 to {:g} spikes in a step", info_.name,
                               show_real(rate, {machine_.program().time_unit.name.empty() ? "" : "Hz"}), largest_mean);
  }
  if (!std::isfinite(weight)) {
    throw machine_.value_error(info_.site, "invalid-weight", "`{}` has a weight of {}, but weights must be finite",
                               info_.name, show_real(weight));
  }
  if (mean != mean_ && mean <= PoissonTable::largest_mean) table_ = PoissonTable(key_, mean);
  rate_ = rate;
  weight_ = weight;
  mean_ = mean;
}

void Background::add_small_counts(Range span, int64_t step) const {
  alignas(alignment) std::array<uint8_t, counted_at_once> counts;
  for (int64_t first = span.begin; first < span.end; first += counted_at_once) {
    const int64_t size = std::min(span.end - first, counted_at_once), padded = round_up(size, alignment);
    table_.draw(step, first, padded, counts.data());
    // Neurons that are not targets were drawn for too.
    std::fill_n(counts.begin(), std::max<int64_t>(target_.start - first, 0), 0);
    std::fill(counts.begin() + size, counts.begin() + padded, 0);
    if (target_.stride > 1) {
      for (int64_t index = 0; index < size; ++index) {
        if ((first + index - target_.start) % target_.stride != 0) counts[index] = 0;
      }
    }
    add_counts(destination_, first, step, counts.data(), size, weight_);
  }
}

void Background::add_large_counts(Range span, int64_t step) const {
  const boost::random::poisson_distribution<int64_t> poisson(mean_);
  const Range positions = target_.positions_in(span);
  destination_.with_sink(0, step, [&](auto sink) {
    using Real = typename decltype(sink)::Value;
    for (int64_t position = positions.begin; position < positions.end; ++position) {
      const int32_t neuron = target_.neuron(position);
      RandomStream random(key_, Purpose::Counts, neuron, step);
      sink.add(neuron, static_cast<Real>(weight_) * static_cast<Real>(poisson(random)));
    }
  });
}

}  // namespace nnm::runtime
