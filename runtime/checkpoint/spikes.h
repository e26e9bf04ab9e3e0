// Spikes on their way, in terms that no route, tile or thread enters: who fired lately, and which synapse is due when.
#pragma once
#include "runtime/checkpoint/contents.h"
#include "runtime/schedule/runner.h"

namespace nnm::runtime::checkpoint {

class SpikesInFlight {
 public:
  SpikesInFlight(Machine& machine, Network& network, Runner& runner)
      : machine_(machine), network_(network), runner_(runner), scheduler_(runner.scheduler()) {}

  void save(FileWriter& file) const;
  /// Takes its records, and refuses them unless they fit. Changes nothing.
  void prepare(Contents& contents, int64_t step);
  /// Comes after the variables, since it reads weights and delays.
  void restore();

 private:
  struct Event {
    int64_t step = 0;
    Synapse synapse;
  };
  struct Saved {
    RecentSpikes sources;
    std::vector<List<Event>> queues;
  };

  std::string name_of(size_t connection, std::string_view part) const;
  Record list_events(size_t connection, std::span<SpikeQueue* const> blocks) const;
  RecentSpikes take_recent(Contents& contents, size_t connection, const Scheduler::Reader& reader, int64_t step) const;
  List<Event> take_events(Contents& contents, const std::string& name, size_t connection, int64_t step) const;
  void share_history(const Contents& contents, size_t connection, const Scheduler::Reader& reader, RecentSpikes recent,
                     int64_t step);

  Machine& machine_;
  Network& network_;
  Runner& runner_;
  Scheduler& scheduler_;
  std::vector<Saved> connections_;
  std::map<Scheduler::HistoryKey, RecentSpikes> histories_;
  std::vector<std::optional<int64_t>> replayed_;
};

}  // namespace nnm::runtime::checkpoint
