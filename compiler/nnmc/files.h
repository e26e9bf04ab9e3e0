#pragma once
#include "compiler/nnmc/command.h"

namespace nnm::cli {

inline constexpr const char* name_another = "name another folder with `--out`";

/// A file that is installed with `nnmc`, in `libexec/nnm`.
std::filesystem::path installed_file(std::string_view name);

/// Gives whether it is new. Throws `Error`.
bool make_folder(const std::filesystem::path& path);

/// Writes a draft and renames it, so that the target is never half written.
std::error_code replace_file(const std::filesystem::path& target, const std::filesystem::path& draft,
                             std::string_view bytes, bool is_executable = false);

Error cannot_write(const std::filesystem::path& path, std::error_code cause, std::string advice = {});

}  // namespace nnm::cli
