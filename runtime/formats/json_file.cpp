#include "runtime/formats/json_file.h"

#include <algorithm>
// Boost.JSON itself, for the whole project, so that nothing needs its shared library.
#include <boost/json/src.hpp>

namespace nnm::runtime::formats {

boost::json::object read_json(InputFile& file, std::string_view refusal_if_binary) {
  const std::string text = read_text(file, refusal_if_binary);
  boost::json::parser parser({}, {.allow_comments = true, .allow_trailing_commas = true, .allow_invalid_utf8 = true});
  boost::json::error_code fault;
  const std::string_view read(text.data(), parser.write(text, fault));
  if (fault) file.refuse(std::ranges::count(read, '\n') + 1, "this is not valid JSON: " + fault.message());
  boost::json::value whole = parser.release();
  if (!whole.is_object()) file.refuse("this should be a JSON object, between `{` and `}`");
  return std::move(whole.get_object());
}

}  // namespace nnm::runtime::formats
