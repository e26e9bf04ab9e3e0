#pragma once
#include "runtime/arrays.h"
#include "runtime/checkpoint/contents.h"
#include "runtime/schedule/runner.h"

namespace nnm::runtime {

/// Saves and restores a built simulation, between its runs. Errors name `site`, if there is one.
class Checkpoints {
 public:
  Checkpoints(Machine& machine, Network& network, Arrays& arrays, Runner& runner, Recordings& recordings)
      : machine_(machine), network_(network), arrays_(arrays), runner_(runner), recordings_(recordings) {}

  void save(const std::filesystem::path& path, std::optional<SiteIndex> site);
  /// Changes nothing unless the whole file is sound and fits.
  void restore(const std::filesystem::path& path, std::optional<SiteIndex> site);

 private:
  void save_network(checkpoint::FileWriter& file);
  /// Gives the step that was saved.
  int64_t check_clock(checkpoint::Contents& contents) const;
  void check_network(checkpoint::Contents& contents);
  std::string ends_of(size_t connection) const;
  int64_t wiring_digest(size_t connection);

  Machine& machine_;
  Network& network_;
  Arrays& arrays_;
  Runner& runner_;
  Recordings& recordings_;
  std::map<size_t, int64_t> digests_;
};

}  // namespace nnm::runtime
