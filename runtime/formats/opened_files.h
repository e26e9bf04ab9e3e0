#pragma once
#include <filesystem>
#include <functional>
#include <set>

namespace nnm::runtime::formats {

/// The files that any `InputFile` opens during `work`. It sees every thread, so it is for a program that does one thing
/// at a time.
std::set<std::filesystem::path> files_opened_by(const std::function<void()>& work);

}  // namespace nnm::runtime::formats
