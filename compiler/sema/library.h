#pragma once
#include <span>
#include <string_view>

namespace nnm::sema {

/// A file of `stdlib/`, which defines the one name that it is named for.
struct LibraryFile {
  std::string_view name;
  std::string_view path;
  std::string_view text;
};

/// Built into the program, so that it runs from anywhere.
std::span<const LibraryFile> library_files();

}  // namespace nnm::sema
