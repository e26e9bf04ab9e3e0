#pragma once
#include "compiler/nnmc/command.h"

namespace nnm::cli {

/// The results would replace files, and `--overwrite` was not given.
struct WouldOverwrite : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The folder that one run's results go to. Failures to write are thrown as `runtime::Error`.
class OutputFolder {
 public:
  OutputFolder(const Command& command, const runtime::Program& program);
  /// Removes the folder if this made it and nothing came of the run.
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// Removes the files that an earlier run listed here, which would otherwise look like this one's.
  void remove_earlier_results() const;
  /// Replaces `run.json` in one go, so that it is never half written.
  void write_manifest(const std::string& text) const;

 private:
  void make_numbered();

  std::filesystem::path path_;
  std::vector<std::filesystem::path> made_;
};

}  // namespace nnm::cli
