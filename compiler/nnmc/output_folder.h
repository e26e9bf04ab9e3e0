#pragma once
#include <map>

#include "compiler/nnmc/command.h"

namespace nnm::cli {

inline constexpr const char* manifest_name = "run.json";
inline constexpr const char* report_name = "report.html";
/// A run holds a lock on this file, which ends with its process. The file also reserves room for the last `run.json`.
inline constexpr const char* lock_name = ".running";
/// The version of the layout of `run.json` and of the files that it lists.
inline constexpr int results_format = 1;

/// Replaces a file in one step. Throws `Error`.
void write_in_folder(const std::filesystem::path& folder, const std::string& name, std::string_view text);

/// Whether a run is writing to a folder. It may be, where the file system has no locks.
bool may_be_running(const std::filesystem::path& folder);

/// The folder that one run's results go to. Failures are thrown as `Error`.
class OutputFolder {
 public:
  /// `names` are those of the files and folders that the run may make, beside `run.json`.
  OutputFolder(const Command& command, std::vector<std::string> names);
  /// Removes the folder if this made it and nothing came of the run.
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// Removes the files that an earlier run listed here, which would otherwise look like this one's.
  void remove_earlier_results() const;
  /// Replaces a file in it.
  void write(const std::string& name, std::string_view text);
  void write_manifest(const std::string& text);
  bool has_manifest() const;
  /// Frees the reserved room for `save`. If that fails all the same, the last `run.json` is made to say so.
  void conclude(const std::function<void()>& save);

 private:
  void make_named(const Command& command, std::vector<std::string> names);
  void make_numbered();
  void lock();

  std::filesystem::path path_;
  std::vector<std::filesystem::path> made_;
  int lock_ = -1;
  bool is_concluding_ = false;
  std::map<std::string, size_t> sizes_;  ///< Of the files written.
};

}  // namespace nnm::cli
