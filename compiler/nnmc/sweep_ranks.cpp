#include "compiler/nnmc/sweep_ranks.h"

#include <algorithm>

#include "compiler/nnmc/cluster.h"
#include "compiler/nnmc/interrupts.h"
#include "compiler/nnmc/parcel.h"
#include "compiler/nnmc/sweep_workers.h"

namespace nnm::cli {

std::filesystem::path agree_on_folder(const Model& model, const std::filesystem::path& own) {
  if (ranks() == nullptr) return own;
  require_one_model(model);
  const auto letters = ranks()->gather<char>(runtime::Topic::Files, own.native());
  return {letters.begin(), letters.end()};
}

void pool(SweepNews& news) {
  if (ranks() == nullptr) return;
  bool is_stopped = is_stop_requested();
  ranks()->post(runtime::Topic::Sweep, embed::Parcel()(is_stopped, news.has_ended, news.points, news.lines).bytes());
  news = {.has_ended = true};
  for (const auto& message : ranks()->collect()) {
    SweepNews part;
    embed::Parcel{message}(is_stopped, part.has_ended, part.points, part.lines);
    if (is_stopped) request_stop();
    news.has_ended &= part.has_ended;
    std::ranges::move(part.points, std::back_inserter(news.points));
    std::ranges::move(part.lines, std::back_inserter(news.lines));
  }
}

void help_with_sweep(const Command& command, const Model& model, const Grid& grid) {
  stop_on_signals();
  std::mutex mutex;
  std::vector<std::pair<size_t, std::string>> lines;
  SweepWorkers workers(command, model, grid, agree_on_folder(model, {}), [&](size_t point, std::string_view line) {
    const std::scoped_lock lock(mutex);
    lines.emplace_back(point, line);
  });
  for (SweepNews news; !news.has_ended; pool(news)) {
    news = {.has_ended = workers.wait(), .points = workers.take_ended()};
    const std::scoped_lock lock(mutex);
    news.lines.swap(lines);
  }
}

}  // namespace nnm::cli
