#include "compiler/nnmc/files.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <tuple>

namespace nnm::cli {

namespace fs = std::filesystem;

fs::path installed_file(std::string_view name) {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "libexec" / "nnm" / name;
}

bool make_folder(const fs::path& path) {
  std::error_code cause;
  const bool is_new = fs::create_directories(path, cause);
  if (cause)
    throw make_error(NNM_RUN_ERROR, "cannot-write",
                     fmt::format("cannot make the folder `{}`: {}", path.string(), cause.message()), name_another);
  return is_new;
}

std::error_code replace_file(const fs::path& target, const fs::path& draft, std::string_view bytes,
                             bool is_executable) {
  std::ofstream file(draft, std::ios::binary);
  std::error_code ignored;
  if (struct stat old = {}; file && stat(target.c_str(), &old) == 0 && S_ISREG(old.st_mode)) {
    // Only root may give a file away, but any member of its group may keep that.
    if (chown(draft.c_str(), old.st_uid, old.st_gid) != 0) std::ignore = chown(draft.c_str(), -1, old.st_gid);
    fs::permissions(draft, static_cast<fs::perms>(old.st_mode) & fs::perms::all, ignored);
  }
  file << bytes;
  file.close();
  std::error_code cause(file ? 0 : errno, std::generic_category());
  if (!cause && is_executable) {
    // Whoever may read it may run it.
    const auto readers = static_cast<unsigned>(fs::status(draft, ignored).permissions()) & 0444U;
    fs::permissions(draft, static_cast<fs::perms>(readers >> 2), fs::perm_options::add, cause);
  }
  if (!cause) fs::rename(draft, target, cause);
  if (cause) fs::remove(draft, ignored);
  return cause;
}

Error cannot_write(const fs::path& path, std::error_code cause, std::string advice) {
  return make_error(NNM_RUN_ERROR, "cannot-write", fmt::format("cannot write `{}`: {}", path.string(), cause.message()),
                    std::move(advice));
}

}  // namespace nnm::cli
