#pragma once
#include <string_view>

namespace nnm::report {

/// The files of page/ and D3 as one HTML text, with `@data@` where the results go. It is empty if the build found no
/// D3.
std::string_view page_template();

}  // namespace nnm::report
