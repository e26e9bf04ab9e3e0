#include "compiler/nnmc/output_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <charconv>
#include <fstream>
#include <tuple>

#include "compiler/nnmc/files.h"
#include "compiler/nnmc/json.h"
#include "runtime/output/array_file.h"

namespace nnm::cli {

namespace fs = std::filesystem;

namespace {

/// Whether it is what a sweep makes for a point. A link may lead anywhere.
bool is_point_folder(const fs::path& parent, const std::string& name) {
  std::error_code ignored;
  return !name.empty() && name.find_first_not_of("0123456789") == std::string::npos &&
         fs::is_directory(fs::symlink_status(parent / name, ignored));
}

}  // namespace

void write_in_folder(const fs::path& folder, const std::string& name, std::string_view text) {
  if (const std::error_code cause = replace_file(folder / name, folder / fmt::format(".{}.part", name), text))
    throw cannot_write(folder / name, cause,
                       name == report_name ? "copy the results to a folder of your own" : name_another);
}

bool may_be_running(const fs::path& folder) {
  const int file = open((folder / lock_name).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return errno != ENOENT;
  const bool is_free = flock(file, LOCK_SH | LOCK_NB) == 0;
  close(file);
  return !is_free;
}

OutputFolder::OutputFolder(const Command& command, std::vector<std::string> names) : path_(command.out) {
  path_.empty() ? make_numbered() : make_named(command, std::move(names));
  lock();
}

/// A folder that cannot be written is reported at the first result.
void OutputFolder::lock() {
  lock_ = open((path_ / lock_name).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (lock_ < 0 || flock(lock_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  close(lock_);
  throw make_error(NNM_USAGE_ERROR, "would-overwrite", fmt::format("another run is writing to `{}`", path_.string()),
                   name_another);
}

void OutputFolder::make_named(const Command& command, std::vector<std::string> names) {
  std::error_code ignored;
  for (fs::path folder = path_; folder.has_relative_path() && !fs::exists(fs::symlink_status(folder, ignored));
       folder = folder.parent_path())
    made_.push_back(folder);
  if (make_folder(path_)) return;
  names.insert(names.begin(), manifest_name);
  for (const std::string& name : names)
    if (!command.overwrite && fs::exists(fs::symlink_status(path_ / name, ignored)))
      throw make_error(NNM_USAGE_ERROR, "would-overwrite", fmt::format("`{}` exists already", (path_ / name).string()),
                       "name another folder with `--out`, or pass `--overwrite`");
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
  if (lock_ >= 0) {
    fs::remove(path_ / lock_name, not_empty);
    close(lock_);
  }
  for (const fs::path& folder : made_) fs::remove(folder, not_empty);
}

void OutputFolder::remove_earlier_results() const {
  std::error_code ignored;
  if (!fs::is_regular_file(path_ / manifest_name, ignored)) return;
  std::ifstream file(path_ / manifest_name, std::ios::binary);
  const boost::json::value manifest = boost::json::parse(file, ignored);
  const boost::json::value* files = manifest.find_pointer("/files", ignored);
  if (files == nullptr || !files->is_array()) return;
  fs::remove(path_ / report_name, ignored);
  for (const boost::json::value& entry : files->get_array()) {
    const fs::path listed = entry.is_string() ? entry.get_string().c_str() : "";
    const std::string name = listed.filename(), folder = listed.parent_path();
    const bool is_result = name.ends_with(".h5") ? !name.starts_with('.') : name == runtime::file_stem(name) + ".csv";
    if (!is_result || !(folder.empty() || is_point_folder(path_, folder))) continue;
    fs::remove(path_ / listed, ignored);
    // It stays while anything is in it.
    if (!folder.empty()) fs::remove(path_ / folder, ignored);
  }
}

void OutputFolder::write(const std::string& name, std::string_view text) {
  write_in_folder(path_, name, text);
  if (is_concluding_) return;
  sizes_[name] = text.size();
  size_t room = size_t{64} * 1024;
  for (const auto& [each, size] : sizes_) room += 2 * size;
  std::ignore = posix_fallocate(lock_, 0, static_cast<off_t>(room));
}

void OutputFolder::write_manifest(const std::string& text) { write(manifest_name, text + "\n"); }

bool OutputFolder::has_manifest() const {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path_ / manifest_name, ignored));
}

void OutputFolder::conclude(const std::function<void()>& save) try {
  is_concluding_ = true;
  std::ignore = ftruncate(lock_, 0);
  save();
} catch (const Error&) {
  // A word of the same length needs no room.
  constexpr std::string_view before = R"(  "status": "running",)", after = R"(  "status": "failed" ,)";
  std::fstream file(path_ / manifest_name, std::ios::in | std::ios::out | std::ios::binary);
  for (std::string line; std::getline(file, line);)
    if (line == before) {
      file.seekp(-std::ssize(before) - 1, std::ios::cur) << after;
      break;
    }
  throw;
}

}  // namespace nnm::cli
