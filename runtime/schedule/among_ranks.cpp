// The part of the scheduler that a simulation on several ranks uses.
#include "runtime/ranks/spike_exchange.h"
#include "runtime/schedule/scheduler.h"

namespace nnm::runtime {

/// If messages overlap with work, the spikes of an epoch are heard only after the next has been taken.
void Scheduler::work_among_ranks(std::span<Worker> workers, Team* team) {
  const int64_t end = stretch_.end;
  Epoch heard{stretch_.begin};
  for (Epoch epoch = heard; heard.start + heard.length < end; epoch.start += epoch.length, epoch.parity ^= 1) {
    const Epoch previous{heard.start + heard.length, epoch.start - (heard.start + heard.length), epoch.parity ^ 1};
    epoch.length = std::min(epoch_steps_, end - epoch.start);
    heard = overlaps_messages_ ? previous : epoch;
    for (Worker& worker : workers) {
      if (epoch.length > 0 && !worker.failure()) worker.advance(machine_, epoch);
    }
    if (team != nullptr) team->meet();
    if (workers.data() == workers_.data()) trade_spikes(epoch, heard);
    if (team != nullptr) team->meet();
    if (halt_.load(std::memory_order_relaxed) != INT64_MAX) return;
    for (Worker& worker : workers) finish_epoch(worker, heard);
  }
}

void Scheduler::trade_spikes(const Epoch& taken, const Epoch& heard) {
  SpikeExchange::Failure failure{heard.start + 1, tiles_.data()};
  try {
    if (!overlaps_messages_) exchange_->send(taken, first_failure());
    if (const auto first = heard.length > 0 ? exchange_->receive(heard) : std::nullopt) {
      failure = *first;
      if (failure.rank != machine_.ranks()->rank()) throw differing_ranks();
      halt_ = heard.start;
    } else if (overlaps_messages_ && taken.length > 0) {
      exchange_->send(taken, first_failure());
    }
  } catch (...) {
    workers_[0].note_failure(failure.step, failure.tile);
    halt_ = heard.start;
  }
}

}  // namespace nnm::runtime
