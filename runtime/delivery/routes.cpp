#include "runtime/delivery/routes.h"

#include <algorithm>

#include "runtime/delivery/calendar.h"
#include "runtime/delivery/transmit.h"

namespace nnm::runtime {
namespace {

class SynapticInput : public Input {
 public:
  SynapticInput(const Block& block, const double& weight, const PortDestinations& port)
      : block_(block), weight_(weight), port_(port) {}

 protected:
  /// The rows of those that are among the block's sources. They last until the next call.
  Rows rows_of(Spikes spikes) {
    if (spikes.empty()) return {};
    const auto first = static_cast<int32_t>(block_.sources.start), stride = static_cast<int32_t>(block_.sources.stride);
    const int32_t last = block_.sources.neuron(block_.sources.count - 1);
    if (rows_.size() < spikes.size()) rows_.resize(2 * spikes.size());
    int32_t* end = rows_.data();
    auto spike = spikes.front() >= first ? spikes.begin() : std::ranges::lower_bound(spikes, first);
    for (; spike != spikes.end() && *spike <= last; ++spike) {
      if (stride == 1) {
        *end++ = *spike - first;
      } else if ((*spike - first) % stride == 0) {
        *end++ = (*spike - first) / stride;
      }
    }
    return {rows_.data(), end};
  }

  const Block& block_;
  const double& weight_;
  PortDestinations port_;

 private:
  List<int32_t> rows_;
};

/// Takes whole rows, a fixed number of steps after their sources fired.
class RowInput final : public SynapticInput {
 public:
  RowInput(const Block& block, const double& weight, const PortDestinations& port, const SpikeHistory& history,
           int64_t lag, bool uses_ring)
      : SynapticInput(block, weight, port), history_(history), lag_(lag), uses_ring_(uses_ring) {}

  void arrive(int64_t step) override {
    const int64_t emission = step - lag_;
    if (const Rows rows = rows_of(history_.at(emission)); !rows.empty()) {
      uses_ring_ ? transmit_to_ring(block_, rows, weight_, port_.delayed, emission)
                 : transmit(block_, rows, weight_, port_.delayed, step);
    }
    if (const Rows next = rows_of(history_.at(emission + 1)); !next.empty()) prefetch(block_, next);
  }

  void emit(int64_t step, Spikes spikes) override {
    if (const Rows rows = rows_of(spikes); !rows.empty()) transmit(block_, rows, weight_, port_.undelayed, step);
  }

 private:
  const SpikeHistory& history_;
  int64_t lag_;
  bool uses_ring_;
};

/// Reads a synapse's delay when its spike is emitted, and its weight when that arrives.
class QueueInput final : public SynapticInput, public SpikeQueue {
 public:
  QueueInput(const Block& block, const double& weight, const PortDestinations& port, int64_t longest_delay)
      : SynapticInput(block, weight, port), calendar_(longest_delay) {}

  void arrive(int64_t step) override { deliver(port_.delayed, step); }

  void emit(int64_t step, Spikes spikes) override {
    send(step, spikes, step);
    deliver(port_.undelayed, step);
  }

  void send(int64_t step, Spikes spikes, int64_t earliest) override {
    const Rows rows = rows_of(spikes);
    const auto enqueue = [&](const auto& delays) {
      with_rows(block_, [&](auto stored) {
        for (const int32_t row : rows) {
          stored.for_each(row, [&](size_t synapse, size_t target) {
            if (const int64_t due = step + delays[synapse]; due >= earliest)
              calendar_.add(due, {static_cast<uint32_t>(synapse), static_cast<uint32_t>(target)});
          });
        }
      });
    };
    std::visit(enqueue, block_.delays);
  }

  void clear() override { calendar_.clear(); }
  SpikeQueue* queue() override { return this; }

  void for_each_event(int64_t now, const Visitor& visit) const override {
    calendar_.for_each(now, [&](int64_t step, Event event) { visit(step, event.synapse); });
  }

  void add_event(int64_t step, const Synapse& synapse) override {
    calendar_.add(step,
                  {static_cast<uint32_t>(synapse.number), static_cast<uint32_t>(synapse.target - block_.span.begin)});
  }

 private:
  struct Event {
    uint32_t synapse, target;
  };

  void deliver(const Destination& destination, int64_t step) {
    if (calendar_.most_due(step) == 0) return;
    destination.with_sink(block_.span.begin, step, [&](auto sink) {
      with_weights<typename decltype(sink)::Value>(block_, weight_, [&](auto weight_of) {
        calendar_.take(step, [&](Event event) { sink.add(event.target, weight_of(event.synapse)); });
      });
    });
  }

  Calendar<Event> calendar_;
};

}  // namespace

int64_t history_reach(Route route, const Connection& connection) {
  return route == Route::Shared || route == Route::Ring ? connection.longest_delay() : 0;
}

std::string describe(Route route, const Connection& connection) {
  const int64_t shortest = connection.shortest_delay(), longest = connection.longest_delay();
  if (connection.info().tables) return "by the code of its synapses";
  if (route == Route::None) return "no synapses";
  if (route == Route::Immediate) return "no delay";
  if (route == Route::Shared) return fmt::format("one delay of {} step{}", shortest, shortest == 1 ? "" : "s");
  return fmt::format("delays of {} to {} steps, in {}", shortest, longest,
                     route == Route::Ring ? "a ring of summed input" : "a queue of synapses");
}

std::unique_ptr<Input> make_input(Route route, const Connection& connection, const Block& block, const double& weight,
                                  const PortDestinations& port, const SpikeHistory& history) {
  if (route == Route::Queue) return std::make_unique<QueueInput>(block, weight, port, connection.longest_delay());
  return std::make_unique<RowInput>(block, weight, port, history, connection.shortest_delay(), route == Route::Ring);
}

}  // namespace nnm::runtime
