#pragma once
#include "compiler/nnmc/command.h"

namespace nnm::cli {

inline constexpr const char* manifest_name = "run.json";
inline constexpr const char* report_name = "report.html";
/// The version of the layout of `run.json` and of the files that it lists.
inline constexpr int results_format = 1;

/// Writes a draft and renames it, so that the target is never half written.
std::error_code replace_file(const std::filesystem::path& target, const std::filesystem::path& draft,
                             std::string_view bytes, bool is_executable = false);

/// Replaces a file in one step. Throws `Error`.
void write_in_folder(const std::filesystem::path& folder, const std::string& name, std::string_view text);

/// Gives whether it is new. Throws `Error`.
bool make_folder(const std::filesystem::path& path);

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
  void write(const std::string& name, std::string_view text) const;
  void write_manifest(const std::string& text) const;

 private:
  void make_numbered();

  std::filesystem::path path_;
  std::vector<std::filesystem::path> made_;
};

}  // namespace nnm::cli
