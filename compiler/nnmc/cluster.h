// The processes that `mpirun` or `srun` started together. The first speaks for all, and the others only help it.
#pragma once
#include "compiler/nnmc/outcome.h"
#include "runtime/ranks/ranks.h"

namespace nnm::cli {

/// Does nothing unless a launcher started this process beside others. Throws `Error`.
void join_ranks(std::span<char* const> words);
/// Null in a process that runs alone.
runtime::Ranks* ranks();
inline bool is_helper() { return ranks() != nullptr && !ranks()->is_first(); }

/// Throws unless all the ranks have read the same text.
void require_one_model(const Model& model);
/// Shares a simulation that has not been built among the ranks, if there are any.
void share_among_ranks(const Model& model, Simulation& simulation);

/// What the ranks used, in the greatest case.
struct RankUsage {
  int64_t peak_megabytes = 0, bytes_received = 0;
};

/// Ends the work of all the ranks, and gives each the verdict of the first to blame. Only its first call does so.
RankUsage conclude(Verdict& verdict);
/// Comes after all output. Gives the status to exit with.
ExitStatus leave_ranks(ExitStatus status);

}  // namespace nnm::cli
