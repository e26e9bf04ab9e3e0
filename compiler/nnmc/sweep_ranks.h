// A sweep on several ranks. Each runs whole points by itself, and the first hears of them all.
#pragma once
#include "compiler/nnmc/sweep_results.h"

namespace nnm::cli {

/// What has happened since the last news.
struct SweepNews {
  bool has_ended = false;
  std::vector<Point> points;
  std::vector<std::pair<size_t, std::string>> lines;  ///< What points have printed, and no rank has shown.
};

/// These two change nothing in a process that runs alone. The folder is the first rank's.
std::filesystem::path agree_on_folder(const Model& model, const std::filesystem::path& own);
/// Adds the other ranks' news, and passes on any request to stop.
void pool(SweepNews& news);

/// What any rank but the first does.
void help_with_sweep(const Command& command, const Model& model, const Grid& grid);

}  // namespace nnm::cli
