#include "compiler/nnmc/output_folder.h"

#include <fmt/format.h>

#include <charconv>
#include <fstream>

namespace nnm::cli {

namespace fs = std::filesystem;

namespace {

constexpr const char* manifest_name = "run.json";

runtime::Error cannot(std::string_view action, const fs::path& path, std::error_code cause) {
  return {runtime::Error::Cause::Run, std::nullopt, "cannot-write",
          fmt::format("cannot {} `{}`: {}", action, path.string(), cause.message()),
          "name another folder with `--out`"};
}

bool make_folder(const fs::path& path) {
  std::error_code cause;
  const bool is_new = fs::create_directories(path, cause);
  if (cause) throw cannot("make the folder", path, cause);
  return is_new;
}

}  // namespace

OutputFolder::OutputFolder(const Command& command, const runtime::Program& program) : path_(command.out) {
  if (path_.empty()) {
    make_numbered();
    return;
  }
  if (make_folder(path_)) made_.push_back(path_);
  std::vector<std::string> names{manifest_name};
  for (const runtime::RecordingInfo& recording : program.recordings) names.push_back(recording.name + ".csv");
  std::error_code ignored;
  for (const std::string& name : names)
    if (!command.overwrite && fs::exists(fs::symlink_status(path_ / name, ignored)))
      throw WouldOverwrite(fmt::format("`{}` exists already", (path_ / name).string()));
}

void OutputFolder::make_numbered() {
  const fs::path parent = "results";
  if (make_folder(parent)) made_.push_back(parent);
  uint64_t number = 0;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, ignored)) {
    const std::string name = entry.path().filename().string();
    uint32_t used = 0;
    std::from_chars(name.data(), name.data() + name.size(), used);
    number = std::max<uint64_t>(number, used);
  }
  // Another run may take a number first.
  do {
    path_ = parent / fmt::format("{:03}", ++number);
  } while (!make_folder(path_));
  made_.insert(made_.begin(), path_);
}

OutputFolder::~OutputFolder() {
  std::error_code not_empty;
  for (const fs::path& folder : made_) fs::remove(folder, not_empty);
}

void OutputFolder::write_manifest(const std::string& text) const {
  const fs::path target = path_ / manifest_name;
  const fs::path draft = path_ / ".run.json.part";
  std::ofstream file(draft, std::ios::binary);
  file << text << '\n';
  file.close();
  std::error_code cause(file ? 0 : errno, std::generic_category());
  if (!cause) fs::rename(draft, target, cause);
  if (!cause) return;
  std::error_code ignored;
  fs::remove(draft, ignored);
  throw cannot("write", target, cause);
}

}  // namespace nnm::cli
